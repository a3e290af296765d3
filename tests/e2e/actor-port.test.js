// Who may reach the actor port, and the programs that use it.

import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";

import {
  connectPuppet,
  makeCertificates,
  Puppet,
  reachOf,
  startActorServer,
} from "./support/actors.js";
import {
  berth,
  binary,
  content,
  freePort,
  idOf,
  MiB,
  output,
  repository,
  sha256,
  spawnBerth,
  startServer,
  tempDir,
  tempFile,
  until,
} from "./support/index.js";

test("the port needs mutual TLS, unless plain loopback is asked for by name", async (t) => {
  const address = `127.0.0.1:${await freePort()}`;
  const serve = (...flags) =>
    berth(["serve", "--data-dir", tempDir(), "--listen", "127.0.0.1:0", ...flags]);
  for (const [flags, cause] of [
    [["--actor-listen", address], /actor-tls-dir/],
    [["--actor-listen", "0.0.0.0:0", "--actor-plain-loopback"], /loopback/],
    [["--actor-listen", address, "--actor-tls-dir", tempDir()], /ca\.pem/],
  ]) {
    const { code, stderr } = await serve(...flags);
    assert.notEqual(code, 0);
    assert.match(stderr, cause);
  }
  const plain = await startServer(t, { "actor-listen": address, "actor-plain-loopback": true });
  const client = await connectPuppet(t, plain, { address: `actor://${address}`, plain: true });
  assert.equal((await client.do("upload", { file: tempFile("a", "hello") })).state, "READY");
  assert.equal((await plain.stop()).code, 0);
});

test("only a client certificate of the server's CA gets in, and others disturb nobody", async (t) => {
  const server = await startActorServer(t, { "header-timeout": "2s" });
  const member = await connectPuppet(t, server);
  const held = await member.do("create", { length: 5 });
  const silent = once(net.connect(server.actorPort, "127.0.0.1").resume(), "close");

  const foreign = `${await makeCertificates()}/client`;
  fs.copyFileSync(`${server.clientCertificates}/ca.pem`, `${foreign}/ca.pem`);
  const wrongRole = server.settings["actor-tls-dir"];
  for (const attempt of [{ tls: foreign }, { tls: wrongRole }, { tls: "", plain: true }]) {
    const refusal = await new Puppet(t).try("connect", reachOf(server, attempt));
    assert.match(refusal.message, /handshake/);
  }
  fs.writeFileSync(`${foreign}/cert.pem`, "no certificate");
  const broken = await new Puppet(t).try("connect", reachOf(server, { tls: foreign }));
  assert.match(broken.message, /cert\.pem/);
  await silent;
  await member.do("append", { ...held, bytes: "hello" });
  assert.equal((await member.do("finalize", held)).state, "READY");
});

test("a client gives up on a peer that says nothing, and can exit", async (t) => {
  const silent = net.createServer((socket) => socket.on("error", () => {}).resume());
  await once(silent.listen(0, "127.0.0.1"), "listening");
  t.after(() => silent.close());
  const reach = { address: `actor://127.0.0.1:${silent.address().port}`, key: "", timeout_ms: 100 };
  for (const way of [{ tls: `${await makeCertificates()}/client` }, { plain: true }]) {
    assert.equal(await new Puppet(t).fault("connect", { ...reach, ...way }), "unavailable");
  }
});

test("a client refuses a server of another CA", async (t) => {
  const server = await startActorServer(t);
  fs.copyFileSync(`${await makeCertificates()}/ca.pem`, `${server.clientCertificates}/ca.pem`);
  assert.match((await new Puppet(t).try("connect", reachOf(server))).message, /handshake/);
});

test("an actor system with CAF's own TLS module reaches the gateway", async (t) => {
  const server = await startActorServer(t);
  const order = reachOf(server, { port: server.actorPort, id: idOf(await server.upload("hello")) });
  assert.equal((await new Puppet(t).do("stock_status", order)).state, "READY");
});

test("an oversized message costs its sender the connection, and nobody else", async (t) => {
  const server = await startActorServer(t);
  const [greedy, modest] = [await connectPuppet(t, server), await connectPuppet(t, server)];
  const held = await greedy.do("create", { length: 9 * MiB });
  const oversized = { ...held, bytes: "x".repeat(2 * MiB + 1) };
  assert.equal(await greedy.fault("append", oversized), "unavailable");
  assert.equal((await modest.do("take_over", held)).offset, 0);
});

