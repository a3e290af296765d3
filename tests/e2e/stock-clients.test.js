// Unmodified clients, each with its connection cut in the middle of an upload.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { createRequire } from "node:module";
import path from "node:path";
import { Readable } from "node:stream";
import { test } from "node:test";

import { launchBrowser } from "./support/browser.js";
import { MiB, content, metadataField, output, startServer, tempFile } from "./support/index.js";
import { startRelay } from "./support/relay.js";
import { tusUpload } from "./support/tus-client.js";

const server = await startServer(null);
const bytes = content(6 * MiB + 17);
const file = tempFile("보고서.bin", bytes);
const cutAt = 3.5 * MiB;

async function startCutter(t) {
  const relay = await startRelay(t, server);
  Object.assign(relay.up, { limit: cutAt, cut: true });
  return Object.assign(relay, { endpoint: `${relay.url}/files/` });
}

async function assertResumed(relay, url) {
  assert.equal(relay.up.limit, Infinity, "the connection was cut");
  assert.ok(relay.up.passed < bytes.length + cutAt, `it began anew: ${relay.up.passed} bytes`);
  assert.ok((await server.download(url)).equals(bytes));
}

const stream = () => Readable.from([bytes], { objectMode: false });
const deferred = { uploadLengthDeferred: true, chunkSize: MiB };

for (const [mode, options, source = () => fs.createReadStream(file)] of [
  ["in one request", {}],
  ["in chunks", { chunkSize: MiB }],
  ["with bytes in the creation", { chunkSize: MiB, uploadDataDuringCreation: true }],
  ["with POST for PATCH", { overridePatchMethod: true }],
  ["in parallel parts", { parallelUploads: 3 }],
  ["with a deferred length", deferred, stream],
  ["in draft 03", { protocol: "ietf-draft-03" }],
  ["in draft 05", { protocol: "ietf-draft-05" }],
  ["in draft 03 with a deferred length", { protocol: "ietf-draft-03", ...deferred }, stream],
  [
    "in draft 05 with bytes in the creation",
    { protocol: "ietf-draft-05", chunkSize: MiB, uploadDataDuringCreation: true },
  ],
]) {
  test(`tus-js-client uploads ${mode}, is interrupted, and resumes`, async (t) => {
    const relay = await startCutter(t);
    const metadata = { filename: "보고서.bin" };
    const { url, seen } = await tusUpload(source(), {
      endpoint: relay.endpoint,
      headers: server.authorization,
      metadata,
      ...options,
    });
    assert.match(seen.join(), /HEAD 20/);
    await assertResumed(relay, url);
    assert.equal((await server.head(url)).headers.get("upload-metadata"), metadataField(metadata));
  });
}

test("tus-js-client uploads an empty file in each protocol", async () => {
  for (const protocol of ["tus-v1", "ietf-draft-03", "ietf-draft-05"]) {
    const { url } = await tusUpload(Buffer.alloc(0), {
      endpoint: server.filesUrl,
      headers: server.authorization,
      protocol,
    });
    assert.equal((await server.download(url)).length, 0);
  }
});

test("tuspy uploads with checksums, is interrupted, and resumes", async (t) => {
  const relay = await startCutter(t);
  const script = `
import sys
from tusclient.client import TusClient
endpoint, key, file = sys.argv[1:]
client = TusClient(endpoint, headers={"Authorization": "Bearer " + key})
uploader = client.uploader(file, chunk_size=${MiB}, upload_checksum=True, retries=3, retry_delay=0)
uploader.upload()
print(uploader.url)`;
  // The bit that the relay flips is caught only if the checksums are checked.
  let flipped = false;
  relay.up.alter = (piece) => {
    if (flipped || relay.up.passed < 1.25 * MiB || piece.length === 0) return;
    piece[0] ^= 1;
    flipped = true;
  };
  const env = { ...process.env, no_proxy: "127.0.0.1" };
  const url = await output("/usr/bin/python3", ["-c", script, relay.endpoint, server.key, file], {
    env,
  });
  assert.ok(flipped);
  await assertResumed(relay, url.trim());
});

async function servePage(t) {
  const uppy = path.dirname(createRequire(import.meta.url).resolve("uppy/package.json"));
  const pages = http.createServer((request, response) => {
    if (request.url === "/uppy.js")
      return response.end(fs.readFileSync(`${uppy}/dist/uppy.min.js`));
    response.setHeader("Content-Type", "text/html; charset=utf-8");
    response.end('<!doctype html><input type="file"><script src="/uppy.js"></script>');
  });
  await once(pages.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    pages.close();
    pages.closeAllConnections();
  });
  return `http://127.0.0.1:${pages.address().port}/`;
}

test("Uppy in Chromium uploads from another origin, is interrupted, and resumes", async (t) => {
  const relay = await startCutter(t);
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(await servePage(t), { timeout: 120_000 });
  await page.setInputFiles("input", file);
  const outcome = await page.evaluate(
    async (options) => {
      const { Uppy, Tus } = globalThis.Uppy;
      const uppy = new Uppy().use(Tus, options);
      uppy.addFile(globalThis.document.querySelector("input").files[0]);
      const { successful, failed } = await uppy.upload();
      return { url: successful[0]?.uploadURL, error: failed[0]?.error };
    },
    { endpoint: relay.endpoint, headers: server.authorization, chunkSize: 2 * MiB },
  );
  assert.equal(outcome.error, undefined);
  await assertResumed(relay, outcome.url);
  const field = (await server.get(outcome.url)).headers.get("content-disposition");
  assert.ok(field.endsWith(encodeURIComponent("보고서.bin")), field);
});
