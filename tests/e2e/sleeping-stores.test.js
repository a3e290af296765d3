// C14: while a store sleeps, the event loop runs on, and monitoring says what is wrong.
// Each server has one loop, so a single call that blocked on it would silence the whole server.

import assert from "node:assert/strict";
import { test } from "node:test";

import { embedded } from "./support/embedded.js";
import { content, idOf, KiB, MiB, needsS3, output, startPostgres, startServer, until } from "./support/index.js";
import { scrape } from "./support/metrics.js";
import { startRelay } from "./support/relay.js";
import { startS3 } from "./support/s3.js";
import { mountSlowDisk, needsSlowDisk } from "./support/slow-disk.js";

const hourMs = 3_600_000;
/** The server gives up on no store during a test, so what sleeps stays stuck. */
const patient = { threads: 1, "database-timeout": "10m", "s3-timeout": "10m" };
const unlessStalled = { timeoutMs: 15_000 };

/** `start()` then begins uploads, a download, a deletion and API calls, and checks their answers. */
async function prepareTraffic(server) {
  const bytes = content(MiB);
  const [stored, doomed] = [await server.upload(bytes), await server.upload(bytes)];
  const begun = await server.create(MiB);
  const assertHoldsBytes = async (url) => assert.ok(bytes.equals(await server.download(url)));
  const assertStatus = async (answer, status) => assert.equal((await answer).status, status);
  function start() {
    const all = Promise.all([
      server.upload(content(KiB)),
      server.append(begun, 0, bytes).then(() => assertHoldsBytes(begun)),
      assertHoldsBytes(stored),
      assertStatus(server.delete(doomed), 204),
      assertStatus(server.api("GET", "/uploads"), 200),
      assertStatus(server.api("POST", "/keys", { tenant: "acme" }), 201),
    ]);
    const traffic = { all, isDone: false };
    all.finally(() => (traffic.isDone = true)).catch(() => {});
    return traffic;
  }
  return { stored, start };
}

/** Asserts that the loop answers requests for as long as it takes to fire its timer four times. */
async function assertLoopRuns(server) {
  const ticks = async () => (await scrape(server, unlessStalled)).berth_event_loop_lag_seconds_count;
  const before = await ticks();
  await until(async () => (await ticks()) >= before + 4, "the loop's timer", 15_000);
  assert.equal((await server.request("GET", "/healthz", unlessStalled)).status, 200);
}

/** Asserts that readiness and the metrics blame the named stores, and no other. */
function untilAsleep(server, names) {
  const seriesOf = { database: "berth_used_bytes", storage: "berth_storage_room_bytes" };
  const blames = async () => {
    const ready = await server.request("GET", "/readyz", unlessStalled);
    assert.equal(ready.status, names.length > 0 ? 503 : 200);
    if (names.length > 0)
      assert.equal(ready.json.detail, names.map((name) => `The ${name} does not answer.`).join(" "));
    const metrics = await scrape(server, unlessStalled);
    for (const [name, series] of Object.entries(seriesOf)) {
      assert.equal(metrics[`berth_${name}_up`], names.includes(name) ? 0 : 1, name);
      if (names.includes(name)) assert.equal(metrics[series], undefined);
    }
    assert.equal("berth_used_bytes" in metrics, !names.includes("database"));
    return true;
  };
  return until(blames, `monitoring to blame [${names}]`, 30_000);
}

/** Stops a server that this test started, with its child processes. Gives what resumes them. */
async function pause(t, { child }) {
  child.signal("SIGSTOP");
  const children = await output("pgrep", ["-P", String(child.pid)]).catch(() => "");
  const pids = children.split("\n").filter(Boolean).map(Number);
  for (const pid of pids) process.kill(pid, "SIGSTOP");
  const resume = () => {
    for (const pid of pids.splice(0)) process.kill(pid, "SIGCONT");
    child.signal("SIGCONT");
  };
  t.after(resume);
  return resume;
}

let sharedDisk;

async function mountDisk(t, mounting = mountSlowDisk()) {
  const disk = await mounting;
  t.after(() => disk.clear());
  return disk;
}

async function serverOnOwnPostgres(t, settings = {}, options = {}) {
  const postgres = await startPostgres();
  const database = await postgres.createDatabase();
  return { postgres, server: await startServer(t, { ...patient, database, ...settings }, options) };
}

