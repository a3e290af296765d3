// The real server is killed, and its disk loses power, in the middle of concurrent uploads.
// BERTH_TEST_KILLS and BERTH_TEST_POWER_CUTS set how often.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { assertClean, embedded, publishedPath, stagedPaths } from "./support/embedded.js";
import { content, idOf, KiB, MiB, sleep, startServer, until } from "./support/index.js";
import { makeVolume, needsVolume } from "./support/volume.js";

const kills = Number(process.env.BERTH_TEST_KILLS ?? 6);
const powerCuts = Number(process.env.BERTH_TEST_POWER_CUTS ?? 5);
const clients = 12;
const keptUploads = 300;

const below = (limit) => Math.floor(Math.random() * limit);

/** Clients, and all that the server has told them. */
class Load {
  uploads = [];
  acknowledgements = 0;
  #touched = new Set();

  /** `sizeOfNext` gives the length of each new upload. */
  constructor(server, sizeOfNext) {
    this.server = server;
    this.sizeOfNext = sizeOfNext;
  }

  get unfinished() {
    return this.uploads.filter((each) => !each.complete && !each.deleting);
  }

  /** Works until `fault` has struck. Before that, any error is the server's. */
  async runInto(fault) {
    const waiting = this.unfinished;
    const wanted = this.acknowledgements + 1 + below(80);
    let struck = false;
    const client = async () => {
      try {
        while (!struck) await this.#step(waiting.pop());
      } catch (error) {
        if (!struck) throw error;
      }
    };
    const running = Promise.all(Array.from({ length: clients }, client));
    await Promise.race([running, until(() => this.acknowledgements >= wanted, "some progress")]);
    await sleep(below(20));
    struck = true;
    await fault();
    await running;
  }

  async #step(resumed) {
    const upload = resumed ?? (await this.#create());
    await this.finish(upload, below(10) === 0 ? below(upload.size) : upload.size);
    const kept = this.uploads.filter((each) => each.complete && !each.deleting);
    if (!upload.complete) await this.#delete(upload);
    else if (kept.length > keptUploads || below(10) === 0) await this.#delete(kept[0]);
  }

  async #create() {
    const size = this.sizeOfNext();
    const upload = { size, seed: Math.random(), offset: 0, deferred: size > 0 && below(5) === 0 };
    const whole = !upload.deferred && below(3) === 0 ? content(size, upload.seed) : undefined;
    upload.url = await this.server.create(upload.deferred ? null : size, {}, whole);
    this.uploads.push(upload);
    this.#told(upload, whole ? size : 0);
    return upload;
  }

  async finish(upload, end = upload.size) {
    const bytes = content(upload.size, upload.seed);
    while (!upload.complete && upload.offset < end) {
      this.#touched.add(upload);
      const stop = Math.min(end, upload.offset + 1 + below(upload.size));
      const headers = upload.deferred && stop === upload.size ? { "Upload-Length": stop } : {};
      const chunk = bytes.subarray(upload.offset, stop);
      this.#told(upload, await this.server.append(upload.url, upload.offset, chunk, headers));
    }
  }

  async #delete(upload) {
    if (!upload) return;
    upload.deleting = true;
    this.#touched.add(upload);
    assert.equal((await this.server.delete(upload.url)).status, 204);
    upload.deleted = true;
  }

  #told(upload, offset) {
    Object.assign(upload, { offset, complete: offset === upload.size });
    this.#touched.add(upload);
    this.acknowledgements++;
  }

  /** Holds the restarted server to what it said. */
  async verify(uploads = [...this.#touched]) {
    this.#touched.clear();
    const next = uploads.values();
    const verifier = async () => {
      for (const upload of next) await this.#verifyOne(upload);
    };
    await Promise.all(Array.from({ length: clients }, verifier));
  }

  async #verifyOne(upload) {
    const head = await this.server.head(upload.url);
    const about = `${idOf(upload.url)} ${JSON.stringify(upload)}`;
    if (upload.deleted || (upload.deleting && head.status === 410)) {
      return assert.equal(head.status, 410, `a deleted upload came back: ${about}`);
    }
    assert.ok(head.status < 300, `HEAD answered ${head.status}: ${about}`);
    const offset = Number(head.headers.get("upload-offset"));
    assert.ok(offset >= upload.offset, `the offset fell to ${offset}: ${about}`);
    Object.assign(upload, { offset, complete: offset === upload.size, deleting: false });
    if (!upload.complete) return assert.notEqual((await this.server.get(upload.url)).status, 200);
    const sent = content(upload.size, upload.seed);
    const served = await this.server.download(upload.url);
    assert.ok(served.equals(sent), `other bytes are served: ${about}`);
    const published = fs.readFileSync(publishedPath(this.server, upload.url));
    assert.ok(published.equals(sent), `other bytes are published: ${about}`);
  }
}

