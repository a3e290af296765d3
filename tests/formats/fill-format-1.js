// Fills a store through the released server with an upload in every state, and all that goes with them.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { grantHolder, jwtSettings, keyHolder, linkHolder, setQuota } from "../e2e/support/credentials.js";
import { digestField, idOf, metadataField, MiB, until } from "../e2e/support/index.js";
import { holder } from "../e2e/support/manifest.js";
import { contentOf, photoName } from "../e2e/support/old-store.js";

/** berth takes times of up to 100 years. */
const lifetime = "36500d";

export const settings = {
  ...jwtSettings,
  "allow-anonymous": true,
  "expire-after": lifetime,
  "expire-unstarted": lifetime,
  "keep-history": lifetime,
  "hooks-events":
    "pre-finish,post-create,post-receive,post-finish,post-terminate,post-reject,post-expire,post-lose",
  tick: "50ms",
};

const partial = { "Upload-Concat": "partial" };
const described = (pairs) => ({ "Upload-Metadata": metadataField(pairs) });
const keyed = (name) => ({ "Idempotency-Key": `a key that is used for ${name}` });

export class Filling {
  uploads = [];
  credentials = {
    anonymous: null,
    alice: { tenant: "acme", sub: "alice", exp: Date.parse("2124-01-01") / 1000 },
    bob: { tenant: "globex", sub: "auth0|bob" },
  };

  constructor(store, server) {
    Object.assign(this, { store, server });
  }

  /** The receiver's answer. It takes no event, so all of them wait. */
  answerHook({ hook }) {
    if (hook.Type !== "pre-finish") return 503;
    const { name } = this.uploads.find(({ id }) => id === hook.Event.Upload.ID) ?? {};
    if (name === "verifying") return 503;
    return name === "rejected" ? { RejectUpload: true, HTTPResponse: { Body: "Nicht schön: 100%" } } : {};
  }

  as(name) {
    return holder(this.server, this.credentials[name]);
  }

  urlOf({ id }) {
    return this.server.filesUrl + id;
  }

  /** `state` is the one that the upload must have in the end. */
  async create(name, state, { by = "acme", size = 9000, headers, ...more } = {}) {
    const length = more.parts || headers?.["Upload-Defer-Length"] ? {} : { "Upload-Length": size };
    const all = { ...length, ...headers };
    const response = await this.as(by).tus("POST", this.server.filesUrl, all);
    assert.equal(response.status, 201, `${name}: ${response.text}`);
    const id = idOf(response.headers.get("location"));
    const repeatable = Boolean(more.parts || all["Idempotency-Key"]);
    const upload = { name, id, state, by, size, headers: all, repeatable, ...more };
    this.uploads.push(upload);
    return upload;
  }

  async send(upload, from, to, status = 204) {
    const bytes = contentOf(upload).subarray(from, to);
    const response = await this.as(upload.by).patch(this.urlOf(upload), from, bytes);
    assert.equal(response.status, status, `${upload.name}: ${response.text}`);
    return upload;
  }

  async whole(name, state, options, status) {
    return this.send(await this.create(name, state, options), 0, undefined, status);
  }

  async begun(name, { offset = 5000, state = "UPLOADING", ...options } = {}) {
    return this.send(await this.create(name, state, options), 0, offset);
  }

  join(name, state, parts, more) {
    const headers = { "Upload-Concat": `final;${parts.map(({ id }) => `/files/${id}`).join(" ")}` };
    return this.create(name, state, { headers, parts: parts.map((each) => each.name), ...more });
  }

  untilEvent(upload, event) {
    const has = async () => (await this.server.status(this.urlOf(upload))).history.some((each) => each.event === event);
    return until(has, `${upload.name} to reach ${event}`);
  }

  /** Leaves a writer in the middle of a request, of which 1,000 bytes are committed. */
  async interrupt(upload, offset) {
    const url = this.urlOf(upload);
    const bytes = contentOf(upload).subarray(offset, offset + 1000);
    await this.as(upload.by).beginPatch(url, offset, upload.size - offset, bytes);
    await until(async () => (await this.server.status(url)).offset === offset + 1000, "a checkpoint");
  }

  async park(name, state, options) {
    const upload = await this.create(name, state, options);
    await this.store.write(`published/${upload.id}`, Buffer.alloc(upload.size));
    await this.send(upload, 0, undefined, 423);
    await this.untilEvent(upload, "parked");
    return upload;
  }

