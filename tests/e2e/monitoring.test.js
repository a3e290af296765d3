// Metrics, health checks and the log.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import {
  KiB,
  RawConnection,
  content,
  idOf,
  repository,
  sleep,
  startPostgres,
  startServer,
  until,
} from "./support/index.js";
import { scrape } from "./support/metrics.js";
import { parkUpload } from "./support/recovery.js";

const untilStatus = (server, target, status) =>
  until(async () => (await server.as(undefined).get(target)).status === status, `${status}`);

test("metrics count traffic, states, takeovers and the recovery queue", async (t) => {
  const server = await startServer(t, { "verdict-wait": "300ms" }, { storage: "disk" });
  const url = await server.create(200 * KiB);
  const stalled = await server.beginPatch(url, 0, 200 * KiB, content(100 * KiB));
  t.after(() => stalled.socket.destroy());
  // Bytes count as they arrive, and not when their request ends.
  await until(async () => (await scrape(server)).berth_received_bytes_total === 100 * KiB);
  const offset = await server.offset(url);
  await server.patch(url, offset, content(200 * KiB - offset));
  await server.untilState(url, "READY");
  await server.download(url);
  await parkUpload(server, "hello");

  const expected = {
    'berth_uploads{state="READY"}': 1,
    'berth_uploads{state="PUBLISHING"}': 1,
    'berth_uploads{state="LOST"}': 0,
    'berth_events_total{event="takeover"}': 1,
    'berth_events_total{event="recovery_parked"}': 1,
    'berth_http_requests_total{method="POST",route="create",status="201"}': 2,
    'berth_http_request_duration_seconds_bucket{route="create",le="+Inf"}': 2,
    berth_sent_bytes_total: 200 * KiB,
    berth_used_bytes: 200 * KiB + 5,
    berth_recovery_queue_depth: 1,
    berth_recovery_queue_parked: 1,
    berth_outbox_depth: 0,
    berth_database_up: 1,
  };
  const metrics = await until(async () => {
    const found = await scrape(server);
    for (const [series, value] of Object.entries(expected))
      assert.equal(found[series], value, series);
    return found;
  });
  assert.ok(metrics.berth_recovery_queue_age_seconds > 0);

  // The alerts and the manual speak of these series, and the manual of all of them.
  const read = (file) => fs.readFileSync(path.join(repository, file), "utf8");
  const namesIn = (text) => new Set(text.replace(/_(bucket|sum|count)\b/g, "").match(/\bberth_[a-z_]+/g));
  const series = Object.keys(metrics).join(" ");
  const exposed = namesIn(series);
  const withoutActorPort = read("docs/monitoring.md").replaceAll("berth_actor_", "");
  assert.deepEqual(namesIn(withoutActorPort), exposed);
  const alerts = read("packaging/alerts.yml");
  for (const name of namesIn(alerts)) assert.ok(exposed.has(name), name);
  for (const [, events] of alerts.matchAll(/event=~?"(.*?)"/g))
    for (const event of events.split("|")) assert.ok(series.includes(`"${event}"`), event);
});

test("metrics need an administrator unless they are public, and name no tenant", async (t) => {
  const server = await startServer(t, { "allow-anonymous": true });
  const tenant = server.as((await server.api("POST", "/keys", { tenant: "acme" })).json.key);
  const url = await tenant.upload("hello");
  assert.equal((await server.as(undefined).get("/metrics")).status, 401);
  assert.equal((await tenant.get("/metrics")).status, 403);

  await server.restart({ "metrics-public": true });
  await tenant.download(url);
  await server.get("/acme");
  const series = Object.keys(await scrape(server.as(undefined))).join();
  assert.doesNotMatch(series, RegExp(`acme|${idOf(url)}`));
});

test("the lag of the event loops counts the time in which they could not run", async (t) => {
  const server = await startServer(t, { threads: 1 });
  const lag = async () => (await scrape(server)).berth_event_loop_lag_seconds_sum;
  const before = await lag();
  server.signal("SIGSTOP");
  await sleep(1500);
  server.signal("SIGCONT");
  await until(async () => (await lag()) > before + 1, "the pause to be counted", 10_000);
});

test("a node without its storage is alive and not ready", async (t) => {
  const server = await startServer(t, {}, { storage: "disk" });
  await untilStatus(server, "/readyz", 200);
  const marker = path.join(server.dataDir, "store-id");
  fs.renameSync(marker, `${marker}.away`);
  await untilStatus(server, "/readyz", 503);
  assert.ok(!(await server.get("/readyz")).text.includes(server.dataDir));
  assert.equal((await server.as(undefined).get("/healthz")).status, 200);
  assert.equal((await scrape(server)).berth_storage_up, 0);
  fs.renameSync(`${marker}.away`, marker);
  await untilStatus(server, "/readyz", 200);
});

test("a node without its database is alive and not ready", async (t) => {
  const postgres = await startPostgres();
  t.after(() => postgres.stop());
  const database = await postgres.createDatabase();
  const server = await startServer(t, { database, "metrics-public": true });
  await untilStatus(server, "/readyz", 200);
  await postgres.stop();
  await untilStatus(server, "/readyz", 503);
  assert.equal((await server.as(undefined).get("/healthz")).status, 200);
  assert.equal((await scrape(server)).berth_database_up, 0);
  await postgres.start();
  await untilStatus(server, "/readyz", 200);
});

test("the log ties requests to uploads, and holds no secret and no forged line", async (t) => {
  const server = await startServer(t, { "log-format": "json", "log-level": "debug" });
  const created = await server.post(5, {}, "hello");
  const upload = idOf(created.headers.get("location"));
  const { key, id } = (await server.api("POST", "/keys", { tenant: "acme" })).json;
  const link = (await server.api("POST", "/links", { upload })).json;
  await server.as(undefined).download(link.url);
  await server.as(`${key}0`).api("GET", "/me");
  const forged = '"}\n{"message":"forged\\';
  await server.api("POST", "/keys", { [forged]: 1 });
  await server.stop();

  const lines = server.child.stderr.trimEnd().split("\n").map(JSON.parse);
  const line = lines.find((each) => each.request === created.headers.get("x-request-id"));
  assert.deepEqual([line.upload, line.status, line.received], [upload, 201, 5]);
  assert.ok(Math.abs(Date.parse(line.time) - Date.now()) < 600_000);
  assert.ok(lines.some((each) => each.message === "published" && each.upload === upload));
  assert.match(lines.find((each) => each.subject === id).by, /^key:/);
  assert.ok(lines.some((each) => each.error?.includes(forged.replace("\n", "?"))));
  for (const secret of [server.key, key, link.token]) assert.ok(!server.log.includes(secret));
});

test("a log that nobody reads costs lines, and stalls neither requests nor the exit", async (t) => {
  const server = await startServer(t);
  server.child.process.stderr.pause();
  const connection = await RawConnection.open(server.url);
  connection.socket.removeAllListeners("data").resume();
  const refused = `GET /api/v1/uploads/${"x".repeat(128)} HTTP/1.1\r\nHost: berth\r\n\r\n`;
  await connection.write(refused.repeat(16_000));
  await until(async () => (await scrape(server)).berth_log_lines_dropped_total > 0);
  connection.socket.destroy();

  assert.equal(String(await server.download(await server.upload("hello"))), "hello");
  server.signal("SIGTERM");
  await until(() => server.child.process.exitCode !== null, "the exit");
  server.child.process.stderr.resume();
  assert.equal(server.child.process.exitCode, 0);
});
