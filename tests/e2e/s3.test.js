// What is particular to a server whose storage is S3.

import assert from "node:assert/strict";
import test from "node:test";

import { makeCertificate } from "./support/certificate.js";
import { assertClean } from "./support/embedded.js";
import {
  content,
  idOf,
  metadataField,
  MiB,
  needsS3,
  sharedS3,
  startServer,
  until,
} from "./support/index.js";
import { startNginx } from "./support/nginx.js";
import { startReceiver } from "./support/receiver.js";

async function serverOnS3(t, settings = {}) {
  const s3 = await sharedS3();
  const server = await startServer(t, settings, { storage: "s3" });
  const prefix = `${new URL(server.settings.storage).pathname.slice(1)}/`;
  const staged = async () => [
    ...(await s3.objects(`${prefix}staging/`)),
    ...(await s3.multiparts(prefix)),
  ];
  return { s3, server, prefix, staged };
}

test(
  "C10: on S3, an acknowledged offset outlives the node, whatever the chunk's size",
  needsS3,
  async (t) => {
    const { s3, server, prefix, staged } = await serverOnS3(t);
    const bytes = content(12 * MiB);
    const url = await server.create(bytes.length);
    let offset = 0;
    for (const size of [6 * MiB, 1, 3 * MiB]) {
      offset = await server.append(url, offset, bytes.subarray(offset, offset + size));
      await server.restart();
      assert.equal(await server.offset(url), offset);
    }
    assert.deepEqual(await s3.objects(`${prefix}published/`), []);
    await server.append(url, offset, bytes.subarray(offset));
    assert.ok((await s3.expect("GET", `${prefix}published/${idOf(url)}`)).body.equals(bytes));
    const range = await server.get(url, { Range: `bytes=${6 * MiB - 1}-${6 * MiB + 1}` });
    assert.deepEqual(range.body, bytes.subarray(6 * MiB - 1, 6 * MiB + 2));
    assert.deepEqual(await staged(), []);
  },
);

test("C6: on S3, a check reads the content while it has no public name", needsS3, async (t) => {
  const seen = [];
  const checker = await startReceiver(t, async ({ body }) => {
    seen.push({ body, published: await s3.objects(`${prefix}published/`) });
    return seen.length === 1 ? 422 : 200;
  });
  const { s3, server, prefix, staged } = await serverOnS3(t, {
    "check-url": checker.url,
    tick: "50ms",
  });
  const bytes = content(6 * MiB);
  assert.equal((await server.patch(await server.create(bytes.length), 0, bytes)).status, 422);
  assert.ok((await server.download(await server.upload(bytes))).equals(bytes));
  assert.deepEqual(
    seen.map((call) => [call.body.equals(bytes), call.published]),
    [
      [true, []],
      [true, []],
    ],
  );
  await until(async () => (await staged()).length === 0, "the rejected upload to be removed");
});

test(
  "C12: multipart uploads that have expired or that nothing records are aborted",
  needsS3,
  async (t) => {
    const settings = { tick: "50ms", "reconcile-interval": "200ms" };
    const { s3, server, prefix, staged } = await serverOnS3(t, settings);
    // The short life begins with the append, so no slow machine ends it before.
    const url = await server.create(6 * MiB);
    await server.restart({ "expire-after": "1s", "checkpoint-interval": "1h" });
    const uploads = { query: { uploads: "" } };
    await s3.expect("POST", `${prefix}published/forgotten`, uploads);
    await s3.expect("POST", `${prefix}a-strangers`, uploads);
    await server.append(url, 0, content(5 * MiB));
    await until(async () => (await staged()).length === 1, "the multipart uploads to be aborted");
    assert.deepEqual(await staged(), [`${prefix}a-strangers`]);
    await assertClean(server);
  },
);

test(
  "a download is redirected to a presigned URL, after its credential is checked",
  needsS3,
  async (t) => {
    const { s3, server } = await serverOnS3(t, { "s3-redirect": true });
    const url = await server.upload("hello", {
      "Upload-Metadata": metadataField({ filename: "文件.txt" }),
    });
    assert.equal((await server.as(undefined).get(url)).status, 401);
    const location = (await server.get(url)).headers.get("location");
    assert.ok(location.startsWith(s3.endpoint));
    const download = await server.as(undefined).get(location);
    assert.equal(download.text, "hello");
    assert.match(
      download.headers.get("content-disposition"),
      /^attachment.*%E6%96%87%E4%BB%B6\.txt/,
    );
  },
);

test("a server that cannot use its bucket does not start, and says why", needsS3, async (t) => {
  const start = (settings, env) => startServer(t, settings, { storage: "s3", env });
  const { endpoint, env } = await sharedS3();
  await assert.rejects(
    start({ storage: "s3://nowhere", "s3-endpoint": endpoint }, env),
    /NoSuchBucket/,
  );
  await assert.rejects(start({}, { AWS_SECRET_ACCESS_KEY: "wrong" }), /SignatureDoesNotMatch/);
  const none = { AWS_ACCESS_KEY_ID: "", HOME: "/nonexistent" };
  await assert.rejects(start({}, none), /set AWS_ACCESS_KEY_ID/);
});

test("an S3 endpoint with TLS is used only if its certificate is trusted", needsS3, async (t) => {
  const { cert, key } = await makeCertificate();
  const { endpoint } = await sharedS3();
  const front = await startNginx(
    t,
    (port) => `server {
      listen 127.0.0.1:${port} ssl; ssl_certificate ${cert}; ssl_certificate_key ${key};
      client_max_body_size 0;
      location / { proxy_pass ${endpoint}; proxy_set_header Host $http_host; }
    }`,
  );
  const settings = { "s3-endpoint": `https://127.0.0.1:${front.port}` };
  await assert.rejects(startServer(t, settings, { storage: "s3" }), /certificate/);
  const env = { AWS_CA_BUNDLE: cert };
  const server = await startServer(t, settings, { storage: "s3", env });
  const bytes = content(6 * MiB);
  assert.ok((await server.download(await server.upload(bytes))).equals(bytes));
});
