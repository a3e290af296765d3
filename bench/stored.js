// What might grow with the number of stored uploads, timed at two sizes of the store.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { generate } from "./generator.js";
import { copyOnlyUpload, sleep, until } from "./harness.js";
import { inScratch } from "./measure.js";
import { median } from "./results.js";
import { startBerth } from "./servers.js";
import { rounded, table } from "./tables.js";

const abandoned = 2000;

/** @param {() => Promise<unknown>} work */
async function milliseconds(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/**
 * @param {string} dir
 * @param {number} count
 * @returns {Promise<Record<string, number>>}
 */
async function timeWith(dir, count) {
  const { reach, server, stop } = await startBerth(dir, [], { "expire-unstarted": "5s" });
  /** @param {string} query */
  const list = async (query) => (await server.api("GET", `/uploads?${query}`)).json.uploads;
  /** @param {string} query */
  const timeList = async (query) => {
    const times = [];
    for (let i = 0; i < 5; i++) times.push(await milliseconds(() => list(query)));
    return median(times);
  };
  try {
    await server.upload("");
    await server.stop();
    await copyOnlyUpload(server, count);
    for (let n = 1; n <= count; n++) {
      const id = n.toString(16).padStart(44, "0");
      fs.writeFileSync(path.join(server.dataDir, "published", id), "");
    }
    execFileSync("sync", ["--file-system", dir]);
    const startUp = await milliseconds(() => server.start());
    const load = { url: server.filesUrl, key: reach.key, clients: 48, size: "4KiB-32KiB" };
    const figures = {
      "Start-up, ms": startUp,
      "Small uploads, files/s": (await generate({ ...load, seconds: 2 })).files_per_s,
      "A page of the list, ms": await timeList("limit=100"),
      "A list by state, ms": await timeList("state=LOST"),
      "A search that finds nothing, ms": await timeList("search=absent"),
      "`berth check`, ms": await milliseconds(async () => {
        const { code, stdout } = await server.cli(["check"], { timeoutMs: 30 * 60_000 });
        if (code !== 0) throw new Error(stdout);
      }),
    };
    await Promise.all(Array.from({ length: abandoned }, () => server.create(1)));
    await server.stop();
    await sleep(5000);
    await server.start();
    const isSwept = () => fs.readdirSync(path.join(server.dataDir, "staging")).length === 0;
    const cleanup = await milliseconds(() => until(isSwept, "the cleanup"));
    return { ...figures, [`Cleanup of ${abandoned} expired uploads, ms`]: cleanup };
  } finally {
    await stop();
  }
}

/**
 * Gives a table in Markdown.
 * @param {string} parent
 * @param {number} count
 */
export async function timeStored(parent, count) {
  const few = await inScratch(parent, (dir) => timeWith(dir, count));
  const many = await inScratch(parent, (dir) => timeWith(dir, 10 * count));
  return table([
    ["Stored uploads", rounded(count), rounded(10 * count), "Ratio"],
    ...Object.keys(few).map((name) => [
      name,
      ...[few[name], many[name], many[name] / few[name]].map(rounded),
    ]),
  ]);
}
