// The management API. Every answer here is also checked against the OpenAPI document.

import assert from "node:assert/strict";
import { test } from "node:test";

import { idOf, metadataField, sha256, sleep, startServer, until } from "./support/index.js";
import { Contract } from "./support/openapi.js";
import { parkUpload } from "./support/recovery.js";

const server = await startServer(
  null,
  { "verdict-wait": "300ms", tick: "50ms", "tenant-max-open": 500 },
  { storage: "disk" },
);
const contract = await Contract.of(server);

async function expect(status, client, method, path, json) {
  const response = await contract.api(client, method, path, json);
  assert.equal(response.status, status, response.text);
  return response.text && response.json;
}

const get = (client, path) => expect(200, client, "GET", path);
const named = (filename) => ({ "Upload-Metadata": metadataField({ filename }) });
const idsIn = (page) => page.uploads.map((upload) => upload.id);

async function holder(tenant, scopes) {
  return server.as((await expect(201, server, "POST", "/keys", { tenant, scopes })).key);
}

async function everyPage(client, path, items) {
  const all = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await get(client, `${path}&cursor=${cursor}`);
    all.push(page[items]);
    cursor = page.next_cursor;
  }
  return all;
}

test("an upload shows its state, digest and history", async () => {
  const url = await server.create(5, named("a.txt"));
  const fresh = await get(server, `/uploads/${idOf(url)}`);
  assert.deepEqual([fresh.state, fresh.offset, fresh.length], ["UPLOADING", 0, 5]);
  assert.ok(Date.parse(fresh.expires_at) > Date.now());

  await server.append(url, 0, "hello");
  const ready = await get(server, `/uploads/${idOf(url)}`);
  assert.deepEqual([ready.sha256, ready.expires_at], [sha256("hello"), null]);
  assert.deepEqual(ready.metadata, { filename: "a.txt" });
  const events = ready.history.map((entry) => entry.event);
  assert.deepEqual(events, ["UPLOADING", "VERIFYING", "PUBLISHING", "READY"]);
});

test("metadata that is not text keeps its exact bytes", async () => {
  const pairs = { raw: Buffer.from([0xff, 0, 0xfe]), text: '한글 "\\\0\n' };
  const url = await server.create(null, { "Upload-Metadata": metadataField(pairs) });
  const upload = await get(server, `/uploads/${idOf(url)}`);
  assert.deepEqual(upload.metadata, { raw: "\ufffd\0\ufffd", text: pairs.text });
  assert.deepEqual(upload.metadata_base64, { raw: pairs.raw.toString("base64") });
  assert.equal(upload.length, null);
});

test("a list is filtered, and paged newest first", async () => {
  const client = await holder("lister");
  const ids = [];
  for (const name of ["Report.pdf", "100%.txt", "photo.jpg", "report-2.pdf"]) {
    ids.unshift(idOf(await client.upload("x", named(name))));
    // No two are created in the same millisecond.
    await sleep(3);
  }
  const open = idOf(await client.create(9));

  const pages = await everyPage(client, "/uploads?limit=2", "uploads");
  assert.deepEqual(
    pages.map((page) => page.map((upload) => upload.id)),
    [[open, ids[0]], ids.slice(1, 3), [ids[3]]],
  );
  const found = async (query) => idsIn(await get(client, `/uploads?${query}`));
  assert.deepEqual(await found("state=uploading"), [open]);
  assert.deepEqual(await found("search=REPORT"), [ids[0], ids[3]]);
  assert.deepEqual(await found("search=%25"), [ids[2]]);
  assert.deepEqual(await found(`search=${open}`), [open]);

  const { created_at } = pages[0][0];
  assert.deepEqual(await found(`created_from=${created_at}`), [open]);
  assert.deepEqual(await found(`created_before=${created_at}`), ids);
  assert.deepEqual(await found("created_before=2001-01-01T02:00:00+02:00"), []);
  assert.deepEqual(idsIn(await get(server, "/uploads?tenant=lister")), [open, ...ids]);
});

