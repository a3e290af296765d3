import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { Upload } from "tus-js-client";

import { assertClean } from "./support/embedded.js";
import { content, MiB, startServer, tempDir, tempFile } from "./support/index.js";

/** Writes an upload as tusd's file store does, in a directory that has been moved since. */
function writeTusd(dir, id, bytes, info = {}) {
  const Storage = { InfoPath: `/srv/tusd/${id}.info`, Path: `/srv/tusd/${id}`, Type: "filestore" };
  const usual = { ID: id, Size: bytes.length, SizeIsDeferred: false, Offset: 0, MetaData: null };
  const kind = { IsPartial: false, IsFinal: false, PartialUploads: null };
  fs.mkdirSync(path.dirname(path.join(dir, id)), { recursive: true });
  fs.writeFileSync(path.join(dir, id), bytes);
  fs.writeFileSync(path.join(dir, `${id}.info`), JSON.stringify({ ...usual, ...kind, Storage, ...info }));
}

function listing(dir) {
  return fs.readdirSync(dir).map((name) => {
    const { size, ctimeMs } = fs.statSync(path.join(dir, name));
    return { name, size, ctimeMs };
  });
}

test("tusd's uploads keep their URLs, and a stock client resumes an unfinished one", async (t) => {
  const server = await startServer(t, { "allow-anonymous": true });
  const anyone = server.as(undefined);
  const url = (id) => server.filesUrl + id;
  const large = content(3 * MiB);
  const dir = tempDir("tusd");
  writeTusd(dir, "small", "hello", { MetaData: { filename: "報告.txt", flag: "" } });
  writeTusd(dir, "empty", "");
  writeTusd(dir, "large", large);
  writeTusd(dir, "half", large.subarray(0, MiB), { Size: large.length });
  writeTusd(dir, "deferred", "abc", { Size: 0, SizeIsDeferred: true });
  writeTusd(dir, "part", "ab", { IsPartial: true });
  writeTusd(dir, "joined", "abab", { IsFinal: true, PartialUploads: ["part", "part"] });
  fs.writeFileSync(path.join(dir, "half.lock"), "1\n");
  const before = listing(dir);

  const first = await server.cli(["import", "tusd", dir]);
  assert.equal(first.code, 0, first.stderr);
  assert.match(first.stdout, /5 finished and 2 unfinished uploads; 0 were there already, and 0 failed/);
  assert.deepEqual(listing(dir), before);
  assert.deepEqual((await server.status(url("small"))).metadata, { filename: "報告.txt", flag: "" });
  for (const [id, bytes] of Object.entries({ small: "hello", empty: "", large, joined: "abab" })) {
    assert.ok((await anyone.download(url(id))).equals(Buffer.from(bytes)), id);
  }
  assert.equal((await server.status(url("part"))).state, "HELD");
  await anyone.append(url("deferred"), 3, "d", { "Upload-Length": 4 });

  const offsets = [];
  await new Promise((onSuccess, onError) => {
    const onBeforeRequest = (request) => void offsets.push(request.getHeader("Upload-Offset"));
    new Upload(large, { uploadUrl: url("half"), onBeforeRequest, onSuccess, onError }).start();
  });
  assert.deepEqual(offsets.filter(Boolean).map(Number), [MiB]);
  assert.ok((await anyone.download(url("half"))).equals(large));

  await server.delete(url("small"));
  const again = await server.cli(["import", "tusd", dir]);
  assert.match(again.stdout, /0 finished and 0 unfinished uploads; 7 were there already, and 0 failed/);
  assert.equal((await anyone.head(url("small"))).status, 410);
  await assertClean(server);
});

test("a second import adds what tusd has received since, and notices other bytes", async (t) => {
  const server = await startServer(t);
  const dir = tempDir("tusd");
  const run = () => server.cli(["import", "tusd", dir, "--tenant", "acme"]);
  writeTusd(dir, "grows", "hel", { Size: 0, SizeIsDeferred: true });
  writeTusd(dir, "changes", "hel", { Size: 5 });
  assert.equal((await run()).code, 0);
  writeTusd(dir, "grows", "hello");
  writeTusd(dir, "changes", "jello");
  const { code, stderr } = await run();
  assert.equal(code, 1);
  assert.match(stderr, /changes: .*SHA-256/);
  assert.equal(String(await server.download(`${server.filesUrl}grows`)), "hello");
  assert.equal((await server.status(`${server.filesUrl}grows`)).tenant, "acme");
});

test("a second import passes on a length that tusd has been told since", async (t) => {
  const server = await startServer(t);
  const dir = tempDir("tusd");
  for (const info of [{ Size: 0, SizeIsDeferred: true }, { Size: 5 }]) {
    writeTusd(dir, "told", "hel", info);
    assert.match((await server.cli(["import", "tusd", dir])).stdout, /1 unfinished/);
  }
  await server.append(`${server.filesUrl}told`, 3, "lo");
  assert.equal(String(await server.download(`${server.filesUrl}told`)), "hello");
});

