// Requests that stall, break off or overlap, and staged files that change under the server.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { assertAnswer, assertProblem } from "./support/answers.js";
import { MiB, content, idOf, output, sleep, startServer, until } from "./support/index.js";
import { startReceiver } from "./support/receiver.js";
import { makeVolume, needsVolume } from "./support/volume.js";

const server = await startServer(null, {}, { storage: "disk" });

function stagedFile(owner, url) {
  const dir = path.join(owner.dataDir, "staging");
  return path.join(
    dir,
    fs.readdirSync(dir).find((name) => name.startsWith(idOf(url))),
  );
}

/** Begins a PATCH, and waits until its first bytes have reached the staged file. */
async function stall(owner, url, length, first) {
  const connection = await owner.beginPatch(url, 0, length, first);
  await until(
    () => fs.statSync(stagedFile(owner, url)).size === first.length,
    "the bytes to arrive",
  );
  return connection;
}

test("C3: a stalled writer is replaced, its bytes are kept, and its later ones reach nothing", async () => {
  const url = await server.create(10);
  const stalled = await stall(server, url, 10, "01234");
  assert.equal(await server.offset(url), 5);
  await server.append(url, 5, "56");
  await stalled.write("XXXXX");
  assertProblem(await stalled.response(), 409, "stale-token");
  await server.append(url, 7, "789");
  assert.equal(`${await server.download(url)}`, "0123456789");
});

test("C3: of two overlapping PATCHes one writes at a time, and the content is exact", async () => {
  const url = await server.create(10);
  const first = await stall(server, url, 10, "01234");
  assert.equal(
    assertProblem(await server.patch(url, 0, "abcdefghij"), 409, "offset-mismatch").offset,
    5,
  );
  await first.write("XXXXX");
  assertProblem(await first.response(), 409, "stale-token");
  await server.append(url, 5, "56789");
  assert.equal(`${await server.download(url)}`, "0123456789");
});

test("C9: DELETE ends a running writer", async () => {
  const url = await server.create(10);
  const writer = await stall(server, url, 10, "01234");
  assertAnswer(await server.delete(url), 204);
  await writer.write("56789");
  assert.ok([409, 410].includes((await writer.response()).status));
  assertProblem(await server.get(url), 410, "gone");
});

for (const ending of ["end", "reset"]) {
  test(`a PATCH broken by a TCP ${ending} resumes, and cleanup leaves it identical`, async (t) => {
    const own = await startServer(t, { "reconcile-interval": "100ms" });
    const bytes = content(12 * MiB);
    const url = await own.create(bytes.length);
    const connection = await own.beginPatch(url, 0, bytes.length, bytes.subarray(0, 5 * MiB));
    connection[ending]();
    await connection.untilClosed();
    const offset = await own.offset(url);
    assert.ok(ending === "end" ? offset === 5 * MiB : offset <= 5 * MiB, `offset ${offset}`);
    await own.append(url, offset, bytes.subarray(offset));
    await sleep(1100);
    assert.ok((await own.download(url)).equals(bytes));
  });
}

for (const [change, changed] of [
  ["shorter", "hel"],
  ["longer", "hello!!"],
]) {
  test(`C4: a staged file made ${change} gives 409, and is left untouched`, async () => {
    const url = await server.create(10, {}, "hello");
    const file = stagedFile(server, url);
    fs.writeFileSync(file, changed);
    assertProblem(await server.patch(url, 5, "world"), 409, "content-conflict");
    assertAnswer(await server.head(url), 410, { "Upload-Offset": null });
    assertAnswer(await server.get(url), 410);
    assert.equal(fs.readFileSync(file, "utf8"), changed);
  });
}

