import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { grantHolder, keyHolder, setQuota } from "./support/credentials.js";
import { content, sha256, startServer } from "./support/index.js";
import { startReceiver } from "./support/receiver.js";

const partial = { "Upload-Concat": "partial" };
const problemOf = (response) => response.json.type.split(":").at(-1);
const usageOf = async (client) => (await client.api("GET", "/usage")).json;
const join = (client, parts) =>
  client.tus("POST", client.filesUrl, { "Upload-Concat": `final;${parts.join(" ")}` });

function countStatuses(responses) {
  const counts = {};
  for (const { status } of responses) counts[status] = (counts[status] ?? 0) + 1;
  return counts;
}

/** Each file's bytes and each directory's time. SQLite's index of its log changes with reads. */
function fingerprint(directory) {
  const entries = { ".": fs.statSync(directory, { bigint: true }).mtimeNs };
  for (const entry of fs.readdirSync(directory, { withFileTypes: true })) {
    const file = path.join(directory, entry.name);
    if (entry.isDirectory()) entries[entry.name] = fingerprint(file);
    else if (!entry.name.endsWith("-shm")) entries[entry.name] = sha256(fs.readFileSync(file));
  }
  return entries;
}

test("C1: denials come in order, and leave database and disk as they were", async (t) => {
  const receiver = await startReceiver(t, ({ hook }) => {
    const { Header } = hook.Event.HTTPRequest;
    return Header["X-Break"] ? 500 : { RejectUpload: "X-Refuse" in Header };
  });
  const settings = { "hooks-http": receiver.url, "max-size": "1MiB", "keep-free": "1000TiB" };
  const server = await startServer(t, settings, { database: "sqlite", storage: "disk" });
  const client = await keyHolder(server, "acme");
  const reader = await keyHolder(server, "acme", ["read"]);
  const granted = await grantHolder(client, { max_size: 10 });
  await setQuota(server, "acme", { quota_bytes: 100 });
  const before = fingerprint(server.dataDir);

  // Each request would fail every later step too.
  const refuse = { "X-Refuse": 1 };
  const denials = [
    ["unauthenticated", () => server.as(undefined).post(200, refuse)],
    ["forbidden", () => reader.post(200, refuse)],
    ["too-large", () => granted.post(200, refuse)],
    ["too-large", () => client.post(2 ** 21, refuse)],
    ["refused", () => client.post(200, refuse)],
    ["unavailable", () => client.post(200, { "X-Break": 1 })],
    ["quota-exceeded", () => client.post(200, {}, content(200))],
    ["no-space", () => client.post(50, {}, content(50))],
    ["no-space", () => granted.post(10)],
  ];
  for (const [problem, request] of denials) {
    const response = await request();
    assert.equal(problemOf(response), problem);
    assert.equal(response.headers.get("location"), null);
    assert.deepEqual(fingerprint(server.dataDir), before, problem);
  }
  const types = receiver.calls.map(({ hook }) => hook.Type);
  assert.deepEqual(types, Array(5).fill("pre-create"));

  await server.api("PATCH", "/tenants/acme", { quota_bytes: 101 });
  assert.notDeepEqual(fingerprint(server.dataDir), before, "a real change shows");
});

test("200 concurrent creations on two nodes, with room for 10, admit exactly 10", async (t) => {
  const first = await startServer(t, {}, { database: "postgres" });
  const second = await startServer(t, {}, { beside: first });
  const { key } = await keyHolder(first, "acme");
  await setQuota(first, "acme", { quota_bytes: 1000 });
  const posts = Array.from({ length: 200 }, (_, n) => [first, second][n % 2].as(key).post(100));
  assert.deepEqual(countStatuses(await Promise.all(posts)), { 201: 10, 413: 190 });
  assert.equal((await usageOf(second.as(key))).bytes, 1000);
});

