import assert from "node:assert/strict";

/** Gives the value of each series, such as `berth_uploads{state="READY"}`. */
export async function scrape(client, options = {}) {
  const response = await client.request("GET", "/metrics", options);
  assert.equal(response.status, 200, response.text);
  const samples = response.text.split("\n").filter((line) => line && !line.startsWith("#"));
  return Object.fromEntries(samples.map((line) => line.split(" ")).map(([k, v]) => [k, Number(v)]));
}
