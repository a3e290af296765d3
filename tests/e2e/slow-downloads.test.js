// C14: a download that waits for its storage holds up no other request.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";

import { connectPuppet, startActorServer } from "./support/actors.js";
import { assertAnswer } from "./support/answers.js";
import { makeCertificate } from "./support/certificate.js";
import { keyHolder } from "./support/credentials.js";
import { content, idOf, KiB, MiB, output, startServer, until } from "./support/index.js";
import { mountSlowDisk, needsSlowDisk } from "./support/slow-disk.js";

const hourMs = 3_600_000;
const own = await makeCertificate();
const transports = { HTTP: {}, HTTPS: { "tls-cert": own.cert, "tls-key": own.key } };

/** A server with one event loop on a slow disk, and two of its tenants. */
async function startOnSlowDisk(t, settings = {}) {
  const disk = await mountSlowDisk();
  t.after(() => disk.clear());
  const all = { storage: disk.url, threads: 1, ...settings };
  const server = await startActorServer(t, all, { ca: own.pem });
  const [slow, other] = await Promise.all(["slow", "other"].map((name) => keyHolder(server, name)));
  return { disk, server, slow, other };
}

async function assertServed(client) {
  const bytes = content(16 * KiB);
  assert.ok(bytes.equals(await client.download(await client.upload(bytes))));
  assertAnswer(await client.get("/healthz"), 200);
}

/** Makes the next calls of a kind sleep for these uploads, whose content is no longer cached. */
async function stall(disk, kind, urls) {
  for (const url of urls) await disk.evict(`published/${idOf(url)}`);
  await disk.delay({ [kind]: hourMs }, urls.map(idOf));
}

for (const kind of ["open", "read", "close"]) {
  for (const [name, settings] of Object.entries(transports)) {
    test(`C14: a stuck ${kind} over ${name} stops no other`, needsSlowDisk, async (t) => {
      const { disk, slow, other } = await startOnSlowDisk(t, settings);
      const bytes = content(3 * MiB + 1);
      const url = await slow.upload(bytes);
      await stall(disk, kind, [url]);
      const download = slow.download(url);
      await until(() => disk.count(kind), `a ${kind} to sleep`);
      await assertServed(other);
      await assertServed(slow);
      await disk.clear();
      assert.ok(bytes.equals(await download));
    });
  }

  test(`C14: a stuck ${kind} on the actor port stops no other`, needsSlowDisk, async (t) => {
    const { disk, server, slow, other } = await startOnSlowDisk(t);
    const [url, otherUrl] = [await slow.upload("cold"), await other.upload("warm")];
    const reader = await connectPuppet(t, server, { key: slow.key });
    const otherReader = await connectPuppet(t, server, { key: other.key });
    await stall(disk, kind, [url]);
    const read = reader.do("read", { id: idOf(url) });
    await until(() => disk.count(kind), `a ${kind} to sleep`);
    assert.equal((await otherReader.do("read", { id: idOf(otherUrl) })).bytes, "warm");
    await assertServed(other);
    await disk.clear();
    assert.equal((await read).bytes, "cold");
  });
}

test("C14: a stuck close after a 304 stops no other", needsSlowDisk, async (t) => {
  const { disk, slow, other } = await startOnSlowDisk(t);
  const url = await slow.upload("hello");
  await stall(disk, "close", [url]);
  assertAnswer(await slow.get(url, { "If-None-Match": "*" }), 304);
  await until(() => disk.count("close"), "a close to sleep");
  await assertServed(other);
});

test("C14: a tenant whose downloads take every thread stops no other", needsSlowDisk, async (t) => {
  const { disk, slow, other } = await startOnSlowDisk(t);
  const bytes = content(8 * KiB);
  const urls = await Promise.all(Array.from({ length: 80 }, () => slow.upload(bytes)));
  await stall(disk, "read", urls);
  const downloads = urls.map((url) => slow.download(url));
  await until(async () => (await disk.count("read")) >= 32, "every download thread to sleep");
  await assertServed(other);
  await disk.clear();
  for (const each of await Promise.all(downloads)) assert.ok(bytes.equals(each));
});

