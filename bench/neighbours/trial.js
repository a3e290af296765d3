// One scenario: a new server, on which the tenant is timed alone and then beside the neighbour.

import { once } from "node:events";
import fs from "node:fs";
import { Worker } from "node:worker_threads";

import { mountSlowDisk } from "../../tests/e2e/support/slow-disk.js";
import { content, keyHolder, KiB, sleep, startServer } from "../harness.js";
import { Application, neighbourTenant } from "./application.js";
import { now } from "./clock.js";

/** @import { Context, Scenario } from "./scenarios.js" */
/** @import { Plan, Timings } from "./tenant.js" */

/**
 * @typedef {object} Trial
 * @property {Timings} alone
 * @property {Timings} beside
 * @property {number} wanted How many uploads, events or connections the neighbour should have.
 * @property {number} built How many of them it got.
 * @property {string} [buildError]
 * @property {{ corePercent: number, mib: number }} [rest]
 */

const fullRounds = 400;
const warmUpRounds = 40;
const answerDeadlineMs = 10_000;
const buildDeadlineMs = 60_000;
const buildLanes = 16;

/**
 * Adds the times "event": from an upload's success to its `post-finish`, or 0 if that came first.
 * @param {Plan} plan
 * @param {Application} application
 */
async function timeTenant(plan, { finishes }) {
  const worker = new Worker(new URL("tenant.js", import.meta.url), { workerData: plan });
  const [timings] = /** @type {Timings[]} */ (await once(worker, "message"));
  await worker.terminate();
  const successes = [...timings.successes];
  const deadline = Math.max(...timings.successes.values()) + plan.deadlineMs;
  while (now() < deadline && successes.some(([id]) => !finishes.has(id))) await sleep(50);
  const delays = successes.map(([id, at]) => (finishes.get(id) ?? Infinity) - at);
  timings.times.event = delays.map((ms) => Math.max(0, ms));
  return timings;
}

/**
 * The server's share of a core and its resident memory, once its sessions have left memory.
 * @param {number} pid
 */
async function measureRest(pid) {
  const cpuMs = () => {
    const fields = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
    return 10 * (Number(fields[11]) + Number(fields[12]));
  };
  await sleep(6000);
  const [began, before] = [now(), cpuMs()];
  await sleep(4000);
  const kib = fs.readFileSync(`/proc/${pid}/status`, "utf8").match(/VmRSS:\s*(\d+)/)?.[1];
  return { corePercent: (100 * (cpuMs() - before)) / (now() - began), mib: Number(kib) / 1024 };
}

/**
 * Puts the neighbour in place, as far as the server allows within the deadline.
 * @param {Scenario} scenario
 * @param {Omit<Context, "build">} context
 */
async function beginNeighbour(scenario, context) {
  let [next, built, isOver] = [0, 0, false];
  /** @type {Context["build"]} */
  const build = async (work) => {
    const lane = async () => {
      for (; next < context.count && !isOver; built++) await work(next++);
    };
    await Promise.all(Array.from({ length: buildLanes }, lane));
  };
  const buildError = await Promise.race([
    scenario.begin({ ...context, build }).then(() => undefined, String),
    sleep(buildDeadlineMs).then(() => `The deadline of ${buildDeadlineMs / 1000} s passed.`),
  ]);
  isOver = true;
  return { wanted: context.count, built, buildError };
}

/**
 * @param {Scenario} scenario
 * @param {Application} application
 * @param {Context["disk"] | undefined} disk
 */
function startServerFor(scenario, application, disk) {
  const settings = {
    "hooks-http": `${application.url}/hooks`,
    "hooks-events": "post-create,post-finish",
    "log-level": "error",
    ...(disk && { storage: disk.url }),
    ...(scenario.hasCheck && { "check-url": `${application.url}/check` }),
  };
  const wrapper = scenario.limitsDescriptors ? ["prlimit", `--nofile=${scenario.count}`] : [];
  return startServer(null, settings, { wrapper });
}

/**
 * @param {Scenario} scenario
 * @param {number} scale
 * @returns {Promise<Trial>}
 */
export async function runTrial(scenario, scale) {
  const application = await new Application().start();
  const disk = scenario.onSlowDisk ? await mountSlowDisk() : undefined;
  const server = await startServerFor(scenario, application, disk);
  const end = new AbortController();
  try {
    const tenant = await keyHolder(server, "well-behaved");
    const neighbour = await keyHolder(server, neighbourTenant);
    const plan = {
      url: server.url,
      key: tenant.key,
      adminKey: server.key,
      stored: await tenant.upload(content(16 * KiB)),
      rounds: Math.max(warmUpRounds, Math.ceil(fullRounds * Math.min(scale, 1))),
      deadlineMs: answerDeadlineMs,
    };
    await timeTenant({ ...plan, rounds: warmUpRounds }, application);
    const alone = await timeTenant(plan, application);
    const progress = await beginNeighbour(scenario, {
      neighbour,
      application,
      disk: /** @type {Context["disk"]} */ (disk),
      port: server.port,
      count: Math.ceil(scenario.count * (scenario.limitsDescriptors ? 1 : scale)),
      signal: end.signal,
    });
    const rest = scenario.measuresRest ? await measureRest(server.pid) : undefined;
    return { alone, beside: await timeTenant(plan, application), rest, ...progress };
  } finally {
    end.abort();
    await disk?.clear();
    await server.close();
    application.stop();
  }
}
