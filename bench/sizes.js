// The sweep of sizes, which looks for a size at which berth's time for an upload jumps.

import { KiB, MiB } from "./harness.js";
import { inScratch, measureOn } from "./measure.js";
import { median } from "./results.js";
import { oneRequest } from "./rows.js";
import { startBerth } from "./servers.js";
import { rounded, table } from "./tables.js";

/** @import { Figures, Load } from "./rows.js" */

/** A step of more than this factor, up or down, is a cliff. */
const cliffFactor = 1.5;

/** A threshold is likely to be a power of two. */
const likelyThresholds = [32, 64, 128, 256].map((kib) => kib * KiB);
const sizes = [
  ...[1, 2, 4, 8, 13, 20, 45, 90, 180, 370, 512, 730, 1024, 1500, 2048, 2900, 4096].map(
    (kib) => kib * KiB,
  ),
  ...likelyThresholds.flatMap((size) => [(size * 7) / 8, size - 1, size + 1, (size * 9) / 8]),
].sort((a, b) => a - b);

/** @type {{ title: string, load: Load, msOf: (figures: Figures) => number }[]} */
const workloads = [
  { title: "One client", load: { dialect: oneRequest }, msOf: (figures) => figures.p50_ms },
  { title: "48 clients", load: { clients: 48 }, msOf: (figures) => 1000 / figures.files_per_s },
];

/** @param {number} size */
function nameOf(size) {
  const kib = Math.round(size / KiB);
  const extra = size - kib * KiB;
  return `${kib} KiB${extra ? ` ${extra > 0 ? "+" : "−"} ${Math.abs(extra)}` : ""}`;
}

/**
 * Each time over the time that is expected from the size before it. The expected time adds the
 * further bytes at the rate of the largest size, so a time that grows evenly has steps of about 1.
 * @param {number[]} sizes In rising order.
 * @param {number[]} times
 */
export function stepsOf(sizes, times) {
  const perByte = Number(times.at(-1)) / Number(sizes.at(-1));
  return times.map((time, i) => time / (times[i - 1] + (sizes[i] - sizes[i - 1]) * perByte));
}

/** @param {number} step */
export function isCliff(step) {
  return step > cliffFactor || step < 1 / cliffFactor;
}

/**
 * Times every size on one server. Even rounds go down the sizes, so that a drift cancels out.
 * @param {(typeof workloads)[number]} workload
 * @param {string} dir
 * @param {number} round
 * @param {number} seconds
 */
async function timeSizes({ title, load, msOf }, dir, round, seconds) {
  const server = await startBerth(dir, []);
  /** @param {number} size */
  const time = async (size) => {
    // The generator sends all sizes in one way, so that it has no threshold of its own.
    const fixed = { ...load, size, seconds, check: 4, "copy-up-to": 4 * MiB };
    return msOf(await measureOn({ name: "", title, figure: "", load: fixed }, server, dir, round));
  };
  try {
    const order = round % 2 ? sizes : sizes.toReversed();
    // The first uploads of a server are slower, so they are not counted.
    await time(order[0]);
    /** @type {number[]} */
    const times = [];
    for (const size of order) times[sizes.indexOf(size)] = await time(size);
    return times;
  } finally {
    await server.stop();
  }
}

/**
 * @param {string} title
 * @param {number[][]} rounds The times of each round.
 */
function summaryOf(title, rounds) {
  /** @param {number[][]} lists */
  const mediansOf = (lists) => sizes.map((_, i) => median(lists.map((list) => list[i])));
  const steps = mediansOf(rounds.map((times) => stepsOf(sizes, times)));
  const cliffs = steps.flatMap((step, i) => {
    if (!isCliff(step)) return [];
    const place = `from ${nameOf(sizes[i - 1])} to ${nameOf(sizes[i])}`;
    return `${title}: there is a cliff ${place}, with a step of ${rounded(step)}.`;
  });
  return { title, times: mediansOf(rounds), steps, cliffs };
}

/**
 * Returns a table and a verdict, as Markdown.
 * @param {string} scratch
 * @param {number} rounds
 * @param {number} scale
 */
export async function sweepSizes(scratch, rounds, scale) {
  const summaries = [];
  for (const workload of workloads) {
    const times = [];
    for (let round = 1; round <= rounds; round++) {
      times.push(await inScratch(scratch, (dir) => timeSizes(workload, dir, round, 0.15 * scale)));
      console.error(`round ${round}, ${workload.title}: done`);
    }
    summaries.push(summaryOf(workload.title, times));
  }
  const columns = [
    ["Size", ...sizes.map(nameOf)],
    ...summaries.flatMap(({ title, times, steps }) => [
      [`${title}, ms`, ...times.map(rounded)],
      ["Step", ...steps.map(rounded)],
    ]),
  ];
  const lines = columns[0].map((_, line) => columns.map((column) => column[line]));
  const cliffs = summaries.flatMap((summary) => summary.cliffs);
  const calm = `There is no cliff: no step is larger than a factor of ${cliffFactor}, up or down.`;
  return `${table(lines)}\n\n${cliffs.join("\n") || calm}`;
}
