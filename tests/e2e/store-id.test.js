// A wrong database or a missing mount destroys nothing.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { assertClean, embedded, publishedPath, stagedPaths } from "./support/embedded.js";
import { berth, startServer, tempDir, until } from "./support/index.js";

function serve(dataDir, storage) {
  const stores = ["--data-dir", dataDir, "--storage", `file://${storage}`];
  return berth(["serve", "--listen", "127.0.0.1:0", ...stores], { timeoutMs: 30_000 });
}

test("a server does not start on stores that do not belong together", async (t) => {
  const server = await startServer(t, {}, embedded);
  const finished = await server.upload("hello");
  const begun = await server.create(10, {}, "01234");
  await server.stop();

  const otherDatabase = await serve(tempDir(), server.dataDir);
  assert.equal(otherDatabase.code, 1);
  assert.match(otherDatabase.stderr, /do not belong together/);

  const mountPoint = tempDir();
  const notMounted = await serve(server.dataDir, mountPoint);
  assert.equal(notMounted.code, 1);
  assert.match(notMounted.stderr, /mounted/);
  assert.deepEqual(fs.readdirSync(mountPoint), []);

  await server.start();
  assert.equal(String(await server.download(finished)), "hello");
  assert.equal(await server.offset(begun), 5);
  await assertClean(server);
});

test("nothing is removed while the storage has another's id", async (t) => {
  const settings = { tick: "20ms", lease: "200ms", "reconcile-interval": "20ms" };
  const server = await startServer(t, settings, embedded);
  const url = await server.upload("hello");
  const idFile = path.join(server.dataDir, "store-id");
  const ownId = fs.readFileSync(idFile);
  fs.writeFileSync(idFile, "another\n");
  fs.writeFileSync(path.join(server.dataDir, "staging", "stranger.1"), "theirs");
  const strangers = () => stagedPaths(server, `${server.filesUrl}stranger`).length;

  await server.delete(url);
  await until(() => /scan.failed/.test(server.log) && /purge.failed/.test(server.log), "refusals");
  assert.ok(fs.existsSync(publishedPath(server, url)));
  assert.equal(strangers(), 1);

  fs.writeFileSync(idFile, ownId);
  await until(() => !fs.existsSync(publishedPath(server, url)) && strangers() === 0, "the cleanup");
});

test("the nodes of a new cluster cannot each begin a storage of their own", async (t) => {
  const first = await startServer(t, {}, { database: "postgres", storage: "disk" });
  await assert.rejects(
    startServer(t, { database: first.settings.database }, { storage: "disk" }),
    /--storage right/,
  );
  await startServer(t, {}, { beside: first });
});