test("an upload that expired here and went on in tusd is not passed off as imported", async (t) => {
  const server = await startServer(t, { "expire-unstarted": "50ms", tick: "20ms" });
  const dir = tempDir("tusd");
  const run = () => server.cli(["import", "tusd", dir]);
  writeTusd(dir, "late", "", { Size: 5 });
  await run();
  await server.untilState(`${server.filesUrl}late`, "EXPIRED");
  assert.equal((await run()).code, 0);
  writeTusd(dir, "late", "hello");
  const { code, stderr } = await run();
  assert.equal(code, 1);
  assert.match(stderr, /late: .*EXPIRED/);
});

test("what cannot be imported is named with its cause, and the rest is taken", async (t) => {
  const server = await startServer(t, { "allowed-types": "text/*" });
  const dir = tempDir("tusd");
  const elsewhere = tempFile("data", "placed by a hook\n");
  writeTusd(dir, "good", "plain text\n");
  writeTusd(dir, "refused", "%PDF-1.4\n");
  writeTusd(dir, "nested/id", "text\n");
  writeTusd(dir, "overlong", "text\n", { Size: 2 });
  writeTusd(dir, "unjoined", "text\n", { Size: 9, IsFinal: true });
  writeTusd(dir, "outside", "", { Size: 17, Storage: { Type: "filestore", Path: elsewhere } });
  writeTusd(dir, "vanished", "text\n");
  fs.rmSync(path.join(dir, "vanished"));
  fs.writeFileSync(path.join(dir, "torn.info"), '{"ID":');

  const { code, stdout, stderr } = await server.cli(["import", "tusd", dir]);
  assert.equal(code, 1);
  assert.match(stdout, /1 finished .* 7 failed/);
  const causes = [/refused: .*pdf/, /nested\/id: the id/, /overlong: .*more than/, /unjoined: .*joining/,
    /outside: .*--also-from/, /vanished: .*No such file/, /torn: its \.info/];
  for (const cause of causes) assert.match(stderr, cause);
  assert.equal((await server.status(`${server.filesUrl}refused`)).state, "REJECTED");

  const allowed = await server.cli(["import", "tusd", dir, "--also-from", path.dirname(elsewhere)]);
  assert.match(allowed.stdout, /1 finished .* 1 were there already, and 6 failed/);
  assert.match((await server.cli(["import", "tusd", tempDir()])).stderr, /no \.info files/);
});

test("only an administrator chooses an upload's id or tenant", async (t) => {
  const server = await startServer(t, { "allow-anonymous": true });
  for (const headers of [{ "Berth-Upload-Id": "mine" }, { "Berth-Tenant": "acme" }]) {
    assert.equal((await server.as(undefined).post(1, headers)).status, 403);
  }
  assert.equal((await server.post(1, { "Berth-Upload-Id": "../up" })).status, 400);
  await server.create(1, { "Berth-Upload-Id": "mine" });
  assert.equal((await server.post(1, { "Berth-Upload-Id": "mine" })).status, 409);
});

test("an upload whose earlier import was cancelled is a failure, and not there already", async (t) => {
  const server = await startServer(t);
  const dir = tempDir("tusd");
  writeTusd(dir, "withdrawn", "hello");
  await server.delete(await server.create(5, { "Berth-Upload-Id": "withdrawn", "Berth-Tenant": "anonymous" }));
  const { code, stderr } = await server.cli(["import", "tusd", dir]);
  assert.notEqual(code, 0);
  assert.match(stderr, /earlier import of it is CANCELLED/);
});

test("an import follows no link out of tusd's directory", async (t) => {
  const server = await startServer(t);
  const [dir, outside] = [tempDir("tusd"), tempDir("private")];
  for (const [id, linked] of [["data", "data"], ["info", "info.info"]]) {
    writeTusd(dir, id, "hello");
    writeTusd(outside, id, "other", { MetaData: { secret: "yes" } });
    fs.rmSync(path.join(dir, linked));
    fs.symlinkSync(path.join(outside, linked), path.join(dir, linked));
  }
  fs.symlinkSync(outside, path.join(dir, "folder"));
  writeTusd(dir, "named", "hello", { Storage: { Type: "filestore", Path: `${dir}/folder/data` } });

  const { stdout, stderr } = await server.cli(["import", "tusd", dir]);
  assert.match(stdout, /0 finished .* 3 failed/);
  for (const id of ["data", "info", "named"]) assert.match(stderr, new RegExp(`${id}: .*outside`));
  const allowed = await server.cli(["import", "tusd", dir, "--also-from", outside]);
  assert.match(allowed.stdout, /3 finished .* 0 failed/);
});
