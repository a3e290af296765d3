// The ways in which a row sets berth up beyond its defaults.

import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";

import {
  binary,
  freePort,
  jwt,
  jwtSettings,
  output,
  sleep,
  startPostgres,
  startRelay,
  startS3,
  tempDir,
} from "./harness.js";

/** @import { AddressInfo } from "node:net" */
/** @import { Load } from "./rows.js" */

/**
 * @typedef {object} Setup
 * @property {Load} [settings] Flags of `berth serve`.
 * @property {object} [options] Of `startServer`.
 * @property {Load} [reach] Options of the generator.
 * @property {{ dir: string, stop: () => Promise<unknown> }} [store] Ends with the server.
 * @property {() => Promise<number>} [countS3Requests]
 */

/**
 * @param {Setup["settings"]} settings
 * @param {Load} reach
 */
async function actorPort(settings, reach) {
  const address = `127.0.0.1:${await freePort()}`;
  return {
    settings: { "actor-listen": address, ...settings },
    reach: { url: `actor://${address}`, ...reach },
  };
}

async function actorPortWithTls() {
  const dir = tempDir("certificates");
  await output(binary, ["certificates", dir]);
  return actorPort({ "actor-tls-dir": `${dir}/server` }, { trust: `${dir}/client` });
}

async function tls() {
  const dir = tempDir("tls");
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => path.join(dir, name));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench";
  await output("openssl", [...request.split(" "), "-out", cert, "-keyout", key]);
  return {
    settings: { "tls-cert": cert, "tls-key": key },
    options: { ca: fs.readFileSync(cert) },
    reach: { trust: cert },
  };
}

/** A receiver that agrees to everything. It runs in this process, on the same cores. */
async function hooks() {
  const receiver = http.createServer((request, response) => {
    response.setHeader("Content-Type", "application/json");
    request.resume().on("end", () => response.end("{}"));
  });
  await once(receiver.listen(0, "127.0.0.1").unref(), "listening");
  const { port } = /** @type {AddressInfo} */ (receiver.address());
  return { settings: { "hooks-http": `http://127.0.0.1:${port}/` } };
}

async function postgres() {
  const store = await startPostgres();
  return { settings: { database: store.url() }, store };
}

async function s3() {
  const store = await startS3();
  const settings = { storage: `s3://${store.bucket}/bench`, "s3-endpoint": store.endpoint };
  return { settings, options: { env: store.env }, store };
}

/** S3 behind a relay that counts request lines. */
async function countedS3() {
  const setup = await s3();
  // The relay closes when the store stops.
  const closeWithStore = (/** @type {() => void} */ close) => setup.store.child.exited.then(close);
  const relay = await startRelay({ after: closeWithStore }, setup.store);
  let requests = 0;
  relay.up.alter = (piece) => {
    requests += piece.toString("latin1").split(" HTTP/1.1\r\n").length - 1;
  };
  /** Waits until the requests have stopped, for at most 10 s, so that background work counts. */
  const countS3Requests = async () => {
    for (let seen = -1, pauses = 0; seen !== requests && pauses < 10; pauses++) {
      seen = requests;
      await sleep(1000);
    }
    return requests;
  };
  const settings = { ...setup.settings, "s3-endpoint": relay.url };
  return { ...setup, settings, countS3Requests };
}

/** @type {Record<string, () => Promise<Setup>>} */
export const variants = {
  actor: () => actorPort({ "actor-plain-loopback": true }, {}),
  "actor-tls": actorPortWithTls,
  tls,
  jwt: async () => ({ settings: jwtSettings, reach: { key: jwt() } }),
  hooks,
  postgres,
  s3,
  "s3-counted": countedS3,
};
