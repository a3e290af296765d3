// One measurement: a row, on a server that is started for it.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { generate, startGenerator } from "./generator.js";
import { berth, content, KiB, MiB, sleep } from "./harness.js";
import { timeMultipart } from "./multipart.js";
import { oneRequest } from "./rows.js";

/** @import { Figures, Load, Row } from "./rows.js" */
/** @import { Running, Starter } from "./servers.js" */

/**
 * Empties the files and syncs, so that the next measurement inherits no write-back. The names stay
 * until the run ends, since ext4 without a journal creates files slowly for a minute after many
 * were removed.
 * @param {string} dir
 */
export function emptyFiles(dir) {
  execFileSync("find", [dir, ..."-type f -size +0 -exec truncate -s 0 {} +".split(" ")]);
  execFileSync("sync", ["--file-system", dir]);
}

/**
 * Runs `work` in a new directory, and then empties its files.
 * @template T
 * @param {string} parent
 * @param {(dir: string) => Promise<T>} work
 */
export async function inScratch(parent, work) {
  const dir = fs.mkdtempSync(path.join(parent, "run-"));
  try {
    return await work(dir);
  } finally {
    emptyFiles(dir);
  }
}

/**
 * `berth upload` checks each file's digest itself.
 * @param {Load} load
 * @param {string} dir
 * @returns {Promise<Figures>}
 */
async function timeCommand({ url, key, count, seed }, dir) {
  const pool = content(MiB, Number(seed));
  const names = Array.from({ length: Number(count) }, (_, index) => `f${index}`);
  let bytes = 0;
  for (const [index, name] of names.entries()) {
    const start = (index * 97) % (MiB - 32 * KiB);
    const size = 4 * KiB + (pool.readUInt16LE(start) % (28 * KiB));
    fs.writeFileSync(path.join(dir, name), pool.subarray(start, start + size));
    bytes += size;
  }
  execFileSync("sync", ["--file-system", dir]);
  const began = performance.now();
  const { code, stderr } = await berth(["upload", ...names], {
    cwd: dir,
    env: { BERTH_SERVER: new URL(String(url)).origin, BERTH_KEY: key },
    timeoutMs: 30 * 60_000,
  });
  if (code !== 0) throw new Error(stderr);
  const seconds = (performance.now() - began) / 1000;
  return { seconds, files_per_s: names.length / seconds, mib_per_s: bytes / MiB / seconds };
}

/**
 * @param {Row} row
 * @param {Load} reach
 * @param {string} dir
 */
export async function measureAt(row, reach, dir) {
  const load = { ...row.load, ...reach };
  if (row.sender === "command") return timeCommand(load, dir);
  const neighbour = row.beside && startGenerator({ ...reach, ...row.beside });
  try {
    if (neighbour) await sleep(300);
    const figures = await generate(load);
    if (neighbour?.ended) throw new Error(`the large upload failed: ${neighbour.stderr}`);
    if (figures.server_cpu_s) {
      figures.cpu_s_per_gib = (figures.server_cpu_s * 1024) / figures.mib;
      figures.cores = figures.server_cpu_s / figures.seconds;
    }
    return figures;
  } finally {
    await neighbour?.end();
  }
}

/**
 * @param {Row} row
 * @param {Running} server
 * @param {string} dir
 * @param {number} seed
 * @returns {Promise<Figures>}
 */
export async function measureOn(row, server, dir, seed) {
  const usesPut = server.takesPut && row.load.dialect === oneRequest;
  const load = usesPut ? { ...row.load, dialect: "put" } : row.load;
  const before = await server.countS3Requests?.();
  const figures = await measureAt({ ...row, load }, { ...server.reach, seed }, dir);
  if (!server.countS3Requests) return figures;
  const requests = (await server.countS3Requests()) - Number(before);
  const chunks = (figures.mib * MiB) / Number(load.chunk);
  return { ...figures, s3_requests_per_chunk: requests / chunks };
}

/**
 * @param {Row} row
 * @param {Starter} start
 * @param {string} parent
 * @param {number} seed
 * @returns {Promise<Figures>}
 */
export function measure(row, start, parent, seed) {
  return inScratch(parent, async (dir) => {
    if (row.sender === "multipart") {
      return timeMultipart(Number(row.load.size), seed, Boolean(row.load.unsigned));
    }
    const server = await start(dir, row.variants ?? []);
    try {
      return await measureOn(row, server, dir, seed);
    } finally {
      await server.stop();
    }
  });
}
