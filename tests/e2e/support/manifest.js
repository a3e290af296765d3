// An old store's manifest holds what the release that made the store said about it. This file asks
// a server the same questions, through public interfaces only, and compares the answers.

import assert from "node:assert/strict";

import { assertProblem } from "./answers.js";
import { idOf } from "./client.js";
import { jwt } from "./credentials.js";
import { scrape, untilDelivered } from "./metrics.js";
import { contentOf } from "./old-store.js";
import { startReceiver } from "./receiver.js";
import { sha256 } from "./scratch.js";
import { until } from "./wait.js";

/** The stores were made under a clock that was set to this day. */
export const madeOn = Date.parse("2024-01-01");

const isWaitingEvent = (hook) => Date.parse(hook.Berth.Time) < madeOn + 7 * 86_400_000;

const headHeaders = ["offset", "length", "defer-length", "metadata", "concat", "expires"]
  .map((name) => `upload-${name}`);
const downloadHeaders = ["content-type", "content-disposition", "etag", "repr-digest"];

/** `actual` without the members that `expected` lacks. Metadata is the user's, and gains none. */
function narrowed(actual, expected) {
  const isObject = (value) => typeof value === "object" && value !== null;
  if (!isObject(actual) || !isObject(expected)) return actual;
  if (Array.isArray(actual)) return actual.map((each, index) => narrowed(each, expected[index]));
  const member = (name) =>
    /^metadata/i.test(name) ? actual[name] : narrowed(actual[name], expected[name]);
  return Object.fromEntries(Object.keys(expected).map((name) => [name, member(name)]));
}

/** Like `deepEqual`, but a later version's documents may have more members. */
export function assertHolds(actual, expected, what) {
  assert.deepEqual({ [what]: narrowed(actual, expected) }, { [what]: expected });
}

/** Goes on after a failure, so that one loss does not hide the next. */
async function assertEach(items, assertItem) {
  const failures = [];
  for (const item of items) await assertItem(item).catch((error) => failures.push(error.message));
  if (failures.length > 0) assert.fail(failures.join("\n"));
}

export function without(object, ...names) {
  return Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name)));
}

/** A credential in a manifest is a key or a token, the claims of a JWT, or null for none. */
export function holder(server, credential) {
  return server.as(credential?.tenant ? jwt(credential) : (credential ?? undefined));
}

/** A server on a restored store, with a receiver that takes every hook. */
export class Upgrade {
  static async prepare(t, store) {
    const receiver = await startReceiver(t);
    const settings = { ...store.manifest.settings, "hooks-http": receiver.url };
    const server = store.server(t.name, settings);
    t.after(() => server.close());
    return Object.assign(new Upgrade(), { store, manifest: store.manifest, receiver, server });
  }

  as(name) {
    return holder(this.server, this.manifest.credentials[name]);
  }

  named(name) {
    return this.manifest.uploads.find((each) => each.name === name);
  }

  urlOf(upload) {
    return this.server.filesUrl + upload.id;
  }

  bytesOf(upload) {
    const pieces = upload.parts?.map((name) => this.named(name)) ?? [upload];
    return Buffer.concat(pieces.map(contentOf));
  }

  /** Waits until the server has done the work that the store left it. */
  async settle() {
    for (const upload of this.manifest.uploads.filter((each) => each.reaches)) {
      const reached = async () => {
        const { history } = await this.server.status(this.urlOf(upload));
        return history.some(({ event }) => event === upload.reaches);
      };
      await until(reached, `${upload.name} to reach ${upload.reaches}`);
    }
  }

  /** The whole listing. */
  async list() {
    const all = [];
    for (let cursor = ""; cursor !== null; ) {
      const page = await this.server.api("GET", `/uploads?limit=1000${cursor && `&cursor=${cursor}`}`);
      assert.equal(page.status, 200, page.text);
      all.push(...page.json.uploads);
      cursor = page.json.next_cursor;
    }
    return all;
  }