for (const kind of ["read", "write", "fsync", "open", "stat", "unlink", "rename", "close"]) {
  test(`C14: no loop stalls while each ${kind} on the disk sleeps`, needsSlowDisk, async (t) => {
    const disk = await mountDisk(t, (sharedDisk ??= mountSlowDisk()));
    const server = await startServer(t, { ...patient, storage: `${disk.url}/${kind}` });
    const { stored, start } = await prepareTraffic(server);
    await untilAsleep(server, []);
    await disk.evict(`${kind}/published/${idOf(stored)}`);
    await disk.delay({ [kind]: hourMs });
    const traffic = start();
    await until(() => disk.count(kind), `a ${kind} to sleep`);
    await assertLoopRuns(server);
    await disk.clear();
    await traffic.all;
    await untilAsleep(server, []);
  });
}

test("C14: no loop stalls while S3, PostgreSQL or both sleep", needsS3, async (t) => {
  const s3 = await startS3();
  const bucket = { storage: `s3://${s3.bucket}`, "s3-endpoint": s3.endpoint };
  const { postgres, server } = await serverOnOwnPostgres(t, bucket, { env: s3.env });
  const stores = { database: postgres, storage: s3 };
  for (const names of [["storage"], ["database"], ["database", "storage"]]) {
    const { start } = await prepareTraffic(server);
    await untilAsleep(server, []);
    const resumers = await Promise.all(names.map((name) => pause(t, stores[name])));
    const traffic = start();
    await untilAsleep(server, names);
    await assertLoopRuns(server);
    assert.equal(traffic.isDone, false);
    for (const resume of resumers) resume();
    await traffic.all;
  }
  await untilAsleep(server, []);
});

test("a node is ready again while its first checks of S3 still hang", needsS3, async (t) => {
  const s3 = await startS3();
  const relay = await startRelay(t, { port: Number(new URL(s3.endpoint).port) });
  const bucket = { storage: `s3://${s3.bucket}`, "s3-endpoint": relay.url };
  const server = await startServer(t, { ...patient, ...bucket }, { env: s3.env });
  await untilAsleep(server, []);
  // A connection that the relay has held stays dead.
  relay.up.limit = relay.up.passed;
  await untilAsleep(server, ["storage"]);
  const dead = new Set(relay.held);
  relay.up.limit = Infinity;
  await untilAsleep(server, []);
  assert.ok(dead.size > 0 && dead.isSubsetOf(relay.held), "the dead connections are still open");
});

test("C14: no loop stalls while SQLite sleeps, and the storage is not blamed", needsSlowDisk, async (t) => {
  const [storageDisk, databaseDisk] = [await mountDisk(t), await mountDisk(t)];
  const options = { ...embedded, dataDir: databaseDisk.dir };
  const server = await startServer(t, { ...patient, storage: storageDisk.url }, options);
  const { start } = await prepareTraffic(server);
  await untilAsleep(server, []);
  await storageDisk.delay({ stat: hourMs });
  await untilAsleep(server, ["storage"]);
  await storageDisk.clear();

  // Reads still come from the page cache.
  await databaseDisk.delay({ fsync: hourMs });
  const traffic = start();
  await untilAsleep(server, ["database"]);
  await assertLoopRuns(server);
  assert.equal(traffic.isDone, false);
  await databaseDisk.clear();
  await traffic.all;
  await untilAsleep(server, []);
});

test("while the database sleeps, only a key that has scraped before gets the metrics", async (t) => {
  const { postgres, server } = await serverOnOwnPostgres(t);
  const makeKey = async (scopes) => (await server.api("POST", "/keys", { tenant: "acme", scopes })).json;
  const [unused, revoked] = [await makeKey(["admin"]), await makeKey(["admin"])];
  const ordinary = await makeKey(["read"]);
  const statusFor = async ({ key }) => (await server.as(key).get("/metrics")).status;
  await untilAsleep(server, []);
  assert.deepEqual([await statusFor(revoked), await statusFor(ordinary)], [200, 403]);
  // The server hears of this revocation only from the database, as it would of another node's.
  const revocation = `UPDATE berth_api_keys SET revoked_at = 1 WHERE id = '${revoked.id}'`;
  await postgres.sql(revocation, server.settings.database);
  await until(async () => (await statusFor(revoked)) === 401);

  await pause(t, postgres);
  await untilAsleep(server, ["database"]);
  for (const key of [unused, revoked, ordinary]) await until(async () => (await statusFor(key)) === 503);
  assert.equal((await scrape(server)).berth_database_up, 0);
});
