// Puts an upload in the recovery queue. It needs disk storage, and a short `verdict-wait`.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { idOf } from "./client.js";
import { until } from "./wait.js";

/** A foreign file at the published name parks an upload. `clear` takes that file away. */
export async function parkUpload(server, bytes, headers = {}, client = server) {
  const url = await client.create(Buffer.byteLength(bytes), headers);
  const foreign = path.join(server.dataDir, "published", idOf(url));
  fs.writeFileSync(foreign, Buffer.alloc(Buffer.byteLength(bytes)));
  assert.equal((await client.patch(url, 0, bytes)).status, 423);
  await until(async () => (await server.status(url)).recovery.parked, "the upload to be parked");
  return { url, id: idOf(url), clear: () => fs.rmSync(foreign) };
}
