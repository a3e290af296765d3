import assert from "node:assert/strict";
import { createHmac, randomBytes } from "node:crypto";
import fs from "node:fs";
import { test } from "node:test";

import { idOf, metadataField, sha256, sleep, startServer, until } from "./support/index.js";
import { untilDelivered } from "./support/metrics.js";
import { startReceiver } from "./support/receiver.js";

const secret = randomBytes(32);

/** `answers` maps a hook's type to what the receiver does with it. */
async function startHooked(t, settings = {}, options = {}) {
  const answers = {};
  const receiver = await startReceiver(t, ({ hook }) => answers[hook.Type]?.(hook));
  const usual = { "hooks-http": receiver.url, tick: "50ms" };
  const server = await startServer(t, { ...usual, ...settings }, options);
  return { server, receiver, answers };
}

const milestones = (types) => types.filter((type) => type !== "post-receive");

test("events", async (t) => {
  const signed = { "hooks-secret": `whsec_${secret.toString("base64")}` };
  const { server, receiver, answers } = await startHooked(t, signed, { storage: "disk" });

  await t.test("have tusd's form, and a signature", async () => {
    const headers = { "Upload-Metadata": metadataField({ name: "한글" }), "x-request-id": "r1" };
    const url = await server.upload("hello", headers);
    const { Event, Berth } = await receiver.untilHook(url, "post-finish");
    assert.deepEqual(Event.Upload, {
      ID: idOf(url),
      Size: 5,
      SizeIsDeferred: false,
      Offset: 5,
      MetaData: { name: "한글" },
      IsPartial: false,
      IsFinal: false,
      PartialUploads: null,
      Storage: { Type: "filestore", Path: Event.Upload.Storage.Path },
    });
    assert.equal(fs.readFileSync(Event.Upload.Storage.Path, "utf8"), "hello");
    assert.deepEqual([Event.HTTPRequest.Method, Event.HTTPRequest.URI], ["POST", "/files/"]);
    assert.deepEqual(Event.HTTPRequest.Header["X-Request-Id"], ["r1"]);
    assert.deepEqual([Berth.Tenant, Berth.SHA256], ["default", sha256("hello")]);

    const first = receiver.calls[0].hook;
    const { ID, Storage } = first.Event.Upload;
    assert.deepEqual([first.Type, ID, Storage], ["pre-create", "", null]);
    for (const { headers, body, hook } of receiver.calls) {
      const message = `${hook.Berth.EventID}.${headers["webhook-timestamp"]}.${body}`;
      const signature = createHmac("sha256", secret).update(message).digest("base64");
      assert.equal(headers["webhook-id"], hook.Berth.EventID);
      assert.equal(headers["webhook-signature"], `v1,${signature}`);
      assert.ok(!body.includes(server.key));
    }
    assert.ok(new Set(receiver.calls.map(({ port }) => port)).size < receiver.calls.length);
  });

  await t.test("tell once of the finish of an empty upload, and of a repeated final", async () => {
    const empty = await server.create(0);
    const part = await server.upload("hello", { "Upload-Concat": "partial" });
    const join = () => server.tus("POST", server.filesUrl, { "Upload-Concat": `final;${part}` });
    const [first, again] = [await join(), await join()];
    const final = first.headers.get("location");
    assert.deepEqual([again.status, again.headers.get("location")], [201, final]);
    await untilDelivered(server);
    for (const url of [empty, final]) {
      assert.deepEqual(milestones(receiver.typesAbout(url)), ["post-create", "post-finish"]);
    }
    assert.deepEqual(milestones(receiver.typesAbout(part)), ["post-create"]);
    assert.deepEqual(receiver.about(final).at(-1).Event.Upload.PartialUploads, [idOf(part)]);
  });

  await t.test("arrive in order at a slow receiver, and hold up no other upload", async () => {
    let proceed;
    answers["post-create"] = () => new Promise((resolve) => (proceed = resolve));
    answers["post-finish"] = () => sleep(100);
    const slow = await server.upload("hello");
    await server.delete(slow);
    await until(() => proceed);
    delete answers["post-create"];
    await receiver.untilHook(await server.upload("hello"), "post-finish");
    assert.deepEqual(receiver.typesAbout(slow), []);

    proceed();
    await receiver.untilHook(slow, "post-terminate");
    const expected = ["post-create", "post-receive", "post-finish", "post-terminate"];
    assert.deepEqual(receiver.typesAbout(slow), expected);
  });

  await t.test("come again with the same id after an error, before any later one", async () => {
    const statuses = [400];
    answers["post-create"] = () => statuses.shift();
    const url = await server.create(0);
    await receiver.untilHook(url, "post-finish");
    assert.deepEqual(receiver.typesAbout(url), ["post-create", "post-create", "post-finish"]);
    const [first, second, third] = receiver.about(url).map((hook) => hook.Berth.EventID);
    assert.ok(first === second && second !== third);
  });

  await t.test("let post-receive stop an unfinished upload, and never a finished one", async () => {
    answers["post-receive"] = () => ({ StopUpload: true });
    const url = await server.create(10);
    await server.append(url, 0, "hello");
    await receiver.untilHook(url, "post-terminate");
    assert.equal((await server.patch(url, 5, "world")).status, 410);

    const finished = await server.create(5);
    answers["post-receive"] = async () => {
      await server.untilState(finished, "READY");
      return { StopUpload: true };
    };
    await server.append(finished, 0, "hello");
    await receiver.untilHook(finished, "post-finish");
    assert.equal(String(await server.download(finished)), "hello");
  });

  await t.test("tell of expiry", async () => {
    await untilDelivered(server);
    await server.restart({ "expire-unstarted": "100ms" });
    const { Berth } = await receiver.untilHook(await server.create(5), "post-expire");
    assert.equal(Berth.State, "EXPIRED");
  });
});

