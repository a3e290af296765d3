// Owners and paths. `authorization.test.js` has another owner on every route.

import assert from "node:assert/strict";
import { test } from "node:test";

import { connectPuppet, startActorServer } from "./support/actors.js";
import { grantHolder, jwt, jwtSettings, keyHolder } from "./support/credentials.js";
import { idOf, metadataField, startServer, tempFile, until } from "./support/index.js";
import { startReceiver } from "./support/receiver.js";

const user = (server, sub, claims = {}) => server.as(jwt({ sub, ...claims }));
const named = (pairs) => ({ "Upload-Metadata": metadataField(pairs) });

async function listed(client, query = "") {
  const response = await client.api("GET", `/uploads${query}`);
  assert.equal(response.status, 200, response.text);
  return response.json.uploads.map((upload) => upload.id);
}

test("C13: a user lists only their own uploads, and a key lists them all", async (t) => {
  const server = await startServer(t, jwtSettings);
  const [ann, bob, backend] = [user(server, "ann"), user(server, 7), await keyHolder(server, "acme")];
  const [anns, bobs, nobodys] = [
    idOf(await ann.upload("a", named({ filename: "x" }))),
    idOf(await bob.upload("b", named({ filename: "x" }))),
    idOf(await backend.upload("c")),
  ];
  assert.deepEqual(await listed(ann), [anns]);
  assert.deepEqual(await listed(bob, "?search=x"), [bobs]);
  assert.deepEqual(await listed(bob, `?search=${anns}`), []);
  assert.equal((await bob.api("GET", "/uploads?owner=ann")).status, 403);
  assert.equal((await bob.api("GET", `/uploads/${nobodys}`)).status, 404);
  assert.deepEqual((await listed(backend)).sort(), [anns, bobs, nobodys].sort());
  assert.deepEqual(await listed(backend, "?owner=7"), [bobs]);
  assert.equal((await ann.api("GET", "/me")).json.owner, "ann");

  const { stdout } = await server.cli(["ls", "--owner", "ann", "--json"]);
  assert.deepEqual(JSON.parse(stdout).map((upload) => upload.owner), ["ann"]);
});

test("C13: two users may choose the same idempotency key", async (t) => {
  const server = await startServer(t, jwtSettings);
  const key = { "Idempotency-Key": "first" };
  const [ann, bob] = [user(server, "ann"), user(server, "bob")];
  const [anns, bobs] = [await ann.create(5, key), await bob.create(5, key)];
  assert.notEqual(anns, bobs);
  assert.deepEqual([await ann.create(5, key), await bob.create(5, key)], [anns, bobs]);
});

test("C13: an end user cannot create or mint for another", async (t) => {
  const server = await startServer(t, { ...jwtSettings, "allow-anonymous": true });
  const backend = await keyHolder(server, "acme");
  const bob = user(server, "bob");
  const forAnn = { "Berth-Owner": "ann" };
  for (const client of [bob, await grantHolder(bob), await grantHolder(backend), server.as()]) {
    assert.equal((await client.post(5, forAnn)).status, 403);
  }
  assert.equal((await bob.api("POST", "/grants", { owner: "ann" })).status, 403);
  assert.equal((await backend.post(5, { "Berth-Owner": "x".repeat(257) })).status, 400);
  assert.equal((await server.status(await (await grantHolder(bob)).create(5))).owner, "bob");
  assert.equal((await server.status(await backend.create(5, forAnn))).owner, "ann");
});

test("C13: on the actor port, another owner's upload does not exist", async (t) => {
  const server = await startActorServer(t, jwtSettings);
  const [ann, bob] = await Promise.all(
    ["ann", "bob"].map((sub) => connectPuppet(t, server, { key: jwt({ sub }) })),
  );
  const ready = await ann.do("upload", { file: tempFile("a", "hello") });
  const open = await ann.do("create", { length: 5 });
  for (const verb of ["acquire", "take_over", "status", "subscribe", "read", "cancel"]) {
    for (const { id } of [open, ready]) assert.equal(await bob.fault(verb, { id }), "not_found", verb);
  }
  const held = { id: open.id, token: open.token };
  for (const verb of ["append", "renew", "release", "finalize"]) {
    assert.equal(await bob.fault(verb, { ...held, bytes: "xxxxx" }), "stale_token", verb);
  }
  await ann.do("append", { ...held, bytes: "hello" });
  assert.equal((await ann.do("finalize", held)).state, "READY");
});

