// A start on an older copy of the database loses nothing.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { assertClean, embedded, sqlite, stagedPaths } from "./support/embedded.js";
import { idOf, needsS3, output, sharedPostgres, sharedS3, startServer } from "./support/index.js";
import { tempDir, until } from "./support/index.js";

const eager = { tick: "20ms", "reconcile-interval": "20ms" };
const refusal = /older than the storage.*remove last-change/;

/** Copies a running server's database. Gives a function that exchanges it with the one in use. */
async function copyDatabase(server) {
  if (server.settings.database) {
    let other = await (await sharedPostgres()).createDatabase();
    const script = 'pg_dump "$0" | psql -Xq "$1"';
    await output("sh", ["-c", script, server.settings.database, other]);
    return () => ([server.settings.database, other] = [other, server.settings.database]);
  }
  let other = tempDir();
  await sqlite(server, `.backup ${other}/berth.db`);
  const move = (from, to) => {
    for (const name of fs.readdirSync(from).filter((each) => each.startsWith("berth.db")))
      fs.renameSync(path.join(from, name), path.join(to, name));
  };
  return () => {
    const aside = tempDir();
    move(server.dataDir, aside);
    move(other, server.dataDir);
    other = aside;
  };
}

const changes = {
  "a new upload": (server) => server.create(10, {}, "01234"),
  "more bytes": (server, url) => server.append(url, 2, "234").then(() => url),
  "a finished upload": (server, url) => server.append(url, 2, "23456789").then(() => url),
};

for (const database of ["sqlite", "postgres"]) {
  for (const storage of ["disk", "s3"]) {
    const options = storage === "s3" ? needsS3 : {};
    test(`a copy that lacks one change is refused, on ${database} and ${storage}`, options, async (t) => {
      const server = await startServer(t, eager, { database, storage });
      for (const [lacking, change] of Object.entries(changes)) {
        const begun = await server.create(10, {}, "01");
        const exchange = await copyDatabase(server);
        const url = await change(server, begun);
        await (storage === "s3" ? server.stop() : server.kill());

        exchange();
        await assert.rejects(server.start(), refusal, lacking);
        exchange();
        await server.start();
        const offset = await server.offset(url);
        assert.ok(offset >= 5);
        if (offset < 10) await server.append(url, offset, "56789");
        assert.equal(String(await server.download(url)), "0123456789");
      }
      await assertClean(server);
    });
  }
}

test("a running server notes its last change in S3", needsS3, async (t) => {
  const server = await startServer(t, eager, { database: "sqlite", storage: "s3" });
  await server.upload("hello");
  const exchange = await copyDatabase(server);
  const url = await server.create(10, {}, "01234");
  const key = `${server.settings.storage.split("/").at(-1)}/last-change`;
  const s3 = await sharedS3();
  await until(async () => (await s3.request("GET", key)).body.includes(idOf(url)), "the note", 10_000);
  await server.kill();
  exchange();
  await assert.rejects(server.start(), refusal);
});

test("an older database is taken on purpose, and the one it replaces is then refused", async (t) => {
  const server = await startServer(t, eager, embedded);
  const kept = await server.upload("hello");
  const exchange = await copyDatabase(server);
  const unknown = await server.create(10, {}, "01234");
  await server.stop();

  exchange();
  fs.rmSync(path.join(server.dataDir, "last-change"));
  await server.start();
  assert.equal(String(await server.download(kept)), "hello");
  await until(() => stagedPaths(server, unknown).length === 0, "reconciliation");
  await server.upload("world");
  await server.stop();
  exchange();
  await assert.rejects(server.start(), refusal);
});

test("a short run on an older database removes nothing from a storage without the note", async (t) => {
  const server = await startServer(t, { tick: "20ms" }, embedded);
  const finished = await server.upload("hello");
  const exchange = await copyDatabase(server);
  const url = await server.create(10, {}, "01234");
  await server.kill();
  fs.rmSync(path.join(server.dataDir, "last-change"), { force: true });
  // When this stray goes, reconciliation has run.
  fs.writeFileSync(path.join(server.dataDir, "staging", `${idOf(finished)}.1`), "");

  exchange();
  await server.start();
  await until(() => stagedPaths(server, finished).length === 0, "reconciliation");
  await server.stop();
  exchange();
  await server.start();
  await server.append(url, 5, "56789");
  assert.equal(String(await server.download(url)), "0123456789");
});

test("a database that has forgotten its last upload is not taken for an older one", async (t) => {
  const server = await startServer(t, { ...eager, "keep-history": "1ms" }, embedded);
  const exchange = await copyDatabase(server);
  const url = await server.upload("hello");
  await server.delete(url);
  await until(async () => (await server.head(url)).status === 404, "the row to be forgotten");
  await server.restart();
  await server.upload("world");
  await server.kill();
  exchange();
  await assert.rejects(server.start(), refusal);
});

test("nodes start while others change and forget uploads", async (t) => {
  const settings = { ...eager, "keep-history": "1ms" };
  const first = await startServer(t, settings, { database: "postgres", storage: "disk" });
  const second = await startServer(t, settings, { beside: first });
  let running = true;
  const load = [first, second].map(async (node) => {
    while (running) assert.equal((await node.delete(await node.upload("hello"))).status, 204);
  });
  try {
    const third = await startServer(t, settings, { beside: first });
    for (let round = 0; round < 10; round++) await third.restart();
  } finally {
    running = false;
    await Promise.all(load);
  }
});
