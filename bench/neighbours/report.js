// A trial's figures, set against the targets.

import { median } from "../results.js";
import { rounded, table } from "../tables.js";

/** @import { Scenario } from "./scenarios.js" */
/** @import { Trial } from "./trial.js" */

export const missMark = "MISSED";

const maxMedianRatio = 2;
const maxP99Ratio = 5;
const maxCorePercent = 2;
const maxMib = 100;
/** Kubernetes gives up on a probe after this time by default. */
const maxProbeMs = 1000;
/** An event can arrive before its upload's answer, and a ratio to nearly nothing is only noise. */
const minEventMs = 1;

/** @param {number[]} values */
function p99(values) {
  return [...values].sort((a, b) => a - b)[Math.ceil(0.99 * values.length) - 1];
}

/**
 * @param {string} text
 * @param {boolean} isMet
 */
function marked(text, isMet) {
  return isMet ? text : `${text} ${missMark}`;
}

/** @param {number} ms */
function shown(ms) {
  return ms === Infinity ? "never" : rounded(ms);
}

/**
 * @param {Trial} trial
 * @param {string} name
 */
function lineOf(trial, name) {
  const [isEvent, isProbe] = [name === "event", name.startsWith("/")];
  const times = trial.beside.times[name];
  /**
   * @param {(values: number[]) => number} statistic
   * @param {number} [maxRatio]
   */
  const cells = (statistic, maxRatio) => {
    const [alone, beside] = [statistic(trial.alone.times[name]), statistic(times)];
    const ratio = beside / Math.max(alone, isEvent ? minEventMs : 0);
    const isInRatio = !maxRatio || (Number.isFinite(alone) && ratio <= maxRatio);
    const isMet = isProbe ? beside <= maxProbeMs : isInRatio;
    return [shown(alone), shown(beside), marked(rounded(ratio), isMet)];
  };
  const failures = times.filter((ms) => ms === Infinity).length;
  return [
    isEvent ? "event delay" : name,
    ...cells(median, maxMedianRatio),
    ...cells(p99, isEvent ? undefined : maxP99Ratio),
    marked(`${failures} of ${times.length}`, failures === 0),
  ];
}

/** @param {NonNullable<Trial["rest"]>} rest */
function restOf({ corePercent, mib }) {
  const cpu = marked(`${rounded(corePercent)}% of a core`, corePercent < maxCorePercent);
  return `With no traffic: ${cpu}, ${marked(`${rounded(mib)} MiB`, mib < maxMib)}`;
}

/**
 * Gives Markdown, in which `missMark` follows each figure that is past its target.
 * @param {Scenario} scenario
 * @param {Trial} trial
 */
export function reportOf(scenario, trial) {
  const { wanted, built, buildError, rest, beside } = trial;
  const names = ["upload", "download", "event", "/healthz", "/readyz", "/metrics"];
  const heads = ["ms", "Median alone", "beside", "ratio", "p99 alone", "beside", "ratio", "Failed"];
  const paragraphs = [
    `## ${scenario.name}: ${wanted.toLocaleString("en-US")} ${scenario.title}`,
    table([heads, ...names.map((name) => lineOf(trial, name))]),
    buildError && `The neighbour got ${marked(`${built} of ${wanted}`, false)}. ${buildError}`,
    beside.firstError && `The first error was in ${beside.firstError}`,
    rest && restOf(rest),
  ];
  return paragraphs.filter(Boolean).join("\n\n");
}
