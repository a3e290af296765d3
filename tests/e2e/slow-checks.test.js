// Stock clients, and checks that take longer than all their retries together.
//
// Every time here is its real value divided by BERTH_TEST_SPEEDUP. With 1, the checks take four
// minutes, and berth, nginx and tus-js-client run with their defaults.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { Readable } from "node:stream";
import { test } from "node:test";

import { defaultOptions, Upload } from "tus-js-client";

import { assertAnswer, assertProblem } from "./support/answers.js";
import { grantHolder } from "./support/credentials.js";
import { content, KiB, output, sleep, startServer, tempFile, until } from "./support/index.js";
import { startNginx } from "./support/nginx.js";
import { startReceiver } from "./support/receiver.js";

const speedup = Number(process.env.BERTH_TEST_SPEEDUP ?? 30);
const scaled = (ms) => Math.round(ms / speedup);
const ifScaled = (value, otherwise) => (speedup === 1 ? otherwise : value);
const reason = "Too blurry.";
const bytes = content(96 * KiB);

/** The metadata `verdict` tells the check what to say, and when. */
async function startSlowServer(t) {
  const checked = [];
  const check = await startReceiver(t, async ({ headers }) => {
    const verdict = JSON.parse(atob(headers["upload-metadata"].split(" ")[1]));
    checked.push(verdict.name);
    await sleep(scaled(verdict.seconds * 1000));
    return verdict.approves ? 204 : [422, reason];
  });
  const times = { "verdict-wait": `${scaled(25_000)}ms`, tick: "50ms" };
  const settings = { "check-url": check.url, "check-concurrency": 128, ...ifScaled(times) };
  const server = await startServer(t, settings);
  return { server, timesChecked: (name) => checked.filter((each) => each === name).length };
}

async function startProxy(t, server, directives) {
  const timeout = ifScaled(`proxy_read_timeout ${scaled(60_000)}ms;`, "");
  const nginx = await startNginx(
    t,
    (port) => `server { listen 127.0.0.1:${port}; location / {
      proxy_pass ${server.url}; proxy_set_header Host $http_host; ${timeout} ${directives} } }`,
  );
  return nginx.url;
}

/** Gives `{ upload, error, sent }` at the first `onSuccess` or `onError`. `sent` counts bodies. */
function stockUpload(source, options) {
  let sent = 0;
  return new Promise((resolve) => {
    const upload = new Upload(source, {
      ...ifScaled({ retryDelays: defaultOptions.retryDelays.map(scaled) }),
      onBeforeRequest(request) {
        const send = request.send.bind(request);
        request.send = (body) => ((sent += body?.length ?? 0), send(body));
      },
      onError: (error) => resolve({ upload, error, sent }),
      onSuccess: () => resolve({ upload, sent }),
      ...options,
    });
    upload.start();
  });
}

const require = createRequire(import.meta.url);
const BrowserFileReader = require("tus-js-client/lib.es5/browser/fileReader.js").default;
const deferred = { uploadLengthDeferred: true, chunkSize: 40 * KiB };

const modes = [
  { mode: "in one request" },
  { mode: "under a grant for one upload", granted: 1 },
  { mode: "with bytes in the creation", granted: 1, options: { uploadDataDuringCreation: true } },
  { mode: "in chunks", options: { chunkSize: 40 * KiB } },
  { mode: "in parallel parts", options: { parallelUploads: 3 } },
  { mode: "in parallel parts under a grant", granted: 1, options: { parallelUploads: 3 } },
  { mode: "one byte", file: content(1) },
  { mode: "an empty file", granted: 1, file: Buffer.alloc(0) },
  {
    mode: "an empty file in the creation",
    file: Buffer.alloc(0),
    options: { uploadDataDuringCreation: true },
  },
  {
    mode: "a Node.js stream of unknown length",
    source: (file) => Readable.from([file], { objectMode: false }),
    options: deferred,
  },
  {
    // Its length comes in a last request that has no bytes.
    mode: "a browser's stream of unknown length",
    source: (file) => new Blob([file]).stream().getReader(),
    options: { ...deferred, fileReader: new BrowserFileReader() },
  },
];

const verdicts = [
  { approves: true, seconds: 240 },
  { approves: false, seconds: 240 },
  { approves: false, seconds: 30 },
];

