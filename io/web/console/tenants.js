// Each tenant's usage, beside its quotas.

import { api, may } from "./api.js";
import { by_id, element, render } from "./dom.js";
import { bar, size } from "./format.js";

/** @typedef {import("./api.js").Tenant} Tenant */

/**
 * @param {number} used
 * @param {number | null} quota
 * @param {(amount: number) => string} shown
 */
function usage_cell(used, quota, shown) {
  if (quota === null) return element("td", {}, shown(used));
  const limit = element("span", { class: "quiet" }, ` of ${shown(quota)}`);
  const tone = used >= 0.9 * quota ? "waiting" : "busy";
  return element("td", {}, shown(used), limit, bar(used, quota, tone, "Quota used"));
}

/** @param {Tenant} tenant */
function tenant_row(tenant) {
  return element(
    "tr",
    { "data-key": tenant.name },
    element("td", {}, element("span", { class: "name" }, tenant.name)),
    usage_cell(tenant.bytes, tenant.quota_bytes, size),
    usage_cell(tenant.open_uploads, tenant.quota_uploads, (count) => count.toLocaleString()),
  );
}

export async function refresh_tenants() {
  /** @type {{tenants: Tenant[], next_cursor: string | null}} */
  const page = may("admin")
    ? await api("GET", "tenants?limit=200")
    : { tenants: [await api("GET", "usage")], next_cursor: null };
  render(by_id("tenant-rows"), page.tenants.map(tenant_row));
  by_id("no-tenants").hidden = page.tenants.length > 0;
  by_id("more-tenants").hidden = page.next_cursor === null;
}
