// Looking into the stores of a server on SQLite and the local disk.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { idOf } from "./client.js";
import { output } from "./process.js";

/** The options of `startServer` for these stores. */
export const embedded = { database: "sqlite", storage: "disk" };

export async function sqlite(server, statements) {
  const file = path.join(server.dataDir, "berth.db");
  return (await output("sqlite3", ["-cmd", ".timeout 30000", file, statements])).trim();
}

/** Adds rows like that of the one empty upload. Their ids are 1 to `count`, as 44 hex digits. */
export function copyOnlyUpload(server, count) {
  const same = `tenant, path, kind, state, token, length, upload_offset, sha256, updated_at,
    expires_at, search_name, metadata, terms, progress, history`;
  return sqlite(
    server,
    `WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < ${count})
    INSERT INTO berth_upload_rows (id, created_at, bytes, open_uploads, pending_bytes, ${same})
    SELECT printf('%044x', n), created_at - ${count + 1} + n, 0, 0, 0, ${same}
    FROM counter, berth_upload_rows;
    UPDATE berth_state_counts SET uploads = uploads + ${count} WHERE state = 'READY'`,
  );
}

export function publishedPath(server, url) {
  return path.join(server.dataDir, "published", idOf(url));
}

export function stagedPaths(server, url) {
  const staging = path.join(server.dataDir, "staging");
  const names = fs.readdirSync(staging).filter((name) => name.startsWith(`${idOf(url)}.`));
  return names.map((name) => path.join(staging, name));
}

/** Runs `berth check --deep` on any stores, asserts that it finds nothing, and gives its report. */
export async function assertClean(server) {
  const { code, stdout, stderr } = await server.cli(["check", "--deep", "--json"]);
  assert.equal(code, 0, stdout + stderr);
  return JSON.parse(stdout);
}
