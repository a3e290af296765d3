import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";

import {
  berth, binary, Child, content, environment, freePort, idOf, KiB, MiB, run, sha256, spawnBerth,
  sharedPostgres, startServer, tempDir, tempFile, until,
} from "./support/index.js";
import { makeCertificate } from "./support/certificate.js";
import { startReceiver } from "./support/receiver.js";
import { startRelay } from "./support/relay.js";

const large = content(13 * MiB + 7);

/** A server behind a relay, and the arguments that upload through it. */
async function relayed(t, settings = {}) {
  const server = await startServer(t, settings);
  const relay = await startRelay(t, server);
  return { server, relay, upload: ["upload", "--server", relay.url, "--key", server.key] };
}

async function assertStored(server, result, bytes) {
  assert.equal(result.code, 0, result.stderr);
  const stored = await server.download(server.filesUrl + idOf(result.stdout.trim()));
  assert.equal(sha256(stored), sha256(bytes));
}

async function uploadsIn(server, state) {
  const { uploads } = (await server.api("GET", "/uploads?limit=1000")).json;
  return uploads.filter((upload) => !state || upload.state === state);
}

test("the command that start-up prints uploads a file, from any directory", async (t) => {
  const server = await startServer(t, {}, { dataDir: path.join(tempDir(), "it's here") });
  const printed = await until(() => server.log.match(/^ {2}(.* upload .*) FILE$/m)?.[1]);
  const options = { cwd: "/", env: environment() };
  const result = await run("sh", ["-c", `${printed} ${tempFile("a.bin", large)}`], options);
  await assertStored(server, result, large);
});

test("files, streams and parts of every awkward size arrive whole", async (t) => {
  const server = await startServer(t);
  for (const size of [0, 1, 1000, 2000, 2001]) {
    const bytes = content(size, size);
    const file = tempFile("a", bytes);
    await assertStored(server, await server.cli(["upload", file]), bytes);
    await assertStored(server, await server.cli(["upload", "--chunk-size=1kB", file]), bytes);
    const piped = await server.cli(["upload", "--chunk-size=1kB", "-"], { input: bytes });
    await assertStored(server, piped, bytes);
  }
  const file = tempFile("a", large);
  await assertStored(server, await server.cli(["upload", "--parallel", "3", file]), large);
  assert.equal((await uploadsIn(server, "CANCELLED")).length, 3, "the parts are removed");
});

test("a directory goes file by file, with names and paths, over few connections", async (t) => {
  const { server, relay, upload } = await relayed(t);
  const root = path.join(tempDir(), "photos");
  fs.mkdirSync(path.join(root, "여름"), { recursive: true });
  for (let n = 0; n < 30; n++) fs.writeFileSync(path.join(root, "여름", `${n}.jpg`), content(n, n));
  fs.symlinkSync("..", path.join(root, "loop"));

  const result = await berth([...upload, "--json", "-j", "4", "--meta", "album=a=b", root]);
  assert.equal(result.code, 0, result.stderr);
  assert.match(result.stderr, /loop: skipped/);
  assert.ok(relay.connections <= 4);
  const lines = result.stdout.trim().split("\n").map((line) => JSON.parse(line));
  assert.equal(new Set(lines.map((line) => line.url)).size, 30);
  for (const line of lines) {
    assert.equal(sha256(await server.download(line.url)), sha256(fs.readFileSync(line.path)));
  }
  const { metadata } = await server.status(lines.find((line) => line.size === 7).url);
  assert.deepEqual(metadata, { album: "a=b", filename: "7.jpg", relativePath: "photos/여름/7.jpg" });
});

for (const [kind, extra] of [["a file", []], ["a stream", []], ["parts", ["--parallel", "3"]]]) {
  test(`a cut connection is resumed for ${kind}`, async (t) => {
    const { server, relay, upload } = await relayed(t);
    Object.assign(relay.up, { limit: 6 * MiB, cut: true });
    const result = await (kind === "a stream"
      ? berth([...upload, "--chunk-size", "4MiB", "-"], { input: large })
      : berth([...upload, ...extra, tempFile("a", large)]));
    await assertStored(server, result, large);
    assert.match(result.stderr, /trying again/);
    assert.equal((await uploadsIn(server, "READY")).length, 1);
  });
}

