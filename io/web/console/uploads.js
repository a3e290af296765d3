// The live list of uploads, with search and paging.

import { api, may } from "./api.js";
import { open_detail } from "./detail.js";
import { button, by_id, element, render } from "./dom.js";
import { ago, bar, capitalized, moment, name_of, size, state_badge, tones } from "./format.js";

const page_size = 25;
/** A search may read every row. One that takes long is repeated that much less often. */
const rest_factor = 10;
const longest_rest_ms = 10_000;

/** @type {string[]} The cursors that led to the page on show. */
let trail = [];
/** @type {string | null} */
let next_cursor = null;
let fresh_until = 0;

/** @param {import("./api.js").Upload} upload */
function upload_row(upload) {
  const { length, offset } = upload;
  const partial = upload.state === "UPLOADING" && length !== null;
  return element(
    "tr",
    { "data-key": upload.id },
    element("td", {}, button(name_of(upload), () => open_detail(upload), { class: "name" })),
    element("td", { class: "wide quiet" }, upload.tenant),
    element("td", {}, state_badge(upload)),
    element(
      "td",
      { class: "number" },
      partial && element("span", { class: "wide quiet" }, `${size(offset)} of `),
      size(length ?? offset),
      partial && bar(offset, length, "busy", "Committed bytes"),
    ),
    element(
      "td",
      { class: "wide number quiet", title: moment(upload.created_at) },
      ago(upload.created_at),
    ),
  );
}

function query() {
  const search = by_id("search", HTMLInputElement).value.trim();
  const state = by_id("state", HTMLSelectElement).value;
  return new URLSearchParams({ search, state, cursor: trail.at(-1) ?? "", limit: `${page_size}` });
}

export async function refresh_uploads() {
  if (!may("list") || performance.now() < fresh_until) return;
  const asked = query();
  const started = performance.now();
  /** @type {import("./api.js").UploadPage} */
  const page = await api("GET", `uploads?${asked}`);
  if (`${asked}` !== `${query()}`) return;
  fresh_until = started + Math.min(longest_rest_ms, rest_factor * (performance.now() - started));
  next_cursor = page.next_cursor;
  render(by_id("upload-rows"), page.uploads.map(upload_row));
  const empty = by_id("no-uploads");
  empty.hidden = page.uploads.length > 0;
  const filtered = asked.get("search") || asked.get("state");
  empty.textContent = filtered ? "No upload matches." : "No uploads yet.";
  by_id("pages").hidden = trail.length === 0 && !next_cursor;
  by_id("newer").ariaDisabled = String(trail.length === 0);
  by_id("older").ariaDisabled = String(!next_cursor);
}

/** @param {() => void} refresh */
export function set_up_uploads(refresh) {
  const search = by_id("search");
  by_id("state").append(
    ...Object.keys(tones).map((state) => element("option", { value: state }, capitalized(state))),
  );
  /** @param {string[]} cursors */
  const go = (cursors) => {
    trail = cursors;
    next_cursor = null;
    fresh_until = 0;
    refresh();
  };
  search.oninput = by_id("state").onchange = () => go([]);
  by_id("newer").onclick = () => go(trail.slice(0, -1));
  by_id("older").onclick = () => next_cursor && go([...trail, next_cursor]);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    search.focus();
  });
}
