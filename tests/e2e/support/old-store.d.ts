// The types of what bench/migration.js borrows.

interface Store {
  dataDir: string;
  settings: Record<string, string>;
  manifest: { credentials: { admin: string } };
  sql(script: string): Promise<string>;
}

export const copiesTenant: string;
export function restoreStore(kind: { database: string; storage: string }): Promise<Store>;
export function addCopies(
  store: Store,
  names: string[],
  count: number,
  options?: { withEvents?: number; ownDigests?: boolean },
): Promise<(n: number) => { document: { length: number } }>;
