// A published file that is moved away, and one that comes back.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import { setQuota } from "./support/credentials.js";
import { assertClean, publishedPath } from "./support/embedded.js";
import { idOf, needsS3, sharedS3, sleep, startServer, tempDir, until } from "./support/index.js";
import { startReceiver } from "./support/receiver.js";

const usedBytes = async (server) => (await server.api("GET", "/usage")).json.bytes;

async function uploadAndMoveAway(t, settings = {}) {
  const server = await startServer(t, settings, { storage: "disk" });
  const url = await server.upload("hello");
  const [file, away] = [publishedPath(server, url), `${tempDir()}/file`];
  fs.renameSync(file, away);
  return { server, url, file, moveBack: () => fs.renameSync(away, file) };
}

test("a file that is moved away is gone and frees its quota, until it comes back", async (t) => {
  const receiver = await startReceiver(t);
  const { server, url, file, moveBack } = await uploadAndMoveAway(t, {
    "hooks-http": receiver.url,
    "hooks-events": "post-finish,post-lose",
    "keep-history": "1ms",
  });
  const gone = await server.get(url);
  assert.deepEqual([gone.status, gone.headers.get("retry-after")], [410, null]);
  assert.match(gone.json.detail, /content is missing/);
  await receiver.untilHook(url, "post-lose");
  assert.equal(await usedBytes(server), 0);

  fs.writeFileSync(file, "HELLO");
  assert.equal((await server.get(url)).status, 410);
  await setQuota(server, "default", { quota_bytes: 1 });
  await server.restart();
  moveBack();
  assert.equal(String(await server.download(url)), "hello");
  assert.equal(await usedBytes(server), 5);
  await until(() => receiver.about(url).length === 3);
  assert.deepEqual(receiver.typesAbout(url), ["post-finish", "post-lose", "post-finish"]);
  assert.equal(new Set(receiver.about(url).map((hook) => hook.Berth.EventID)).size, 3);
  await assertClean(server);
});

test("a file that comes back is found without a download", async (t) => {
  const { server, url, moveBack } = await uploadAndMoveAway(t);
  assert.equal((await server.get(url)).status, 410);
  moveBack();
  await server.untilState(url, "READY");
});

test("a missing file that cannot be looked for is tried later, and logged", async (t) => {
  const { server, url, file } = await uploadAndMoveAway(t);
  assert.equal((await server.get(url)).status, 410);
  fs.symlinkSync(file, file);
  const failures = () => server.log.split("\n").filter((line) => /scan_failed/.test(line) && line.includes(idOf(url)));
  await until(() => failures().length > 0);
  await sleep(1500);
  assert.equal(failures().length, 1);
});

test("a missing file can be deleted, and then stays deleted", async (t) => {
  const { server, url, moveBack } = await uploadAndMoveAway(t, { "allow-anonymous": true });
  assert.equal((await server.get(url)).status, 410);
  assert.equal((await server.delete(url)).status, 204);
  moveBack();
  assert.equal((await server.get(url)).status, 410);
  assert.equal((await server.status(url)).state, "DELETED");
  assert.equal(await usedBytes(server), 0);
});

test("a storage that is not mounted makes no upload LOST", async (t) => {
  const { server, url, moveBack } = await uploadAndMoveAway(t);
  const storeId = `${server.dataDir}/store-id`;
  fs.renameSync(storeId, `${storeId}.away`);
  assert.equal((await server.get(url)).status, 503);
  fs.renameSync(`${storeId}.away`, storeId);
  moveBack();
  assert.equal((await server.status(url)).state, "READY");
});

test("an object that is removed from the bucket is gone", needsS3, async (t) => {
  const server = await startServer(t, {}, { storage: "s3" });
  const url = await server.upload("hello");
  const prefix = new URL(server.settings.storage).pathname.slice(1);
  await (await sharedS3()).request("DELETE", `${prefix}/published/${idOf(url)}`);
  assert.equal((await server.get(url)).status, 410);
  assert.equal(await usedBytes(server), 0);
});