  /** The answers to HEAD and GET that the upload's maker gets. */
  async transferAnswers(upload, credential = this.manifest.credentials[upload.by]) {
    const client = holder(this.server, credential);
    const pick = ({ status, headers }, names) => ({
      status,
      ...Object.fromEntries(names.map((name) => [name, headers.get(name)])),
    });
    const get = await client.get(this.urlOf(upload));
    const download =
      get.status === 200
        ? { ...pick(get, downloadHeaders), sha256: sha256(get.body) }
        : { status: get.status, type: get.json.type };
    // A HEAD would wait for the parked upload's verdict.
    if (upload.name === "parked") return { download };
    // Without this preference, a later version leads the client of a rejected upload to its reason.
    const head = await client.head(this.urlOf(upload), { Prefer: "respond-async" });
    return { head: pick(head, head.status < 300 ? headHeaders : []), download };
  }

  async apiAnswer({ by, path }) {
    const { status, json } = await this.as(by).api("GET", path);
    return status === 200 ? { status, json } : { status, type: json.type };
  }

  /** The hooks of the events that waited in the store, by upload. An event may arrive twice. */
  deliveredEvents() {
    const byUpload = new Map();
    for (const { hook } of this.receiver.calls) {
      if (!hook.Type.startsWith("post-") || !isWaitingEvent(hook)) continue;
      const { ID } = hook.Event.Upload;
      const events = byUpload.get(ID) ?? byUpload.set(ID, []).get(ID);
      if (events.at(-1)?.Berth.EventID === hook.Berth.EventID) continue;
      events.push(JSON.parse(JSON.stringify(hook).replaceAll(this.store.root, "ROOT")));
    }
    return byUpload;
  }

  async untilOutboxIsEmpty() {
    await untilDelivered(this.server);
  }

  async check() {
    const { stdout, stderr } = await this.server.cli(["check", "--deep", "--json"]);
    assert.ok(stdout, stderr);
    const report = JSON.parse(stdout);
    const findings = report.findings.map(({ kind, subject }) => `${kind} ${subject}`).sort();
    return { uploads: report.uploads, hashed_bytes: report.hashed_bytes, findings };
  }
}

/** Asserts that a document, from the listing or with its history, is the recorded one. */
function assertDocument(found, upload, expected) {
  assert.ok(found, `${upload.name} is missing`);
  if (!upload.reaches) return assertHolds(found, expected, upload.name);
  const passing = ["state", "ambiguous", "recovery", "updated_at", "expires_at"];
  const history = found.history?.slice(0, expected.history.length);
  assertHolds({ ...found, history }, without(expected, ...passing), upload.name);
}

async function assertDocuments(upgrade, copies) {
  const { manifest, server } = upgrade;
  const all = await upgrade.list();
  const listed = new Map(all.map((each) => [each.id, each]));
  const inList = ({ document }) => without(document, "history", "parts");
  for (const upload of manifest.uploads) {
    assertDocument(await server.status(upgrade.urlOf(upload)), upload, upload.document);
    assertDocument(listed.get(upload.id), upload, inList(upload));
  }
  for (const copy of copies) assertHolds(listed.get(copy.id), inList(copy), copy.id);
  assert.equal(all.length, manifest.uploads.length + copies.length);
  await until(async () => {
    const metrics = await scrape(server);
    for (const state of new Set(all.map((each) => each.state))) {
      const count = all.filter((each) => each.state === state).length;
      assert.equal(metrics[`berth_uploads{state="${state}"}`], count, state);
    }
    return true;
  }, "the metrics to count every upload");
}

function assertTransferAnswers(upgrade) {
  return assertEach(upgrade.manifest.uploads, async (upload) => {
    const found = await upgrade.transferAnswers(upload);
    const credential = upgrade.manifest.credentials[upload.by];
    if (!credential?.tenant || upload.document.state !== "READY") {
      return assertHolds(found, upload.answers, upload.name);
    }
    // C13: format 1 does not say whose a finished upload is, so it is the tenant's and no user's.
    assertHolds(found, { head: { status: 404 }, download: { status: 404 } }, upload.name);
    const widened = { ...credential, scope: "upload read all-owners" };
    assertHolds(await upgrade.transferAnswers(upload, widened), upload.answers, upload.name);
  });
}