test("a server that stops keeps what a connected client had sent", async (t) => {
  const server = await startActorServer(t);
  const client = await connectPuppet(t, server);
  const held = await client.do("create", { length: 10 });
  await client.do("append", { ...held, bytes: "hello" });
  assert.equal((await server.stop()).code, 0);
  await server.start();
  assert.equal(await server.offset(server.filesUrl + held.id), 5);
});

test("berth certificates keeps its CA, adds clients, and hides the keys", async () => {
  const dir = await makeCertificates();
  const before = fs.readFileSync(`${dir}/client/cert.pem`, "utf8");
  assert.equal((await berth(["certificates", dir, "--client", "billing"])).code, 0);
  assert.equal(fs.readFileSync(`${dir}/client/cert.pem`, "utf8"), before);
  await output("openssl", ["verify", "-CAfile", `${dir}/server/ca.pem`, `${dir}/billing/cert.pem`]);
  for (const key of ["ca-key.pem", "server/key.pem", "billing/key.pem"]) {
    assert.equal(fs.statSync(path.join(dir, key)).mode & 0o077, 0, key);
  }
  assert.match((await berth(["certificates", dir, "--client", "../x"])).stderr, /cannot name/);
});

test("a project elsewhere builds the documented example on the installed library", async (t) => {
  const [prefix, project] = [tempDir("prefix"), tempDir("project")];
  fs.cpSync(path.join(repository, "examples/actor_upload"), project, { recursive: true });
  const manual = fs.readFileSync(path.join(repository, "docs/actors.md"), "utf8");
  for (const file of ["CMakeLists.txt", "main.cpp"]) {
    assert.ok(manual.includes(fs.readFileSync(path.join(project, file), "utf8")), file);
  }
  const cmake = (...args) => output("cmake", args, { cwd: project, timeoutMs: 600_000 });
  await cmake("--install", path.dirname(binary), "--component", "client", "--prefix", prefix);
  // The machine may have no compiler but the one that built berth.
  const cache = fs.readFileSync(path.join(path.dirname(binary), "CMakeCache.txt"), "utf8");
  const [compiler] = cache.match(/^CMAKE_CXX_COMPILER:.*/m);
  await cmake("-B", "build", "-G", "Ninja", `-DCMAKE_PREFIX_PATH=${prefix}`, `-D${compiler}`);
  await cmake("--build", "build");

  const server = await startActorServer(t);
  const bytes = content(2 * MiB);
  const args = [server.actorUrl, server.clientCertificates, tempFile("a.bin", bytes)];
  const printed = await output(`${project}/build/actor_upload`, args, {
    env: { BERTH_KEY: server.key },
  });
  const [id, state, digest] = printed.trim().split(" ");
  assert.deepEqual([state, digest], ["READY", sha256(bytes)]);
  assert.ok(bytes.equals(await server.download(server.filesUrl + id)));
});

test("berth upload sends files and streams over actor://", async (t) => {
  const server = await startActorServer(t);
  const bytes = content(3 * MiB);
  const reach = ["--server", server.actorUrl, "--actor-tls-dir", server.clientCertificates];
  const upload = (key, name) =>
    berth(["upload", ...reach, "--json", name], {
      env: { BERTH_KEY: key, XDG_STATE_HOME: tempDir() },
      input: name === "-" ? bytes : "",
    });
  const file = tempFile("a.bin", bytes);
  for (const name of [file, "-"]) {
    const { code, stdout, stderr } = await upload(server.key, name);
    assert.equal(code, 0, stderr);
    const receipt = JSON.parse(stdout);
    assert.equal(receipt.sha256, sha256(bytes));
    assert.ok(bytes.equals(await server.download(server.filesUrl + idOf(receipt.url))));
  }
  assert.equal((await upload("wrong", file)).code, 4);
});

/** A server whose check waits for `approve()`, and a command that uploads to it as an actor. */
async function gated(t, settings = {}) {
  const gate = tempFile("closed", "");
  const approve = () => fs.rmSync(gate);
  const check = `sh -c 'while [ -e ${gate} ]; do sleep 0.02; done'`;
  const server = await startActorServer(t, { "check-command": check, ...settings });
  const reach = ["--server", server.actorUrl, "--actor-tls-dir", server.clientCertificates];
  const upload = (name) => spawnBerth(["upload", ...reach, "--key", server.key, name]);
  const uploads = async () => (await server.api("GET", "/uploads")).json.uploads;
  return { server, approve, upload, uploads };
}