test("a lost answer to a creation makes no second upload", async (t) => {
  const { server, relay, upload } = await relayed(t);
  Object.assign(relay.down, { limit: 30, cut: true });
  await assertStored(server, await berth([...upload, tempFile("a", "hello")]), "hello");
  assert.equal((await uploadsIn(server)).length, 1);
});

test("an upload outlasts a killed server", async (t) => {
  const { server, relay, upload } = await relayed(t);
  relay.up.limit = 6 * MiB;
  const client = spawnBerth([...upload, "--chunk-size", "5MiB", tempFile("a", large)]);
  await until(() => relay.up.passed === 6 * MiB);
  relay.up.limit = Infinity;
  await server.restart();
  await assertStored(server, await client.wait(), large);
  assert.ok(relay.up.passed < large.length + 2 * MiB, "acknowledged bytes are not sent again");
});

/** Uploads a small file and then a large one, and is killed halfway through that. */
async function killedHalfway(t) {
  const { server, relay, upload } = await relayed(t);
  const file = tempFile("large", large);
  const command = [...upload, "-j", "1", "--chunk-size", "5MiB", tempFile("small", "hi"), file];
  relay.up.limit = 6 * MiB;
  const client = spawnBerth(command);
  await until(() => relay.up.passed === 6 * MiB);
  await client.end("SIGKILL");
  relay.up.limit = Infinity;
  const again = async () => {
    const result = await berth(command);
    return { ...result, stdout: result.stdout.split("\n")[1]?.split("\t")[0] };
  };
  return { server, relay, file, again };
}

test("the same command resumes after it was killed, and uploads anew once it is done", async (t) => {
  const { server, relay, again } = await killedHalfway(t);
  await assertStored(server, await again(), large);
  assert.ok(relay.up.passed < large.length + 2 * MiB);
  assert.equal((await uploadsIn(server)).length, 2);
  await assertStored(server, await again(), large);
  assert.equal((await uploadsIn(server)).length, 4);
});

test("a file that changed since the kill is sent from its start", async (t) => {
  const { server, file, again } = await killedHalfway(t);
  const changed = content(large.length, "changed");
  fs.writeFileSync(file, changed);
  await assertStored(server, await again(), changed);
});

test("an upload that was cancelled since the kill is begun again", async (t) => {
  const { server, again } = await killedHalfway(t);
  const [open] = await uploadsIn(server, "UPLOADING");
  assert.equal((await server.delete(server.filesUrl + open.id)).status, 204);
  await assertStored(server, await again(), large);
});

test("bytes that change on the way are never published", async (t) => {
  const { server, relay, upload } = await relayed(t);
  relay.up.alter = (piece) => {
    if (piece.includes("A".repeat(100))) piece[piece.lastIndexOf("A")] = 66;
  };
  for (const size of [KiB, 5 * MiB]) {
    const result = await berth([...upload, tempFile("a", "A".repeat(size))]);
    assert.equal(result.code, 6, result.stderr);
    assert.equal(result.stdout, "");
  }
  assert.equal((await uploadsIn(server, "REJECTED")).length, 2);
});

test("each kind of failure has its exit code and names its cause", async (t) => {
  const server = await startServer(t, { "max-size": "1KiB", "allowed-types": "text/plain" });
  const text = tempFile("a.txt", "hello\n");
  const nobody = `http://127.0.0.1:${await freePort()}`;
  for (const [args, code, message] of [
    [[], 2, /FILE is required/],
    [[text, "/no/such"], 2, /\/no\/such: no such file/],
    [["--parallel", "0", text], 2, /--parallel: expected a number from 1/],
    [["--chunk-size", "big", text], 2, /--chunk-size: expected a size/],
    [["--server", nobody, text], 3, /no answer from http:\/\/127/],
    [["--key", "wrong", text], 4, /--key/],
    [[tempFile("big", content(3 * MiB))], 5, /big: .*1024/],
    [[tempFile("a.pdf", "%PDF-1.4\n")], 5, /a\.pdf: .*application\/pdf/],
  ]) {
    const result = await server.cli(["upload", ...args]);
    assert.equal(result.code, code, result.stderr);
    assert.match(result.stderr, message);
  }
  assert.equal((await uploadsIn(server, "READY")).length, 0);
});

