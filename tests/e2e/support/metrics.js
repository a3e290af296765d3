import assert from "node:assert/strict";

import { sleep, until } from "./wait.js";

/** Gives the value of each series, such as `berth_uploads{state="READY"}`. */
export async function scrape(client, options = {}) {
  const response = await client.request("GET", "/metrics", options);
  assert.equal(response.status, 200, response.text);
  const samples = response.text.split("\n").filter((line) => line && !line.startsWith("#"));
  return Object.fromEntries(samples.map((line) => line.split(" ")).map(([k, v]) => [k, Number(v)]));
}

/** Waits until the server has delivered every event so far. */
export async function untilDelivered(client) {
  // A scrape may repeat what the database said 250 ms ago, before the latest event.
  await sleep(260);
  await until(async () => (await scrape(client)).berth_outbox_depth === 0, "the events' delivery");
}
