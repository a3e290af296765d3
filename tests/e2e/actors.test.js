// The lifecycle over the actor port, between real processes and over mutual TLS.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { connectPuppet, startActorServer } from "./support/actors.js";
import { keyHolder } from "./support/credentials.js";
import { content, idOf, MiB, sha256, tempFile, until } from "./support/index.js";
import { parkUpload } from "./support/recovery.js";

const server = await startActorServer(null, { "max-size": "1GiB" });
const textAt = async (id) => (await server.download(server.filesUrl + id)).toString();

test("C3: after a takeover, the first client can neither append nor finalize", async (t) => {
  const [first, second] = [await connectPuppet(t, server), await connectPuppet(t, server)];
  for (const verbs of [
    ["append", "finalize"],
    ["finalize", "append"],
  ]) {
    const old = await first.do("create", { length: 10 });
    await first.do("append", { ...old, bytes: "hello" });
    assert.equal(await second.fault("acquire", old), "lease_held");

    const taken = await second.do("take_over", old);
    assert.ok(taken.token > old.token);
    assert.equal(taken.offset, 5);
    for (const verb of verbs) {
      assert.equal(await first.fault(verb, { ...old, offset: 5, bytes: "STALE" }), "stale_token");
    }
    await second.do("append", { ...taken, bytes: "world" });
    const done = await second.do("finalize", { ...taken, sha256: sha256("helloworld") });
    assert.deepEqual([done.state, done.sha256], ["READY", sha256("helloworld")]);
    assert.equal(await textAt(old.id), "helloworld");
  }
});

test("an upload begun over HTTP is finished by an actor client", async (t) => {
  const client = await connectPuppet(t, server);
  const bytes = content(3 * MiB + 17);
  const url = await server.create(bytes.length);
  await server.append(url, 0, bytes.subarray(0, MiB + 5));
  const done = await client.do("upload", { id: idOf(url), file: tempFile("a.bin", bytes) });
  assert.equal(done.state, "READY");
  assert.ok(bytes.equals(await server.download(url)));
});

test("an upload begun by an actor client is finished over HTTP", async (t) => {
  const client = await connectPuppet(t, server);
  const held = await client.do("create", { length: 10, metadata: { filename: "문서.txt" } });
  await client.do("append", { ...held, bytes: "hello" });
  assert.equal((await client.do("renew", held)).offset, 5);

  const url = server.filesUrl + held.id;
  await server.append(url, await server.offset(url), "world");
  assert.equal(await client.fault("renew", held), "stale_token");
  assert.deepEqual((await client.do("status", held)).metadata, { filename: "문서.txt" });
  assert.equal((await client.do("read", { id: held.id, offset: 3 })).bytes, "loworld");
  assert.equal((await client.do("read", { id: held.id, offset: 99 })).bytes, "");
});

test("a client that dies loses its lease, and what it had sent is kept", async (t) => {
  const [doomed, heir] = [await connectPuppet(t, server), await connectPuppet(t, server)];
  const held = await doomed.do("create", { length: 10 });
  await doomed.do("append", { ...held, bytes: "hello" });
  await doomed.child.end();
  const inherited = await until(() => heir.do("acquire", held), "the lease to end", 20_000);
  assert.equal(inherited.offset, 5);
});

test("a silent client loses its lease", async (t) => {
  const impatient = await startActorServer(t, { "body-timeout": "300ms" });
  const [silent, heir] = [await connectPuppet(t, impatient), await connectPuppet(t, impatient)];
  const held = await silent.do("create", { length: 10 });
  await until(() => heir.do("acquire", held), "the lease to end", 20_000);
  assert.equal(await silent.fault("append", { ...held, bytes: "late" }), "stale_token");
});

test("finalize settles a deferred length, and refuses a short upload", async (t) => {
  const client = await connectPuppet(t, server);
  const deferred = await client.do("create");
  await client.do("append", { ...deferred, bytes: "hello" });
  assert.equal((await client.do("finalize", deferred)).state, "READY");
  assert.equal(await textAt(deferred.id), "hello");

  const short = await client.do("create", { length: 10 });
  await client.do("append", { ...short, bytes: "hello" });
  assert.equal((await client.try("finalize", short)).problem, "length-mismatch");
  assert.equal(await client.fault("read", short), "not_ready");
  await client.do("cancel", short);
  assert.equal(await client.fault("take_over", short), "gone");
});

test("an append at the wrong offset or past the window ends the lease", async (t) => {
  const client = await connectPuppet(t, server);
  const held = await client.do("create", { length: 10 });
  const misplaced = await client.try("append", { ...held, offset: 1, bytes: "x" });
  assert.equal(misplaced.problem, "offset-mismatch");
  assert.equal(await client.fault("finalize", held), "stale_token");

  const again = await client.do("take_over", held);
  const flood = await client.try("append", { ...again, bytes: "x".repeat(again.window + 1) });
  assert.match(flood.message, /credit window/);
  assert.equal((await client.do("take_over", held)).offset, 0);
});

test("C5: a wrong digest is a rejection", async (t) => {
  const client = await connectPuppet(t, server);
  const held = await client.do("create", { length: 5 });
  await client.do("append", { ...held, bytes: "hello" });
  assert.equal(await client.fault("finalize", { ...held, sha256: sha256("other") }), "rejected");
  assert.equal((await client.do("status", held)).state, "REJECTED");
});

