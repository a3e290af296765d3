// The ways in which a row sets berth up beyond its defaults.

import { createHmac, randomBytes } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";

import { binary, freePort, output, tempDir } from "../tests/e2e/support/index.js";

/** @import { AddressInfo } from "node:net" */
/** @import { Load } from "./rows.js" */

/**
 * @typedef {object} Setup
 * @property {Record<string, string | boolean>} [settings] Flags of `berth serve`.
 * @property {object} [options] Of `startServer`.
 * @property {Load} [reach] Options of the generator.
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

async function jwt() {
  const secret = randomBytes(32).toString("hex");
  const exp = Math.floor(Date.now() / 1000) + 86_400;
  const claims = { iss: "bench", aud: "berth", exp, tenant: "bench", scope: "upload read" };
  const signed = [{ alg: "HS256" }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return {
    settings: { "jwt-secret": secret, "jwt-issuer": claims.iss, "jwt-audience": claims.aud },
    reach: { key: `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}` },
  };
}

/** A receiver that agrees to everything. It runs in this process, on the same cores. */
async function hooks() {
  const receiver = http.createServer((request, response) => {
    request.resume().on("end", () => response.setHeader("Content-Type", "application/json").end("{}"));
  });
  await once(receiver.listen(0, "127.0.0.1").unref(), "listening");
  const { port } = /** @type {AddressInfo} */ (receiver.address());
  return { settings: { "hooks-http": `http://127.0.0.1:${port}/` } };
}

/** @type {Record<string, () => Promise<Setup>>} */
export const variants = {
  actor: () => actorPort({ "actor-plain-loopback": true }, {}),
  "actor-tls": actorPortWithTls,
  tls,
  jwt,
  hooks,
  postgres: async () => ({ options: { database: "postgres" } }),
  s3: async () => ({ options: { storage: "s3" } }),
};