test("a slow verdict is waited for, and a refusal is reported with no second try", async (t) => {
  const check = "sh -c 'sleep 0.3; echo not today; exit 1'";
  const server = await startServer(t, { "check-command": check, "verdict-wait": "50ms", tick: "20ms" });
  for (const args of [[tempFile("a", "hello")], [tempFile("a", large)], ["--parallel=2", tempFile("a", large)]]) {
    const result = await server.cli(["upload", ...args]);
    assert.equal(result.code, 5, result.stderr);
    assert.match(result.stderr, /not today/);
  }
  assert.equal((await uploadsIn(server, "REJECTED")).length, 3);
});

test("one refused file stops no other, and a second run repeats none", async (t) => {
  const server = await startServer(t, { "max-size": "1KiB" });
  const command = ["upload", "-j", "1", tempFile("big", content(2 * KiB)), tempFile("ok", "fine")];
  const first = await server.cli(command);
  assert.equal(first.code, 5);
  assert.match(first.stderr, /1 of 2 files are not uploaded/);
  assert.match(first.stdout, /^http\S+\t\S+ok\n$/);
  assert.equal((await server.cli(command)).stdout, first.stdout);
});

test("a second run finds a file that went in parts, unless that was deleted", async (t) => {
  const server = await startServer(t, { "max-size": "14MiB" });
  const files = [tempFile("big", Buffer.alloc(15 * MiB)), tempFile("ok", large)];
  const command = ["upload", "--parallel=2", ...files];
  const first = await server.cli(command);
  assert.equal(first.code, 5);
  assert.equal((await server.cli(command)).stdout, first.stdout);
  assert.equal((await server.delete(first.stdout.split("\t")[0])).status, 204);
  assert.equal(sha256(await server.download((await server.cli(command)).stdout.split("\t")[0])), sha256(large));
});

test("a refused stream or set of parts keeps no quota", async (t) => {
  const server = await startServer(t, { "tenant-quota": "10MiB" });
  const key = (await server.cli(["key", "create", "--tenant", "acme"])).stdout.trim();
  for (const args of [["--parallel=3", tempFile("a", large)], ["--chunk-size=4MiB", "-"]]) {
    const result = await server.cli(["upload", "--key", key, ...args], { input: large });
    assert.equal(result.code, 5, result.stderr);
  }
  assert.deepEqual((await uploadsIn(server)).map(({ state }) => state), Array(3).fill("CANCELLED"));
});

/** Replaces a whole answer that has no body with another of the same size. */
function answerInstead(piece, head) {
  piece.write(`HTTP/1.1 ${head}\r\nContent-Length: 0\r\nX: `.padEnd(piece.length - 4, "x"));
}

test("the same command resumes after the server had no room", async (t) => {
  const { server, relay, upload } = await relayed(t);
  const command = [...upload, "--chunk-size=5MiB", tempFile("a", large)];
  relay.down.alter = (piece) => piece.includes("HTTP/1.1 204") && answerInstead(piece, "507 Full");
  assert.equal((await berth(command)).code, 5);
  relay.down.alter = () => {};
  await assertStored(server, await berth(command), large);
  assert.equal((await uploadsIn(server)).length, 1);
});

