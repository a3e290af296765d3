// A private S3 server on loopback, and signed requests to its bucket.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import http from "node:http";

import { environment } from "./cli.js";
import { Child, freePort } from "./process.js";
import { sha256, tempDir } from "./scratch.js";
import { testS3 } from "./stores.js";
import { until } from "./wait.js";

const accessKey = "berth-test";
const secretKey = "berth-test-secret";
const region = "us-east-1";

function signedHeaders(method, url, digest) {
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  const headers = { host: url.host, "x-amz-content-sha256": digest, "x-amz-date": time };
  const names = Object.keys(headers).join(";");
  const lines = Object.entries(headers).map((pair) => `${pair.join(":")}\n`);
  const canonical = [method, url.pathname, url.search.slice(1), lines.join(""), names];
  canonical.push(headers["x-amz-content-sha256"]);
  const scope = [time.slice(0, 8), region, "s3", "aws4_request"];
  const text = ["AWS4-HMAC-SHA256", time, scope.join("/"), sha256(canonical.join("\n"))].join("\n");
  const mac = (key, data) => createHmac("sha256", key).update(data).digest();
  const signature = [...scope, text].reduce(mac, `AWS4${secretKey}`).toString("hex");
  const credential = `Credential=${accessKey}/${scope.join("/")}`;
  const authorization = `AWS4-HMAC-SHA256 ${credential}, SignedHeaders=${names}, Signature=${signature}`;
  return { ...headers, authorization };
}

/** The text of each element of that name. */
export function elements(xml, name) {
  return [...String(xml).matchAll(new RegExp(`<${name}>(.*?)</${name}>`, "g"))].map((m) => m[1]);
}

function minioCommand({ dir, port }) {
  return ["minio", "server", "--quiet", "--address", `127.0.0.1:${port}`, `${dir}/data`];
}

async function seaweedCommand({ dir, port }) {
  const settings = {
    dir,
    ip: "127.0.0.1",
    s3: true,
    "s3.port": port,
    "s3.port.grpc": await freePort(),
    "s3.port.iceberg": 0,
    "master.telemetry": false,
    "master.electionTimeout": "300ms",
    "master.heartbeatInterval": "100ms",
    "master.volumeSizeLimitMB": 1024,
    "volume.max": 100,
  };
  for (const part of ["master", "volume", "filer"])
    for (const name of ["port", "port.grpc"]) settings[`${part}.${name}`] = await freePort();
  return ["weed", "server", ...Object.entries(settings).map((pair) => `-${pair.join("=")}`)];
}

class S3 {
  bucket = "uploads";
  /** What a client needs in its environment. */
  env = { AWS_ACCESS_KEY_ID: accessKey, AWS_SECRET_ACCESS_KEY: secretKey, AWS_REGION: region };

  constructor(dir, port) {
    Object.assign(this, { dir, port, endpoint: `http://127.0.0.1:${port}` });
  }

  /** Gives `{ status, headers, body }`. An empty `key` is the bucket. */
  request(method, key = "", { query = {}, body = "", unsigned = false } = {}) {
    const url = new URL(`${this.endpoint}/${this.bucket}/${key}`);
    url.search = new URLSearchParams(Object.entries(query).sort()).toString();
    const digest = unsigned ? "UNSIGNED-PAYLOAD" : sha256(body);
    const headers = { ...signedHeaders(method, url, digest), "content-length": body.length };
    return new Promise((resolve, reject) => {
      const read = async (response) => {
        const chunks = await response.toArray();
        const { statusCode: status } = response;
        return { status, headers: response.headers, body: Buffer.concat(chunks) };
      };
      const request = http.request(url, { method, headers }, (response) => resolve(read(response)));
      request.on("error", reject).end(body);
    });
  }

  /** Likewise, and asserts that it succeeds. */
  async expect(method, key, options) {
    const response = await this.request(method, key, options);
    assert.ok(response.status < 300, `${method} ${key}: ${response.status} ${response.body}`);
    return response;
  }

  /** The keys of up to 1,000 objects. */
  async objects(prefix = "") {
    const { body } = await this.expect("GET", "", { query: { "list-type": "2", prefix } });
    return elements(body, "Key");
  }

  /** The keys of up to 1,000 open multipart uploads. */
  async multiparts(prefix = "") {
    const { body } = await this.expect("GET", "", { query: { uploads: "" } });
    return elements(body, "Key").filter((key) => key.startsWith(prefix));
  }

  async start() {
    this.command ??= await (testS3 === "minio" ? minioCommand(this) : seaweedCommand(this));
    const [program, ...args] = this.command;
    const env = environment({
      ...this.env,
      MINIO_ROOT_USER: accessKey,
      MINIO_ROOT_PASSWORD: secretKey,
      MINIO_BROWSER: "off",
      MINIO_UPDATE: "off",
      HOME: this.dir,
    });
    this.child = new Child(program, args, { env, cwd: this.dir }).background();
    const hasBucket = async () => [200, 409].includes((await this.request("PUT")).status);
    await until(() => this.child.ended || hasBucket(), `${program} to start`);
    if (this.child.ended) throw new Error(`${program} did not start: ${this.child.stderr}`);
  }

  /** Kills it. */
  stop() {
    return this.child.end("SIGKILL");
  }

  async restart() {
    await this.stop();
    await this.start();
  }
}

export async function startS3() {
  const s3 = new S3(tempDir("s3"), await freePort());
  await s3.start();
  return s3;
}

/**
 * Passes requests on to `s3` until the test ends. `front.intercept` sees each request once S3 has
 * answered it, and the answer waits for what it returns.
 */
export async function startS3Front(t, s3) {
  const front = { intercept: () => {} };
  const server = http.createServer((request, response) => {
    const { method, url, headers } = request;
    const upstream = http.request(s3.endpoint + url, { method, headers }, async (answer) => {
      const body = Buffer.concat(await answer.toArray());
      await front.intercept(request);
      response.writeHead(answer.statusCode, answer.headers).end(body);
    });
    request.pipe(upstream.on("error", () => response.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return Object.assign(front, { endpoint: `http://127.0.0.1:${server.address().port}` });
}
