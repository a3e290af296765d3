// The recovery queue and its actions.

import { api } from "./api.js";
import { open_detail } from "./detail.js";
import { announce, button, by_id, confirmed, element, render } from "./dom.js";
import { ago, badge, name_of, size, state_badge } from "./format.js";

/** @typedef {import("./api.js").Upload} Upload */

/**
 * @param {Upload} upload
 * @param {"retry" | "abandon"} action
 */
async function act(upload, action) {
  const name = name_of(upload);
  const warning = `Abandon ${name}? It becomes lost, and its content is removed for good.`;
  if (action === "abandon" && !(await confirmed(warning, "Abandon"))) return;
  try {
    await api("POST", `recovery/${upload.id}/${action}`);
    announce(action === "retry" ? `Retrying ${name}.` : `Abandoned ${name}.`);
  } catch (error) {
    announce(error instanceof Error ? error.message : String(error));
  }
}

/** @param {Upload} upload */
function queue_row(upload) {
  if (!upload.recovery) return null;
  const { since, attempts, parked, last_error } = upload.recovery;
  const name = name_of(upload);
  const facts = [upload.tenant, size(upload.length ?? upload.offset), `queued ${ago(since)}`];
  if (attempts > 0) facts.push(attempts === 1 ? "1 attempt" : `${attempts} attempts`);
  return element(
    "li",
    { "data-key": upload.id },
    element(
      "div",
      { class: "summary" },
      element(
        "div",
        { class: "title" },
        button(name, () => open_detail(upload), { class: "name" }),
        state_badge(upload),
        parked && badge("Parked", "waiting"),
      ),
      !!last_error && element("p", {}, last_error),
      element("p", { class: "quiet" }, facts.join(" · ")),
    ),
    element(
      "div",
      { class: "actions" },
      button("Retry", () => act(upload, "retry"), { "aria-label": `Retry ${name}` }),
      button("Abandon", () => act(upload, "abandon"), {
        "aria-label": `Abandon ${name}`,
        class: "danger",
      }),
    ),
  );
}

export async function refresh_recovery() {
  /** @type {import("./api.js").UploadPage} */
  const page = await api("GET", "recovery?limit=200");
  render(by_id("recovery-rows"), [
    ...page.uploads.map(queue_row),
    page.next_cursor !== null &&
      element("li", { class: "quiet" }, "There are more. The command berth recovery lists all."),
  ]);
  by_id("no-recovery").hidden = page.uploads.length > 0;
}
