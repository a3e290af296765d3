// Keys, grants, links and JWTs. Each helper asserts that it succeeds.

import assert from "node:assert/strict";
import { createHmac, sign } from "node:crypto";

import { idOf } from "./client.js";

async function made(client, path, terms) {
  const response = await client.api("POST", path, terms);
  assert.equal(response.status, 201, response.text);
  return response.json;
}

/** A client with a new key, whose id is its `keyId`. Without `scopes` it has all but `admin`. */
export async function keyHolder(admin, tenant, scopes = undefined) {
  const { key, id } = await made(admin, "/keys", { tenant, scopes });
  return Object.assign(admin.as(key), { keyId: id });
}

export async function grantHolder(minter, terms = {}) {
  const { token, expires_at } = await made(minter, "/grants", terms);
  return Object.assign(minter.as(token), { expiresAt: Date.parse(expires_at) });
}

export async function linkHolder(minter, url, terms = {}) {
  const link = await made(minter, "/links", { upload: idOf(url), ...terms });
  return Object.assign(minter.as(link.token), {
    link: link.url,
    expiresAt: Date.parse(link.expires_at),
  });
}

export async function setQuota(admin, tenant, limits) {
  const response = await admin.api("PATCH", `/tenants/${tenant}`, limits);
  assert.equal(response.status, 200, response.text);
}

export const jwtSettings = {
  "jwt-issuer": "https://idp.test",
  "jwt-audience": "berth",
  "jwt-secret": "a secret of at least thirty-two bytes",
};

/** A token that a server with `jwtSettings` accepts, but for the changes. */
export function jwt(changes = {}, header = { alg: "HS256" }, key = jwtSettings["jwt-secret"]) {
  const claims = {
    iss: jwtSettings["jwt-issuer"],
    aud: jwtSettings["jwt-audience"],
    exp: Math.floor(Date.now() / 1000) + 3600,
    tenant: "acme",
    scope: "upload read remove list share",
    ...changes,
  };
  const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
  const body = `${encode(header)}.${encode(claims)}`;
  if (header.alg === "none") return `${body}.`;
  const signature =
    header.alg === "HS256"
      ? createHmac("sha256", key).update(body).digest()
      : sign("sha256", Buffer.from(body), { key, dsaEncoding: "ieee-p1363" });
  return `${body}.${signature.toString("base64url")}`;
}