async function killAndCutPower(t, sizeOfNext) {
  const volume = await makeVolume(2048 * MiB);
  const settings = { "checkpoint-size": "256KiB", "log-level": "warn", lease: "2s", tick: "50ms" };
  const dataDir = path.join(volume.dir, "data");
  const server = await startServer(t, settings, { ...embedded, dataDir });
  const load = new Load(server, sizeOfNext);

  let unsyncedFilesLost = 0;
  let journalsReplayed = 0;
  const cutPower = async () => {
    const witness = path.join(volume.dir, "unsynced");
    fs.writeFileSync(witness, "never synced", { flag: "wx" });
    volume.cutPower();
    await server.kill();
    await volume.remount();
    if (!fs.existsSync(witness) || fs.statSync(witness).size === 0) unsyncedFilesLost++;
    fs.rmSync(witness, { force: true });
  };
  const faults = [...Array(kills).fill(() => server.kill()), ...Array(powerCuts).fill(cutPower)];
  while (faults.length > 0) {
    await load.runInto(faults.splice(below(faults.length), 1)[0]);
    if (fs.readdirSync(path.join(dataDir, "journal")).length > 0) journalsReplayed++;
    await server.start();
    await load.verify();
    // What a restarted server says about a dead one's unsynced work has to survive as well.
    if (below(4) === 0 && powerCuts > 0) {
      await cutPower();
      await server.start();
    }
  }
  assert.ok(powerCuts === 0 || unsyncedFilesLost > 0, "the power cuts lost no unsynced data");

  await load.verify(load.uploads);
  for (const upload of load.unfinished) await load.finish(upload);
  await load.verify();
  await server.restart();
  await until(async () => (await assertClean(server)).awaiting_removal === 0, "reconciliation");
  const complete = load.uploads.filter((each) => each.complete).length;
  t.diagnostic(`${load.acknowledgements} acknowledgements, ${complete} finished uploads`);
  t.diagnostic(`${kills} kills, ${unsyncedFilesLost} power cuts that lost unsynced data`);
  t.diagnostic(`${journalsReplayed} starts found a journal`);
  return journalsReplayed;
}

test("C10: kills and power cuts lose nothing that was acknowledged", needsVolume, (t) =>
  killAndCutPower(t, () => {
    return [0, below(100), below(64 * KiB), below(64 * KiB), below(2 * MiB)][below(5)];
  }),
);

test("C10: kills and power cuts lose no small upload from the journal", needsVolume, async (t) => {
  const replays = await killAndCutPower(t, () => below(32 * KiB));
  assert.ok(replays > 0, "no start found a journal");
});

test("C10: a journal on another file system than the files is not used", needsVolume, async (t) => {
  const volume = await makeVolume(256 * MiB);
  const server = await startServer(t, { tick: "1h" }, embedded);
  const journal = path.join(server.dataDir, "journal");
  await server.stop();
  fs.rmSync(journal, { recursive: true, force: true });
  fs.symlinkSync(volume.dir, journal);
  await server.start();
  await server.upload(content(KiB));
  assert.deepEqual(fs.readdirSync(volume.dir), ["lost+found"]);
});

test("C10: after a kill in the middle of a PATCH the upload resumes at once", async (t) => {
  const server = await startServer(t, {}, embedded);
  const bytes = content(3 * MiB);
  const url = await server.create(bytes.length);
  await server.append(url, 0, bytes.subarray(0, MiB));
  await server.beginPatch(url, MiB, 2 * MiB, bytes.subarray(MiB, -1));
  const [staged] = stagedPaths(server, url);
  await until(() => fs.statSync(staged).size > MiB, "bytes that were not acknowledged");

  await server.restart();
  const offset = await server.offset(url);
  assert.ok(offset >= MiB);
  await server.append(url, offset, bytes.subarray(offset));
  assert.ok((await server.download(url)).equals(bytes));
  assert.ok((await server.status(url)).history.some(({ event }) => event === "sealed"));
  await assertClean(server);
});

test("SIGTERM commits what a stalled PATCH has delivered, and exits cleanly", async (t) => {
  const server = await startServer(t, { "checkpoint-interval": "1h" }, embedded);
  const bytes = content(2 * MiB);
  const url = await server.create(bytes.length);
  await server.beginPatch(url, 0, bytes.length, bytes.subarray(0, -1));
  const written = await until(() => fs.statSync(stagedPaths(server, url)[0]).size, "some bytes");
  assert.equal((await server.status(url)).offset, 0);

  const { code, signal } = await server.stop();
  assert.deepEqual({ code, signal }, { code: 0, signal: null });
  await server.start();
  const offset = await server.offset(url);
  assert.ok(offset >= written, `${offset} of ${written} bytes were kept`);
  await server.append(url, offset, bytes.subarray(offset));
  assert.ok((await server.download(url)).equals(bytes));
  assert.ok((await server.status(url)).history.every(({ event }) => event !== "sealed"));
});
