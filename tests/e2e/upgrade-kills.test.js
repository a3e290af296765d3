// SIGKILL at random moments of the migration from format 1. BERTH_TEST_MIGRATION_KILLS says how often.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { sleep } from "./support/index.js";
import { assertHolds, manifestClaims, Upgrade } from "./support/manifest.js";
import { addCopies, copiesTenant, restoreStore } from "./support/old-store.js";

const wantedKills = Number(process.env.BERTH_TEST_MIGRATION_KILLS ?? 10);
const copyCount = 20_000;
const originals = ["photo", "odd-metadata", "decomposed-name", "wrong-digest", "deleted"];

const migrating = /migrat/i;
const listening = /^berth is listening/m;
const logOf = (child) => child.stdout + child.stderr;

/** A store with enough rows and waiting events for many batches. */
async function enlargedStore(database) {
  const store = await restoreStore({ database, storage: "disk" });
  const describeCopy = await addCopies(store, originals, copyCount, { withEvents: 1000 });
  const copies = Array.from({ length: copyCount }, (_, n) => describeCopy(n));
  const published = ({ id }) => path.join(store.dataDir, "published", id);
  for (const copy of copies.filter(({ document }) => document.state === "READY"))
    fs.linkSync(published(copy.original), published(copy));
  return { store, copies };
}

/** Resolves as soon as the log matches. Polling would miss the first moments after that. */
function logged(child, pattern) {
  return new Promise((resolve) => {
    for (const stream of [child.process.stdout, child.process.stderr])
      stream.on("data", () => pattern.test(logOf(child)) && resolve());
  });
}

/** Starts the server undisturbed, and gives the milliseconds that its migration took. */
async function timeMigration(server) {
  const started = server.start();
  const times = [migrating, listening].map((line) => logged(server.child, line).then(() => performance.now()));
  await started;
  assert.match(logOf(server.child), migrating, "The server logged no migration.");
  const [began, ended] = await Promise.all(times);
  return ended - began;
}

/**
 * Starts the server, and kills it `delayMs` after it logs its migration, unless it listens by then.
 * Tells whether the kill landed inside the migration.
 */
async function startAndKill(server, delayMs) {
  const started = server.start();
  const { child } = server;
  await Promise.race([started, logged(child, migrating).then(() => sleep(delayMs))]);
  if (listening.test(child.stdout)) return started.then(() => false);
  const { signal } = await server.kill();
  assert.equal(signal, "SIGKILL", logOf(child));
  await started.catch(() => {});
  if (!listening.test(child.stdout)) return true;
  await server.start();
  return false;
}

async function assertWhole(upgrade, copies) {
  for (const assertClaim of Object.values(manifestClaims)) await assertClaim(upgrade, copies);
  const { server } = upgrade;
  for (const copy of copies.filter((_, n) => n % 499 === 0))
    assertHolds(await server.status(upgrade.urlOf(copy)), copy.document, copy.id);
  const ready = copies.filter(({ document }) => document.state === "READY");
  const bytes = ready.reduce((sum, { document }) => sum + document.length, 0);
  assertHolds((await server.api("GET", `/tenants/${copiesTenant}`)).json, { bytes, open_uploads: 0 }, "usage");
}

/** Has `migrate` bring a server up on a new copy of the old store, and asserts that nothing is lost. */
async function round(t, database, migrate) {
  const { store, copies } = await enlargedStore(database);
  const upgrade = await Upgrade.prepare(t, store);
  const outcome = await migrate(upgrade.server);
  await assertWhole(upgrade, copies);
  await upgrade.server.close();
  return outcome;
}

for (const database of ["sqlite", "postgres"]) {
  test(`a migration on ${database} that is killed at random moments loses nothing`, async (t) => {
    const migrationMs = await round(t, database, timeMigration);
    let kills = 0;
    let rounds = 0;
    for (; kills < wantedKills && rounds < 2 * wantedKills; rounds++) {
      await round(t, database, async (server) => {
        for (; kills < wantedKills; kills++)
          if (!(await startAndKill(server, (Math.random() * migrationMs) / 2))) return;
        await server.start();
      });
    }
    t.diagnostic(`${kills} kills in ${rounds} migrations of about ${Math.round(migrationMs)} ms`);
    assert.equal(kills, wantedKills, "Too few kills landed inside a migration.");
  });
}
