import assert from "node:assert/strict";
import { test } from "node:test";

import { Upload } from "tus-js-client";

import { infection, startClamd } from "./support/clamd.js";
import {
  content,
  digestField,
  idOf,
  MiB,
  needsS3,
  startServer,
  tempFile,
  until,
} from "./support/index.js";
import { startReceiver } from "./support/receiver.js";

/** Gives `{ url, error }` when tus-js-client calls it a day. */
function stockUpload(server, bytes) {
  return new Promise((resolve) => {
    const upload = new Upload(bytes, {
      endpoint: server.filesUrl,
      headers: server.authorization,
      onError: (error) => resolve({ url: upload.url, error }),
      onSuccess: () => resolve({ url: upload.url }),
    });
    upload.start();
  });
}

test("C6: a real clamd", async (t) => {
  const clamd = await startClamd(t);
  const server = await startServer(t, { clamd: clamd.socket, tick: "50ms" });
  const infected = Buffer.concat([content(MiB), infection, content(100)]);

  await t.test("rejects a matching upload, and tus-js-client reports an error", async () => {
    const { url, error } = await stockUpload(server, infected);
    assert.equal(error.originalResponse.getStatus(), 422);
    assert.match(error.message, /Berth\.Test/);
    assert.equal((await server.status(url)).state, "REJECTED");
    assert.equal((await server.get(url)).status, 410);
  });

  await t.test("approves clean uploads, and an empty one", async () => {
    const { url, error } = await stockUpload(server, content(MiB));
    assert.equal(error, undefined);
    assert.deepEqual(await server.download(url), content(MiB));
    await server.download(await server.upload(""));
  });

  await t.test("finds what is split over the parts of a concatenation", async () => {
    const halves = [infection.subarray(0, 20), infection.subarray(20)];
    const partial = { "Upload-Concat": "partial" };
    const parts = await Promise.all(halves.map((half) => server.upload(half, partial)));
    const final = { "Upload-Concat": `final;${parts.join(" ")}` };
    assert.equal((await server.tus("POST", server.filesUrl, final)).status, 422);
  });

  await t.test("does not call clean what is too large for it", async () => {
    const response = await server.patch(await server.create(6 * MiB), 0, content(6 * MiB));
    assert.equal(response.status, 422);
    assert.match(response.json.detail, /too large for the virus scanner/);
  });

  await t.test("makes uploads wait while it is stopped, and judges them when back", async () => {
    await clamd.stop();
    await server.restart({ clamd: clamd.address, "verdict-wait": "100ms" });
    const [clean, bad] = [await server.create(5), await server.create(infection.length)];
    assert.equal((await server.patch(clean, 0, "hello")).status, 423);
    assert.equal((await server.patch(bad, 0, infection)).status, 423);
    await server.untilState(clean, "VERIFYING");
    assert.equal((await server.head(clean)).status, 423);
    assert.equal((await server.get(clean)).status, 409);

    await clamd.start();
    await server.untilState(clean, "READY");
    await server.untilState(bad, "REJECTED");
    assert.equal(String(await server.download(clean)), "hello");
  });
});

test("C6: what a check refuses is never reported as finished", async (t) => {
  const receiver = await startReceiver(t);
  const script = tempFile("refuse.sh", 'echo "No $(cat) in $UPLOAD_TENANT."; exit 1');
  const settings = { "check-command": `sh ${script}`, "hooks-http": receiver.url, tick: "50ms" };
  const server = await startServer(t, settings);
  const url = await server.create(5);

  const refused = await server.patch(url, 0, "hello");
  assert.deepEqual([refused.status, refused.json.detail], [422, "No hello in default."]);
  const head = await server.head(url);
  assert.deepEqual([head.status, head.headers.get("upload-offset")], [410, null]);
  assert.ok((await server.patch(url, 5, "")).status >= 400);
  assert.equal((await server.post(0)).status, 422);

  const event = await receiver.untilHook(url, "post-reject");
  assert.equal(event.Berth.Reason, "No hello in default.");
  assert.ok(receiver.calls.every(({ hook }) => hook.Type !== "post-finish"));
});

test("C6: an HTTP check", async (t) => {
  const service = await startReceiver(t);
  const server = await startServer(t, { "check-url": service.url, tick: "50ms" });
  const callsAbout = (url) => service.calls.filter((c) => c.headers["upload-id"] === idOf(url));

  await t.test("gets the content and its digest", async () => {
    const [{ body, headers }] = callsAbout(await server.upload(content(3 * MiB)));
    assert.ok(body.equals(content(3 * MiB)));
    assert.equal(headers["repr-digest"], digestField(body));
  });

  await t.test("rejects with 422", async () => {
    service.answer = () => [422, "Too blurry.\r\nSecond line"];
    const refused = await server.patch(await server.create(5), 0, "hello");
    assert.deepEqual([refused.status, refused.json.detail], [422, "Too blurry."]);
  });

  await t.test("runs once while a client gives up and polls", async () => {
    let approve;
    let asked = 0;
    service.answer = () => new Promise((resolve) => ([approve, asked] = [resolve, asked + 1]));
    await server.restart({ "verdict-wait": "100ms" });
    const url = await server.create(5);
    const impatient = await server.beginPatch(url, 0, 5, "hello");
    await until(() => approve);
    impatient.destroy();
    for (let poll = 0; poll < 3; poll++) {
      const head = await server.head(url);
      assert.deepEqual([head.status, head.headers.get("upload-offset")], [423, null]);
    }
    approve(204);
    assert.equal(await until(() => server.offset(url)), 5);
    assert.equal(asked, 1);
  });

  await t.test("neither approves nor rejects by failing or staying silent", async () => {
    const trouble = [() => 403, () => new Promise(() => {})];
    service.answer = () => trouble.shift()?.();
    await server.restart({ "check-timeout": "500ms" });
    const url = await server.create(5);
    await server.patch(url, 0, "hello");
    await server.untilState(url, "READY");
    assert.equal(trouble.length, 0);
    assert.ok(callsAbout(url).length >= 2);
  });
});

test("C6: checks run no more at once than configured", async (t) => {
  const held = [];
  const service = await startReceiver(t, () => new Promise((resolve) => held.push(resolve)));
  const server = await startServer(t, { "check-url": service.url, "check-concurrency": 2 });
  const urls = await Promise.all(Array.from({ length: 5 }, () => server.create(5)));
  const patches = urls.map((url) => server.append(url, 0, "hello"));
  for (const url of urls) await server.untilState(url, "VERIFYING");
  await until(() => held.length >= 2);
  assert.equal(held.length, 2);
  service.answer = () => 204;
  for (const approve of held) approve(204);
  await Promise.all(patches);
});

test("C6: the type list holds for content in a bucket too", needsS3, async (t) => {
  const server = await startServer(t, { "allowed-types": "application/pdf" }, { storage: "s3" });
  const pdf = Buffer.concat([Buffer.from("%PDF-1.4\n"), content(6 * MiB)]);
  assert.ok((await server.download(await server.upload(pdf))).equals(pdf));
  assert.equal((await server.patch(await server.create(6), 0, "hello\n")).status, 422);
});