function assertApiAnswers(upgrade) {
  return assertEach(upgrade.manifest.api, async (each) =>
    assertHolds(await upgrade.apiAnswer(each), each.answer, `${each.path} as ${each.by}`),
  );
}

async function assertEvents(upgrade, copies) {
  const { uploads } = upgrade.manifest;
  await upgrade.untilOutboxIsEmpty();
  const delivered = upgrade.deliveredEvents();
  for (const { id, name, events } of uploads) assertHolds(delivered.get(id) ?? [], events, name);
  for (const { id, events } of copies)
    assert.deepEqual((delivered.get(id) ?? []).map((hook) => hook.Berth.EventID), events, id);
}

/** An approval is neither skipped nor asked for twice. */
function assertApprovals(upgrade) {
  for (const upload of upgrade.manifest.uploads) {
    const wasAsked = upgrade.receiver.typesAbout(upgrade.urlOf(upload)).includes("pre-finish");
    assert.equal(wasAsked, upload.document.state === "VERIFYING", upload.name);
  }
}

async function assertCheck(upgrade, copies) {
  const { uploads, hashed_bytes, findings } = upgrade.manifest.check;
  const ready = copies.filter(({ document }) => document.state === "READY");
  assert.deepEqual(await upgrade.check(), {
    uploads: uploads + copies.length,
    hashed_bytes: ready.reduce((sum, { document }) => sum + document.length, hashed_bytes),
    findings,
  });
}

async function assertLink(upgrade) {
  const get = (name) =>
    upgrade.as("anonymous").get(`${upgrade.urlOf(upgrade.named(name))}?token=${upgrade.manifest.link}`);
  assert.deepEqual((await get("linked")).body, upgrade.bytesOf(upgrade.named("linked")));
  assert.equal((await get("photo")).status, 404);
}

function assertRepeatedCreations(upgrade) {
  const repeatable = upgrade.manifest.uploads.filter((each) => each.repeatable);
  return assertEach(repeatable, async (upload) => {
    const response = await upgrade.as(upload.by).tus("POST", upgrade.server.filesUrl, upload.headers);
    const isRejected = upload.document.state === "REJECTED";
    assert.equal(response.status, isRejected ? 410 : 201, `${upload.name}: ${response.text}`);
    if (!isRejected) assert.equal(idOf(response.headers.get("location")), upload.id, upload.name);
  });
}

async function assertGrants(upgrade) {
  for (const { name, maxSize, remaining } of upgrade.manifest.grants) {
    const client = upgrade.as(name);
    assertProblem(await client.post(maxSize + 1), 413, "too-large");
    assert.equal((await client.head(upgrade.urlOf(upgrade.named("photo")))).status, 404, name);
    for (let made = 0; made < remaining; made++) await client.create(maxSize);
    assertProblem(await client.post(1), 413, "quota-exceeded");
  }
}

async function assertQuota(upgrade) {
  const { by, freeBytes, freeUploads } = upgrade.manifest.quota;
  const client = upgrade.as(by);
  assertProblem(await client.post(freeBytes + 1), 413, "quota-exceeded");
  const url = await client.create(freeBytes);
  await client.delete(url);
  for (let made = 0; made < freeUploads; made++) await until(() => client.create(1), "free quota");
  assertProblem(await client.post(1), 413, "quota-exceeded");
}

