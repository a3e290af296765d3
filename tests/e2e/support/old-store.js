// The stores in tests/formats/1, which the first release made. All SQL here speaks format 1.

import fs from "node:fs";
import path from "node:path";

import { repository } from "./cli.js";
import { output } from "./process.js";
import { elements } from "./s3.js";
import { KiB, MiB, tempDir } from "./scratch.js";
import { Server } from "./server.js";
import { freshStores, sharedS3 } from "./stores.js";

export const storeKinds = ["sqlite", "postgres"].flatMap((database) =>
  ["disk", "s3"].map((storage) => ({ database, storage })),
);

export function archiveOf({ database, storage }) {
  return path.join(repository, "tests/formats/1", `${database}-${storage}.tar.gz`);
}

/** Text that compresses well, in which each block tells its file and its place. */
export function contentOf({ name, size }) {
  const bytes = Buffer.alloc(size, ".");
  const blockSize = size > MiB ? 64 * KiB : KiB;
  for (let at = 0; at < size; at += blockSize) bytes.write(`${name} at ${at}\n`, at);
  return bytes;
}

/** A data directory, with the settings and variables that name its database and its storage. */
export class Store {
  static async empty(kind, dataDir = tempDir("data")) {
    const s3 = kind.storage === "s3" ? await sharedS3() : undefined;
    return Object.assign(new Store(), { kind, dataDir, s3 }, await freshStores(kind));
  }

  /** What precedes `published/` in a file's path or an object's key. */
  get root() {
    return this.s3 ? new URL(this.settings.storage).pathname.slice(1) : this.dataDir;
  }

  /** A server on this store that is not yet started. */
  server(owner, settings = {}) {
    const { dataDir, env } = this;
    const all = { ...this.settings, ...settings };
    return new Server({ owner, dataDir, env: { ...env }, settings: all, wrapper: [] });
  }

  sql(script) {
    const options = { input: script, timeoutMs: 30 * 60_000 };
    if (this.settings.database)
      return output("psql", ["-XAtq", "-v", "ON_ERROR_STOP=1", this.settings.database], options);
    const file = path.join(this.dataDir, "berth.db");
    return output("sqlite3", ["-bail", "-cmd", ".timeout 30000", file], options);
  }

  /** `name` is such as `published/ID`. */
  async write(name, body) {
    if (this.s3) await this.s3.expect("PUT", `${this.root}/${name}`, { body });
    else fs.writeFileSync(path.join(this.root, name), body);
  }

  async remove(name) {
    if (this.s3) await this.s3.expect("DELETE", `${this.root}/${name}`);
    else fs.rmSync(path.join(this.root, name));
  }
}

/** S3 chooses the ids of multipart uploads, so the rows get the new ones in place of the old. */
async function restoreBucket(store, dir) {
  const read = (file) => fs.readFileSync(path.join(dir, file));
  const { objects, multiparts } = JSON.parse(read("index.json"));
  for (const { name, file } of objects) await store.write(name, read(file));
  const replacements = [];
  for (const { name, id, parts } of multiparts) {
    const key = `${store.root}/${name}`;
    const begun = await store.s3.expect("POST", key, { query: { uploads: "" } });
    const [uploadId] = elements(begun.body, "UploadId");
    replacements.push([id, uploadId]);
    for (const { partNumber, etag, file } of parts) {
      const query = { partNumber, uploadId };
      const { headers } = await store.s3.expect("PUT", key, { query, body: read(file) });
      replacements.push([etag, headers.etag].map((each) => each.replaceAll('"', "")));
    }
  }
  const updates = ["uploads", "outbox"].flatMap((table) =>
    replacements.map(([old, now]) => `UPDATE ${table} SET progress = replace(progress, '${old}', '${now}');`),
  );
  await store.sql(updates.join("\n"));
}

/** Unpacks an archive into new stores, and gives a `Store` with its `manifest`. */
export async function restoreStore(kind) {
  const dir = tempDir("old");
  await output("tar", ["-xzf", archiveOf(kind), "--no-same-owner", "-C", dir]);
  const read = (name) => fs.readFileSync(path.join(dir, name), "utf8");
  const store = await Store.empty(kind, path.join(dir, "data"));
  if (kind.database === "postgres") await store.sql(read("database.sql"));
  if (kind.storage === "s3") await restoreBucket(store, path.join(dir, "bucket"));
  return Object.assign(store, { manifest: JSON.parse(read("manifest.json")) });
}

export const copiesTenant = "copies";

/** The copies of the upload `photo` have other digits here. They begin at a base64 boundary. */
export const photoName = "IMG_24000000.jpg";

/** Scatters the names, as real ones are. It gives a million different numbers. */
const nameStep = 386_117;

