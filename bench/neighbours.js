// Times a well-behaved tenant alone, and beside each kind of bad neighbour.

import { parseArgs } from "node:util";

import { needsSlowDisk } from "../tests/e2e/support/slow-disk.js";
import { missMark, reportOf } from "./neighbours/report.js";
import { scenarios } from "./neighbours/scenarios.js";
import { runTrial } from "./neighbours/trial.js";

const usage = `Usage: node bench/neighbours.js [SCENARIO...] [--scale F]

A tenant makes 80 uploads and 80 downloads of 16 KiB a second for five seconds, first alone and then
beside the neighbour. Beside it, medians may be 2 times as long, the p99 of requests 5 times, and
probes 1 s. An event delay under 1 ms counts as 1 ms. What fails, or is still unanswered 10 s after
the last request, counts as "never". The exit status is 1 if a target is missed.

  --scale F   multiplies the neighbour's count; below 1, it also takes fewer samples

Scenarios (default: all):
${scenarios.map((each) => `  ${each.name.padEnd(18)} ${each.count} ${each.title}`).join("\n")}`;

function readArguments() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { help: { type: "boolean" }, scale: { type: "string", default: "1" } },
  });
  const scale = Number(values.scale);
  if (!(scale > 0 && scale <= 10)) {
    throw new Error(`--scale must be above 0 and at most 10, not ${values.scale}`);
  }
  const named = positionals.map((name) => {
    const scenario = scenarios.find((each) => each.name === name);
    if (!scenario) throw new Error(`${name} is no scenario; see --help`);
    return scenario;
  });
  return { help: values.help, scale, chosen: named.length > 0 ? named : scenarios };
}

/** Gives the exit status. */
async function main() {
  const { help, scale, chosen } = readArguments();
  if (help) {
    console.log(usage);
    return 0;
  }
  const missed = [];
  for (const scenario of chosen) {
    if (scenario.onSlowDisk && needsSlowDisk.skip) {
      console.log(`## ${scenario.name}: skipped, because ${needsSlowDisk.skip}\n`);
      continue;
    }
    const report = reportOf(scenario, await runTrial(scenario, scale));
    console.log(`${report}\n`);
    if (report.includes(missMark)) missed.push(scenario.name);
  }
  console.log(`Scenarios that missed a target: ${missed.join(", ") || "none"}`);
  return missed.length > 0 ? 1 : 0;
}

const status = await main().catch((error) => {
  console.error(error.message);
  return 2;
});
// The neighbours' timers would keep the process alive.
process.exit(status);