  async addKeys() {
    const { server, credentials } = this;
    credentials.admin = server.key;
    for (const tenant of ["acme", "globex", "small"]) credentials[tenant] = (await keyHolder(server, tenant)).key;
    const reader = { tenant: "acme", scopes: ["read", "list"], name: "Büro 100%" };
    credentials.reader = (await server.api("POST", "/keys", reader)).json.key;
    this.revoked = await keyHolder(server, "acme");
    credentials.revoked = this.revoked.key;
    await setQuota(server, "small", { quota_bytes: 20_000, quota_uploads: 3 });
    await setQuota(server, "globex", { quota_bytes: null, quota_uploads: 50 });
    await setQuota(server, "unused", { quota_bytes: 5 * 2 ** 40 });
  }

  /** No hook sees these being made, so their rows do not describe the creating request. */
  async addUploadsWithoutHooks() {
    this.linked = await this.whole("linked", "READY", { headers: described({ filename: "report.txt" }) });
    await this.begun("begun-without-hooks");
  }

  async mintTokens() {
    const expires_in = 7 * 86_400;
    const terms = { expires_in, max_size: 9000 };
    const mint = async (by, more) => (await grantHolder(this.as(by), { ...terms, ...more })).key;
    Object.assign(this.credentials, {
      grant: await mint("acme", { max_count: 5, types: ["text/*"], metadata: { album: "été" } }),
      "spent-grant": await mint("globex"),
      "unused-grant": await mint("acme", { max_count: 2 }),
      "alices-grant": await mint("alice", { max_count: 2 }),
      "revoked-grant": await mint("revoked"),
    });
    this.grants = Object.entries({ grant: 2, "spent-grant": 0, "unused-grant": 2, "alices-grant": 1 })
      .map(([name, remaining]) => ({ name, remaining, maxSize: terms.max_size }));
    this.link = (await linkHolder(this.as("acme"), this.urlOf(this.linked), { expires_in })).key;
    assert.ok((await this.server.api("DELETE", `/keys/${this.revoked.keyId}`)).status < 300);
  }

  async addExpired() {
    await this.untilEvent(await this.create("expired", "EXPIRED"), "purged");
  }

  async addFinished() {
    const ready = (name, metadata, size = 100) => this.whole(name, "READY", { size, headers: described(metadata) });
    await ready("photo", { filename: photoName, filetype: "image/jpeg", caption: "At the harbour" });
    await ready("decomposed-name", { filename: "Résumé 한글.txt".normalize("NFD") });
    await ready("in-folder", { name: "é.txt", relativePath: "Fotos/Köln/é.txt".normalize("NFD") });
    await ready("same-path", { name: "é.txt", relativePath: "Fotos/Köln/é.txt" });
    await ready("unsafe-path", { filename: "..", relativePath: "/../a//./b\\c/" });
    await ready("null-path", { filename: "loose.txt", relativePath: "null" });
    await ready("long-name", { filename: `${"長い名前".repeat(400)}.txt` });
    await ready("odd-metadata", {
      filename: Buffer.from("caf\xe9\0\xff.txt", "latin1"),
      nul: "a\0b",
      empty: "",
      marks: "\t\n%41'\"\\u0000😀",
      owner: "7",
    });
    await this.create("empty", "READY", { size: 0, headers: { "Upload-Metadata": "filename,bare" } });
    const chosen = { "Berth-Upload-Id": "Imported-1_~.x", "Berth-Tenant": "globex" };
    await this.whole("chosen-id", "READY", { by: "admin", headers: chosen });
    await this.whole("keyed-ready", "READY", { headers: { ...keyed("two tenants"), ...described({ a: "b" }) } });
  }

  async addUnfinished() {
    await this.create("no-byte", "UPLOADING");
    await this.begun("begun", { headers: described({ filename: "é.txt".normalize("NFD"), nul: "\0" }) });
    await this.begun("deferred", { headers: { "Upload-Defer-Length": 1 } });
    await this.begun("keyed-begun", { by: "globex", headers: keyed("two tenants") });
    const digest = digestField(contentOf({ name: "with-digest", size: 9000 }));
    await this.begun("with-digest", { headers: { "Repr-Digest": digest, ...keyed("a digest") } });
    const large = await this.begun("large", { size: 6 * MiB, offset: 5 * MiB + 1 });
    await this.send(large, 5 * MiB + 1, 5 * MiB + 100);
  }

  async addConcatenations() {
    const first = await this.whole("first-part", "HELD", { headers: partial });
    const second = await this.whole("second-part", "HELD", { headers: partial, size: 300 });
    await this.untilEvent(await this.join("joined", "READY", [first, second]), "READY");
    const done = await this.whole("done-part", "HELD", { headers: partial });
    const open = await this.begun("open-part", { headers: partial });
    await this.join("waiting-join", "UPLOADING", [done, open], { reaches: "UPLOADING" });
  }

