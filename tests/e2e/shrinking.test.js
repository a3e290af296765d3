// SQLite gives the space of deleted rows back to the file system.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { copyOnlyUpload, embedded, sqlite } from "./support/embedded.js";
import { MiB, startServer, until } from "./support/index.js";
import { manifestClaims, Upgrade } from "./support/manifest.js";
import { restoreStore } from "./support/old-store.js";

const rewriting = /being rewritten/;
const sizeOf = (server, name) => fs.statSync(path.join(server.dataDir, name)).size;

test("the database file shrinks after a mass deletion, while uploads go on", async (t) => {
  const server = await startServer(t, {}, embedded);
  const kept = await server.upload("");
  await copyOnlyUpload(server, 100_000);
  await until(() => sizeOf(server, "berth.db") > 50 * MiB);
  await sqlite(server, "DELETE FROM berth_upload_rows WHERE id LIKE '00000000%'");

  // An upload begins and ends while the file still has free pages to give up.
  const freePages = async () => Number(await sqlite(server, "PRAGMA freelist_count"));
  const allFreed = await freePages();
  await until(async () => (await freePages()) < allFreed, "the shrinking to begin");
  const during = await server.upload("hello");
  assert.ok((await freePages()) > 1000, "The upload waited for the end of the shrinking.");

  await until(() => sizeOf(server, "berth.db") < 6 * MiB, "the file to shrink");
  assert.equal(await sqlite(server, "PRAGMA integrity_check"), "ok");
  assert.equal((await server.status(kept)).state, "READY");
  assert.equal(String(await server.download(during)), "hello");
  assert.doesNotMatch(server.log, rewriting);
});

test("a file of format 1 is rewritten once, in little memory, and a kill loses nothing", async (t) => {
  const store = await restoreStore(embedded);
  await store.sql(`
    CREATE TABLE padding AS WITH RECURSIVE counter (n) AS (
      SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 100000)
    SELECT n, zeroblob(3000) FROM counter`);
  const upgrade = await Upgrade.prepare(t, store);
  const { server } = upgrade;

  // SQLite first makes a copy, and then writes that to its log.
  const isCopying = () => server.child.stderr.match(rewriting);
  const isLogging = () => sizeOf(server, "berth.db-wal") > 32 * MiB;
  for (const moment of [isCopying, isLogging]) {
    const started = server.start();
    await until(moment);
    await server.kill();
    await assert.rejects(started, /did not start/);
  }
  await server.start();
  const status = fs.readFileSync(`/proc/${server.pid}/status`, "utf8");
  const peakMiB = Number(status.match(/VmHWM:\s*(\d+)/)[1]) / 1024;
  t.diagnostic(`${Math.round(peakMiB)} MiB of memory for a file of ${sizeOf(server, "berth.db") >> 20} MiB`);
  assert.ok(peakMiB < 200);
  assert.ok(sizeOf(server, "berth.db-wal") <= 16 * MiB);
  const checks = "PRAGMA integrity_check; SELECT COUNT(*) FROM padding";
  assert.equal(await sqlite(server, checks), "ok\n100000");
  for (const assertClaim of Object.values(manifestClaims)) await assertClaim(upgrade, []);

  await server.restart();
  await sqlite(server, "DELETE FROM padding WHERE n > 90000");
  const before = sizeOf(server, "berth.db");
  await until(() => sizeOf(server, "berth.db") < before - 30 * MiB, "the file to shrink");
  assert.doesNotMatch(server.child.stderr, rewriting);
});