test("a tenant sees and touches only its own", async () => {
  const [owner, other] = [await holder("owner"), await holder("other")];
  const id = idOf(await owner.upload("mine"));
  assert.deepEqual(idsIn(await get(other, `/uploads?search=${id}`)), []);
  await expect(404, other, "GET", `/uploads/${id}`);
  await expect(404, other, "DELETE", `/uploads/${id}`);
  await expect(404, other, "POST", "/links", { upload: id });
  await expect(403, other, "GET", "/uploads?tenant=owner");
  await expect(403, other, "GET", "/usage?tenant=owner");
  await expect(403, other, "POST", "/grants", { tenant: "owner" });
  await expect(403, other, "POST", "/keys", { tenant: "other" });
  assert.equal((await get(owner, `/uploads/${id}`)).state, "READY");
});

test("deleting an upload gives its quota back", async () => {
  const client = await holder("deleter");
  const id = idOf(await client.upload("12345"));
  assert.equal((await get(client, "/usage")).bytes, 5);
  await expect(204, client, "DELETE", `/uploads/${id}`);
  assert.equal((await get(client, `/uploads/${id}`)).state, "DELETED");
  await until(async () => (await get(client, "/usage")).bytes === 0);
  await expect(410, client, "DELETE", `/uploads/${id}`);
  await expect(410, client, "POST", "/links", { upload: id });
});

test("each of a tenant's limits is set, lifted or reset on its own", async () => {
  const name = "a/b ü";
  const path = `/tenants/${encodeURIComponent(name)}`;
  const patch = async (change) => {
    const { quota_bytes, quota_uploads } = await expect(200, server, "PATCH", path, change);
    return [quota_bytes, quota_uploads];
  };
  assert.deepEqual(await patch({ quota_bytes: 10 }), [10, 500]);
  assert.equal((await (await holder(name)).post(11)).status, 413);
  assert.deepEqual(await patch({ quota_uploads: null }), [10, null]);
  assert.deepEqual(await patch({ quota_uploads: "default", quota_bytes: 0 }), [0, 500]);
  assert.equal((await get(server, path)).name, name);

  const paged = (await everyPage(server, "/tenants?limit=2", "tenants")).flat();
  assert.deepEqual(paged, (await get(server, "/tenants")).tenants);
  assert.ok(paged.some((tenant) => tenant.name === name));
});

test("a key is shown once, and its revocation holds at once", async () => {
  const wanted = { tenant: "keys", name: "backend", scopes: ["upload", "list"] };
  const { key, ...record } = await expect(201, server, "POST", "/keys", wanted);
  const second = await holder("keys");
  assert.deepEqual((await get(server.as(key), "/me")).scopes, ["upload", "list"]);
  assert.ok(!(await get(second, "/me")).scopes.includes("admin"));

  const listed = (await everyPage(server, "/keys?tenant=keys&limit=1", "keys")).flat();
  assert.equal(listed.length, 2);
  assert.deepEqual(
    listed.find((each) => each.id === record.id),
    record,
  );
  assert.ok((await expect(200, server, "DELETE", `/keys/${record.id}`)).revoked_at);
  await expect(401, server.as(key), "GET", "/me");
  await expect(404, server, "DELETE", "/keys/unknown");
});

test("a grant uploads within its terms, and a link downloads", async () => {
  const backend = await holder("shop");
  const terms = { max_size: 5, max_count: 1, metadata: { user: "7" }, expires_in: 60 };
  const grant = await expect(201, backend, "POST", "/grants", terms);
  assert.equal(grant.endpoint, server.filesUrl);
  const browser = server.as(grant.token);
  assert.equal((await browser.post(6)).status, 413);
  const id = idOf(await browser.upload("hello"));
  assert.deepEqual((await get(backend, `/uploads/${id}`)).metadata, { user: "7" });

  const link = await expect(201, backend, "POST", "/links", { upload: id, expires_in: 60 });
  assert.equal(String(await server.as(undefined).download(link.url)), "hello");
  for (const minter of [browser, server.as(link.token), await holder("shop", ["share"])]) {
    await expect(403, minter, "POST", "/grants", {});
    await expect(403, minter, "POST", "/links", { upload: id });
  }
});

