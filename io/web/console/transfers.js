// The drop zone, and the files that this browser sends.

import { may } from "./api.js";
import { announce, button, by_id, element, render } from "./dom.js";
import { badge, bar, capitalized, size } from "./format.js";
import { Transfer } from "./transfer.js";

/** Browsers open six connections to a host. The rest stay free for the page. */
const transfers_at_once = 3;

/** @type {Record<Transfer["phase"], string>} */
const phase_tones = {
  queued: "over",
  sending: "busy",
  retrying: "waiting",
  paused: "waiting",
  ready: "good",
  failed: "failed",
  cancelled: "over",
};

/** @type {Transfer[]} */
let transfers = [];
let drawing = false;

/** @param {Transfer} transfer */
function controls(transfer) {
  /** @type {(verb: string, action: () => unknown) => HTMLElement} */
  const control = (verb, action) =>
    button(verb, action, { "aria-label": `${verb} ${transfer.file.name}` });
  if (transfer.finished) return [];
  return [
    transfer.running || transfer.phase === "queued"
      ? control("Pause", () => transfer.pause())
      : control(transfer.phase === "failed" ? "Retry" : "Resume", () => transfer.resume()),
    control("Cancel", () => transfer.cancel()),
  ];
}

/** @param {Transfer} transfer */
function transfer_row(transfer) {
  const { file, offset, phase } = transfer;
  const tone = phase_tones[phase];
  const label = phase === "sending" && offset === file.size ? "Verifying" : capitalized(phase);
  const title = element(
    "div",
    { class: "title" },
    element("span", { class: "name" }, file.name),
    badge(label, tone),
    element("span", { class: "figures quiet" }, `${size(offset)} of ${size(file.size)}`),
  );
  return element(
    "li",
    { "data-key": transfer.key },
    element(
      "div",
      { class: "summary" },
      title,
      bar(offset, file.size, tone, `Progress of ${file.name}`),
      transfer.problem !== "" && element("p", { class: "bad", role: "alert" }, transfer.problem),
    ),
    element("div", { class: "actions" }, ...controls(transfer)),
  );
}

/** @param {Transfer} transfer */
function is_over(transfer) {
  return transfer.finished || transfer.phase === "failed";
}

function draw() {
  drawing = false;
  by_id("transfers-card").hidden = transfers.length === 0;
  by_id("clear").ariaDisabled = String(!transfers.some(is_over));
  render(by_id("transfers"), transfers.map(transfer_row));
}

function advance() {
  if (!drawing) requestAnimationFrame(draw);
  drawing = true;
  if (transfers.filter((each) => each.running).length < transfers_at_once)
    void transfers.find((each) => each.phase === "queued")?.run();
}

/** @param {Iterable<File>} files */
function add(files) {
  for (const file of files) {
    const added = new Transfer(file, advance);
    if (!transfers.some((each) => !each.finished && each.fingerprint === added.fingerprint))
      transfers.push(added);
  }
  location.hash = "uploads";
  advance();
  // On a small screen the progress would be out of sight.
  requestAnimationFrame(() => by_id("transfers-card").scrollIntoView({ block: "nearest" }));
}

/** @param {DragEvent} event */
function on_drag(event) {
  event.preventDefault();
  by_id("drop").classList.toggle("hovering", event.type === "dragover");
  if (event.type !== "drop" || !event.dataTransfer || !may("upload")) return;
  if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory))
    announce("A folder cannot be uploaded. Drop the files that are in it.");
  else add(event.dataTransfer.files);
}

export function set_up_transfers() {
  const input = by_id("files", HTMLInputElement);
  by_id("choose").onclick = () => input.click();
  input.onchange = () => {
    add(input.files ?? []);
    input.value = "";
  };
  document.ondragover = document.ondragleave = document.ondrop = on_drag;
  by_id("clear").onclick = () => {
    transfers = transfers.filter((each) => !is_over(each));
    draw();
  };
  window.onbeforeunload = (event) => {
    if (transfers.some((each) => each.running)) event.preventDefault();
  };
}

export function stop_transfers() {
  for (const transfer of transfers.splice(0)) transfer.pause();
}