test("a download that has begun waits for room in a full queue", needsSlowDisk, async (t) => {
  const { disk, slow } = await startOnSlowDisk(t, { "body-timeout": "10m" });
  const url = await slow.upload("cold");
  await stall(disk, "read", [url]);
  const options = { agent: false, headers: { Authorization: `Bearer ${slow.key}` } };
  const begin = async () => (await once(http.get(url, options), "response"))[0];
  const bodies = [];
  // 32 downloads run, and 4,096 fit in the queue.
  while (bodies.length < 4200) {
    for (const answer of await Promise.all(Array.from({ length: 300 }, begin)))
      bodies.push(buffer(answer).then(String, (error) => error.code));
  }
  await disk.clear();
  assert.deepEqual(new Set(await Promise.all(bodies)), new Set(["cold"]));
});

test("C14: too many reads on the actor port stop no other tenant", needsSlowDisk, async (t) => {
  const { disk, server, slow, other } = await startOnSlowDisk(t);
  const urls = await Promise.all(Array.from({ length: 33 }, () => slow.upload("cold")));
  await stall(disk, "read", urls);
  const read = async ({ key }, url) =>
    (await connectPuppet(t, server, { key })).try("read", { id: idOf(url) });
  const reads = urls.slice(1).map((url) => read(slow, url));
  await until(async () => (await disk.count("read")) >= 32, "every read to sleep");
  assert.equal((await read(await keyHolder(server, "slow"), urls[0])).fault, "unavailable");
  assert.equal((await read(other, await other.upload("warm"))).bytes, "warm");
  await disk.clear();
  for (const each of await Promise.all(reads)) assert.equal(each.bytes, "cold");
});

/** How many bytes the workers, or else all other threads, have asked a device for. */
function bytesAskedFor(server, { byWorkers }) {
  const tasks = `/proc/${server.child.pid}/task`;
  const read = (task, file) => fs.readFileSync(`${tasks}/${task}/${file}`, "utf8");
  return fs
    .readdirSync(tasks)
    .filter((task) => (read(task, "comm") === "berth-worker\n") === byWorkers)
    .reduce((sum, task) => sum + Number(read(task, "io").match(/^read_bytes: (\d+)/m)[1]), 0);
}

for (const [name, settings] of Object.entries(transports)) {
  test(`C14: no loop asks the disk for a cold file's ranges over ${name}`, async (t) => {
    const server = await startServer(t, settings, { storage: "disk", ca: own.pem });
    const bytes = content(4 * MiB);
    const url = await server.upload(bytes);
    const file = `if=${server.dataDir}/published/${idOf(url)}`;
    async function readCold(step) {
      await output("dd", [file, "iflag=nocache", "count=0"]);
      for (let at = 0; at < bytes.length; at += step)
        assertAnswer(await server.get(url, { Range: `bytes=${at}-${at + step - 1}` }), 206);
    }
    // The first round also loads the program's own pages.
    await readCold(MiB);
    const before = bytesAskedFor(server, { byWorkers: false });
    for (const step of [16 * KiB, 256 * KiB]) await readCold(step);
    assert.equal(bytesAskedFor(server, { byWorkers: false }), before);
    if (bytesAskedFor(server, { byWorkers: true }) === 0) t.skip("the files are on no device");
  });

  test(`a file that is only partly in the page cache arrives whole over ${name}`, async (t) => {
    const server = await startServer(t, settings, { storage: "disk", ca: own.pem });
    const bytes = content(12 * MiB + 1);
    const url = await server.upload(bytes);
    const file = `if=${server.dataDir}/published/${idOf(url)}`;
    for (const cachedMib of [0, 4, 8]) {
      await output("dd", [file, "iflag=nocache", "bs=1M", `skip=${cachedMib}`, "count=0"]);
      assert.ok(bytes.equals(await server.download(url)));
    }
  });
}