test(
  "a publish that fails is retried, and the full offset shows only once GET works",
  needsVolume,
  async (t) => {
    const { dir } = await makeVolume(64 * MiB);
    const own = await startServer(
      t,
      { "verdict-wait": "200ms" },
      { storage: "disk", dataDir: `${dir}/data` },
    );
    const url = await own.create(5);
    const published = path.join(own.dataDir, "published");
    await output("chattr", ["+i", published]);
    assertAnswer(await own.patch(url, 0, "hello"), 423, { "Upload-Offset": null });
    assertAnswer(await own.head(url), 423, { "Upload-Offset": null });
    assertProblem(await own.get(url), 409, "not-ready");
    await output("chattr", ["-i", published]);
    const head = await until(async () => {
      const response = await own.head(url);
      return response.status !== 423 && response;
    });
    assertAnswer(head, 200, { "Upload-Offset": 5 });
    assert.equal(`${await own.download(url)}`, "hello");
  },
);

test("C7: while its check runs, an upload has no full offset and cannot be downloaded", async (t) => {
  const { promise: approval, resolve: approve } = withResolvers();
  const checker = await startReceiver(t, () => approval);
  const own = await startServer(t, { "check-url": checker.url, "verdict-wait": "100ms" });
  const plain = await own.request("PUT", own.filesUrl, { body: "hello" });
  assertProblem(plain, 423, "verifying", { "Retry-After": 1 });
  const url = plain.headers.get("location");
  assertAnswer(await own.head(url), 200, { "Upload-Offset": 4 });
  const draft = { headers: { "Upload-Draft-Interop-Version": 8 } };
  assertAnswer(await own.request("HEAD", url, draft), 423, {
    "Upload-Complete": "?0",
    "Upload-Offset": null,
  });
  assertProblem(await own.get(url), 409, "not-ready");
  approve(200);
  await own.untilState(url, "READY");
  assert.equal(await own.offset(url), 5);
});

function withResolvers() {
  let resolve;
  return { promise: new Promise((given) => (resolve = given)), resolve };
}

test("an empty upload, an empty last PATCH and a repeated join each finish once", async (t) => {
  const receiver = await startReceiver(t);
  const own = await startServer(t, { "hooks-http": receiver.url });
  const empty = await own.create(0);
  const deferred = await own.create(null, {}, "hello");
  for (let repeat = 0; repeat < 2; repeat++)
    await own.append(deferred, 5, "", { "Upload-Length": 5 });
  const list = {
    "Upload-Concat": `final;${await own.upload("hello", { "Upload-Concat": "partial" })}`,
  };
  const joined = await own.create(undefined, list);
  assert.equal(await own.create(undefined, list), joined);
  assert.equal(`${await own.download(deferred)}`, "hello");
  for (const url of [empty, deferred, joined]) {
    assert.match(JSON.stringify((await own.status(url)).history), /VERIFYING.*READY/);
    // An upload's events come in order, so no finish event can follow this one.
    await own.delete(url);
    await receiver.untilHook(url, "post-terminate");
    assert.equal(receiver.typesAbout(url).filter((type) => type === "post-finish").length, 1);
  }
});

test("an upload that is receiving bytes outlives its expiry time, and an idle one is gone", async (t) => {
  const own = await startServer(t, { "expire-after": "2s", "expire-unstarted": "2s" });
  const url = await own.create(MiB);
  const writer = await own.beginPatch(url, 0, MiB);
  const idle = await own.create(5);
  let sent = 0;
  await until(async () => {
    await writer.write(content(MiB).subarray(sent, ++sent));
    return (await own.status(idle)).state === "EXPIRED";
  });
  await writer.write(content(MiB).subarray(sent));
  assertAnswer(await writer.response(), 204, { "Upload-Offset": MiB });
  assertAnswer(await own.head(idle), 410, { "Upload-Offset": null });
  assertProblem(await own.patch(idle, 0, "hello"), 410, "gone");
});

test("at shutdown a running upload is answered 503, and keeps its bytes", async (t) => {
  const own = await startServer(t, {}, { storage: "disk" });
  const url = await own.create(10);
  const writer = await stall(own, url, 10, "01234");
  const stopped = own.stop();
  assertProblem(await writer.response(), 503, "draining", { Connection: "close" });
  assert.equal((await stopped).code, 0);
  await own.start();
  await own.append(url, 5, "56789");
  assert.equal(`${await own.download(url)}`, "0123456789");
});
