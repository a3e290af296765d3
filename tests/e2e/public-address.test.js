// How clients reach the server: TLS, proxies, paths and origins.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import tls from "node:tls";

import { DefaultHttpStack } from "tus-js-client";

import { assertAnswer, assertProblem } from "./support/answers.js";
import { makeCertificate } from "./support/certificate.js";
import {
  Client,
  MiB,
  RawConnection,
  content,
  idOf,
  metadataField,
  startServer,
  until,
} from "./support/index.js";
import { startNginx } from "./support/nginx.js";
import { startRelay } from "./support/relay.js";
import { tusUpload } from "./support/tus-client.js";

const forwarded = {
  "X-Forwarded-Proto": "https",
  "X-Forwarded-Host": "files.example",
  "X-Forwarded-Port": 8443,
  "X-Forwarded-Prefix": "/berth/",
  "X-Forwarded-For": "192.0.2.1, 198.51.100.7, 10.1.2.3",
};

async function locationBase(server, headers) {
  const location = assertAnswer(await server.post(5, headers), 201).headers.get("location");
  return location.slice(0, location.lastIndexOf("/") + 1);
}

test("behind a trusted proxy, Location is the public URL and the log has the client", async (t) => {
  const server = await startServer(t, { "trusted-proxies": "10.0.0.0/8,127.0.0.0/9" });
  assert.equal(await locationBase(server, forwarded), "https://files.example:8443/berth/files/");
  await until(() => server.log.includes("client=198.51.100.7"));
  const standard = { Forwarded: 'for="[2001:db8::1]:80";proto=https;host="files.example:443"' };
  assert.equal(await locationBase(server, standard), "https://files.example/files/");
  await until(() => server.log.includes("client=2001:db8::1"));
  const unusable = {
    "X-Forwarded-Host": "a/b@c",
    "X-Forwarded-Proto": "javascript",
    "X-Forwarded-Prefix": "x",
  };
  assert.equal(await locationBase(server, unusable), server.filesUrl);
});

test("forwarding headers from anyone else are ignored", async (t) => {
  const server = await startServer(t, { "trusted-proxies": "10.0.0.0/8,127.128.0.0/9,::1" });
  assert.equal(
    await locationBase(server, { ...forwarded, Forwarded: "host=other.example" }),
    server.filesUrl,
  );
  assertProblem(await server.post(5, { Host: "a/b" }), 400, "invalid-request");
});

test("the public URL and the base path decide Location", async (t) => {
  const server = await startServer(t, {
    "base-path": "/v2/uploads/",
    "public-url": "https://files.example/berth/",
  });
  const direct = new Client({
    ...server,
    url: `http://127.0.0.1:${server.port}`,
    filesUrl: `http://127.0.0.1:${server.port}/v2/uploads/`,
  });
  assert.equal(await locationBase(direct, forwarded), "https://files.example/berth/v2/uploads/");
  assert.match(
    assertProblem(await direct.get("/files/x"), 404, "not-found").detail,
    /\/v2\/uploads\//,
  );
});

test("uploads at the root leave the other routes their paths", async (t) => {
  const server = await startServer(t, { "base-path": "/" });
  const url = await server.upload("hello");
  assert.equal(url, `${server.url}/${idOf(url)}`);
  assert.equal(`${await server.download(url)}`, "hello");
  assertAnswer(await server.get("/healthz"), 200);
  assert.equal((await server.status(url)).state, "READY");
});

test("a bad address setting names itself", async (t) => {
  for (const [name, value] of [
    ["trusted-proxies", "10.0.0.0/33"],
    ["allowed-origins", "example.com"],
    ["base-path", "/a b/"],
    ["base-path", "/api/"],
  ]) {
    await assert.rejects(startServer(t, { [name]: value }), ({ message }) =>
      message.includes(value),
    );
  }
});

test("by default any origin may call without cookies, and refusals can be read", async (t) => {
  const server = await startServer(t);
  const origin = { Origin: "https://app.example" };
  const allowed = {
    "Access-Control-Allow-Origin": origin.Origin,
    "Access-Control-Allow-Credentials": null,
    Vary: "Origin",
  };
  const asked = {
    "Access-Control-Request-Method": "PATCH",
    "Access-Control-Request-Headers": "authorization,x-own",
  };
  const preflight = await server
    .as()
    .request("OPTIONS", `${server.filesUrl}any`, { headers: { ...origin, ...asked } });
  assertAnswer(preflight, 204, {
    ...allowed,
    "Access-Control-Allow-Methods": /PATCH/,
    "Access-Control-Allow-Headers": "authorization,x-own",
  });
  assertAnswer(await server.post(5, origin), 201, {
    ...allowed,
    "Access-Control-Expose-Headers": /Location.*Upload-Offset/,
  });
  assertAnswer(await server.as().post(5, origin), 401, allowed);
});