test("a stream over actor:// outlasts a slow verdict and a killed server", async (t) => {
  const { server, approve, upload } = await gated(t, { "verdict-wait": "50ms", tick: "20ms" });
  const client = upload("-");
  client.process.stdin.end("helloworld");
  await until(() => /being verified.*trying again/.test(client.stderr));
  await server.restart();
  approve();
  const { code, stdout, stderr } = await client.wait();
  assert.equal(code, 0, stderr);
  assert.equal(String(await server.download(server.filesUrl + idOf(stdout.trim()))), "helloworld");
});

test("an upload over actor:// that is cancelled under way is not sent again", async (t) => {
  const { server, approve, upload, uploads } = await gated(t);
  const client = upload(tempFile("a", "hello"));
  const { id } = await until(async () => (await uploads()).find(({ state }) => state === "VERIFYING"));
  assert.equal((await server.delete(server.filesUrl + id)).status, 204);
  approve();
  assert.equal((await client.wait()).code, 7);
  assert.equal((await uploads()).length, 1);
});

test("a stream that is refused over actor:// keeps no quota", async (t) => {
  const { upload, uploads } = await gated(t, { "max-size": "1KiB" });
  const client = upload("-");
  client.process.stdin.end(content(MiB));
  assert.equal((await client.wait()).code, 5);
  assert.deepEqual((await uploads()).map(({ state }) => state), ["CANCELLED"]);
});

test("a file that has bytes and no size arrives whole over actor://", async (t) => {
  const { server, approve, upload } = await gated(t);
  approve();
  const { stdout } = await upload("/proc/version").wait();
  const stored = await server.download(server.filesUrl + idOf(stdout.trim()));
  assert.equal(String(stored), fs.readFileSync("/proc/version", "utf8"));
});

test("the actor port's requests are counted, timed and logged", async (t) => {
  const server = await startActorServer(t);
  const puppet = await connectPuppet(t, server);
  const lease = await puppet.do("create", { length: 5 });
  await puppet.do("append", { ...lease, bytes: "hello" });
  await puppet.do("finalize", lease);
  assert.equal(await puppet.fault("renew", lease), "stale_token");
  const { text } = await server.get("/metrics");
  assert.match(text, /^berth_actor_requests_total\{outcome="ok",request="append"\} 1$/m);
  assert.match(text, /^berth_actor_request_duration_seconds_count\{request="finalize"\} 1$/m);
  assert.match(text, /^berth_received_bytes_total 5$/m);
  const refusal = new RegExp(`actor_request upload=${lease.id} method=renew .*problem=stale-token`);
  await until(() => refusal.test(server.log), "the refusal's line");
});

/** A server with an actor port, and the commands of its operator and of its clients. */
async function certified(t) {
  const server = await startActorServer(t);
  const dir = path.dirname(server.clientCertificates);
  const certificates = async (...args) => {
    const { code, stderr } = await berth(["certificates", dir, ...args]);
    assert.equal(code, 0, stderr);
  };
  const upload = ({ client = "client", host = "127.0.0.1", args = [tempFile("a", "hello")] } = {}) => {
    const reach = ["--server", `actor://${host}:${server.actorPort}`, "--key", server.key];
    return berth(["upload", ...reach, "--actor-tls-dir", `${dir}/${client}`, ...args], { input: "hi" });
  };
  const read = (name) => new X509Certificate(fs.readFileSync(`${dir}/${name}/cert.pem`));
  return { server, dir, certificates, upload, read };
}

/** Gives the server a certificate with only these extensions, as another tool would. */
async function reissueServer(dir, extensions) {
  const file = tempFile("extensions", `extendedKeyUsage=serverAuth\n${extensions}`);
  const request = "x509 -new -subj /CN=server -force_pubkey public.pem -out server/cert.pem";
  await output("openssl", "pkey -in server/key.pem -pubout -out public.pem".split(" "), { cwd: dir });
  const signer = ["-CA", "ca.pem", "-CAkey", "ca-key.pem", "-extfile", file];
  await output("openssl", [...request.split(" "), ...signer], { cwd: dir });
}

for (const [kind, extensions] of [
  ["another host", "subjectAltName=DNS:other.example,IP:127.0.0.2"],
  ["no host, as those of 0.1.0 do", ""],
]) {
  test(`a client refuses a certificate that names ${kind}, and says what to do`, async (t) => {
    const { server, dir, certificates, upload } = await certified(t);
    await reissueServer(dir, extensions);
    await server.restart();
    for (const host of ["127.0.0.1", "localhost"]) {
      const { code, stderr } = await upload({ host });
      assert.equal(code, 2, "the client refuses");
      assert.ok(stderr.includes(`berth certificates DIR --host ${host}`), stderr);
    }
    await certificates("--host", "localhost");
    await until(async () => (await upload({ host: "localhost" })).code === 0, "the new certificate");
    assert.equal((await upload()).code, 2);
  });
}

