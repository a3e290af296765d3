// How sizes, times and states are shown.

import { element } from "./dom.js";

/** @typedef {import("./api.js").Upload} Upload */

/**
 * The class that colours each state.
 * @type {Record<string, string>}
 */
export const tones = {
  UPLOADING: "busy",
  VERIFYING: "waiting",
  PUBLISHING: "waiting",
  READY: "good",
  HELD: "over",
  CONFLICT: "failed",
  REJECTED: "failed",
  CANCELLED: "over",
  EXPIRED: "over",
  DELETED: "over",
  LOST: "failed",
};

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const value = bytes / 1024 ** power;
  return `${Number(value.toFixed(power === 0 || value >= 100 ? 0 : 1))} ${units[power]}`;
}

/** @param {string} word */
export function capitalized(word) {
  return word.charAt(0).toUpperCase() + word.slice(1).toLowerCase();
}

/** @param {number} milliseconds */
export function span(milliseconds) {
  const minutes = Math.floor(milliseconds / 60_000);
  if (milliseconds < 1000) return `${Math.max(0, milliseconds)} ms`;
  if (minutes < 1) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (minutes < 60) return `${minutes} min`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h`;
  return `${Math.floor(minutes / (24 * 60))} days`;
}

/** @param {string} time */
export function ago(time) {
  const milliseconds = Date.now() - Date.parse(time);
  return milliseconds < 60_000 ? "just now" : `${span(milliseconds)} ago`;
}

/** @param {string} time */
export function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** @param {Upload} upload */
export function name_of(upload) {
  return upload.metadata.filename || upload.metadata.name || upload.id;
}

/**
 * @param {string} text
 * @param {string} [tone]
 */
export function badge(text, tone = "over") {
  return element("span", { class: `badge ${tone}` }, text);
}

/** @param {Upload} upload */
export function state_badge(upload) {
  if (upload.ambiguous) return badge("Ambiguous", "failed");
  return badge(capitalized(upload.state), tones[upload.state]);
}

/**
 * @param {number} value
 * @param {number} whole
 * @param {string} tone
 * @param {string} label
 */
export function bar(value, whole, tone, label) {
  const share = whole > 0 ? Math.min(1, value / whole) : 1;
  return element("progress", { value: share, class: tone, "aria-label": label });
}
