// SQLite refuses the READY transaction, after the real rename.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import { assertClean, embedded, publishedPath, sqlite } from "./support/embedded.js";
import { content, KiB, startServer, until } from "./support/index.js";

const bytes = content(100 * KiB);

/** Refuses every update that meets the condition, until `DROP TRIGGER fault`. */
function refuse(server, condition) {
  const action = "SELECT RAISE(ABORT, 'injected')";
  return sqlite(server, `CREATE TRIGGER fault BEFORE UPDATE ON berth_upload_rows WHEN ${condition} BEGIN ${action}; END`);
}

async function ambiguousUpload(t, condition = "NEW.state = 'READY'") {
  const server = await startServer(t, { "verdict-wait": "300ms", tick: "50ms" }, embedded);
  const url = await server.create(bytes.length);
  await refuse(server, condition);
  assert.equal((await server.patch(url, 0, bytes)).status, 423);
  await assertAmbiguous(server, url);
  return { server, url };
}

async function assertAmbiguous(server, url) {
  const repeat = () => server.patch(url, bytes.length, "");
  await until(async () => /ambiguous-completion$/.test((await repeat()).json.type), "ambiguity");
  assert.ok(fs.readFileSync(publishedPath(server, url)).equals(bytes));
  const head = await server.head(url);
  assert.equal(head.status, 423);
  assert.equal(head.headers.get("upload-offset"), null);
  const download = await server.get(url);
  assert.match(download.json.type, /not-ready$/);
  assert.equal((await server.status(url)).state, "PUBLISHING");
}

async function assertRecovered(server, url) {
  const { history } = await server.untilState(url, "READY");
  assert.equal(history.filter(({ event }) => event === "READY").length, 1);
  assert.ok(history.some(({ event }) => event === "ambiguous"));
  assert.equal(await server.offset(url), bytes.length);
  assert.ok((await server.download(url)).equals(bytes));
  await assertClean(server);
}

test("C8: an ambiguous completion is shown as such, and becomes READY by itself", async (t) => {
  const { server, url } = await ambiguousUpload(t);
  await until(async () => (await server.status(url)).ambiguous, "the recovery queue");
  assert.equal((await server.delete(url)).status, 423);
  await sqlite(server, "DROP TRIGGER fault");
  await assertRecovered(server, url);
});

test("C8: an ambiguous completion outlives kills", async (t) => {
  const { server, url } = await ambiguousUpload(t);
  await server.restart();
  await assertAmbiguous(server, url);
  await server.kill();
  await sqlite(server, "DROP TRIGGER fault");
  await server.start();
  await assertRecovered(server, url);
});

test("C8: it is recovered even if the recovery queue could never be written", async (t) => {
  const { server, url } = await ambiguousUpload(t, "OLD.state = 'PUBLISHING'");
  await server.kill();
  assert.equal(await sqlite(server, "SELECT COUNT(queued_at) FROM berth_upload_rows"), "0");
  await sqlite(server, "DROP TRIGGER fault");
  await server.start();
  await assertRecovered(server, url);
});

test("C11: recovery parks an upload whose published file holds other bytes", async (t) => {
  const { server, url } = await ambiguousUpload(t);
  await server.kill();
  fs.rmSync(publishedPath(server, url));
  fs.writeFileSync(publishedPath(server, url), content(bytes.length, 2));
  await sqlite(server, "DROP TRIGGER fault");
  await server.start();
  await until(async () => (await server.status(url)).recovery.parked, "the upload to be parked");
  assert.notEqual((await server.get(url)).status, 200);
  const { code, stdout } = await server.cli(["check"]);
  assert.equal(code, 1);
  assert.match(stdout, /^parked /);
});