test("C7: stock clients get the verdict of a slow check", { concurrency: true }, async (t) => {
  const { server, timesChecked } = await startSlowServer(t);
  const streaming = "proxy_http_version 1.1; proxy_request_buffering off; proxy_buffering off;";
  const routes = {
    directly: server.url,
    "behind nginx": await startProxy(t, server, ""),
    "behind nginx without buffers": await startProxy(t, server, streaming),
  };

  async function expectVerdict(name, url, verdict, { granted, options, source, file = bytes }) {
    const client = granted ? await grantHolder(server, { max_count: granted }) : server;
    const { upload, error, sent } = await stockUpload(source?.(file) ?? file, {
      endpoint: `${url}/files/`,
      headers: client.authorization,
      metadata: { verdict: JSON.stringify({ name, ...verdict }) },
      ...options,
    });
    if (verdict.approves) {
      assert.ifError(error);
      assert.deepEqual(await server.download(upload.url), file);
    } else {
      assert.ok(error?.message.includes(reason), error?.message);
    }
    assert.equal(timesChecked(name), 1);
    assert.ok(sent >= file.length && sent <= file.length + 2, `${sent} bytes were sent`);
  }

  const running = [];
  for (const [route, url] of Object.entries(routes)) {
    for (const verdict of verdicts) {
      for (const each of modes) {
        const outcome = `${verdict.approves ? "approved" : "rejected"} after ${verdict.seconds} s`;
        const name = `tus-js-client ${route}, ${each.mode}, ${outcome}`;
        running.push(t.test(name, () => expectVerdict(name, url, verdict, each)));
      }
    }
  }

  for (const approves of [true, false]) {
    const name = `tus-js-client comes back to an upload that is ${approves ? "open" : "rejected"}`;
    const comeBack = async () => {
      const verdict = JSON.stringify({ name, approves, seconds: approves ? 240 : 30 });
      const url = await server.create(bytes.length, {
        "Upload-Metadata": `verdict ${btoa(verdict)}`,
      });
      await server.patch(url, 0, bytes);
      if (!approves) await server.untilState(url, "REJECTED");
      const { upload, error, sent } = await stockUpload(bytes, {
        endpoint: server.filesUrl,
        uploadUrl: url,
        headers: server.authorization,
        metadata: { verdict },
      });
      assert.deepEqual([upload.url, sent], [url, 1]);
      assert.equal(error?.message.includes(reason), approves ? undefined : true);
    };
    running.push(t.test(name, comeBack));
  }

  const tuspy = async () => {
    const script = `
import sys
from tusclient.client import TusClient
endpoint, key, file, verdict = sys.argv[1:]
client = TusClient(endpoint, headers={"Authorization": "Bearer " + key})
uploader = client.uploader(file, metadata={"verdict": verdict}, upload_checksum=True,
                           retries=2, retry_delay=0)
uploader.upload()
print(uploader.url)`;
    const verdict = JSON.stringify({ name: "tuspy", approves: true, seconds: 240 });
    const args = ["-c", script, server.filesUrl, server.key, tempFile("file", bytes), verdict];
    const env = { ...process.env, no_proxy: "127.0.0.1" };
    const url = await output("/usr/bin/python3", args, { env, timeoutMs: 600_000 });
    assert.deepEqual(await server.download(url.trim()), bytes);
  };
  running.push(t.test("tuspy needs two retries", tuspy));
  await Promise.all(running);
});

test("C7: what a client is told while the verdict is open", async (t) => {
  const held = [];
  const check = await startReceiver(t, () => new Promise((resolve) => held.push(resolve)));
  const settings = { "check-url": check.url, "verdict-wait": "50ms", tick: "20ms" };
  const server = await startServer(t, settings);
  const decide = async (verdict) => (await until(() => held.shift()))(verdict);
  const impatient = { Prefer: "respond-async" };

  await t.test("is one byte short, and that byte changes nothing", async () => {
    const url = await server.create(5);
    assertProblem(await server.patch(url, 0, "hello"), 423, "verifying");
    await server.untilState(url, "VERIFYING");
    assertAnswer(await server.head(url), 200, { "Upload-Offset": 4, "Upload-Length": 5 });
    assertAnswer(await server.head(url, impatient), 423, { "Upload-Offset": null });
    const repeat = await server.beginPatch(url, 4, 1, "!", { Connection: "close" });
    assertAnswer(await server.head(url), 200, { "Upload-Offset": 4 });
    await decide(204);
    await server.untilState(url, "READY");
    repeat.destroy();
    assert.equal(String(await server.download(url)), "hello");
    assertProblem(await server.patch(url, 4, "!"), 409, "offset-mismatch");
  });

  await t.test("never falls below an offset that was told before the length", async () => {
    const url = await server.create(null);
    assert.equal(await server.append(url, 0, "hello"), 5);
    const closing = { "Upload-Length": 5, ...impatient };
    assertProblem(await server.patch(url, 5, "", closing), 423, "verifying");
    assertAnswer(await server.head(url), 423, { "Upload-Offset": null });
    await decide([422, reason]);
    await server.untilState(url, "REJECTED");
    assertAnswer(await server.head(url), 200, { "Upload-Offset": 5, "Upload-Length": null });
    assert.equal(assertProblem(await server.patch(url, 5, "", closing), 422, "rejected").detail, reason);
  });

  await t.test("leads each empty file to an upload of its own", async () => {
    assertProblem(await server.post(0, impatient), 423, "verifying", { Location: null });
    await decide(204);
    const first = await until(() => server.create(0, impatient));
    assertProblem(await server.post(0, impatient), 423, "verifying");
    await decide(204);
    assert.notEqual(await until(() => server.create(0, impatient)), first);
    assert.equal(held.length, 0);
  });
});

test("an answer that waits for a check which never answers has an end", async (t) => {
  const times = { "check-timeout": "100ms", "verdict-wait": "50ms", tick: "20ms" };
  const server = await startServer(t, { "check-command": "sleep 60", ...times });
  assertProblem(await server.post(0), 423, "verifying", { "Content-Length": null });
});