test("a redirect of the creation names the address to use", async (t) => {
  const { relay, upload } = await relayed(t);
  relay.down.alter = (piece) => answerInstead(piece, "301 Moved\r\nLocation: /elsewhere/");
  const { code, stderr } = await berth([...upload, tempFile("a", "hello")]);
  assert.equal(code, 2);
  assert.match(stderr, /redirects to \/elsewhere\//);
});

test("a URL that could not be printed is printed by the next run", async (t) => {
  const server = await startServer(t);
  const file = tempFile("a", "hello");
  const env = environment(server.commandEnv);
  assert.equal((await run("sh", ["-c", '"$0" upload "$1" >/dev/full', binary, file], { env })).code, 1);
  await assertStored(server, await server.cli(["upload", file]), "hello");
  assert.equal((await uploadsIn(server)).length, 1);
});

test("a file that is named twice is sent once", async (t) => {
  const server = await startServer(t);
  const file = tempFile("a", "hello");
  assert.match((await server.cli(["upload", file, file])).stdout, /^http[^\n]+\n$/);
});

test("the local key goes through no proxy, wherever the server listens", async (t) => {
  // This is loopback too, in a form that the client does not know as such.
  const server = await startServer(t, { listen: "[::ffff:127.0.0.1]:0" });
  const proxy = await startRelay(t, server);
  const env = { http_proxy: proxy.url, no_proxy: "", NO_PROXY: "" };
  assert.equal((await server.cli(["upload", tempFile("a", "hello")], { env })).code, 0);
  assert.equal(proxy.connections, 0);
});

test("the local key goes to no other server, even one on the dead server's port", async (t) => {
  const local = await startServer(t);
  const other = await startServer(t, { "allow-anonymous": true });
  const file = tempFile("a", "hello");
  // That server would refuse the local key, so success shows that none was sent.
  await assertStored(other, await local.cli(["upload", "--server", other.url, file]), "hello");
  await local.kill();
  await other.restart({ listen: `127.0.0.1:${local.port}` });
  await assertStored(other, await local.cli(["upload", "--server", local.url, file]), "hello");
});

test("an upload that outlives the local server keeps the key from its port's next owner", async (t) => {
  const server = await startServer(t);
  const command = ["upload", "--chunk-size=5", "--retry-for=300ms", "-"];
  const client = spawnBerth(command, { env: server.commandEnv });
  client.process.stdin.write("hello");
  await until(async () => (await uploadsIn(server))[0].offset === 5);
  await server.kill();
  let connections = 0;
  const stranger = net.createServer((socket) => {
    connections++;
    socket.destroy();
  });
  await once(stranger.listen(server.port, "127.0.0.1"), "listening");
  t.after(() => stranger.close());
  client.process.stdin.end("world");
  const { code, stderr } = await client.wait();
  assert.deepEqual({ code, connections }, { code: 3, connections: 0 });
  assert.match(stderr, /has stopped/);
});

test("the local server's own certificate is trusted, and no other", async (t) => {
  const [own, other] = await Promise.all([makeCertificate(), makeCertificate()]);
  const server = await startServer(t, { "tls-cert": own.cert, "tls-key": own.key }, { ca: own.pem });
  const file = tempFile("a", "hello");
  await assertStored(server, await server.cli(["upload", file]), "hello");

  const remote = ["upload", "--server", server.url, "--key", server.key, file];
  assert.match((await berth(remote)).stderr, /cannot trust .* \(see --ca-file\)/);
  await assertStored(server, await berth([...remote, "--ca-file", own.cert]), "hello");

  fs.copyFileSync(other.cert, own.cert);
  assert.match((await server.cli(["upload", file])).stderr, /public key does not match/);
});

test("a terminal shows a progress bar", async (t) => {
  const { relay, upload } = await relayed(t);
  relay.up.limit = 6 * MiB;
  const line = [binary, ...upload, "--chunk-size=5MiB", tempFile("a", large)].join(" ");
  const terminal = new Child("script", ["-qec", `exec ${line}`, "/dev/null"], { env: environment() });
  t.after(() => terminal.end("SIGTERM"));
  await until(() => /\[=+ +\] \d\d% {2}[\d.]+ MiB of 13\.0 MiB/.test(terminal.stdout), "the bar");
});

test("--data-dir and --database win over BERTH_SERVER, and mean no other server", async (t) => {
  const [local, remote] = await Promise.all([startServer(t), startServer(t)]);
  const env = { BERTH_SERVER: remote.url, BERTH_KEY: remote.key };
  const upload = () => berth(["upload", "--data-dir", local.dataDir, tempFile("a", "hello")], { env });
  await assertStored(local, await upload(), "hello");
  await local.stop();
  assert.match((await upload()).stderr, /no server is running on/);
  const database = await (await sharedPostgres()).createDatabase();
  const created = await berth(["key", "create", "--tenant=acme", "--database", database], { env, cwd: tempDir() });
  assert.equal(created.code, 0, created.stderr);
  assert.equal((await remote.as(created.stdout.trim()).post(1)).status, 401);
  assert.deepEqual(await uploadsIn(remote), []);
});

test("a stream that gives up on its verdict names its URL, and is kept", async (t) => {
  const server = await startServer(t, { "check-command": "sleep 60", "verdict-wait": "20ms", tick: "20ms" });
  const args = ["upload", "--retry-for=1ms", "--chunk-size=2B", "-"];
  const { code, stderr } = await server.cli(args, { input: "hello" });
  assert.equal(code, 3, stderr);
  await server.untilState(stderr.match(/READY at (\S+)\)\n$/)[1], "VERIFYING");
});

