// The benchmark's command line. docs/performance.md has the method.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";

import { repository, tempDir } from "./harness.js";
import { chartOf } from "./chart.js";
import { generate } from "./generator.js";
import { inScratch, measure, measureAt } from "./measure.js";
import { allRows, firstRoundOnly, quickRows, runsOn, slowDiskRows } from "./rows.js";
import { givenPeer, standardPeers, startBerth } from "./servers.js";
import { sweepSizes } from "./sizes.js";
import { useSlowDisk } from "./slow-disk.js";
import { soak } from "./soak.js";
import { timeStored } from "./stored.js";
import { markdownOf, rounded, units } from "./tables.js";

/** @import { Results } from "./results.js" */
/** @import { Row } from "./rows.js" */
/** @import { Starter } from "./servers.js" */

const usage = `Usage: ./dev bench [ROW...] [OPTION...]

  --full               every row, and the peers @tus/server, nginx, seaweedfs and minio
  --peer NAME=PROGRAM  another peer; the targets name tusd and tusd-same-work
  --servers A,B        only these servers
  --rounds N           default 3
  --scale X            multiplies each row's size, count or time
  --seconds N          repeat each row's transfers for so long
  --slow-disk          keep all data on a disk of 250 MiB/s and 1 ms a sync; needs root
  --sizes              time berth from 1 KiB to 4 MiB, and name any cliff
  --url URL            run the rows once against a running server, with --key KEY and --pid PID
  --soak MINUTES       a mixed load that samples memory and descriptors
  --stored N           time what might grow with the store, at N uploads and at ten times as many
  --out DIR            default build/bench
  --publish            put the last run of each kind into docs/, and measure nothing

Rows (default: ${quickRows.join(", ")}; on the slow disk: ${slowDiskRows.join(", ")}):
${allRows(1)
  .map((row) => `  ${row.name.padEnd(20)} ${row.title}`)
  .join("\n")}`;

const text = /** @type {const} */ ({ type: "string" });
const toggle = /** @type {const} */ ({ type: "boolean" });

function readArguments() {
  return parseArgs({
    allowPositionals: true,
    options: {
      ...{ help: toggle, full: toggle, publish: toggle, peer: { ...text, multiple: true } },
      ...{ servers: text, rounds: text, scale: text, seconds: text, soak: text, out: text },
      ...{ url: text, key: text, pid: text, stored: text, sizes: toggle, "slow-disk": toggle },
    },
  });
}

/** @typedef {ReturnType<typeof readArguments>["values"]} Options */

/**
 * @param {Options} options
 * @param {"rounds" | "scale" | "seconds" | "soak" | "stored"} name
 */
function positive(options, name) {
  const given = options[name];
  if (given === undefined) return undefined;
  if (!(Number(given) > 0)) throw new Error(`--${name} must be a positive number, not ${given}`);
  return Number(given);
}

/**
 * A row that varies another brings that one along, unless the server is given.
 * @param {string[]} names
 * @param {Options} options
 */
function chooseRows(names, options) {
  const rows = allRows(positive(options, "scale") ?? 1);
  const unknown = names.find((name) => !rows.some((row) => row.name === name));
  if (unknown) throw new Error(`there is no row ${unknown}; --help lists them`);
  const seconds = positive(options, "seconds");
  for (const row of seconds ? rows : []) {
    row.load.seconds = Number(seconds);
    if (!row.once) delete row.load.count;
  }
  if (options.full && names.length === 0) return rows;
  const usual = options["slow-disk"] ? slowDiskRows : quickRows;
  const named = rows.filter((row) => (names.length ? names : usual).includes(row.name));
  if (options.url) return named;
  return rows.filter((row) => named.some((one) => one === row || one.baseline === row.name));
}

/**
 * @param {Options} options
 * @returns {[string, Starter][]}
 */
function chooseServers(options) {
  /** @type {Record<string, Starter>} */
  const known = { berth: startBerth };
  for (const given of options.peer ?? []) {
    const [, name, command] = given.match(/^([^=]+)=(.+)$/) ?? [];
    if (!name) throw new Error(`--peer takes NAME=PROGRAM, not ${given}`);
    known[name] = givenPeer(command);
  }
  if (options.full || options.servers) Object.assign(known, standardPeers);
  return (options.servers?.split(",") ?? Object.keys(known)).map((name) => {
    if (!known[name]) throw new Error(`there is no server ${name}`);
    return [name, known[name]];
  });
}