test("C4: a staged file that was changed is a conflict", async (t) => {
  const local = await startActorServer(t, {}, { storage: "disk" });
  const client = await connectPuppet(t, local);
  const held = await client.do("create", { length: 10 });
  await client.do("append", { ...held, bytes: "hello" });
  await client.do("release", held);
  const staging = path.join(local.dataDir, "staging");
  fs.truncateSync(path.join(staging, fs.readdirSync(staging)[0]), 2);
  assert.equal(await client.fault("acquire", held), "conflict");
});

test("C8: an ambiguous completion is an error of its own, and a retry only observes", async (t) => {
  const local = await startActorServer(t, { "verdict-wait": "300ms" }, { storage: "disk" });
  const client = await connectPuppet(t, local);
  const parked = await parkUpload(local, "hello");
  assert.equal(await client.fault("take_over", parked), "ambiguous_completion");
  assert.equal((await client.do("status", parked)).state, "PUBLISHING");
});

test("C1: calls pass the same admission as HTTP, and a token is no credential", async (t) => {
  const otherKey = (await server.cli(["key", "create", "--tenant", "other"])).stdout.trim();
  const owner = await connectPuppet(t, server);
  const stranger = await connectPuppet(t, server, { key: "wrong" });
  const neighbour = await connectPuppet(t, server, { key: otherKey });
  const held = await owner.do("create", { length: 5 });

  assert.equal(await owner.fault("create", { length: 2048 * MiB }), "over_limit");
  assert.equal(await stranger.fault("create", { length: 5 }), "denied");
  for (const verb of ["acquire", "take_over", "status", "subscribe", "read", "cancel"]) {
    assert.equal(await stranger.fault(verb, held), "denied", verb);
    assert.equal(await neighbour.fault(verb, held), "not_found", verb);
  }
  for (const verb of ["append", "renew", "release", "finalize"]) {
    assert.equal(await neighbour.fault(verb, { ...held, bytes: "x" }), "stale_token", verb);
  }
  await owner.do("append", { ...held, bytes: "hello" });
  assert.equal((await owner.do("finalize", held)).state, "READY");
  assert.ok(!server.log.includes(otherKey) && !server.log.includes(server.key));
});

test("a subscriber hears each state in order, whoever causes it", async (t) => {
  const client = await connectPuppet(t, server);
  const url = await server.create(5);
  assert.equal((await client.do("subscribe", { id: idOf(url) })).state, "UPLOADING");
  await server.append(url, 0, "hello");
  const heard = [];
  while (!heard.at(-1)?.last) heard.push(await client.do("next"));
  assert.deepEqual(
    heard.map((change) => change.state),
    ["UPLOADING", "VERIFYING", "PUBLISHING", "READY"],
  );
});

test("a subscription to an idle upload ends when its key is revoked", async (t) => {
  const holder = await keyHolder(server, "revoked");
  const client = await connectPuppet(t, server, { key: holder.key });
  await client.do("subscribe", { id: idOf(await holder.create(5)) });
  assert.equal((await client.do("next")).state, "UPLOADING");
  await server.api("DELETE", `/keys/${holder.keyId}`);
  assert.equal(await client.fault("next"), "denied");
});

for (const verb of ["acquire", "subscribe"]) {
  test(`C14: a tenant's keys share one limit for ${verb}, which stops no other`, async (t) => {
    const own = await startActorServer(t, { "body-timeout": "10m" });
    const connect = async (tenant) =>
      connectPuppet(t, own, { key: (await keyHolder(own, tenant)).key });
    const [first, second, other] = await Promise.all(["many", "many", "other"].map(connect));
    const create = (client) => client.do("create", { length: 5, with_lease: false });
    const [spare, others] = [await create(second), await create(other)];
    const uploads = await Promise.all(Array.from({ length: 1024 }, () => create(first)));
    for (const { id } of uploads) await first.do(verb, { id });
    assert.equal((await second.try(verb, spare)).problem, "overloaded");
    await other.do(verb, others);
    await first.child.end();
    await until(() => second.do(verb, spare), "the share to be free again");
  });
}

test("the one-call upload outlives the server's death", async (t) => {
  const mortal = await startActorServer(t);
  const client = await connectPuppet(t, mortal);
  const bytes = content(24 * MiB);
  const { id } = await client.do("upload", { file: tempFile("a.bin", bytes), pause_at: MiB });
  await mortal.restart();
  const done = await client.do("continue");
  assert.deepEqual([done.id, done.state, done.sha256], [id, "READY", sha256(bytes)]);
});

test("the one-call upload refuses a source that is too short", async (t) => {
  const client = await connectPuppet(t, server);
  const id = idOf(await server.create(10, {}, "hello"));
  assert.match((await client.try("upload_short", { id })).message, /gave 0 bytes/);
  const longer = { id: idOf(await server.create(null, {}, "hello")), file: tempFile("a", "he") };
  assert.equal((await client.try("upload", longer)).problem, "length-mismatch");
});

test("the one-call upload takes an empty file, and publishes no changed one", async (t) => {
  const client = await connectPuppet(t, server);
  assert.equal((await client.do("upload", { file: tempFile("empty", "") })).state, "READY");

  const url = await server.create(10);
  await server.append(url, 0, "hello");
  const changed = { id: idOf(url), file: tempFile("a.txt", "HELLOworld") };
  assert.equal(await client.fault("upload", changed), "rejected");
  assert.equal((await server.status(url)).state, "REJECTED");
});
