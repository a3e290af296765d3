// The record of a run, and the arithmetic on it.

/** @import { Figures, Row, Target } from "./rows.js" */

/**
 * @typedef {object} Results
 * @property {string} command
 * @property {string} machine
 * @property {Row[]} rows
 * @property {Figures[]} limits
 * @property {Record<string, Record<string, Figures[]>>} rounds By row, then by server.
 * @property {string[]} failures
 */

/** @param {string} figure */
export function moreIsBetter(figure) {
  return figure.endsWith("_per_s");
}

/** @param {number[]} values */
export function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/**
 * @param {Figures[]} rounds
 * @returns {Figures}
 */
export function medians(rounds = []) {
  const names = Object.keys(rounds[0] ?? {});
  return Object.fromEntries(names.map((name) => [name, median(rounds.map((one) => one[name]))]));
}

/**
 * The disk's durable rate by its better method, the time of a sync, and the rate of SHA-256.
 * @param {Results} results
 */
export function limitsOf(results) {
  const found = medians(results.limits);
  const disk = Math.max(found.disk_buffered_mib_per_s, found.disk_write_back_mib_per_s);
  const sha256 = found.sha256_mib_per_s;
  return { disk, syncMs: found.sync_ms, sha256, lower: Math.min(disk, sha256) };
}

/**
 * berth's figure over the one that the target names. NaN if either was not measured.
 * @param {Results} results
 * @param {Row} row
 * @param {Target} target
 */
export function ratioOf(results, row, { figure, of }) {
  /** @type {(name: string | undefined, server: string) => number} */
  const find = (name, server) => medians(results.rounds[name ?? ""]?.[server])[figure] ?? NaN;
  const own = find(row.name, "berth");
  if (of === "limit") return own / limitsOf(results).lower;
  if (of === "baseline") return own / find(row.baseline, "berth");
  if (!of) return own;
  const others = [of].flat().map((server) => find(row.name, server));
  return own / (moreIsBetter(figure) ? Math.max(...others) : Math.min(...others));
}

/**
 * @param {Results} results
 * @param {Row} row
 */
export function verdictOf(results, row) {
  const outcomes = (row.any ?? row.all ?? []).map((target) => {
    const ratio = ratioOf(results, row, target);
    if (Number.isNaN(ratio)) return "not measured";
    return ratio >= (target.least ?? 0) && ratio <= (target.most ?? Infinity) ? "met" : "missed";
  });
  const order = row.any ? ["met", "not measured", "missed"] : ["missed", "not measured", "met"];
  return order.find((verdict) => outcomes.some((outcome) => outcome === verdict)) ?? "";
}
