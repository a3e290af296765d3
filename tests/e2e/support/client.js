// @ts-nocheck: test code, which the benchmark imports too.
// Single tus and API requests. Responses are `{ status, headers, body, text, json }`, read whole.

import assert from "node:assert/strict";
import http from "node:http";
import https from "node:https";

import { RawConnection } from "./raw.js";
import { until } from "./wait.js";

export const offsetType = "application/offset+octet-stream";

/** `{ filename: "a.txt" }` as the value of `Upload-Metadata`. */
export function metadataField(pairs) {
  const encode = ([key, value]) => `${key} ${Buffer.from(value).toString("base64")}`;
  return Object.entries(pairs).map(encode).join(",");
}

export function idOf(url) {
  return new URL(url).pathname.split("/").at(-1);
}

async function readWhole(response) {
  const chunks = [];
  for await (const chunk of response) chunks.push(chunk);
  const body = Buffer.concat(chunks);
  return {
    status: response.statusCode,
    headers: new Headers(Object.entries(response.headers)),
    body,
    get text() {
      return body.toString();
    },
    get json() {
      return JSON.parse(body.toString());
    },
  };
}

export class Client {
  /** `key` may be undefined. `ca` is a PEM certificate to trust. */
  constructor({ url, filesUrl = `${url}/files/`, key, ca }) {
    Object.assign(this, { url, filesUrl, key, ca });
  }

  /** The same server with another credential, or with none. */
  as(key) {
    return new Client({ ...this, key });
  }

  get authorization() {
    return this.key ? { Authorization: `Bearer ${this.key}` } : {};
  }

  /** One request on a connection of its own. A header that is `undefined` is left out. */
  request(method, target, { headers = {}, body, json, timeoutMs = 120_000 } = {}) {
    const url = new URL(target, this.url);
    const all = { ...this.authorization, ...(json && { "Content-Type": "application/json" }) };
    const payload = json ? JSON.stringify(json) : body;
    if (payload !== undefined && !headers["Transfer-Encoding"]) {
      all["Content-Length"] = Buffer.byteLength(payload);
    }
    const given = Object.entries({ ...all, ...headers }).filter(([, each]) => each !== undefined);
    const options = { method, headers: Object.fromEntries(given), agent: false, ca: this.ca };
    return new Promise((resolve, reject) => {
      const request = (url.protocol === "https:" ? https : http).request(url, options);
      request.setTimeout(timeoutMs, () => request.destroy(new Error(`${method} timed out`)));
      request.on("error", reject);
      request.on("response", (response) => readWhole(response).then(resolve, reject));
      request.end(payload);
    });
  }

  /** A request that carries `Tus-Resumable`. */
  tus(method, url, headers = {}, body = undefined) {
    return this.request(method, url, { headers: { "Tus-Resumable": "1.0.0", ...headers }, body });
  }

  /** A creation. A `length` of `null` is deferred. */
  post(length, headers = {}, body = undefined) {
    const size = length === null ? { "Upload-Defer-Length": 1 } : { "Upload-Length": length };
    const type = body === undefined ? {} : { "Content-Type": offsetType };
    return this.tus("POST", this.filesUrl, { ...size, ...type, ...headers }, body);
  }

  patch(url, offset, body, headers = {}) {
    const usual = { "Upload-Offset": offset, "Content-Type": offsetType };
    return this.tus("PATCH", url, { ...usual, ...headers }, body);
  }

  head(url, headers = {}) {
    return this.tus("HEAD", url, headers);
  }

  delete(url, headers = {}) {
    return this.tus("DELETE", url, headers);
  }

  get(url, headers = {}) {
    return this.request("GET", url, { headers });
  }

  /** `path` is below `/api/v1`. */
  api(method, path, json = undefined) {
    return this.request(method, `${this.url}/api/v1${path}`, { json });
  }

  // The rest assert that they succeed.

  /** Gives the new upload's URL. */
  async create(length, headers = {}, body = undefined) {
    const response = await this.post(length, headers, body);
    assert.equal(response.status, 201, response.text);
    return new URL(response.headers.get("location"), this.filesUrl).href;
  }

  /** Gives the new offset. */
  async append(url, offset, body, headers = {}) {
    const response = await this.patch(url, offset, body, headers);
    assert.equal(response.status, 204, response.text);
    return Number(response.headers.get("upload-offset"));
  }

  /** Creates and completes an upload, and gives its URL. */
  async upload(bytes, headers = {}) {
    const url = await this.create(Buffer.byteLength(bytes), headers);
    if (bytes.length > 0) await this.append(url, 0, bytes);
    return url;
  }

  /** The offset to resume from. This fences a live writer. */
  async offset(url) {
    const response = await this.head(url);
    assert.ok(response.status < 300, `HEAD answered ${response.status}`);
    return Number(response.headers.get("upload-offset"));
  }

  async download(url) {
    const response = await this.get(url);
    assert.equal(response.status, 200, response.status === 200 ? undefined : response.text);
    return response.body;
  }

  /** The upload as the API shows it. This disturbs no writer. */
  async status(url) {
    const response = await this.api("GET", `/uploads/${idOf(url)}`);
    assert.equal(response.status, 200, response.text);
    return response.json;
  }

  /** Waits for a state such as `READY`. */
  untilState(url, state) {
    const reached = async () => {
      const upload = await this.status(url);
      assert.equal(upload.state, state);
      return upload;
    };
    return until(reached, `the upload to be ${state}`);
  }

  /** Announces a PATCH of `length` bytes, sends `first` of them, and gives the open connection. */
  async beginPatch(url, offset, length, first = "", headers = {}) {
    const connection = await RawConnection.open(url);
    await connection.writeHead("PATCH", url, {
      ...this.authorization,
      "Tus-Resumable": "1.0.0",
      "Upload-Offset": offset,
      "Content-Type": offsetType,
      "Content-Length": length,
      ...headers,
    });
    await connection.write(first);
    return connection;
  }
}
