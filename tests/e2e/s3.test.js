// What is particular to a server whose storage is S3.

import assert from "node:assert/strict";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { makeCertificate } from "./support/certificate.js";
import { assertClean } from "./support/embedded.js";
import {
  content,
  idOf,
  KiB,
  metadataField,
  MiB,
  needsS3,
  sharedS3,
  startServer,
  until,
} from "./support/index.js";
import { startNginx } from "./support/nginx.js";
import { startReceiver } from "./support/receiver.js";
import { startS3Front } from "./support/s3.js";

async function serverOnS3(t, settings = {}, options = {}) {
  const s3 = await sharedS3();
  const server = await startServer(t, settings, { storage: "s3", ...options });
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

test("chunks of 256 KiB take about three S3 requests each", needsS3, async (t) => {
  const front = await startS3Front(t, await sharedS3());
  const { server, staged } = await serverOnS3(t);
  await server.restart({ "s3-endpoint": front.endpoint });
  const requests = [];
  // Reconciliation lists all of the bucket once at the start.
  const isRoutine = /store-id|last-change|staging%2F$|uploads\?uploads=$/;
  front.intercept = ({ method, url }) => {
    if (!isRoutine.test(url)) requests.push(`${method} ${url}`);
  };

  const chunks = 70;
  const bytes = content(chunks * 256 * KiB);
  const url = await server.create(bytes.length);
  for (let offset = 0; offset < bytes.length; )
    offset = await server.append(url, offset, bytes.subarray(offset, offset + 256 * KiB));
  await until(async () => (await staged()).length === 0, "staging to be empty");
  t.diagnostic(`${requests.length} requests for ${chunks} chunks`);
  assert.ok(requests.length > chunks && requests.length <= 3 * chunks, requests.join("\n"));
  assert.ok((await server.download(url)).equals(bytes));
});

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

/** An upload that has 6 of its 12 MiB when its server restarts with a check. */
async function switchedOn(t, verdict = 200, options = {}) {
  const settings = { tick: "50ms", lease: "1s" };
  const { s3, server, prefix, staged } = await serverOnS3(t, settings, options);
  const published = () => s3.objects(`${prefix}published/`);
  const bytes = content(12 * MiB);
  const seen = [];
  const checker = await startReceiver(t, async ({ body }) => {
    seen.push([body.equals(bytes), await published()]);
    return verdict;
  });
  const url = await server.create(bytes.length);
  await server.append(url, 0, bytes.subarray(0, 6 * MiB));
  const front = await startS3Front(t, s3);
  await server.restart({ "check-url": checker.url, "s3-endpoint": front.endpoint });
  const finish = () => server.patch(url, 6 * MiB, bytes.subarray(6 * MiB));
  /** Sends the rest, and kills the server as S3 answers the request that `step` matches. */
  const dieAfter = async (step) => {
    front.intercept = async (request) => {
      if (!step.test(`${request.method} ${request.url}`)) return;
      front.intercept = () => {};
      await server.kill();
    };
    await assert.rejects(finish());
  };
  const key = `${prefix}published/${idOf(url)}`;
  return { s3, server, front, url, key, bytes, seen, staged, published, finish, dieAfter };
}

async function assertFinished({ server, url, bytes, staged }) {
  await until(async () => (await server.status(url)).state === "READY", "the upload to be READY");
  assert.ok((await server.download(url)).equals(bytes));
  await until(async () => (await staged()).length === 0, "staging to be empty");
  await assertClean(server);
}

test("an upload that began before checks were switched on finishes, checked", needsS3, async (t) => {
  const upload = await switchedOn(t);
  const shown = new Set();
  upload.front.intercept = async () => {
    const { status, headers } = await upload.s3.request("HEAD", upload.key);
    if (status !== 200) return;
    const mark = headers["x-amz-meta-berth-approved"] ? "marked" : "unmarked";
    shown.add(`${headers["content-length"] / MiB} MiB, ${mark}, ${upload.seen.length} checks`);
  };
  const answer = await upload.finish();
  assert.equal(answer.status, 204, answer.text);
  assert.deepEqual(upload.seen, [[true, []]]);
  // No byte that came after the switch has the public name before the approval.
  assert.deepEqual([...shown], ["6 MiB, unmarked, 0 checks", "12 MiB, marked, 1 checks"]);
  await assertFinished(upload);
});

test("such an upload leaves nothing in the bucket when a check rejects it", needsS3, async (t) => {
  const { finish, seen, published, staged } = await switchedOn(t, 422);
  assert.equal((await finish()).status, 422);
  assert.deepEqual(seen, [[true, []]]);
  assert.deepEqual(await published(), []);
  await until(async () => (await staged()).length === 0, "the rejected upload to be removed");
});

const completesRun = /^POST .*published.*uploadId/;
for (const [name, step] of Object.entries({
  "completes the run": completesRun,
  "copies the run": /^PUT .*staging.*partNumber=9001/,
  "completes the copy": /^POST .*staging.*-0\?uploadId/,
  "removes the run": /^DELETE .*published/,
})) {
  test(`such an upload outlives a node that dies as S3 ${name}`, needsS3, async (t) => {
    const upload = await switchedOn(t);
    await upload.dieAfter(step);
    await upload.server.start();
    await assertFinished(upload);
    assert.deepEqual(upload.seen, [[true, []]]);
  });
}

test("a node without checks finishes a move that one with checks began", needsS3, async (t) => {
  const upload = await switchedOn(t);
  await upload.dieAfter(completesRun);
  await upload.server.start({ "check-url": undefined });
  await assertFinished(upload);
});

test("an upload that is cancelled during its move leaves nothing behind", needsS3, async (t) => {
  const { server, front, url, published, staged, dieAfter } = await switchedOn(t);
  await dieAfter(completesRun);
  assert.equal((await published()).length, 1);
  // The restarted node gets no further with the move, so only the cleanup can remove the object.
  front.intercept = ({ method, url: path }) =>
    method === "HEAD" && /staging.*-0$/.test(path) ? new Promise(() => {}) : undefined;
  await server.start();
  assert.equal((await server.delete(url)).status, 204);
  await until(async () => [...(await published()), ...(await staged())].length === 0, "the removal");
});

test(
  "C11: a node that is paused during a move does not remove what another has published",
  needsS3,
  async (t) => {
    const upload = await switchedOn(t, 200, { database: "postgres" });
    const { s3, server, front } = upload;
    const { tick, lease, "check-url": check } = server.settings;
    const settings = { tick, lease, "check-url": check, "s3-endpoint": s3.endpoint };
    const other = await startServer(t, settings, { beside: server });
    front.intercept = ({ headers }) => {
      if (headers.range === "bytes=0-0") server.signal("SIGSTOP");
    };
    const finishing = upload.finish();
    const onOther = { ...upload, server: other, url: other.filesUrl + idOf(upload.url) };
    // A node trusts its look at the public name for two seconds.
    await assertFinished(onOther);
    await sleep(2000);
    server.signal("SIGCONT");
    await finishing;
    await assertFinished(onOther);
  },
);
