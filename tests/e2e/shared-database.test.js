// What all who use one database share: its tables, its view, its first key and its events.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import fs from "node:fs";
import { test } from "node:test";

import { sqlite } from "./support/embedded.js";
import {
  berth,
  idOf,
  metadataField,
  sha256,
  sharedPostgres,
  startPostgres,
  startServer,
  tempDir,
} from "./support/index.js";
import { startReceiver } from "./support/receiver.js";

const cluster = { database: "postgres", storage: "disk" };
const described = {
  "Berth-Owner": "ann",
  "Upload-Metadata": metadataField({ filename: "日本語.txt", raw: "\0" }),
};

test("berth shares a replicated PostgreSQL database with an application's tables", async (t) => {
  const postgres = await startPostgres({ wal_level: "logical" });
  const database = await postgres.createDatabase();
  const sql = (statement) => postgres.sql(statement, database);
  const theirs = ["tenants", "uploads", "store", "outbox", "grants", "api_keys", "secrets"];
  for (const table of theirs) await sql(`CREATE TABLE ${table} AS SELECT 9 AS version`);
  await sql("CREATE PUBLICATION everything FOR ALL TABLES");

  const receiver = await startReceiver(t);
  const server = await startServer(t, { database, "hooks-http": receiver.url });
  const url = await server.upload("hello", described);
  await receiver.untilHook(url, "post-finish");
  const columns = `id, tenant, owner, path, state, length, sha256, metadata->>'filename',
    metadata->'raw'->>'base64', now() - created_at < '1 hour', expires_at`;
  assert.equal(
    await sql(`SELECT ${columns} FROM berth_uploads`),
    `${idOf(url)}|default|ann|日本語.txt|READY|5|${sha256("hello")}|日本語.txt|AA==|t|`,
  );
  assert.equal((await server.delete(url)).status, 204);

  for (const table of theirs) assert.equal(await sql(`SELECT * FROM ${table}`), "9");
  const keyless = `SELECT relname FROM pg_class WHERE relname LIKE 'berth%' AND relkind = 'r'
    AND oid NOT IN (SELECT conrelid FROM pg_constraint WHERE contype = 'p')`;
  assert.equal(await sql(keyless), "");
});

test("the view berth_uploads shows SQLite's uploads as the API does", async (t) => {
  const server = await startServer(t, {}, { database: "sqlite" });
  const shown = await server.status(await server.create(9, described, "hello"));
  const columns = "id, owner, path, upload_offset, metadata->>'filename', created_at, expires_at";
  assert.equal(
    await sqlite(server, `SELECT ${columns} FROM berth_uploads`),
    [shown.id, "ann", shown.path, 5, "日本語.txt", shown.created_at, shown.expires_at].join("|"),
  );
});

test("a PostgreSQL database that cannot work stops the start for good, with the cause", async () => {
  const postgres = await sharedPostgres();
  const serve = (database) =>
    berth(["serve", "--data-dir", tempDir(), "--listen", "127.0.0.1:0", "--database", database], {
      timeoutMs: 20_000,
    });
  await postgres.sql("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
  await postgres.sql("CREATE ROLE guest LOGIN");
  const closed = await postgres.createDatabase();
  await postgres.sql("REVOKE ALL ON SCHEMA public FROM PUBLIC", closed);
  const asGuest = (url) => url.replace("berth@", "guest@");

  for (const [database, cause] of [
    [asGuest(await postgres.createDatabase()), /guest may not create tables in the schema public/],
    [asGuest(closed), /guest may not create tables in the schema public/],
    [postgres.url("latin"), /encoding LATIN1/],
  ]) {
    const { code, stderr } = await serve(database);
    assert.match(stderr, cause);
    assert.equal(code, 2, "the unit restarts after any other code");
  }
});

test("a running server that meets a newer format stops writing, and says why", async (t) => {
  const server = await startServer(t, {}, { database: "sqlite" });
  const url = await server.create(5);
  await sqlite(server, "UPDATE berth_store SET version = 3");
  for (const refused of [await server.post(1), await server.patch(url, 0, "hello")]) {
    assert.equal(refused.status, 503);
    assert.match(refused.json.detail, /newer version of berth/);
  }
  assert.equal((await server.as().get("/readyz")).status, 503);
  assert.equal(await sqlite(server, "SELECT COUNT(*), SUM(upload_offset) FROM berth_uploads"), "1|0");
});

test("only the first start of a database makes an administrator's key", async (t) => {
  const first = await startServer(t, {}, cluster);
  const others = await Promise.all([1, 2].map(() => startServer(t, {}, { beside: first })));
  assert.equal((await first.api("GET", "/keys")).json.keys.length, 1);
  assert.ok(!fs.existsSync(`${others[0].dataDir}/admin.key`));

  fs.rmSync(`${first.dataDir}/admin.key`);
  await first.restart();
  assert.equal((await first.api("GET", "/keys")).json.keys.length, 1);
  const made = await first.cli(["key", "create", "--tenant", "default", "--scopes", "admin"]);
  assert.equal((await first.as(made.stdout.trim()).api("GET", "/keys")).status, 200);
});

test("a node or a command without the hook settings loses no event", async (t) => {
  const receiver = await startReceiver(t);
  const first = await startServer(t, { "hooks-http": receiver.url }, cluster);
  const plain = await startServer(t, {}, { beside: first });
  assert.match(plain.log, /this server has no hooks-http/);
  const url = await plain.upload("hello");
  assert.equal((await plain.cli(["rm", url])).code, 0);
  await receiver.untilHook(url, "post-terminate");
  const types = receiver.typesAbout(url);
  assert.deepEqual(types, ["post-create", "post-receive", "post-finish", "post-terminate"]);

  const narrow = { "hooks-http": receiver.url, "hooks-events": "post-create" };
  await (await startServer(t, narrow, { beside: first })).stop();
  await receiver.untilHook(await plain.upload("still wanted"), "post-finish");

  await first.stop();
  await plain.create(1);
  assert.match((await plain.cli(["hooks", "off"])).stdout, /Discarded: [12]\n/);
  await plain.create(1);
  const waiting = "SELECT COUNT(*) FROM berth_outbox";
  assert.equal(await (await sharedPostgres()).sql(waiting, first.settings.database), "0");
});

test("hooks are signed without hooks-secret, with a secret that a command shows", async (t) => {
  const receiver = await startReceiver(t);
  const server = await startServer(t, { "hooks-http": receiver.url });
  await server.upload("before");
  await server.restart();
  await receiver.untilHook(await server.upload("after"), "post-finish");
  assert.ok(receiver.calls.every(({ headers }) => headers["webhook-signature"]));

  const [, secret] = (await server.cli(["hooks", "secret"])).stdout.match(/^whsec_(\S+)\n$/);
  for (const { headers, body } of receiver.calls) {
    const signature = createHmac("sha256", Buffer.from(secret, "base64"))
      .update(`${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`)
      .digest("base64");
    assert.equal(headers["webhook-signature"], `v1,${signature}`);
  }
});