test("a revoked client is shut out of a running server, and no other is", async (t) => {
  const { server, dir, certificates, upload, read } = await certified(t);
  await certificates("--client", "billing");
  fs.cpSync(`${dir}/billing`, `${dir}/.older`, { recursive: true });
  await certificates("--renew");
  const other = await connectPuppet(t, server);
  const billing = await connectPuppet(t, server, { tls: `${dir}/billing` });
  const [kept, held] = [await other.do("create", { length: 5 }), await billing.do("create")];

  await certificates("--revoke", "billing");
  await until(async () => (await billing.fault("status", held)) === "unavailable", "the cut");
  assert.match(server.log, /shuts out 'billing': its certificate is revoked/);
  await other.do("append", { ...kept, bytes: "hello" });
  assert.equal((await other.do("finalize", kept)).state, "READY");

  // Neither a lost list, nor a renewal, nor a restart lets it back in.
  fs.rmSync(`${dir}/server/revoked.txt`);
  const serial = read("billing").serialNumber;
  await certificates("--renew");
  assert.equal(read("billing").serialNumber, serial);
  await server.restart();
  for (const client of ["billing", ".older"]) assert.match((await upload({ client })).stderr, /revoked/);
  assert.equal((await upload()).code, 0);
  assert.match((await berth(["certificates", dir, "--client", "billing"])).stderr, /is revoked/);
});

test("certificates last a year, and a renewal keeps the hosts and needs no restart", async (t) => {
  const { server, certificates, upload, read } = await certified(t);
  const daysLeft = (name) => Math.round((Date.parse(read(name).validTo) - Date.now()) / 86_400_000);
  assert.deepEqual(["server", "client"].map(daysLeft), [365, 365]);
  const hosts = read("server").subjectAltName;
  const connected = await connectPuppet(t, server);
  await certificates("--renew", "--valid-for", "10d");
  assert.deepEqual(["server", "client"].map(daysLeft), [10, 10]);
  assert.equal(read("server").subjectAltName, hosts);
  await until(() => /'server' has \d+ days left/.test(server.log), "the warning");
  assert.equal((await upload()).code, 0);
  assert.equal((await connected.do("create")).state, "UPLOADING");
});

test("a certificate that expires ends its connection, and its client is told why", async (t) => {
  const { server, dir, certificates, upload } = await certified(t);
  await certificates("--client", "brief", "--valid-for", "4s");
  const brief = await connectPuppet(t, server, { tls: `${dir}/brief` });
  await until(async () => (await brief.fault("status", { id: "none" })) === "unavailable", "the cut");
  assert.match((await upload({ client: "brief" })).stderr, /has expired.*--renew/);
});

test("a damaged file in the server's folder leaves the port as it was", async (t) => {
  const { server, dir, upload } = await certified(t);
  fs.writeFileSync(`${dir}/server/cert.pem`, "half a cert");
  await until(() => /keeps what it had read before/.test(server.log), "the error");
  assert.equal((await upload()).code, 0);
});

test("berth certificates refuses what it cannot do, and makes nothing", async () => {
  for (const [args, cause] of [
    [["--host", "example.com:1081"], /without a port/],
    [["--host", "a.example,DNS:b.example"], /no host name/],
    [["--valid-for", "0"], /more than 0s/],
    [["--renew"], /holds no CA/],
    [["--revoke", "client"], /holds no CA/],
  ]) {
    const dir = tempDir();
    assert.match((await berth(["certificates", dir, ...args])).stderr, cause);
    assert.deepEqual(fs.readdirSync(dir), []);
  }
});

test("berth upload --owner sends directories and streams over actor://", async (t) => {
  const { server, upload } = await certified(t);
  const folder = path.dirname(tempFile("a", "hello"));
  const { code, stderr } = await upload({ args: ["--owner", "ann", folder, "-"] });
  assert.equal(code, 0, stderr);
  const { uploads } = (await server.api("GET", "/uploads")).json;
  assert.deepEqual(uploads.map(({ state, metadata }) => [state, metadata.relativePath]).sort(), [
    ["READY", undefined],
    ["READY", `${path.basename(folder)}/a`],
  ]);
});