test("with the receiver down and the server killed, the finish event still arrives", async (t) => {
  const settings = { "hooks-events": "post-finish", "hooks-timeout": "1s" };
  const { server, receiver } = await startHooked(t, settings);
  await receiver.stop();
  const url = await server.upload("hello");
  await until(() => server.log.includes("hook receiver"), "a failed delivery");
  await server.restart({ "hooks-http": undefined });
  await server.download(url);
  await server.kill();

  await receiver.start();
  await server.start({ "hooks-http": receiver.url });
  const { Berth } = await receiver.untilHook(url, "post-finish");
  assert.equal(Berth.SHA256, sha256("hello"));
});

test("blocking hooks", async (t) => {
  const settings = {
    "allow-anonymous": true,
    "anonymous-scopes": "upload,read,remove",
    "hooks-events": "pre-create,pre-finish,pre-terminate,post-finish",
    "hooks-forward-headers": "Cookie",
  };
  const { server, receiver, answers } = await startHooked(t, settings, { storage: "disk" });
  const user = server.as("the-application's-token");
  t.afterEach(() => Object.keys(answers).forEach((type) => delete answers[type]));

  await t.test("pre-create sees the application's credentials, which are not kept", async () => {
    const url = await user.upload("hello", { Cookie: "session=hush" });
    const [{ hook, headers }] = receiver.calls;
    assert.deepEqual(hook.Event.HTTPRequest.Header.Authorization, [`Bearer ${user.key}`]);
    assert.equal(headers.cookie, "session=hush");
    assert.doesNotMatch(JSON.stringify(await receiver.untilHook(url, "post-finish")), /hush|token/);
  });

  await t.test("pre-create refuses in its own words", async () => {
    const HTTPResponse = { StatusCode: 403, Body: "Sign in.", Header: { "X-Why": "a\r\nX-B: c" } };
    answers["pre-create"] = () => ({ RejectUpload: true, HTTPResponse });
    const { status, text, headers } = await user.post(5);
    assert.deepEqual([status, text, headers.get("x-b")], [403, "Sign in.", null]);
    answers["pre-create"] = () => ({ RejectUpload: true });
    assert.equal((await user.post(5)).status, 400);
  });

  await t.test("pre-create admits nothing by failing", async () => {
    const long = JSON.stringify({ padding: "x".repeat(70_000), RejectUpload: true });
    for (const reply of [[403, "internals"], [302], [200, "<html>internals"], [200, long]]) {
      answers["pre-create"] = () => reply;
      const { status, text } = await user.post(5);
      assert.equal(status, 503);
      assert.doesNotMatch(text, /internals/);
    }
  });

  await t.test("pre-create sets id and metadata, and cannot overwrite an upload", async () => {
    const ChangeFileInfo = { ID: "chosen-id", MetaData: { user: "7" } };
    const HTTPResponse = { Header: { "X-Record": "12" } };
    answers["pre-create"] = () => ({ ChangeFileInfo, HTTPResponse });
    const keyed = { "Idempotency-Key": "a key of sixteen characters", "Upload-Metadata": "name YQ==" };
    const { headers } = await user.post(5, keyed, "hello");
    const url = headers.get("location");
    assert.deepEqual([idOf(url), headers.get("x-record")], ["chosen-id", "12"]);
    assert.deepEqual((await server.status(url)).metadata, { user: "7" });

    assert.equal((await user.post(5, {}, "world")).status, 409);
    assert.equal(await user.create(5, keyed, "world"), url);
    assert.equal(String(await user.download(url)), "hello");
  });

  await t.test("a pre-create that hangs holds up creations and nothing else", async () => {
    const url = await server.upload("hello");
    const { key } = (await server.api("POST", "/keys", {})).json;
    const held = [];
    answers["pre-create"] = () => new Promise((resolve) => held.push(resolve));
    const creations = Array.from({ length: 40 }, () => user.create(5));
    await until(() => held.length === 32);
    assert.equal(String(await server.as(key).download(url)), "hello");
    delete answers["pre-create"];
    for (const release of held) release();
    await Promise.all(creations);
  });

  await t.test("pre-finish reads the file, and really can refuse", async () => {
    answers["pre-finish"] = ({ Event }) => {
      const text = fs.readFileSync(Event.Upload.Storage.Path, "utf8");
      if (text === "flag!") return { RejectUpload: true };
      return text === "hello" ? {} : { HTTPResponse: { StatusCode: 400, Body: `Not ${text}.` } };
    };
    await user.upload("hello");
    const url = await user.create(5);
    const refused = await user.patch(url, 0, "world");
    assert.deepEqual([refused.status, refused.json.detail], [422, "Not world."]);
    assert.equal((await user.get(url)).status, 410);
    assert.equal((await user.patch(await user.create(5), 0, "flag!")).status, 422);
  });

  await t.test("pre-terminate keeps an upload", async () => {
    const url = await user.upload("hello");
    answers["pre-terminate"] = () => ({ RejectTermination: true });
    assert.equal((await user.delete(url)).status, 400);
    await user.download(url);
    delete answers["pre-terminate"];
    assert.equal((await user.delete(url)).status, 204);
  });
});

