// S3 gives no way to read the parts of an open multipart upload. This proxy keeps them as they pass.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";

import { elements } from "../e2e/support/s3.js";

/** S3 refuses signatures from a false clock, so the proxy drops them, and the test bucket needs none. */
function allowUnsignedRequests(s3) {
  const Resource = [`arn:aws:s3:::${s3.bucket}`, `arn:aws:s3:::${s3.bucket}/*`];
  const Statement = [{ Effect: "Allow", Principal: "*", Action: "s3:*", Resource }];
  const body = JSON.stringify({ Version: "2012-10-17", Statement });
  return s3.expect("PUT", "", { query: { policy: "" }, body });
}

/** Gives the proxy's `endpoint`, and `save`, which writes the store's part of the bucket to a directory. */
export async function recordBucket({ s3, root }) {
  await allowUnsignedRequests(s3);
  const parts = [];
  const proxy = http.createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    const { method, headers } = request;
    for (const name of ["authorization", "x-amz-date", "expect"]) delete headers[name];
    const url = new URL(request.url, s3.endpoint);
    const [answer] = await once(http.request(url, { method, headers }).end(body), "response");
    const { uploadId, partNumber } = Object.fromEntries(url.searchParams);
    if (method === "PUT" && partNumber) parts.push({ uploadId, partNumber, etag: answer.headers.etag, body });
    answer.pipe(response.writeHead(answer.statusCode, answer.headers));
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");

  async function save(dir) {
    fs.mkdirSync(dir);
    let files = 0;
    const keep = (bytes) => {
      fs.writeFileSync(path.join(dir, String(++files)), bytes);
      return String(files);
    };
    const nameOf = (key) => key.slice(root.length + 1);
    const index = { objects: [], multiparts: [] };
    for (const key of await s3.objects(`${root}/`))
      index.objects.push({ name: nameOf(key), file: keep((await s3.expect("GET", key)).body) });
    const listing = await s3.expect("GET", "", { query: { uploads: "" } });
    for (const entry of elements(listing.body, "Upload")) {
      const [[key], [id]] = [elements(entry, "Key"), elements(entry, "UploadId")];
      if (!key.startsWith(`${root}/`)) continue;
      const own = parts.filter(({ uploadId }) => uploadId === id);
      assert.ok(own.every(({ etag }) => etag), `${key} has a part that was copied within S3.`);
      const kept = own.map(({ partNumber, etag, body }) => ({ partNumber, etag, file: keep(body) }));
      index.multiparts.push({ name: nameOf(key), id, parts: kept });
    }
    fs.writeFileSync(path.join(dir, "index.json"), JSON.stringify(index, null, 1));
  }
  return { endpoint: `http://127.0.0.1:${proxy.address().port}`, save };
}
