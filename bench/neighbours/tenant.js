// The well-behaved tenant. It runs in a thread of its own, where no other load delays its clock.

import assert from "node:assert/strict";
import { parentPort, workerData } from "node:worker_threads";

import { Client, content, idOf, KiB, sleep } from "../harness.js";
import { now } from "./clock.js";

/**
 * @typedef {object} Plan
 * @property {string} url
 * @property {string} key
 * @property {string} adminKey
 * @property {string} stored The URL of a small upload, to be downloaded.
 * @property {number} rounds
 * @property {number} deadlineMs How long answers may take after the last round has begun.
 *
 * @typedef {object} Timings
 * @property {Record<string, number[]>} times In ms. A failed or unanswered request has Infinity.
 * @property {Map<string, number>} successes When each upload succeeded, by its id.
 * @property {string} [firstError]
 */

const roundMs = 12.5;
const roundsPerProbe = 4;
const probes = ["/healthz", "/readyz", "/metrics"];

const plan = /** @type {Plan} */ (workerData);
const tenant = new Client(plan);
const admin = new Client({ url: plan.url, key: plan.adminKey });
const bytes = content(16 * KiB);
/** @type {Timings} */
const timings = { times: {}, successes: new Map() };

/**
 * @param {string} name
 * @param {() => Promise<unknown>} request
 */
async function time(name, request) {
  const times = (timings.times[name] ??= []);
  const index = times.push(Infinity) - 1;
  const began = now();
  try {
    await request();
    times[index] = now() - began;
  } catch (error) {
    timings.firstError ??= `${name}: ${String(error).replace(/\s+/g, " ")}`;
  }
}

async function upload() {
  const url = await tenant.upload(bytes);
  timings.successes.set(idOf(url), now());
}

/** @param {string} path */
async function probe(path) {
  assert.equal((await admin.get(path)).status, 200);
}

// Requests start on time whether or not earlier ones were answered, so a stall counts in full.
const requests = [];
const began = now();
for (let round = 0; round < plan.rounds; round++) {
  await sleep(Math.max(0, began + round * roundMs - now()));
  requests.push(time("upload", upload));
  await sleep(roundMs / 2);
  requests.push(time("download", () => tenant.download(plan.stored)));
  const path = probes[round % roundsPerProbe];
  if (path) requests.push(time(path, () => probe(path)));
}
await Promise.race([Promise.all(requests), sleep(plan.deadlineMs)]);
parentPort?.postMessage(timings);