const base64 = (text) => Buffer.from(text).toString("base64");

/** A field as format 1 packs it, within an SQL string. */
function packed(bytes) {
  const escape = (c) => `%${Buffer.from(c, "latin1").toString("hex").toUpperCase()}`;
  return bytes.toString("latin1").replace(/[^ -~]|%/g, escape).replaceAll("'", "''");
}

/**
 * Adds `count` copies of the named uploads' rows, in turn. Those must be READY or have ended, and
 * have no idempotency key. The copies belong to a tenant of their own. They are a millisecond apart,
 * from the store's first upload on, so the store's own rows lie among them.
 *
 * The first `withEvents` copies get the waiting events of their originals. With `ownDigests`, each
 * has a random digest, which no content matches. Gives a function that describes copy `n`.
 */
export async function addCopies(store, names, count, { withEvents = 0, ownDigests = false } = {}) {
  const { uploads } = store.manifest;
  const originals = names.map((name) => uploads.find((each) => each.name === name));
  const start = Math.min(...uploads.map((each) => Date.parse(each.document.created_at)));
  const onPostgres = store.kind.database === "postgres";
  const hex = (number, width) =>
    onPostgres ? `lpad(to_hex(${number}), ${width}, '0')` : `printf('%0${width}x', ${number})`;
  const random = onPostgres ? "md5(CAST(n AS TEXT))" : "hex(randomblob(16))";
  const triples = Array.from({ length: 1000 }, (_, n) => base64(String(n).padStart(3, "0")));
  const encoded = (number) => `substr('${triples.join("")}', CAST(${number} AS INTEGER) * 4 + 1, 4)`;
  const cases = originals.map(({ id }, index) => `WHEN ${index} THEN '${id}'`).join(" ");
  const copies = (limit) => `
    WITH RECURSIVE counter (n) AS (
      SELECT CAST(0 AS BIGINT) UNION ALL SELECT n + 1 FROM counter WHERE n + 1 < ${limit}),
    copies AS (
      SELECT n, ${hex(`${start} + n`, 12)} || ${hex("n", 32)} AS new_id,
             n * ${nameStep} % 1000000 AS digits, CASE n % ${names.length} ${cases} END AS original
      FROM counter WHERE n < ${limit})`;
  const terms = `replace(terms, '${base64("000000")}', ${encoded("digits / 1000")} || ${encoded("digits % 1000")})`;
  const digest = packed(Buffer.from(originals[0].document.sha256, "hex"));
  await store.sql(`
    BEGIN;
    ${copies(count)}
    INSERT INTO uploads (id, tenant, created_at, state, token, search_name, cleanup_due_at, bytes,
                         open_uploads, pending_bytes, terms, progress, history)
    SELECT new_id, '${copiesTenant}', ${start} + n, state, token,
           replace(search_name, '000000', substr(CAST(1000000 + digits AS TEXT), 2)),
           cleanup_due_at, bytes, open_uploads, pending_bytes, ${terms},
           ${ownDigests ? `replace(progress, '${digest}', ${random})` : "progress"}, history
    FROM copies CROSS JOIN uploads WHERE id = original;
    ${copies(withEvents)}
    INSERT INTO outbox (id, position, event_id, kind, happened_at, due_at, attempts, tenant,
                        created_at, state, token, terms, progress)
    SELECT new_id, position, event_id || '_' || n, kind, happened_at, due_at, attempts,
           '${copiesTenant}', ${start} + n, state, token, ${terms}, progress
    FROM copies CROSS JOIN outbox WHERE id = original;
    INSERT INTO tenants (name, bytes, open_uploads, pending_bytes)
    SELECT tenant, SUM(bytes), SUM(open_uploads), SUM(pending_bytes)
    FROM uploads WHERE tenant = '${copiesTenant}' GROUP BY tenant;
    INSERT INTO state_counts (tenant, state, uploads)
    SELECT tenant, state, COUNT(*) FROM uploads WHERE tenant = '${copiesTenant}' GROUP BY tenant, state;
    COMMIT;
    ${onPostgres ? "ANALYZE;" : ""}`);

  return (n) => {
    const original = originals[n % originals.length];
    const id = (start + n).toString(16).padStart(12, "0") + n.toString(16).padStart(32, "0");
    const metadata = { ...original.document.metadata };
    if (metadata.filename === photoName)
      metadata.filename = photoName.replace("000000", String((n * nameStep) % 1e6).padStart(6, "0"));
    const created_at = new Date(start + n).toISOString();
    const document = { ...original.document, id, tenant: copiesTenant, created_at, metadata };
    const events = (n < withEvents ? original.events : []).map((each) => `${each.Berth.EventID}_${n}`);
    return { id, original, document, events };
  };
}
