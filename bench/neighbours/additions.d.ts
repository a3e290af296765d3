// The parts of the harness that only the benchmark of neighbours uses.

import "../harness.js";

declare module "../harness.js" {
  export class Client {
    constructor(where: { url: string; key?: string });
    key: string;
    create(length: number | null, headers?: object): Promise<string>;
    upload(content: Buffer | string): Promise<string>;
    download(url: string): Promise<Buffer>;
    status(url: string): Promise<{ offset: number }>;
    patch(url: string, offset: number, content: string): Promise<{ status: number }>;
    get(url: string): Promise<{ status: number }>;
    delete(url: string): Promise<{ status: number }>;
  }

  interface Server {
    url: string;
    port: number;
    key: string;
  }

  export function keyHolder(admin: Server, tenant: string): Promise<Client>;
  export function idOf(url: string): string;
}
