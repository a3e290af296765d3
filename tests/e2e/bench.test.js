// The benchmark's own checks. No timing is asserted.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";

import { binary, repository, run, tempDir } from "./support/index.js";

/** Stores one PUT at a time, and serves what `change` makes of it. */
async function generateAgainst(t, change) {
  let stored;
  const server = http.createServer(async (request, response) => {
    if (request.method === "PUT") stored = Buffer.concat(await request.toArray());
    response.end(request.method === "GET" ? change(stored) : undefined);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}/`;
  const load = ["--url", url, "--dialect", "put", "--count", "1", "--size", "300KiB"];
  return run(path.join(path.dirname(binary), "berth_load"), load);
}

test("the generator fails a server that returns other bytes than it was sent", async (t) => {
  const faithful = await generateAgainst(t, (bytes) => bytes);
  assert.equal(JSON.parse(faithful.stdout).checked, 1);
  for (const [change, complaint] of [
    [(bytes) => bytes.fill(~bytes.at(-1), bytes.length - 1), /other bytes/],
    [(bytes) => bytes.subarray(0, -1), /307199 bytes, not 307200/],
  ]) {
    const { code, stderr } = await generateAgainst(t, change);
    assert.equal(code, 1);
    assert.match(stderr, complaint);
  }
});

test("the driver measures a row and its baseline, and writes tables, JSON and a chart", async () => {
  const out = tempDir("bench");
  const args = ["actor", "--scale", "0.002", "--rounds", "1", "--out", out];
  const { code, stdout, stderr } = await run(process.execPath, ["bench/run.js", ...args], {
    cwd: repository,
    env: { ...process.env, BERTH: binary },
  });
  assert.equal(code, 0, stderr);
  assert.match(stdout, /`actor`.* [\d.]+× large \(≥ 0\.8\) +\| (met|missed)/);
  const { rounds } = JSON.parse(fs.readFileSync(path.join(out, "results.json"), "utf8"));
  for (const row of ["large", "actor"]) {
    assert.deepEqual([rounds[row].berth[0].mib, rounds[row].berth[0].checked], [3, 1]);
  }
  assert.match(fs.readFileSync(path.join(out, "chart.svg"), "utf8"), /One file of 3 MiB/);
});
