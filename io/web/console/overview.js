// The throughput plot and the totals: the server's for an administrator, else the key's own.

import { api, may, request } from "./api.js";
import { by_id, element, render } from "./dom.js";
import { size } from "./format.js";
import { Transfer } from "./transfer.js";

/** @typedef {{at: number, received: number, sent: number}} Sample */
/** @typedef {[label: string, value: string, alarming?: boolean]} Total */

const window_ms = 60_000;
const node_memory_ms = 10_000;
const width = 600;
const height = 120;

/** @type {Map<number, {counts: Sample, received: number, sent: number}>} With their rates. */
const nodes = new Map();
/** @type {Sample[]} Bytes a second. */
let rates = [];

/**
 * @param {"received" | "sent"} series
 * @param {number} top
 * @param {number} now
 */
function points(series, top, now) {
  return rates.map((rate) => [
    width * (1 - (now - rate.at) / window_ms),
    height - 1 - ((height - 2) * rate[series]) / top,
  ]);
}

/**
 * Updates one node's rates, and the plot. Behind a load balancer, any node may have answered.
 * @param {number} node The node's start time, so a restarted node is a new one.
 * @param {Sample} counts
 */
function note_counts(node, counts) {
  const before = nodes.get(node)?.counts ?? { ...counts, at: counts.at - 1000 };
  const seconds = (counts.at - before.at) / 1000;
  if (seconds < 0.5) return;
  const received = (counts.received - before.received) / seconds;
  nodes.set(node, { counts, received, sent: (counts.sent - before.sent) / seconds });
  for (const [other, { counts: last }] of nodes)
    if (last.at < counts.at - node_memory_ms) nodes.delete(other);
  plot(counts.at);
}

/** @param {number} now */
function plot(now) {
  const received = [...nodes.values()].reduce((sum, node) => sum + node.received, 0);
  const sent = [...nodes.values()].reduce((sum, node) => sum + node.sent, 0);
  rates = rates.filter((rate) => rate.at > now - window_ms - 2000);
  rates.push({ at: now, received, sent });

  const peak = Math.max(...rates.flatMap((rate) => [rate.received, rate.sent]));
  const top = 2 ** Math.max(20, Math.ceil(Math.log2(peak * 1.1)));
  const line = points("received", top, now);
  by_id("plot-scale").textContent = `${size(top)}/s`;
  for (const [id, path] of Object.entries({
    "line-received": `M${line.join("L")}`,
    "area-received": `M${line.join("L")}V${height}H${line[0]?.[0]}Z`,
    "line-sent": may("admin") ? `M${points("sent", top, now).join("L")}` : "",
  }))
    document.getElementById(id)?.setAttribute("d", path);

  /** @type {(tone: string, label: string, rate: number) => HTMLElement} */
  const legend = (tone, label, rate) =>
    element("div", { class: tone }, element("dt", {}, label), element("dd", {}, `${size(rate)}/s`));
  render(by_id("rates"), [
    legend("received", may("admin") ? "In" : "From this browser", received),
    may("admin") && legend("sent", "Out", sent),
  ]);
}

/** @param {Total[]} totals */
function show_totals(totals) {
  const tiles = totals.map(([label, value, alarming]) =>
    element(
      "div",
      { class: alarming ? "card waiting" : "card" },
      element("dt", {}, label),
      element("dd", {}, value),
    ),
  );
  render(by_id("totals"), tiles);
}

async function refresh_from_metrics() {
  const lines = (await (await request("GET", "metrics")).text()).split("\n");
  /** @type {(series: string) => number} */
  const value = (series) =>
    Number(lines.find((line) => line.startsWith(`berth_${series} `))?.split(" ")[1] ?? 0);
  /** @type {(...states: string[]) => string} */
  const uploads = (...states) =>
    states.reduce((sum, state) => sum + value(`uploads{state="${state}"}`), 0).toLocaleString();

  const [received, sent] = [value("received_bytes_total"), value("sent_bytes_total")];
  note_counts(value("start_time_seconds"), { at: performance.now(), received, sent });
  if (!value("database_up")) return show_totals([["Database", "Not answering", true]]);
  const queued = value("recovery_queue_depth");
  by_id("recovery-count").textContent = String(queued);
  by_id("recovery-count").hidden = queued === 0;
  show_totals([
    ["In progress", uploads("UPLOADING", "VERIFYING", "PUBLISHING")],
    ["Ready", uploads("READY")],
    ["Stored and reserved", size(value("used_bytes"))],
    ["In recovery", queued.toLocaleString(), queued > 0],
  ]);
}

export async function refresh_overview() {
  if (may("admin")) return refresh_from_metrics();
  note_counts(0, { at: performance.now(), received: Transfer.bytes_sent, sent: 0 });
  if (!may("list")) return;
  /** @type {import("./api.js").Tenant} */
  const usage = await api("GET", "usage");
  show_totals([
    ["In progress", usage.open_uploads.toLocaleString()],
    ["Stored and reserved", size(usage.bytes)],
    ["Quota", usage.quota_bytes === null ? "No limit" : size(usage.quota_bytes)],
  ]);
}