test("quotas are exact", async (t) => {
  const server = await startServer(t);
  const tenant = async (name, limits) => {
    await setQuota(server, name, limits);
    return keyHolder(server, name);
  };
  const race = (request) => Promise.all(Array.from({ length: 200 }, request)).then(countStatuses);

  await t.test("200 concurrent creations with bytes for 10 admit exactly 10", async () => {
    const client = await tenant("bytes", { quota_bytes: 1000 });
    assert.deepEqual(await race(() => client.post(100)), { 201: 10, 413: 190 });
    assert.equal((await usageOf(client)).bytes, 1000);
  });

  await t.test("so do 200 of deferred length where 10 may be open", async () => {
    const client = await tenant("open", { quota_uploads: 10 });
    assert.deepEqual(await race(() => client.post(null)), { 201: 10, 413: 190 });
  });

  await t.test("so do 200 under a grant for 10", async () => {
    const client = await grantHolder(await tenant("granted", {}), { max_count: 10 });
    assert.deepEqual(await race(() => client.post(100)), { 201: 10, 413: 190 });
  });

  await t.test("deferred lengths that grow together stay within the quota", async () => {
    const client = await tenant("deferred", { quota_bytes: 1000 });
    const urls = await Promise.all(Array.from({ length: 30 }, () => client.create(null)));
    const ways = [{}, { "Upload-Length": 100 }, { "Transfer-Encoding": "chunked" }];
    const patches = urls.map((url, n) => client.patch(url, 0, content(100), ways[n % 3]));
    const counts = countStatuses(await Promise.all(patches));
    assert.deepEqual(Object.keys(counts), ["204", "413"]);
    const offsets = await Promise.all(urls.map((url) => client.offset(url)));
    assert.ok(offsets.reduce((sum, each) => sum + each) <= 1000, String(offsets));
    assert.ok((await usageOf(client)).bytes <= 1000);
  });

  await t.test("a deferred length can use the whole quota, and not a byte more", async () => {
    const client = await tenant("brim", { quota_bytes: 1000 });
    const url = await client.create(null);
    const chunked = { "Transfer-Encoding": "chunked" };
    assert.equal(await client.append(url, 0, content(1000), chunked), 1000);
    assert.equal((await client.patch(url, 1000, "x", chunked)).status, 413);
    assert.equal((await client.patch(url, 1000, "", { "Upload-Length": 1001 })).status, 413);
  });

  await t.test("a concatenation pays for each time that it lists a part", async () => {
    const client = await tenant("joined", { quota_bytes: 1000 });
    const part = await client.upload(content(100), partial);
    assert.equal(problemOf(await join(client, Array(10).fill(part))), "quota-exceeded");
    assert.equal((await join(client, Array(9).fill(part))).status, 201);
    assert.equal((await usageOf(client)).bytes, 1000);
  });

  await t.test("so does one whose parts have no length yet", async () => {
    const client = await tenant("late", { quota_bytes: 1000 });
    const part = await client.create(null, partial);
    const final = (await join(client, Array(10).fill(part))).headers.get("location");
    await client.append(part, 0, content(100), { "Upload-Length": 100 });
    assert.match((await client.untilState(final, "REJECTED")).reason, /quota/);
    assert.ok((await usageOf(client)).bytes <= 1000);
  });

  await t.test("deleting an upload makes room", async () => {
    const client = await tenant("freed", { quota_bytes: 100 });
    const url = await client.upload(content(60));
    assert.equal((await client.post(60)).status, 413);
    assert.equal((await client.delete(url)).status, 204);
    await client.create(60);
  });
});

test("anonymous callers have a quota and a rate of their own", async (t) => {
  const limits = { "anonymous-quota": "100", "anonymous-creation-rate": 2 };
  const server = await startServer(t, { "allow-anonymous": true, ...limits });
  const nobody = server.as(undefined);
  assert.equal(problemOf(await nobody.post(101)), "quota-exceeded");

  const burst = (client) => Promise.all(Array.from({ length: 40 }, () => client.post(1)));
  const limited = (await burst(nobody)).find(({ status }) => status === 429);
  assert.equal(limited.headers.get("retry-after"), "1");
  assert.deepEqual(countStatuses(await burst(server)), { 201: 40 });
});
