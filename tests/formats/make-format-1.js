// Makes the archives in tests/formats/1 with the first release, commit 3f06004:
//
//   BERTH=path/to/that/berth node tests/formats/make-format-1.js
//
// It needs Debian's faketime, PostgreSQL, and minio on the PATH. An archive holds:
//
//   data/          the data directory, with the files' times to the nanosecond
//   database.sql   the dump, on PostgreSQL
//   bucket/        the objects and the open multipart uploads, on S3
//   manifest.json  the credentials, and what that release said about everything in the store
//
// The clock stands in 2024, so every lease has lapsed and every event is due when a test opens the
// store. Grants and links are minted 90 years later, and uploads last for 100.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { output, sha256, startPostgres, tempDir } from "../e2e/support/index.js";
import { madeOn, Upgrade, without } from "../e2e/support/manifest.js";
import { archiveOf, restoreStore, Store, storeKinds } from "../e2e/support/old-store.js";
import { startReceiver } from "../e2e/support/receiver.js";
import { recordBucket } from "./bucket-recorder.js";
import { Filling, settings } from "./fill-format-1.js";

const library = (await output("faketime", ["-m", "-f", "+0", "printenv", "LD_PRELOAD"])).trim();
const daysAgo = Math.floor((Date.now() - madeOn) / 86_400_000);
const pastClock = {
  LD_PRELOAD: library,
  FAKETIME: `-${daysAgo}d`,
  FAKETIME_DONT_FAKE_MONOTONIC: "1",
  FAKETIME_FORCE_MONOTONIC_FIX: "0",
  NO_FAKE_STAT: "1",
};

/** berth goes by the database's clock. So a second PostgreSQL, in the past, holds the originals. */
async function startPastPostgres() {
  Object.assign(process.env, pastClock);
  const postgres = await startPostgres();
  for (const name of Object.keys(pastClock)) delete process.env[name];
  return postgres;
}

async function fill(t, store) {
  const server = store.server(t.name, settings);
  t.after(() => server.close());
  const filling = new Filling(store, server);
  const receiver = await startReceiver(t, (call) => filling.answerHook(call));

  Object.assign(server.env, pastClock);
  await server.start();
  await filling.addKeys();
  await filling.addUploadsWithoutHooks();
  server.env.FAKETIME = `+${90 * 365 - daysAgo}d`;
  await server.restart();
  await filling.mintTokens();
  Object.assign(server.env, pastClock);
  await server.restart({ "hooks-http": receiver.url, "expire-unstarted": "200ms" });
  await filling.addExpired();
  await server.restart({ ...settings, "verdict-wait": "3s" });
  await filling.addFinished();
  await filling.addUnfinished();
  await filling.addConcatenations();
  await filling.addUploadsOfEachCredential();
  await filling.addEnded();
  await filling.addConflict();
  await filling.addSealed();
  await filling.addWorkUnderWay();

  for (const upload of filling.uploads) {
    upload.document = JSON.parse(await filling.command("show", "--json", upload.id));
    assert.equal(upload.document.state, upload.state, upload.name);
  }
  const { credentials, link, grants, quota, uploads } = filling;
  return { settings, credentials, link, grants, quota, uploads };
}

async function saveStore(store, recorder, dir) {
  if (recorder) await recorder.save(path.join(dir, "bucket"));
  if (!store.settings.database) return;
  const dump = await output("pg_dump", ["--no-owner", store.settings.database]);
  // Older versions of psql do not know these two commands.
  fs.writeFileSync(path.join(dir, "database.sql"), dump.replace(/^\\(un)?restrict .*\n/gm, ""));
}

async function pack(kind, dir, manifest) {
  fs.writeFileSync(path.join(dir, "manifest.json"), JSON.stringify(manifest, null, 1));
  const format = ["--format=posix", "--pax-option=delete=atime,delete=ctime", "--sort=name"];
  const owner = ["--owner=0", "--group=0", "--numeric-owner"];
  await output("tar", ["-c", "-I", "gzip -9", "-f", archiveOf(kind), ...format, ...owner, "-C", dir, "."]);
}

function apiQuestions({ credentials }) {
  const tenants = ["default", "anonymous", "acme", "globex", "small", "unused"];
  const lists = ["small", "anonymous"].map((tenant) => `tenant=${tenant}`);
  lists.push("state=HELD", "state=LOST", "search=REPORT", "search=Imported-");
  const paths = ["/keys", ...tenants.map((name) => `/tenants/${name}`), ...lists.map((query) => `/uploads?${query}`)];
  return [
    ...[...paths, "/recovery"].map((path) => ({ by: "admin", path })),
    ...Object.keys(without(credentials, "anonymous")).map((by) => ({ by, path: "/me" })),
    ...["acme", "reader", "globex", "small", "revoked"].map((by) => ({ by, path: "/usage" })),
  ];
}

/** These questions change a store, so the release answers them on a copy of it. */
async function askRelease(t, kind) {
  const store = await restoreStore(kind);
  const waiting = Number(await store.sql("SELECT COUNT(*) FROM outbox;"));
  const upgrade = await Upgrade.prepare(t, store);
  const { manifest } = upgrade;
  await upgrade.server.start();
  await upgrade.settle();
  await upgrade.untilOutboxIsEmpty();
  const delivered = upgrade.deliveredEvents();
  const events = [...delivered.values()].flat();
  assert.equal(events.length, waiting);
  assert.equal(new Set(events.map(({ Type }) => Type)).size, 7, "An event of every kind waits.");
  for (const upload of manifest.uploads) {
    upload.events = delivered.get(upload.id) ?? [];
    upload.answers = await upgrade.transferAnswers(upload);
    const { download } = upload.answers;
    if (download.status === 200) assert.equal(download.sha256, sha256(upgrade.bytesOf(upload)));
  }
  manifest.api = apiQuestions(manifest);
  for (const question of manifest.api) question.answer = await upgrade.apiAnswer(question);
  manifest.check = await upgrade.check();
  return manifest;
}

const pastPostgres = await startPastPostgres();

for (const kind of storeKinds) {
  test(`${kind.database} and ${kind.storage}`, async (t) => {
    const dir = tempDir("archive");
    const store = await Store.empty(kind, path.join(dir, "data"));
    if (store.settings.database) store.settings.database = await pastPostgres.createDatabase();
    const recorder = store.s3 && (await recordBucket(store));
    if (recorder) store.settings["s3-endpoint"] = recorder.endpoint;
    const manifest = await fill(t, store);
    assert.equal(Number(await store.sql("SELECT version FROM store;")), 1, "BERTH is a later release.");
    await saveStore(store, recorder, dir);
    await pack(kind, dir, manifest);
    await pack(kind, dir, await askRelease(t, kind));
  });
}