test("an allow-list admits its origins and the server's own, and no look-alike", async (t) => {
  const server = await startServer(t, {
    "allowed-origins": "https://App.example/,https://*.corp.example",
  });
  for (const Origin of ["https://app.example", "https://a.b.corp.example"]) {
    assertAnswer(await server.post(5, { Origin }), 201, {
      "Access-Control-Allow-Origin": Origin,
      "Access-Control-Allow-Credentials": true,
    });
  }
  for (const Origin of [server.url, server.url.replace("http:", "https:")]) {
    assertAnswer(await server.post(5, { Origin }), 201, { "Access-Control-Allow-Origin": null });
  }
  for (const Origin of [
    "http://app.example",
    "https://app.example.evil.example",
    "https://evilcorp.example",
    "https://corp.example",
    `http://evil-${new URL(server.url).host}`,
    "null",
  ]) {
    assertProblem(await server.post(5, { Origin }), 403, "origin-not-allowed", {
      "Access-Control-Allow-Origin": null,
    });
  }
});

async function certifiedName(server) {
  const socket = tls.connect({ host: "127.0.0.1", port: server.port, rejectUnauthorized: false });
  await once(socket, "secureConnect");
  const name = socket.getPeerCertificate().subject.CN;
  socket.destroy();
  return name;
}

test("TLS carries uploads and downloads, and SIGHUP changes the certificate under them", async (t) => {
  const [first, second] = [await makeCertificate("first"), await makeCertificate("second")];
  const server = await startServer(
    t,
    { "tls-cert": first.cert, "tls-key": first.key },
    { ca: [first.pem, second.pem] },
  );
  const bytes = content(20 * MiB + 1);
  const url = await server.create(bytes.length);
  assert.match(url, /^https:/);
  await server.append(url, 0, bytes.subarray(0, MiB), { "Transfer-Encoding": "chunked" });
  const socket = tls.connect({ host: "127.0.0.1", port: server.port, ca: first.pem });
  await once(socket, "secureConnect");
  const running = new RawConnection(socket, new URL(url).host);
  const patch = {
    "Tus-Resumable": "1.0.0",
    "Content-Type": "application/offset+octet-stream",
    "Upload-Offset": MiB,
  };
  await running.writeHead("PATCH", url, {
    ...server.authorization,
    ...patch,
    "Content-Length": bytes.length - MiB,
  });
  await running.write(bytes.subarray(MiB, 2 * MiB));

  fs.copyFileSync(second.cert, first.cert);
  server.signal("SIGHUP");
  await until(() => server.log.includes("Cannot use the TLS key"));
  assert.equal(await certifiedName(server), "first");
  fs.copyFileSync(second.key, first.key);
  server.signal("SIGHUP");
  await until(async () => (await certifiedName(server)) === "second");

  await running.write(bytes.subarray(2 * MiB));
  assertAnswer(await running.response(), 204, { "Upload-Offset": bytes.length });
  const plain = await server.get(url.replace("https:", "http:"));
  assert.match(assertProblem(plain, 400, "invalid-request").detail, /https:/);
  assert.ok((await server.download(url)).equals(bytes));
  assert.ok((await server.get(url, { Range: "bytes=5-" })).body.equals(bytes.subarray(5)));
});

test("uploads resume through nginx with the documented configuration", async (t) => {
  const server = await startServer(t, { "trusted-proxies": "127.0.0.1" });
  const { cert, key, pem } = await makeCertificate();
  const manual = fs.readFileSync(new URL("../../docs/protocol.md", import.meta.url), "utf8");
  const nginx = await startNginx(t, (port) =>
    manual
      .match(/```nginx\n(.*?)```/s)[1]
      .replace("127.0.0.1:1080", `127.0.0.1:${server.port}`)
      .replace("listen 443", `listen 127.0.0.1:${port}`)
      .replace("/etc/ssl/example.com.pem", cert)
      .replace("/etc/ssl/example.com.key", key),
  );
  const bytes = content(8 * MiB);

  for (const options of [
    {},
    { parallelUploads: 2 },
    { protocol: "ietf-draft-05", chunkSize: 3 * MiB, uploadDataDuringCreation: true },
  ]) {
    const relay = await startRelay(t, nginx);
    Object.assign(relay.up, { limit: 5 * MiB, cut: true });
    const client = new Client({
      url: `${relay.url.replace("http:", "https:")}/berth`,
      key: server.key,
      ca: pem,
    });
    const metadata = { note: "x".repeat(5000) };
    const { url, seen } = await tusUpload(bytes, {
      endpoint: client.filesUrl,
      headers: { ...server.authorization, "X-Forwarded-Host": "other.example" },
      httpStack: new DefaultHttpStack({ ca: pem }),
      metadata,
      ...options,
    });
    assert.ok(url.startsWith(client.filesUrl), url);
    assert.match(seen.join(), /HEAD 20/);
    assert.ok(relay.up.passed < 13 * MiB, "it resumed, and did not begin anew");
    assertAnswer(await client.head(url), 200, { "Upload-Metadata": metadataField(metadata) });
    assert.ok((await client.download(url)).equals(bytes));
  }
});
