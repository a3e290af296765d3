// C14: small work is not queued behind slow work of the storage.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { test } from "node:test";

import { assertClean, embedded, sqlite } from "./support/embedded.js";
import { content, idOf, KiB, startServer, until } from "./support/index.js";
import { mountSlowDisk, needsSlowDisk } from "./support/slow-disk.js";

const hourMs = 3_600_000;
const options = { ...needsSlowDisk, timeout: 120_000 };

async function serverOnSlowDisk(t, settings = {}) {
  const disk = await mountSlowDisk();
  t.after(() => disk.clear());
  const server = await startServer(t, { storage: disk.url, ...settings }, embedded);
  const filesIn = (name) =>
    fs.readdirSync(`${disk.backingDir}/${name}`, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile());
  return { disk, server, filesIn };
}

async function assertServes(server) {
  const bytes = content(KiB);
  assert.deepEqual(await server.download(await server.upload(bytes)), bytes);
}

/** A request that the test can ask whether it has been answered. */
function inFlight(response) {
  const request = { isAnswered: false };
  request.response = response.finally(() => (request.isAnswered = true));
  return request;
}

/** Leaves an upload that will be assembled from two files. */
async function interrupted(server) {
  const url = await server.create(10, {}, "01234");
  const connection = await server.beginPatch(url, 5, 5, "5");
  const writing = `SELECT token FROM berth_upload_rows WHERE id = '${idOf(url)}'`;
  await until(async () => (await sqlite(server, writing)) === "2", "the writer to begin");
  await server.restart();
  connection.destroy();
  return url;
}

test("C14: an upload finishes while several unlinks are asleep", options, async (t) => {
  const { disk, server, filesIn } = await serverOnSlowDisk(t);
  // Unlinks in one bin of the trash take turns, so each of these uploads has another bin.
  const byBin = new Map();
  while (byBin.size < 4) {
    const url = await (byBin.size % 2 ? server.upload("hello") : server.create(10, {}, "01234"));
    const bin = createHash("sha256").update(idOf(url)).digest("hex")[0];
    if (!byBin.has(bin)) byBin.set(bin, url);
  }
  await disk.delay({ unlink: hourMs });
  const deletes = [];
  for (const url of byBin.values()) {
    deletes.push(inFlight(server.delete(url)));
    await until(async () => (await disk.count("unlink")) === deletes.length, "an unlink to sleep");
  }

  await assertServes(server);
  const resumed = await server.create(null);
  await server.append(resumed, 0, "hello", { "Upload-Length": "5" });
  assert.equal(String(await server.download(resumed)), "hello");
  assert.ok(deletes.every((each) => !each.isAnswered));
  assert.equal(filesIn("trash").length, 4);

  await disk.clear();
  for (const each of deletes) assert.equal((await each.response).status, 204);
  await until(() => filesIn("trash").length === 0, "the trash to be empty");
  await assertClean(server);
});

test("C14: a publish does not wait for the removal of its leftovers", options, async (t) => {
  const { disk, server, filesIn } = await serverOnSlowDisk(t);
  const url = await interrupted(server);
  await disk.delay({ unlink: hourMs });
  await server.append(url, await server.offset(url), "56789");
  await until(() => disk.count("unlink"), "an unlink to sleep");
  assert.equal(String(await server.download(url)), "0123456789");
  await assertServes(server);

  await disk.clear();
  const leftovers = () => [...filesIn("staging"), ...filesIn("trash")];
  await until(() => leftovers().length === 0, "the leftovers to be removed");
});

test("C12: a start removes what a crash has left in the trash", options, async (t) => {
  const { disk, server, filesIn } = await serverOnSlowDisk(t);
  const id = idOf(await server.upload("hello"));
  await server.kill();
  const bin = `${disk.backingDir}/trash/${createHash("sha256").update(id).digest("hex")[0]}`;
  fs.mkdirSync(bin, { recursive: true });
  fs.writeFileSync(`${bin}/${id}.1`, "a leftover");
  assert.equal((await assertClean(server)).awaiting_removal, 1);
  await server.start();
  await until(() => filesIn("trash").length === 0, "the trash to be empty");
  assert.equal(filesIn("published").length, 1);
});

test("C14: a download whose close is asleep holds up nothing", options, async (t) => {
  const { disk, server } = await serverOnSlowDisk(t);
  const url = await server.upload("hello");
  await disk.delay({ close: hourMs }, [`published/${idOf(url)}`]);
  for (let count = 1; count <= 4; count++) {
    assert.equal(String(await server.download(url)), "hello");
    await until(async () => (await disk.count("close")) === count, "a close to sleep");
  }
  await assertServes(server);
});

for (const [what, kind, names] of [
  ["the storage's free space", "stat", []],
  ["last-change", "write", ["last-change"]],
]) {
  test(`C14: leases are renewed while a creation waits for ${what}`, options, async (t) => {
    const { disk, server } = await serverOnSlowDisk(t, { lease: "6s", "checkpoint-interval": "1h" });
    const url = await server.create(100, {}, "0");
    const connection = await server.beginPatch(url, 1, 99, "1");
    const staged = `${disk.backingDir}/staging/${idOf(url)}.1`;
    await until(() => fs.statSync(staged).size === 2, "the writer to begin");
    const query = `SELECT progress FROM berth_upload_rows WHERE id = '${idOf(url)}'`;

    await disk.delay({ [kind]: hourMs }, names);
    const creation = inFlight(server.post(5));
    await until(() => disk.count(kind), "the call to sleep");
    const before = await sqlite(server, query);
    await until(async () => (await sqlite(server, query)) !== before, "a renewal");
    assert.equal(creation.isAnswered, false);

    await disk.clear();
    assert.equal((await creation.response).status, 201);
    connection.destroy();
  });
}
