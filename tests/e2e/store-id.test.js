// A wrong database or a missing mount destroys nothing.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { assertClean, embedded, publishedPath, stagedPaths } from "./support/embedded.js";
import { berth, freshStores, idOf, needsS3, sharedS3, startServer, tempDir, until } from "./support/index.js";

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

test("a start with new stores names the uploads that it would leave behind", async (t) => {
  const server = await startServer(t, {}, embedded);
  const urls = [await server.upload("hello"), await server.create(10, {}, "01234")];
  await server.delete(await server.upload("deleted"));
  await server.stop();

  const { database } = (await freshStores({ database: "postgres", storage: "disk" })).settings;
  const directory = tempDir();
  const storage = `file://${directory}`;
  const start = (changes) => server.start({ database: undefined, storage: undefined, ...changes });
  await assert.rejects(start({ database, storage }), /has 2 uploads .*berth download.*--data-dir/);
  await assert.rejects(start({ database }), /has 2 uploads .*berth download.*--data-dir/);
  await assert.rejects(start({ storage }), /leave 2 uploads behind.*copy store-id.*--data-dir/);
  assert.deepEqual(fs.readdirSync(directory), []);

  // The ways that the refusals name work.
  await startServer(t, { database, storage: `file://${tempDir()}` });
  for (const name of ["store-id", "published", "staging"])
    fs.cpSync(path.join(server.dataDir, name), path.join(directory, name), { recursive: true });
  await start({ storage });
  await server.append(urls[1], 5, "56789");
  assert.equal(String(await server.download(urls[0])), "hello");
  assert.equal(String(await server.download(urls[1])), "0123456789");
});

test("finished uploads follow their store id from the disk to S3", needsS3, async (t) => {
  const server = await startServer(t, {}, embedded);
  const url = await server.upload("hello");
  await server.stop();
  const { settings, env } = await freshStores({ database: "sqlite", storage: "s3" });
  const s3 = await sharedS3();
  for (const name of ["store-id", `published/${idOf(url)}`]) {
    const body = fs.readFileSync(path.join(server.dataDir, name));
    await s3.expect("PUT", `${settings.storage.split("/").at(-1)}/${name}`, { body });
  }
  Object.assign(server.env, env);
  await server.start(settings);
  assert.equal(String(await server.download(url)), "hello");
  await assertClean(server);
});

test("uploads are counted when only their rows, or only their files, are in the data directory", async (t) => {
  const fresh = async () => (await freshStores({ database: "postgres", storage: "disk" })).settings;
  for (const settings of [{ storage: `file://${tempDir()}` }, await fresh()]) {
    const server = await startServer(t, settings, embedded);
    await server.upload("hello");
    await server.stop();
    const changes = { ...(await fresh()), storage: `file://${tempDir()}` };
    await assert.rejects(server.start(changes), /has 1 upload that/);
  }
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