test("a parked upload is retried, and its owner is not shown the operator's notes", async () => {
  const owner = await holder("parked");
  const { url, id, clear } = await parkUpload(server, "hello", {}, owner);
  assert.deepEqual(idsIn(await get(server, "/recovery")), [id]);
  assert.match((await get(server, `/recovery/${id}`)).recovery.last_error, /other content/);
  const seen = await get(owner, `/uploads/${id}`);
  assert.deepEqual([seen.state, seen.ambiguous], ["PUBLISHING", true]);
  assert.doesNotMatch(JSON.stringify(seen), /other content/);

  clear();
  await expect(200, server, "POST", `/recovery/${id}/retry`);
  const { history } = await server.untilState(url, "READY");
  assert.match(history.find((entry) => entry.event === "retried").detail, /^by key:/);
  assert.equal(String(await owner.download(url)), "hello");
  await expect(404, server, "GET", `/recovery/${id}`);
  await expect(404, server, "POST", `/recovery/${id}/abandon`);
});

test("an abandoned upload is lost", async () => {
  const { url, id } = await parkUpload(server, "hello");
  const upload = await expect(200, server, "POST", `/recovery/${id}/abandon`);
  assert.equal(upload.state, "LOST");
  assert.ok(upload.history.some((entry) => entry.event === "abandoned"));
  assert.equal((await server.get(url)).status, 410);
  assert.deepEqual(idsIn(await get(server, "/recovery")), []);
});

test("bad input is refused by name", async () => {
  const cases = [
    ["GET", "/uploads?sate=READY", undefined, /"sate"/],
    ["GET", "/uploads?state=DONE", undefined, /"state".*READY/],
    ["GET", "/uploads?state=READY&state=LOST", undefined, /twice/],
    ["GET", "/uploads?limit=0", undefined, /"limit"/],
    ["GET", "/uploads?limit=1001", undefined, /"limit"/],
    ["GET", "/uploads?cursor=zz", undefined, /cursor/],
    ["GET", "/uploads?search=%00%ff", undefined, /"search"/],
    ["GET", "/uploads?created_from=2026-02-30", undefined, /"created_from"/],
    ["GET", "/tenants?cursor=00", undefined, /"cursor"/],
    ["PATCH", "/tenants/x", { quota_bytes: -1 }, /"quota_bytes"/],
    ["PATCH", "/tenants/x", { quota_bytes: "5GB" }, /"quota_bytes"/],
    ["PATCH", "/tenants/%0a", {}, /"name"/],
    ["POST", "/keys", { scopes: [] }, /scope/],
    ["POST", "/keys", { scopes: ["root"] }, /"root"/],
    ["POST", "/keys", { tenant: "" }, /"tenant"/],
    ["POST", "/keys", [], /JSON object/],
    ["POST", "/grants", { maxSize: 5 }, /"maxSize".*max_size/],
    ["POST", "/grants?max_size=5", {}, /"max_size"/],
    ["POST", "/grants", { max_size: 1.5 }, /"max_size"/],
    ["POST", "/grants", { expires_in: 2 ** 62 }, /expir/],
    ["POST", "/grants", { types: "image/png" }, /"types"/],
    ["POST", "/grants", { metadata: { "a b": "c" } }, /"a b"/],
    ["POST", "/grants", { metadata: { user: 7 } }, /"user"/],
    ["POST", "/links", {}, /"upload"/],
  ];
  for (const [method, path, json, named] of cases)
    assert.match((await expect(400, server, method, path, json)).detail, named, path);

  const deep = `{"types":${"[".repeat(30_000)}${"]".repeat(30_000)}}`;
  for (const body of ["{", deep])
    assert.equal((await server.request("POST", "/api/v1/grants", { body })).status, 400);
  await expect(404, server, "GET", "/uploads/no%20such");
  assert.equal((await server.api("GET", "/nothing")).status, 404);
  assert.equal((await server.api("PUT", "/keys")).headers.get("allow"), "GET, POST");
});

test("every described operation needs a credential, and was seen to work", async () => {
  for (const { method, template } of contract.operations)
    await expect(401, server.as(undefined), method, template.replace(/{\w+}/, "x"));
  const described = contract.operations.map((operation) => operation.operationId);
  assert.deepEqual(contract.exercised, new Set(described));
});