test("a stream that finds no space keeps none", async (t) => {
  const { server, relay, upload } = await relayed(t);
  relay.down.alter = (piece) => piece.includes("HTTP/1.1 204") && answerInstead(piece, "507 Full");
  const { code, stderr } = await berth([...upload, "--chunk-size=2B", "-"], { input: "hello" });
  assert.equal(code, 5, stderr);
  assert.deepEqual((await uploadsIn(server)).map(({ state }) => state), ["CANCELLED"]);
});

/** A directory whose links lead to a file in it, to a file and a folder outside, and in circles. */
function linkedDirectory() {
  const base = tempDir();
  const files = ["site/own", "site-private/key", "site-private/keys/a"];
  for (const file of files) {
    fs.mkdirSync(path.dirname(path.join(base, file)), { recursive: true });
    fs.writeFileSync(path.join(base, file), file);
  }
  const links = {
    "site/alias": "own",
    "site/file": "../site-private/key",
    "site/chain": "file",
    "site/folder": path.join(base, "site-private/keys"),
    "site/through": "folder/a",
    "site/up": "..",
    "site-private/keys/again": ".",
    "entrance": "site",
  };
  for (const [link, target] of Object.entries(links)) fs.symlinkSync(target, path.join(base, link));
  return path.join(base, "entrance");
}

const pathsIn = async (server) =>
  (await uploadsIn(server)).map(({ metadata }) => metadata.relativePath).sort();

test("a link that leads out of a directory is skipped and named", async (t) => {
  const server = await startServer(t);
  const { code, stderr } = await server.cli(["upload", "--quiet", linkedDirectory()]);
  assert.equal(code, 0, stderr);
  assert.deepEqual(await pathsIn(server), ["site/alias", "site/own"]);
  for (const name of ["file", "chain", "folder", "through"]) {
    assert.match(stderr, new RegExp(`/${name}: skipped.*site-private.*--follow-links`));
  }
});

test("--follow-links sends linked files and folders, and goes round no circle", async (t) => {
  const server = await startServer(t);
  const { code, stderr } = await server.cli(["upload", "--follow-links", linkedDirectory()]);
  assert.equal(code, 0, stderr);
  const names = ["alias", "chain", "file", "folder/a", "own", "through"];
  assert.deepEqual(await pathsIn(server), names.map((name) => `site/${name}`));
});

test("a file that turns into a link while its directory is being sent stays at home", async (t) => {
  const root = tempDir();
  for (const name of ["a", "b"]) fs.writeFileSync(path.join(root, name), name);
  const secret = tempFile("secret", "secret");
  const checker = await startReceiver(t, () => {
    fs.rmSync(`${root}/b`);
    fs.symlinkSync(secret, `${root}/b`);
  });
  const server = await startServer(t, { "check-url": checker.url });
  const { code, stderr } = await server.cli(["upload", "-j", "1", root]);
  assert.deepEqual(checker.calls.map(({ body }) => String(body)), ["a"]);
  assert.equal(code, 6);
  assert.match(stderr, /b: not sent.*link/);
});

test("--owner goes with every creation, and resumes no other owner's upload", async (t) => {
  const { server, relay, upload } = await relayed(t, { "max-size": "20MiB" });
  let sent = "";
  relay.up.alter = (piece) => (sent += piece.toString("latin1"));
  const parts = await berth([...upload, "--owner", "ann", "--parallel", "3", tempFile("a", large)]);
  await assertStored(server, parts, large);
  assert.equal(sent.match(/POST \/files\//g).length, 4);
  assert.equal(sent.match(/^Berth-Owner: ann\r$/gm).length, 4);

  // The second file is refused, so each run keeps its journal.
  const files = [tempFile("small", "hello"), tempFile("huge", Buffer.alloc(21 * MiB))];
  const urlFor = async (owner) => (await berth([...upload, "--owner", owner, ...files])).stdout;
  const first = await urlFor("ann");
  assert.notEqual(await urlFor("bob"), first);
  assert.equal(await urlFor("ann"), first);
  for (const owner of ["", " ann", "ann\r\nBerth-Tenant: other"]) {
    assert.equal((await berth([...upload, "--owner", owner, files[0]])).code, 2);
  }
});