test("with hooks, an Idempotency-Key still stands for one upload's metadata", async (t) => {
  const { server, answers } = await startHooked(t);
  let serial = 0;
  answers["pre-create"] = () => ({ ChangeFileInfo: { MetaData: { serial: `${++serial}` } } });
  const put = (name) =>
    server.request("PUT", server.filesUrl + name, { headers: { "Idempotency-Key": "k" }, body: name });
  const first = await put("a.txt");
  assert.equal(first.status, 201);
  assert.equal((await put("a.txt")).text, first.text);
  assert.equal((await put("b.txt")).status, 409);
});

test("a key without its scheme is a key, and the application's query reaches the hook", async (t) => {
  const { server, receiver } = await startHooked(t, { "allow-anonymous": true });
  const anyone = server.as(undefined);
  for (const Authorization of [server.key, `Token ${server.key}`]) {
    const url = await anyone.upload("", { Authorization });
    assert.notEqual((await server.status(url)).tenant, "anonymous");
  }
  assert.equal((await anyone.post(1, { Authorization: "berth_wrong" })).status, 401);
  await anyone.tus("POST", `${server.filesUrl}?access_token=theirs`, { "Upload-Length": 1 });
  const seen = receiver.calls.map(({ body }) => String(body)).join();
  assert.ok(!seen.includes(server.key));
  assert.match(seen, /access_token=theirs/);
});

test("a creation that breaks off is cancelled without asking pre-terminate", async (t) => {
  const { server, answers } = await startHooked(t, { "hooks-events": "pre-terminate" });
  answers["pre-terminate"] = () => ({ RejectTermination: true });
  const wrong = { "Upload-Checksum": `sha1 ${Buffer.alloc(20).toString("base64")}` };
  assert.equal((await server.post(5, wrong, "hello")).status, 460);
  const { uploads } = (await server.api("GET", "/uploads")).json;
  assert.deepEqual(uploads.map(({ state }) => state), ["CANCELLED"]);
});
