// Times the first start on a large store of format 1, and takes the server's peak memory.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { parseArgs } from "node:util";

import { addCopies, copiesTenant, restoreStore } from "../tests/e2e/support/old-store.js";
import { binary, Child, environment, flags, sleep } from "./harness.js";
import { rounded, table } from "./tables.js";

const usage = `Usage: node bench/migration.js [--uploads N] [sqlite] [postgres]

Starts $BERTH, or the release build, on a format 1 store of N finished uploads (default 1000000).
Each has a name and a digest of its own. They have no content, since a migration reads none.`;

/** @param {number} pid */
function peakMemoryMiB(pid) {
  const status = fs.readFileSync(`/proc/${pid}/status`, "utf8");
  return Number(status.match(/^VmHWM:\s+(\d+) kB/m)?.[1]) / 1024;
}

/**
 * Gives the server's URL. A migration may take longer than the tests' servers wait.
 * @param {Child & { stdout?: string }} server
 */
async function untilListening(server) {
  for (; !server.ended; await sleep(10)) {
    const url = server.stdout?.match(/^berth is listening on (\S+)\n/m)?.[1];
    if (url) return url;
  }
  throw new Error(`berth did not start: ${server.stderr}`);
}

/**
 * @param {string} url
 * @param {string} key
 * @returns {Promise<number>}
 */
async function bytesOfCopies(url, key) {
  const headers = { Authorization: `Bearer ${key}` };
  const response = await fetch(`${url}/api/v1/tenants/${copiesTenant}`, { headers });
  return (await response.json()).bytes;
}

/**
 * Gives a row of the table.
 * @param {string} database
 * @param {number} count
 */
async function timeMigration(database, count) {
  const store = await restoreStore({ database, storage: "disk" });
  const describeCopy = await addCopies(store, ["photo"], count, { ownDigests: true });
  if (database === "postgres") await store.sql("VACUUM; CHECKPOINT;");
  execFileSync("sync", ["--file-system", store.dataDir]);

  const settings = { ...store.settings, "data-dir": store.dataDir, listen: "127.0.0.1:0" };
  const began = performance.now();
  const server = new Child(binary, ["serve", ...flags(settings)], { env: environment() });
  try {
    const url = await untilListening(server);
    const figures = [count, (performance.now() - began) / 1000, peakMemoryMiB(server.pid)];
    const bytes = await bytesOfCopies(url, store.manifest.credentials.admin);
    const found = bytes / describeCopy(0).document.length;
    if (found !== count) throw new Error(`The server has ${found} of ${count} uploads.`);
    return [database, ...figures.map(rounded)];
  } finally {
    await server.end("SIGTERM");
  }
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { uploads: { type: "string", default: "1000000" }, help: { type: "boolean" } },
});
const known = ["sqlite", "postgres"];
const count = Number(values.uploads);
const isValid = Number.isInteger(count) && count > 0 && positionals.every((each) => known.includes(each));
if (values.help || !isValid) {
  console.error(usage);
  process.exit(values.help ? 0 : 2);
}

const rows = [["Database", "Uploads", "Until it listens, s", "Peak memory, MiB"]];
for (const database of positionals.length > 0 ? positionals : known)
  rows.push(await timeMigration(database, count));
console.log(table(rows));