/** Finishes what was unfinished, each with the credential that began it. */
async function assertUploadsFinish(upgrade) {
  const { manifest, server, store } = upgrade;
  const unfinished = manifest.uploads.filter(({ document }) => document.state === "UPLOADING");
  for (const upload of unfinished.filter((each) => !each.parts)) {
    const { offset, length } = upload.document;
    const headers = length === null ? { "Upload-Length": upload.size } : {};
    const rest = upgrade.bytesOf(upload).subarray(offset);
    const response = await upgrade.as(upload.by).patch(upgrade.urlOf(upload), offset, rest, headers);
    assert.equal(response.status, 204, `${upload.name}: ${response.text}`);
  }

  const parked = upgrade.named("parked");
  await store.remove(`published/${parked.id}`);
  const retry = await server.api("POST", `/recovery/${parked.id}/retry`);
  assert.ok(retry.status < 300, retry.text);

  for (const upload of [...unfinished, parked].filter(({ document }) => document.kind !== "part")) {
    const finished = await server.untilState(upgrade.urlOf(upload), "READY");
    const expected = sha256(upgrade.bytesOf(upload));
    assert.equal(finished.sha256, expected, upload.name);
    assert.equal(sha256(await server.download(upgrade.urlOf(upload))), expected, upload.name);
    await upgrade.receiver.untilHook(upgrade.urlOf(upload), "post-finish");
  }
}

/** A client that missed its last answer asks with HEAD, and starts anew if that fails. */
function assertMakersSeeTheFinish(upgrade) {
  const resumed = upgrade.manifest.uploads.filter(({ document }) => document.state === "UPLOADING");
  return assertEach(resumed, async (upload) => {
    const { status, headers } = await upgrade.as(upload.by).head(upgrade.urlOf(upload));
    const expected = { status: 200, offset: String(upgrade.bytesOf(upload).length) };
    assertHolds({ status, offset: headers.get("upload-offset") }, expected, upload.name);
  });
}

async function assertResumersOwn(upgrade) {
  const url = upgrade.urlOf(upgrade.named("begun-by-alice"));
  assert.equal((await upgrade.server.status(url)).owner, "alice");
  const bob = upgrade.as("bob");
  for (const response of [await bob.head(url), await bob.get(url), await bob.delete(url)]) {
    assert.equal(response.status, 404);
  }
}

function assertPartsJoinAgain(upgrade) {
  const joins = [
    ["second-part", "first-part"],
    ["part-by-alice", "part-by-alice"],
  ];
  return assertEach(joins, async (names) => {
    const parts = names.map((name) => upgrade.named(name));
    const client = upgrade.as(parts[0].by);
    const headers = { "Upload-Concat": `final;${parts.map((each) => upgrade.urlOf(each)).join(" ")}` };
    const response = await client.tus("POST", client.filesUrl, headers);
    assert.equal(response.status, 201, `${names}: ${response.text}`);
    const url = response.headers.get("location");
    await upgrade.server.untilState(url, "READY");
    assert.deepEqual(await client.download(url), Buffer.concat(parts.map(contentOf)));
  });
}

async function assertOnlyConflictIsLeft(upgrade) {
  const { findings } = await upgrade.check();
  assert.deepEqual(findings, [`conflict ${upgrade.named("conflict").id}`]);
}

/** Each takes an `Upgrade` and the copies that were added. The later ones change the store. */
export const manifestClaims = {
  "uploads that were being finished or removed get there": (upgrade) => upgrade.settle(),
  "every upload is listed and counted, and has its document and history": assertDocuments,
  "HEAD and GET give each upload's maker the same answers": assertTransferAnswers,
  "keys, tokens, usage, quotas, searches and the recovery queue are the same": assertApiAnswers,
  "waiting events arrive in order, with their ids and bodies": assertEvents,
  "C6: only the upload that awaited its verdict is checked": assertApprovals,
  "berth check --deep finds what it found before": assertCheck,
  "a link reads its upload, and no other": assertLink,
  "a repeated creation gives the same upload": assertRepeatedCreations,
  "grants keep their terms and counts": assertGrants,
  "a quota leaves the room that it left before": assertQuota,
  "C10: unfinished uploads resume at their offsets, and have the right bytes": assertUploadsFinish,
  "whoever resumed an upload can see that it is finished": assertMakersSeeTheFinish,
  "C13: the user who resumed an upload owns it": assertResumersOwn,
  "finished parts can be joined again": assertPartsJoinAgain,
  "C12: after all that, berth check --deep finds only the conflict": assertOnlyConflictIsLeft,
};
