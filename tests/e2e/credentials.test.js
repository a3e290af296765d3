import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { grantHolder, jwt, jwtSettings, keyHolder, linkHolder } from "./support/credentials.js";
import { content, metadataField, startServer, until } from "./support/index.js";
import { startReceiver } from "./support/receiver.js";

const pdf = "%PDF-1.4\n%%EOF\n";
const partial = { "Upload-Concat": "partial" };

test("grants and links", async (t) => {
  const server = await startServer(t);
  const backend = await keyHolder(server, "acme");
  const lasting = await grantHolder(backend, { max_count: 2, expires_in: 4 });
  const [begun, begunPart] = await Promise.all([lasting.create(5), lasting.create(5, partial)]);

  await t.test("a grant bounds the size, however the length is stated", async () => {
    const client = await grantHolder(backend, { max_size: 10, max_count: 3 });
    assert.equal((await client.post(11)).status, 413);
    assert.equal((await client.patch(await client.create(null), 0, content(11))).status, 413);
    const part = await client.upload(content(6), partial);
    const twice = { "Upload-Concat": `final;${part} ${part}` };
    assert.equal((await client.tus("POST", client.filesUrl, twice)).status, 413);
    await client.upload(content(10));
  });

  await t.test("cancelling does not give a grant's count back", async () => {
    const client = await grantHolder(backend);
    assert.equal((await client.delete(await client.create(5))).status, 204);
    assert.equal((await client.post(5)).status, 413);
  });

  await t.test("a repeat with the same Idempotency-Key needs no second count", async () => {
    const [client, other] = [await grantHolder(backend), await grantHolder(backend)];
    const keyed = { "Idempotency-Key": "1" };
    const url = await client.create(5, keyed);
    assert.equal(await client.create(5, keyed), url);
    assert.notEqual(await other.create(5, keyed), url);
  });

  await t.test("a grant's types are held against the content, not its label", async () => {
    const client = await grantHolder(backend, { types: ["application/pdf"], max_count: 2 });
    const label = { "Upload-Metadata": metadataField({ filetype: "application/pdf" }) };
    const refused = await client.patch(await client.create(6, label), 0, "hello\n");
    assert.equal(refused.status, 422);
    assert.match(refused.json.detail, /text\/plain/);
    assert.equal(String(await backend.download(await client.upload(pdf))), pdf);
  });

  await t.test("a grant's metadata wins, and it cannot read or delete its upload", async () => {
    const client = await grantHolder(backend, { metadata: { user: "7" } });
    const claims = { "Upload-Metadata": metadataField({ user: "1", filename: "a" }) };
    const url = await client.upload("hello", claims);
    assert.deepEqual((await backend.status(url)).metadata, { user: "7", filename: "a" });
    assert.equal((await client.get(url)).status, 403);
    assert.equal((await client.delete(url)).status, 403);
  });

  await t.test("grants and links outlast a restart", async () => {
    const client = await grantHolder(backend);
    const { link } = await linkHolder(backend, await backend.upload("hello"));
    await server.restart();
    await client.upload("hello");
    assert.equal(String(await server.as(undefined).download(link)), "hello");
  });

  await t.test("an expired grant begins nothing, and resumes what it began", async () => {
    await until(() => Date.now() > lasting.expiresAt);
    assert.equal((await lasting.post(5)).status, 401);
    assert.equal(await lasting.offset(begun), 0);
    assert.equal(await lasting.append(begun, 0, "hello"), 5);

    assert.equal((await lasting.post(5, partial)).status, 401);
    await lasting.append(begunPart, 0, "hello");
    const join = (list) => lasting.tus("POST", server.filesUrl, { "Upload-Concat": `final;${list}` });
    assert.equal((await join(begunPart)).status, 201);
    assert.equal((await join(`${begunPart} ${begunPart}`)).status, 413);
  });
});

test("a revocation reaches the other nodes", async (t) => {
  const first = await startServer(t, {}, { database: "postgres" });
  const second = await startServer(t, {}, { beside: first });
  const holder = await keyHolder(first, "acme");
  const grant = await grantHolder(holder);
  const statusOf = async ({ key }) => (await second.as(key).api("GET", "/me")).status;
  assert.deepEqual([await statusOf(holder), await statusOf(grant)], [200, 200]);

  await first.api("DELETE", `/keys/${holder.keyId}`);
  await until(async () => (await statusOf(holder)) === 401 && (await statusOf(grant)) === 401);
});

test("the database holds no key", async (t) => {
  const server = await startServer(t, {}, { database: "sqlite" });
  const holder = await keyHolder(server, "acme");
  const files = fs.readdirSync(server.dataDir).filter((name) => name.startsWith("berth.db"));
  const stored = files.map((name) => fs.readFileSync(path.join(server.dataDir, name))).join("");
  assert.ok(stored.includes(holder.keyId));
  for (const { key } of [holder, server]) assert.ok(!stored.includes(key.slice(-24)));
});

test("JWTs are checked against the provider's published keys", async (t) => {
  const pairs = {
    rsa: generateKeyPairSync("rsa", { modulusLength: 2048 }),
    weak: generateKeyPairSync("rsa", { modulusLength: 1024 }),
    curve: generateKeyPairSync("ec", { namedCurve: "P-256" }),
    next: generateKeyPairSync("ec", { namedCurve: "P-256" }),
  };
  const published = ["rsa", "weak", "curve"];
  const provider = await startReceiver(t, () => ({
    keys: published.map((kid) => ({ kid, ...pairs[kid].publicKey.export({ format: "jwk" }) })),
  }));
  const server = await startServer(t, {
    ...jwtSettings,
    "jwt-secret": undefined,
    "jwt-jwks-url": provider.url,
    "jwt-tenant-claim": "sub",
  });
  const holder = (alg, kid, key = pairs[kid].privateKey) =>
    server.as(jwt({ sub: "user-7" }, { alg, kid }, key));
  const statusOf = async (client) => (await client.api("GET", "/me")).status;

  const url = await holder("RS256", "rsa").upload("hello");
  assert.equal((await holder("ES256", "curve").status(url)).tenant, "user-7");
  const publicPem = pairs.rsa.publicKey.export({ format: "pem", type: "spki" });
  assert.equal(await statusOf(holder("HS256", "rsa", publicPem)), 401);
  assert.equal(await statusOf(holder("ES256", "curve", pairs.next.privateKey)), 401);
  assert.equal(await statusOf(holder("RS256", "weak")), 401);
  assert.equal(await statusOf(holder("ES256", "next")), 401);

  published.push("next");
  await until(async () => (await statusOf(holder("ES256", "next"))) === 200, "the new key");
});
