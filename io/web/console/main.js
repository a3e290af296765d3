// Signing in, switching between sections, and keeping the visible one fresh.

import { Problem, api, may, session } from "./api.js";
import { refresh_detail } from "./detail.js";
import { by_id, show_error } from "./dom.js";
import { refresh_overview } from "./overview.js";
import { refresh_recovery } from "./recovery.js";
import { refresh_tenants } from "./tenants.js";
import { set_up_transfers, stop_transfers } from "./transfers.js";
import { refresh_uploads, set_up_uploads } from "./uploads.js";

const refresh_interval_ms = 1000;

const uploads_section = { name: "uploads", scope: "", refresh: refresh_uploads };
const sections = [
  uploads_section,
  { name: "tenants", scope: "list", refresh: refresh_tenants },
  { name: "recovery", scope: "admin", refresh: refresh_recovery },
];

let current = uploads_section;
let refreshing = false;
let asked_again = false;

function sign_out() {
  stop_transfers();
  sessionStorage.clear();
  location.reload();
}

/** One refresh runs at a time, so a slow server is not asked faster than it answers. */
async function refresh() {
  if (document.hidden || !session.identity) return;
  asked_again = refreshing;
  if (refreshing) return;
  refreshing = true;
  const parts = [refresh_overview(), current.refresh(), refresh_detail()];
  const outcomes = await Promise.allSettled(parts);
  refreshing = false;
  const error = outcomes.find((outcome) => outcome.status === "rejected")?.reason;
  if (error instanceof Problem && error.status === 401) return sign_out();
  show_error("trouble", error);
  if (asked_again) void refresh();
}

function show_section() {
  if (!session.identity) return;
  const allowed = sections.filter(({ scope }) => !scope || may(scope));
  current = allowed.find(({ name }) => location.hash === `#${name}`) ?? uploads_section;
  for (const section of sections) {
    const tab = /** @type {HTMLElement} */ (document.querySelector(`[href="#${section.name}"]`));
    tab.hidden = !allowed.includes(section);
    tab.ariaCurrent = section === current ? "page" : null;
    by_id(`${section.name}-view`).hidden = section !== current;
  }
  void refresh();
}

/** @param {string} key */
async function sign_in(key) {
  if (!/^[!-~]+$/.test(key)) throw new Error("A key has no spaces or special characters.");
  session.key = key;
  /** @type {import("./api.js").Identity} */
  const identity = await api("GET", "me");
  session.identity = identity;
  sessionStorage.setItem("key", key);
  by_id("who").textContent = may("admin") ? "Administrator" : identity.tenant;
  by_id("who").title = identity.name;
  by_id("sign-in").hidden = true;
  by_id("tabs").hidden = by_id("account").hidden = false;
  by_id("drop").hidden = !may("upload");
  by_id("list-card").hidden = !may("list");
  show_section();
}

/** @param {unknown} error */
function ask_for_key(error) {
  show_error("sign-in-error", error);
  by_id("sign-in").hidden = false;
  by_id("key", HTMLInputElement).select();
  by_id("key").focus();
}

by_id("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sign_in(by_id("key", HTMLInputElement).value.trim()).catch(ask_for_key);
};
by_id("sign-out").onclick = sign_out;
window.onhashchange = show_section;
set_up_transfers();
set_up_uploads(refresh);
setInterval(refresh, refresh_interval_ms);
if (session.key) sign_in(session.key).catch(ask_for_key);
else ask_for_key(null);
