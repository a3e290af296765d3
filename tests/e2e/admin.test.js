// The administrative commands, by each way in which they reach the data.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import {
  berth,
  binary,
  environment,
  idOf,
  metadataField,
  run,
  startServer,
  tempDir,
  until,
} from "./support/index.js";
import { untilDelivered } from "./support/metrics.js";
import { startReceiver } from "./support/receiver.js";
import { parkUpload } from "./support/recovery.js";

const quick = { "verdict-wait": "300ms", tick: "50ms" };
const hostile = "\x1b[2Jreport\n\u009b.pdf";

function succeeded({ code, stdout, stderr }) {
  assert.equal(code, 0, stderr);
  return stdout;
}

const ways = {
  "through --server": (server, args) =>
    berth([...args, "--server", server.url, "--key", server.key]),
  "beside a running server": (server, args) => server.cli(args),
  "with the server stopped": (server, args) => server.cli(args),
};

for (const [way, command] of Object.entries(ways)) {
  test(`the commands work ${way}`, async (t) => {
    const server = await startServer(t, quick, { storage: "disk" });
    const url = await server.upload("hello", {
      "Upload-Metadata": metadataField({ filename: hostile }),
    });
    const retried = await parkUpload(server, "again");
    const abandoned = await parkUpload(server, "never");
    const stopped = way.includes("stopped");
    if (stopped) await server.stop();
    const text = async (...args) => succeeded(await command(server, args));
    const json = async (...args) => JSON.parse(await text(...args, "--json"));

    assert.match(await text("tenant", "set", "acme", "--quota", "1KiB"), /acme +0 B +1(\.0)? KiB/);
    const tenant = await json("tenant", "set", "acme", "--max-open", "3");
    assert.deepEqual([tenant.quota_bytes, tenant.quota_uploads], [1024, 3]);
    assert.match(await text("tenant", "list"), /^TENANT.*\nacme.*\ndefault +15 B/);

    const key = await text("key", "create", "--tenant", "acme", "--scopes", "upload,list");
    assert.match(key, /^berth_\w+\n$/);
    const spare = await json("key", "create", "--tenant", "acme", "--name", "spare");
    await text("key", "revoke", spare.id);
    assert.equal((await json("key", "list", "--tenant", "acme")).length, 2);
    assert.ok(!(await text("key", "list")).includes(key.trim()));

    const table = await text("ls", "--state", "ready");
    assert.match(table, RegExp(`^ID.*\n${idOf(url)} +default +READY +5 B .*report.*\n$`));
    assert.equal((await json("ls", "--limit", "2")).length, 2);
    assert.deepEqual(await json("ls", "--tenant", "acme"), []);
    const shown = await text("show", url);
    assert.match(shown, /State +READY[^]*History[^]*PUBLISHING/);
    for (const control of ["\x1b", "\u009b"]) assert.ok(!(table + shown).includes(control));
    assert.equal((await json("show", idOf(url))).metadata.filename, hostile);

    assert.match(await text("recovery", "list"), RegExp(`${retried.id}.* yes .*other content`));
    assert.equal((await json("recovery", "show", retried.id)).recovery.parked, true);
    retried.clear();
    assert.match(await text("recovery", "retry", retried.id), /retried +by /);
    assert.match(await text("recovery", "abandon", abandoned.id), /State +LOST/);

    const partly = await command(server, ["rm", "unknown", idOf(url)]);
    assert.equal(partly.code, 7);
    assert.match(partly.stderr, /unknown: There is no such upload/);

    if (stopped) await server.start();
    await server.untilState(retried.url, "READY");
    assert.equal((await server.get(url)).status, 410);
    await until(() => !fs.existsSync(path.join(server.dataDir, "published", idOf(url))));
    assert.equal((await server.as(key.trim()).post(1024)).status, 201);
    assert.equal((await server.as(key.trim()).post(1)).status, 413);
    assert.equal((await server.as(spare.key).post(0)).status, 401);
  });
}

for (const [way, command] of Object.entries(ways).slice(1)) {
  test(`rm with the scope upload removes only unfinished uploads ${way}`, async (t) => {
    const server = await startServer(t, quick);
    const { key } = (await server.api("POST", "/keys", { scopes: ["upload"] })).json;
    const unfinished = await server.create(5);
    const finished = await server.upload("hello");
    if (way.includes("stopped")) await server.stop();

    succeeded(await command(server, ["rm", unfinished, "--key", key]));
    const refused = await command(server, ["rm", finished, "--key", key]);
    assert.match(refused.stderr, /Deleting a finished upload needs the scope "remove"/);
    assert.match(succeeded(await command(server, ["show", unfinished])), /State +CANCELLED/);
    assert.match(succeeded(await command(server, ["show", finished])), /State +READY/);
  });
}

test("a removal while the server is stopped still reaches the application", async (t) => {
  const receiver = await startReceiver(t);
  const server = await startServer(t, quick);
  const older = await server.upload("before any hook");
  await server.restart({ "hooks-http": receiver.url });
  const url = await server.upload("hello");
  await untilDelivered(server);
  await server.stop();
  succeeded(await server.cli(["rm", url]));
  succeeded(await server.cli(["rm", older], { env: { BERTH_HOOKS_HTTP: receiver.url } }));
  await server.start();
  assert.equal((await receiver.untilHook(url, "post-terminate")).Event.Upload.Size, 5);
  await receiver.untilHook(older, "post-terminate");
});

test("a server can be set up before its first start", async (t) => {
  const dataDir = path.join(tempDir(), "new");
  const key = succeeded(await berth(["key", "create", "--tenant", "acme", "--data-dir", dataDir]));
  const server = await startServer(t, {}, { dataDir, database: "sqlite" });
  assert.equal((await server.as(key.trim()).post(1)).status, 201);
});

test("a key that cannot be printed is a failure", async () => {
  const args = ["key", "create", "--tenant", "acme", "--data-dir", tempDir()];
  const script = ["-c", 'exec "$0" "$@" >/dev/full', binary, ...args];
  const { code, stderr } = await run("sh", script, { env: environment() });
  assert.match(stderr, /the output cannot be written/);
  assert.notEqual(code, 0);
});

test("a revoked administrator's key does not lock the operator out", async (t) => {
  const server = await startServer(t);
  const [{ id }] = (await server.api("GET", "/keys")).json.keys;
  await server.api("DELETE", `/keys/${id}`);
  const made = await server.cli(["key", "create", "--tenant", "default", "--scopes", "admin"]);
  assert.equal((await server.as(succeeded(made).trim()).api("GET", "/keys")).status, 200);
  assert.equal((await server.cli(["ls", "--key", server.key])).code, 4);
});

test("mistakes are named, and make nothing", async () => {
  const missing = path.join(tempDir(), "missing");
  const cases = [
    [["ls"], 7, /missing/],
    [["tenant", "set", "acme", "--quota", "lots"], 2, /--quota.*"lots"/],
    [["key", "create", "--tenant", ""], 2, /--tenant/],
    [["key", "create"], 2, /--tenant/],
    [["show", "../keys"], 2, /not an upload's id/],
  ];
  for (const [args, code, named] of cases) {
    const outcome = await berth([...args, "--data-dir", missing]);
    assert.match(outcome.stderr, named);
    assert.deepEqual([outcome.code, outcome.stdout], [code, ""]);
  }
  assert.ok(!fs.existsSync(missing));
});
