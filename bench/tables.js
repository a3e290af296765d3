// A run as Markdown, aligned so that it reads in a terminal too.

import { limitsOf, medians, ratioOf, verdictOf } from "./results.js";
import { hasPeers } from "./rows.js";

/** @import { Results } from "./results.js" */
/** @import { Row, Target } from "./rows.js" */

/** @type {Record<string, string>} */
export const units = {
  mib_per_s: "MiB/s",
  files_per_s: "files/s",
  p50_ms: "ms (p50)",
  p99_ms: "ms (p99)",
  peak_mib: "MiB of memory",
  cpu_s_per_gib: "CPU s/GiB",
  s3_requests_per_chunk: "requests a chunk",
};

/** @param {number | undefined} value */
export function rounded(value) {
  if (!Number.isFinite(value)) return "–";
  return Number(value).toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

/** @param {string[][]} lines */
export function table(lines) {
  const widths = lines[0].map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  const rule = widths.map((width) => "-".repeat(width));
  return [lines[0], rule, ...lines.slice(1)]
    .map((line) => `| ${line.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`)
    .join("\n");
}

/**
 * @param {Results} results
 * @param {Row} row
 */
function targetsOf(results, row) {
  /** @param {Target} target */
  const describe = (target) => {
    const bound = target.least ? `≥ ${target.least}` : `≤ ${target.most}`;
    const label = target.figure === row.figure ? "" : `${units[target.figure]}: `;
    const { of } = target;
    const other = Array.isArray(of) ? `the faster of ${of.join(" and ")}` : of;
    const unit = of ? `× ${of === "baseline" ? row.baseline : other}` : "";
    return `${label}${rounded(ratioOf(results, row, target))}${unit} (${bound})`;
  };
  const unbounded = { figure: row.figure, of: "baseline" };
  const targets = row.any ?? row.all;
  if (!targets) return `${rounded(ratioOf(results, row, unbounded))}× ${row.baseline}`;
  return targets.map(describe).join(row.any ? " or " : " and ");
}

/**
 * @param {Results} results
 * @param {Row[]} rows
 */
function headlineTable(results, rows) {
  const servers = [...new Set(rows.flatMap((row) => Object.keys(results.rounds[row.name])))];
  return table([
    ["Work", "Unit", ...servers, "berth's ratio (target)", "Verdict"],
    ...rows.map((row) => [
      `\`${row.name}\`: ${row.title}`,
      units[row.figure],
      ...servers.map((server) => rounded(medians(results.rounds[row.name][server])[row.figure])),
      targetsOf(results, row),
      verdictOf(results, row),
    ]),
  ]);
}

/**
 * @param {Results} results
 * @param {Row[]} rows
 */
function detailTable(results, rows) {
  const figures = ["mib_per_s", "files_per_s", "p50_ms", "p99_ms", "cores", "peak_mib"];
  return table([
    ["Row", "Server", "Rounds", "MiB/s", "Files/s", "p50 ms", "p99 ms", "Cores", "Peak MiB"],
    ...rows.flatMap((row) =>
      Object.entries(results.rounds[row.name]).map(([server, rounds]) => [
        ...[row.name, server, String(rounds.length)],
        ...figures.map((figure) => rounded(medians(rounds)[figure])),
      ]),
    ),
  ]);
}

/** @param {Results} results */
export function markdownOf(results) {
  const rows = results.rows.filter((row) => results.rounds[row.name]);
  const compared = rows.filter(hasPeers);
  const varied = rows.filter((row) => !hasPeers(row));
  const { disk, syncMs, sha256 } = limitsOf(results);
  return [
    `\`${results.command}\` on ${results.machine}.`,
    `The disk writes ${rounded(disk)} MiB/s durably, and one core hashes ${rounded(sha256)} MiB/s.
The lower of the two is the \`limit\`. Overwriting one block and syncing it takes ${rounded(syncMs)} ms.`,
    ...[compared, varied].map((some) => some.length && headlineTable(results, some)),
    detailTable(results, rows),
    ...results.failures.map((failure) => `Failed: ${failure}`),
  ]
    .filter(Boolean)
    .join("\n\n");
}