test("a new grant resumes its owner's upload, and an expired one reaches nothing newer", async (t) => {
  const server = await startServer(t);
  const first = await grantHolder(server, { owner: "ann", expires_in: 1 });
  const url = await first.create(10, {}, "01234");
  await until(() => Date.now() > first.expiresAt);

  const second = await grantHolder(server, { owner: "ann" });
  assert.equal(await second.offset(url), 5);
  await second.append(url, 5, "56789");
  assert.equal(await second.offset(url), 10);
  assert.equal((await second.get(url)).status, 403);
  assert.equal((await first.head(await second.create(5))).status, 404);
});

test("jwt-owner-claim chooses the owner, and a user's token without it is refused", async (t) => {
  const server = await startServer(t, { ...jwtSettings, "jwt-owner-claim": "email" });
  const url = await user(server, "1", { email: "ann@example.com" }).upload("a");
  assert.equal((await server.status(url)).owner, "ann@example.com");
  const refused = await user(server, "2").get(url);
  assert.equal(refused.status, 401);
  assert.match(refused.json.detail, /needs a claim "email"/);

  await server.restart({ "jwt-owner-claim": "" });
  assert.equal((await user(server, "2").get(url)).status, 200);
});

test("a user who is a tenant reaches all that is in it", async (t) => {
  const server = await startServer(t, { ...jwtSettings, "jwt-tenant-claim": "sub" });
  const url = await (await keyHolder(server, "ann")).upload("a");
  assert.deepEqual(await listed(user(server, "ann")), [idOf(url)]);
});

test("a pre-create hook names the owner, and events show owner and path", async (t) => {
  const receiver = await startReceiver(t, () => ({
    ChangeFileInfo: { Owner: "ann", MetaData: { filename: "renamed.txt" } },
  }));
  const server = await startServer(t, { ...jwtSettings, "hooks-http": receiver.url });
  const url = await server.upload("a", named({ filename: "a.txt" }));
  const { Owner, Path } = (await receiver.untilHook(url, "post-finish")).Berth;
  assert.deepEqual([Owner, Path], ["ann", "renamed.txt"]);
  assert.equal((await user(server, "bob").post(1)).status, 403);
});

test("a path stays inside its grant's prefix, in one normal form", async (t) => {
  const server = await startServer(t);
  const pathOf = async (terms, pairs) => {
    const url = await (await grantHolder(server, terms)).create(1, named(pairs));
    return (await server.status(url)).path;
  };
  const inbox = { path_prefix: "/inbox/" };
  assert.equal(await pathOf({}, { filename: "U\u0308.txt" }), "\u00dc.txt");
  assert.equal(await pathOf(inbox, { relativePath: "../../a//b", filename: "b" }), "inbox/a/b");
  assert.equal(await pathOf({ metadata: { filename: "me.png" } }, { relativePath: "x" }), "me.png");
  assert.match(await pathOf(inbox, { other: "x" }), /^inbox\/[0-9a-f]{44}$/);
  assert.equal(await pathOf({}, { other: "x" }), null);
});

test("an anonymous upload's URL deletes it only if anonymous-scopes has remove", async (t) => {
  const server = await startServer(t, { "allow-anonymous": true });
  const anyone = server.as();
  const url = await anyone.upload("hello");
  assert.equal((await anyone.delete(url)).status, 403);
  assert.equal((await anyone.api("DELETE", `/uploads/${idOf(url)}`)).status, 403);
  assert.equal(String(await anyone.download(url)), "hello");
  assert.equal((await anyone.delete(await anyone.create(5))).status, 204);

  await server.restart({ "anonymous-scopes": "upload,remove" });
  assert.equal((await anyone.get(url)).status, 403);
  assert.equal((await anyone.delete(url)).status, 204);
  await assert.rejects(server.restart({ "anonymous-scopes": "list" }), /only upload, read and remove/);
});

test("uploads that are promised and never sent leave space for everyone else", async (t) => {
  const settings = { ...jwtSettings, "allow-anonymous": true, "max-size": "1024TiB" };
  const server = await startServer(t, settings, { storage: "disk" });
  const greedy = [server.as(), user(server, "bob"), await grantHolder(server, { max_count: 99 })];
  for (const client of greedy) {
    const statuses = new Set();
    for (let length = 2 ** 46; length >= 1; length /= 2) statuses.add((await client.post(length)).status);
    assert.deepEqual([...statuses].sort(), [201, 507]);
    await user(server, "ann").create(2 ** 23);
  }
});
