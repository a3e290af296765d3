import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import {
  berth, content, idOf, metadataField, MiB, needsS3, sha256, spawnBerth, startServer, tempDir,
  tempFile, until,
} from "./support/index.js";
import { startRelay } from "./support/relay.js";

const named = (filename) => ({ "Upload-Metadata": metadataField({ filename }) });
const bytes = content(3 * MiB);

/** An upload named a.bin, and the command that downloads it through a relay. */
async function relayed(t) {
  const server = await startServer(t);
  const relay = await startRelay(t, server);
  const id = idOf(await server.upload(bytes, named("a.bin")));
  const dir = tempDir();
  const command = ["download", `${relay.url}/files/${id}`, "--key", server.key, "-o", dir];
  return { relay, dir, command };
}

function assertSaved(result, dir) {
  assert.equal(result.code, 0, result.stderr);
  assert.deepEqual(fs.readdirSync(dir), ["a.bin"]);
  assert.equal(sha256(fs.readFileSync(path.join(dir, "a.bin"))), sha256(bytes));
}

test("a download takes the upload's name, made safe, and replaces nothing unasked", async (t) => {
  const server = await startServer(t);
  const cwd = tempDir();
  const download = (...args) => server.cli(["download", ...args], { cwd });
  const url = await server.upload("hello", named("报告.txt"));
  assert.equal((await download(url)).stdout, "报告.txt\n");

  fs.writeFileSync(path.join(cwd, "报告.txt"), "mine");
  assert.match((await download(url)).stderr, /exists; give --force/);
  assert.equal(fs.readFileSync(path.join(cwd, "报告.txt"), "utf8"), "mine");
  assert.equal((await download("--force", idOf(url))).code, 0);
  assert.equal(fs.readFileSync(path.join(cwd, "报告.txt"), "utf8"), "hello");

  assert.equal((await download(await server.upload("", named("../.profile")))).code, 0);
  assert.equal((await download(url, "-o", "-")).stdout, "hello");
  assert.deepEqual(fs.readdirSync(cwd).sort(), ["profile", "报告.txt"]);
});

test("a download replaces no file that has appeared meanwhile", async (t) => {
  const { relay, dir, command } = await relayed(t);
  const rival = path.join(dir, "a.bin");
  const alter = () => relay.connections === 2 && fs.writeFileSync(rival, "mine");
  Object.assign(relay.down, { limit: 2 * MiB, cut: true, alter });
  assert.match((await berth(command)).stderr, /exists; give --force/);
  assert.equal(fs.readFileSync(rival, "utf8"), "mine");
});

test("a download to a link replaces the file behind it", async (t) => {
  const server = await startServer(t);
  const [file, link] = [tempFile("file", "old"), path.join(tempDir(), "link")];
  fs.symlinkSync(file, link);
  assert.equal((await server.cli(["download", await server.upload("new"), "-o", link])).code, 0);
  assert.deepEqual([fs.readlinkSync(link), fs.readFileSync(file, "utf8")], [file, "new"]);
});

test("a cut download goes on where it stopped", async (t) => {
  const { relay, dir, command } = await relayed(t);
  Object.assign(relay.down, { limit: 2 * MiB, cut: true });
  assertSaved(await berth(command), dir);
  assert.equal(relay.connections, 2);
  assert.ok(relay.down.passed < 4 * MiB);
});

test("the same command resumes a download that was killed", async (t) => {
  const { relay, dir, command } = await relayed(t);
  relay.down.limit = 2 * MiB;
  const client = spawnBerth(command);
  await until(() => fs.statSync(path.join(dir, fs.readdirSync(dir)[0])).size > 1.9 * MiB);
  await client.end("SIGKILL");
  assert.match(fs.readdirSync(dir).join(), /^\.berth-\w+\.part$/);
  relay.down.limit = Infinity;
  assertSaved(await berth(command), dir);
  assert.ok(relay.down.passed < 4 * MiB);
});

test("bytes that change on the way leave no file", async (t) => {
  const { relay, dir, command } = await relayed(t);
  relay.down.alter = (piece) => relay.down.passed > MiB && piece.fill(0);
  const result = await berth(command);
  assert.equal(result.code, 6, result.stderr);
  assert.deepEqual(fs.readdirSync(dir), []);
});

test("a download that is redirected to S3 is verified too", needsS3, async (t) => {
  const server = await startServer(t, { "s3-redirect": true }, { storage: "s3" });
  const url = await server.upload(bytes, named("a.bin"));
  assert.equal(Math.floor((await server.get(url)).status / 100), 3);
  const dir = tempDir();
  assertSaved(await server.cli(["download", url, "-o", dir]), dir);
});

test("an unknown or unfinished upload exits with 7 and leaves no file", async (t) => {
  const server = await startServer(t);
  const cwd = tempDir();
  for (const upload of ["unknown", await server.create(5)]) {
    assert.equal((await server.cli(["download", upload], { cwd })).code, 7);
  }
  assert.deepEqual(fs.readdirSync(cwd), []);
});

test("BERTH_KEY goes to BERTH_SERVER, and not to whichever host a URL names", async (t) => {
  const server = await startServer(t);
  const command = ["download", await server.upload("hello"), "-o", "-"];
  const env = { BERTH_KEY: server.key };
  assert.equal((await berth(command, { env, cwd: tempDir() })).code, 4);
  const named = await berth(command, { env: { ...env, BERTH_SERVER: server.url } });
  assert.equal(named.stdout, "hello");
});