/** This run's command, without its directories, and the machine. */
function describeRun() {
  const cores = `${os.availableParallelism()} cores (${os.cpus()[0].model})`;
  const words = process.argv.slice(2).map((word) => word.replace(/\/\S*\//g, ""));
  return {
    command: ["./dev bench", ...words].join(" "),
    machine: `${cores}, ${Math.round(os.totalmem() / 2 ** 30)} GiB, Linux ${os.release()}`,
  };
}

/**
 * Puts each row soon after its baseline, because a machine's speed drifts.
 * @param {Row[]} rows
 */
function inRunningOrder(rows) {
  /** @type {(row: Row) => Row[]} */
  const family = (row) => [row, ...rows.filter((one) => one.baseline === row.name).flatMap(family)];
  return rows.filter((row) => !rows.some((one) => one.name === row.baseline)).flatMap(family);
}

/**
 * Each round runs every row on every server, and the servers take turns to go first.
 * @param {Results} results
 * @param {[string, Starter][]} servers
 * @param {number} round
 * @param {string} scratch
 */
async function runRound(results, servers, round, scratch) {
  const first = round % servers.length;
  const rotated = [...servers.slice(first), ...servers.slice(0, first)];
  const order = rotated.filter(([name]) => round === 0 || !firstRoundOnly.includes(name));
  for (const row of inRunningOrder(results.rows).filter((each) => round === 0 || !each.once)) {
    for (const [name, start] of order.filter(([each]) => runsOn(row, each))) {
      try {
        const starter = row.server ? standardPeers[row.server] : start;
        const figures = await measure(row, starter, scratch, round + 1);
        ((results.rounds[row.name] ??= {})[name] ??= []).push(figures);
        const headline = `${rounded(figures[row.figure])} ${units[row.figure]}`;
        console.error(`round ${round + 1}, ${row.name}, ${name}: ${headline}`);
      } catch (error) {
        results.failures.push(`${row.name} on ${name}: ${String(error).trim().split("\n")[0]}`);
        console.error(`round ${round + 1}, ${row.name}, ${name}: ${error}`);
      }
    }
  }
}

/**
 * @param {Row[]} rows
 * @param {Options} options
 * @param {string} out
 */
async function compare(rows, options, out) {
  const servers = chooseServers(options);
  /** @type {Results} */
  const results = { ...describeRun(), rows, limits: [], rounds: {}, failures: [] };
  const scratch = tempDir("bench");
  const slow = options["slow-disk"];
  const limitMib = (slow ? 256 : 1024) * Math.min(1, positive(options, "scale") ?? 1);
  const size = `${Math.ceil(limitMib)}MiB`;
  const stem = path.join(out, slow ? "slow-disk" : "results");
  for (let round = 0; round < (positive(options, "rounds") ?? 3); round++) {
    results.limits.push(await inScratch(scratch, (limits) => generate({ limits, size })));
    await runRound(results, servers, round, scratch);
    fs.writeFileSync(`${stem}.json`, JSON.stringify(results, null, 2));
    fs.writeFileSync(`${stem}.md`, `${markdownOf(results)}\n`);
    if (!slow) fs.writeFileSync(path.join(out, "chart.svg"), chartOf(results));
  }
  console.log(`\n${markdownOf(results)}\n\nThe results are in ${out}.`);
  return results.failures.length === 0;
}

/**
 * @param {Options} options
 * @param {string} out
 */
async function sweep(options, out) {
  const [rounds, scale] = [positive(options, "rounds") ?? 3, positive(options, "scale") ?? 1];
  const { command, machine } = describeRun();
  const found = await sweepSizes(tempDir("sizes"), rounds, scale);
  const report = `\`${command}\` on ${machine}.\n\n${found}\n`;
  fs.writeFileSync(path.join(out, "sizes.md"), report);
  console.log(`\n${report}`);
}

/**
 * Each kind of run has its place in the page. A place keeps its text if `out` has no such run.
 * @param {string} out
 */
function publish(out) {
  const page = path.join(repository, "docs/performance.md");
  const fileOf = (/** @type {string} */ kind) => path.join(out, `${kind}.md`);
  const kinds = ["results", "slow-disk", "sizes"].filter((kind) => fs.existsSync(fileOf(kind)));
  if (kinds.length === 0) throw new Error(`there are no results in ${out}`);
  let text = fs.readFileSync(page, "utf8");
  for (const kind of kinds) {
    const place = new RegExp(`(?<=<!-- ${kind} -->\n)[^]*(?=<!-- end of ${kind} -->)`);
    if (!place.test(text)) throw new Error(`${page} has no mark <!-- ${kind} -->`);
    text = text.replace(place, () => fs.readFileSync(fileOf(kind), "utf8"));
  }
  fs.writeFileSync(page, text);
  if (kinds.includes("results")) {
    fs.copyFileSync(path.join(out, "chart.svg"), path.join(repository, "docs/performance.svg"));
  }
}

/** Tells whether all went well. A missed target is a result, and no failure. */
async function main() {
  const { values: options, positionals } = readArguments();
  const out = options.out ?? path.join(repository, "build/bench");
  const minutes = positive(options, "soak");
  fs.mkdirSync(out, { recursive: true });
  if (options["slow-disk"] && !options.help && !options.publish) await useSlowDisk();
  if (options.help) {
    console.log(usage);
  } else if (options.publish) {
    publish(out);
  } else if (minutes) {
    const outcome = await soak(tempDir("soak"), minutes);
    fs.writeFileSync(path.join(out, "soak.json"), JSON.stringify(outcome, null, 2));
    return outcome.passed;
  } else if (options.sizes) {
    await sweep(options, out);
  } else if (options.stored) {
    console.log(await timeStored(tempDir("stored"), Number(positive(options, "stored"))));
  } else if (options.url) {
    const { url, key = process.env.BERTH_KEY ?? "", pid } = options;
    for (const row of chooseRows(positionals, options)) {
      const figures = await measureAt(row, { url, key, seed: 1, ...(pid && { pid }) }, tempDir());
      console.log(JSON.stringify({ row: row.name, ...figures }));
    }
  } else {
    return compare(chooseRows(positionals, options), options, out);
  }
  return true;
}

try {
  process.exitCode = (await main()) ? 0 : 1;
} catch (error) {
  console.error(`bench: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 2;
}