  async addUploadsOfEachCredential() {
    for (const by of ["anonymous", "alice", "bob", "grant", "small"]) {
      await this.whole(`ready-by-${by}`, "READY", { by, headers: described({ filename: `${by}.txt` }) });
      await this.begun(`begun-by-${by}`, { by, headers: keyed(by) });
    }
    this.quota = { by: "small", freeBytes: 2000, freeUploads: 2 };
    for (const by of ["spent-grant", "alices-grant"]) await this.begun(`begun-by-${by}`, { by });
    for (const by of ["grant", "alice"]) {
      const part = await this.begun(`part-by-${by}`, { by, headers: partial });
      await this.join(`join-by-${by}`, "UPLOADING", [part], { by, reaches: "UPLOADING" });
    }
  }

  async addEnded() {
    const ended = [
      await this.begun("cancelled", { state: "CANCELLED" }),
      await this.whole("deleted", "DELETED", { headers: described({ filename: "gone.txt" }) }),
    ];
    for (const upload of ended) assert.equal((await this.server.delete(this.urlOf(upload))).status, 204);
    ended.push(await this.whole("rejected", "REJECTED", { headers: keyed("a rejection") }, 422));
    const wrong = { "Repr-Digest": digestField("other bytes") };
    ended.push(await this.whole("wrong-digest", "REJECTED", { headers: wrong }, 460));
    const lost = await this.park("lost", "LOST");
    assert.ok((await this.server.api("POST", `/recovery/${lost.id}/abandon`)).status < 300);
    for (const upload of [...ended, lost]) await this.untilEvent(upload, "purged");
  }

  async addConflict() {
    const { store } = this;
    const upload = await this.begun("conflict", { state: "CONFLICT" });
    const names = store.s3
      ? (await store.s3.objects(`${store.root}/staging/`)).map((key) => key.slice(store.root.length + 1))
      : fs.readdirSync(path.join(store.root, "staging")).map((name) => `staging/${name}`);
    await store.write(names.find((name) => name.includes(upload.id)), "other bytes");
    await this.send(upload, 5000, undefined, 409);
  }

  /** Each gets a second segment after a kill. On S3 the large one gets a second multipart upload. */
  async addSealed() {
    const offsets = new Map([
      [await this.begun("sealed"), 5000],
      [await this.begun("large-sealed", { size: 11 * MiB, offset: 5 * MiB }), 5 * MiB],
    ]);
    await this.server.restart({ "checkpoint-interval": "100ms" });
    for (const [upload, offset] of offsets) await this.interrupt(upload, offset);
    await this.server.restart({ "checkpoint-interval": "1h" });
    for (const [upload, offset] of offsets) {
      await this.send(upload, offset + 1000, upload.size - 1000);
      await this.untilEvent(upload, "sealed");
    }
  }

  /** Kills the server in the middle of its work, and leaves it more with commands. */
  async addWorkUnderWay() {
    const { server, store } = this;
    const removed = await this.whole("awaits-removal", "DELETED", { reaches: "purged" });
    const interrupted = await this.begun("interrupted");
    await server.restart({ "verdict-wait": "500ms", "checkpoint-interval": "100ms" });
    await this.park("parked", "PUBLISHING");
    const unpublished = await this.park("unpublished", "PUBLISHING", { reaches: "READY" });
    await this.whole("verifying", "VERIFYING", { reaches: "READY" }, 423);

    // The database refuses READY after the real publish.
    const ambiguous = await this.create("ambiguous", "PUBLISHING", { reaches: "READY" });
    const condition = `NEW.id = '${ambiguous.id}' AND NEW.state = 'READY'`;
    const onPostgres = store.kind.database === "postgres";
    const refusal = onPostgres ? "EXECUTE FUNCTION fault()" : "BEGIN SELECT RAISE(ABORT, 'injected'); END";
    if (onPostgres)
      await store.sql("CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''injected''; END'");
    await store.sql(`CREATE TRIGGER fault BEFORE UPDATE ON uploads FOR EACH ROW WHEN (${condition}) ${refusal};`);
    await this.send(ambiguous, 0, undefined, 423);
    await this.untilEvent(ambiguous, "ambiguous");

    await this.interrupt(interrupted, 5000);
    await server.kill();
    fs.rmSync(path.join(store.dataDir, "server.url"));
    await store.sql(onPostgres ? "DROP FUNCTION fault CASCADE" : "DROP TRIGGER fault;");
    await store.remove(`published/${unpublished.id}`);
    await this.command("recovery", "retry", unpublished.id);
    await this.command("rm", removed.id);
  }

  async command(...args) {
    const { code, stdout, stderr } = await this.server.cli(args);
    assert.equal(code, 0, stderr);
    return stdout;
  }
}
