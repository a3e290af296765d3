// The benchmark's own checks. No timing is asserted.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";

import { ratioOf } from "../../bench/results.js";
import { isCliff, stepsOf } from "../../bench/sizes.js";
import { binary, needsS3, output, repository, run, tempDir } from "./support/index.js";
import { needsVolume } from "./support/volume.js";

/** Runs one short round, and gives its output and a function that reads its files. */
async function bench(args, env = {}) {
  const out = tempDir("bench");
  const all = ["bench/run.js", ...args, "--scale", "0.002", "--rounds", "1", "--out", out];
  const stdout = await output(process.execPath, all, {
    cwd: repository,
    env: { ...process.env, BERTH: binary, ...env },
  });
  return { stdout, read: (name) => fs.readFileSync(path.join(out, name), "utf8") };
}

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
  const { stdout, read } = await bench(["actor"]);
  assert.match(stdout, /`actor`.* [\d.]+× large \(≥ 0\.8\) +\| (met|missed)/);
  const { rounds } = JSON.parse(read("results.json"));
  for (const row of ["large", "actor"]) {
    assert.deepEqual([rounds[row].berth[0].mib, rounds[row].berth[0].checked], [3, 1]);
  }
  assert.match(read("chart.svg"), /One file of 3 MiB/);
});

test("the driver sends signed PutObjects, and counts berth's S3 requests", needsS3, async () => {
  const { read } = await bench(["s3-put", "s3-chunks"]);
  const { rounds } = JSON.parse(read("results.json"));
  assert.ok(rounds["s3-put"].berth[0].checked > 0);
  assert.ok(rounds["s3-chunks"].berth[0].s3_requests_per_chunk >= 1);
});

test("a run on the slow disk has its own results, and leaves nothing", needsVolume, async () => {
  const scratch = tempDir("scratch");
  const { read } = await bench(["single", "--slow-disk"], { TMPDIR: scratch });
  assert.ok(JSON.parse(read("slow-disk.json")).rounds.single.berth[0].checked > 0);
  assert.throws(() => read("results.json"), { code: "ENOENT" });
  assert.deepEqual(fs.readdirSync(scratch), []);
  assert.ok(!fs.readFileSync("/proc/mounts", "utf8").includes(scratch));
});

test("a target that names two peers compares with the faster, and needs both", () => {
  const row = { name: "row" };
  const took = (ms) => [{ p50_ms: ms, files_per_s: 1000 / ms }];
  const results = { rounds: { row: { berth: took(1), quick: took(2), slow: took(4) } } };
  const of = ["slow", "quick"];
  assert.equal(ratioOf(results, row, { figure: "p50_ms", of }), 0.5);
  assert.equal(ratioOf(results, row, { figure: "files_per_s", of }), 2);
  assert.equal(ratioOf(results, row, { figure: "p50_ms", of: ["slow", "absent"] }), NaN);
});

test("the sweep takes a jump or a drop for a cliff, and even growth for none", () => {
  const sizes = [1, 63, 65, 128, 4096];
  const cliffsIn = (timeOf) => {
    const steps = stepsOf(sizes, sizes.map(timeOf));
    return sizes.filter((_, i) => isCliff(steps[i]));
  };
  const even = (size) => 100 + size;
  const jump = (size) => even(size) + (size > 64 ? 200 : 0);
  const drop = (size) => even(size) + (size > 64 ? 0 : 200);
  assert.deepEqual([even, jump, drop].map(cliffsIn), [[], [65], [65]]);
});
