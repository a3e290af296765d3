// One upload: its facts, its timeline, and what can be done with it.

import { api, may, session } from "./api.js";
import { announce, button, by_id, confirmed, element, render, show_error } from "./dom.js";
import { capitalized, moment, name_of, size, span, state_badge, tones } from "./format.js";

/** @typedef {import("./api.js").Upload} Upload */
/** @typedef {NonNullable<Upload["history"]>[number]} Entry */

const removable_states = ["UPLOADING", "VERIFYING", "READY", "HELD", "CONFLICT"];
let shown_id = "";
/** Whether the error on show is from a failed refresh, and not from a refused action. */
let is_stale = false;

/**
 * Downloads through a signed link, so that the browser need not hold the file in memory.
 * @param {Upload} upload
 */
async function download(upload) {
  const { token } = await api("POST", "links", { upload: upload.id, expires_in: 300 });
  const href = `..${session.identity?.upload_path}${upload.id}?${new URLSearchParams({ token })}`;
  element("a", { href, download: "" }).click();
}

/** @param {Upload} upload */
async function remove(upload) {
  if (!(await confirmed(`Delete ${name_of(upload)}? Its content is removed for good.`, "Delete")))
    return;
  await api("DELETE", `uploads/${upload.id}`);
  by_id("detail", HTMLDialogElement).close();
  announce(`Deleted ${name_of(upload)}.`);
}

/** @param {Upload} upload */
function actions(upload) {
  /** @type {(action: (upload: Upload) => Promise<void>) => () => unknown} */
  const reporting = (action) => () =>
    action(upload).catch((error) => show_error("detail-error", error));
  const readable = upload.state === "READY" && may("share") && may("read");
  const removable = removable_states.includes(upload.state) && may("remove");
  return element(
    "div",
    { class: "actions" },
    readable && button("Download", reporting(download), { "data-key": "download" }),
    removable && button("Delete", reporting(remove), { class: "danger", "data-key": "delete" }),
  );
}

/** @param {[string, Node | string | null][]} pairs */
function facts(pairs) {
  const known = pairs.filter(([, value]) => value !== null);
  const cells = known.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]);
  return element("dl", { class: "facts" }, ...cells);
}

/**
 * The first entry shows its time, and the others how long after the one before they came.
 * @param {Entry} entry
 * @param {number} index
 * @param {Entry[]} history
 */
function timeline_entry({ at, event, detail }, index, history) {
  const before = history[index - 1];
  const when = before ? `+${span(Date.parse(at) - Date.parse(before.at))}` : moment(at);
  const troubled = ["ambiguous", "parked", "postponed"].includes(event);
  return element(
    "li",
    { class: tones[event] ?? (troubled ? "failed" : "over") },
    element(
      "div",
      { class: "title" },
      element("strong", {}, capitalized(event)),
      element("time", { class: "figures quiet", datetime: at, title: moment(at) }, when),
    ),
    detail !== "" && element("p", { class: "quiet" }, detail),
  );
}

/** @param {Upload} upload */
function draw(upload) {
  const { length, offset } = upload;
  const whole = length === null ? "an unknown length" : size(length);
  const metadata = Object.entries(upload.metadata);
  by_id("detail-name").textContent = name_of(upload);
  render(by_id("detail-body"), [
    element("div", { class: "title" }, state_badge(upload), actions(upload)),
    facts([
      ["Id", element("code", {}, upload.id)],
      ["Tenant", upload.tenant],
      ["Size", offset === length ? whole : `${size(offset)} of ${whole}`],
      ["SHA-256", upload.sha256 && element("code", {}, upload.sha256)],
      ["Expires", upload.expires_at && moment(upload.expires_at)],
      ["Reason", upload.reason],
    ]),
    metadata.length > 0 && element("h3", {}, "Metadata"),
    metadata.length > 0 && facts(metadata),
    element("h3", {}, "Timeline"),
    element("ol", { class: "timeline" }, ...(upload.history ?? []).map(timeline_entry)),
  ]);
}

export async function refresh_detail() {
  if (!by_id("detail", HTMLDialogElement).open) return;
  try {
    const upload = await api("GET", `uploads/${shown_id}`);
    if (upload.id === shown_id) draw(upload);
    if (is_stale) show_error("detail-error", null);
    is_stale = false;
  } catch (error) {
    is_stale = true;
    show_error("detail-error", error);
  }
}

/** @param {Upload} upload */
export function open_detail(upload) {
  shown_id = upload.id;
  show_error("detail-error", null);
  draw(upload);
  by_id("detail", HTMLDialogElement).showModal();
  void refresh_detail();
}
