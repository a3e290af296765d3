// A long, mixed load on one server, which must end as lean as it began and with sound stores.

import fs from "node:fs";

import { sleep } from "./harness.js";
import { generate, startGenerator } from "./generator.js";
import { inScratch } from "./measure.js";
import { median } from "./results.js";
import { startBerth } from "./servers.js";

/** @import { Load } from "./rows.js" */
/** @typedef {{ seconds: number, files: number, mib: number, descriptors: number }} Sample */

/** What is abandoned or deleted goes soon, so that a steady load has a steady state. */
const shortLives = { "expire-after": "20s", "expire-unstarted": "20s", "keep-history": "20s" };

/** @type {Load[]} */
const httpMix = [
  { clients: 16, size: "4KiB-32KiB" },
  { clients: 2, size: "1MiB-4MiB", dialect: "draft" },
  { clients: 1, size: "16MiB-64MiB", chunk: "5MiB-8MiB", checksums: true },
  { clients: 1, size: "1MiB-4MiB", parts: 3 },
  { clients: 4, size: "4KiB-1MiB", operation: "download", stock: 4 },
  { clients: 200, count: 200, size: "16KiB", operation: "trickle" },
];

/**
 * Runs the whole mix at once, beside clients that vanish in mid-upload. Gives the count of files.
 * @param {Load} http
 * @param {Load} actor
 * @param {number} seed
 * @param {boolean} remove
 */
async function cycle(http, actor, seed, remove) {
  const vanishing = [http, actor].map((reach) =>
    startGenerator({ ...reach, seed, clients: 2, size: "1GiB" }),
  );
  const loads = [
    ...httpMix.map((load) => ({ ...http, ...load })),
    { ...actor, clients: 4, size: "4KiB-2MiB" },
  ];
  const [runs] = await Promise.all([
    Promise.all(loads.map((load) => generate({ ...load, seed, seconds: 4, remove }))),
    sleep(1000).then(() => Promise.all(vanishing.map((child) => child.end()))),
  ]);
  return runs.reduce((sum, run) => sum + run.files, 0);
}

/** @param {number} pid */
function footprintOf(pid) {
  const kib = fs.readFileSync(`/proc/${pid}/status`, "utf8").match(/VmRSS:\s*(\d+)/)?.[1];
  return { mib: Number(kib) / 1024, descriptors: fs.readdirSync(`/proc/${pid}/fd`).length };
}

/**
 * The first quarter is warm-up. The last must be level with the second.
 * @param {Sample[]} samples
 * @param {"mib" | "descriptors"} what
 */
function isFlat(samples, what) {
  /** @param {number} index */
  const quarter = (index) => {
    const [from, to] = [index, index + 1].map((edge) => Math.floor((edge * samples.length) / 4));
    return median(samples.slice(from, to).map((sample) => sample[what]));
  };
  const [early, late] = [quarter(1), quarter(3)];
  const flat = late <= early * 1.1 + 4;
  console.log(`${what}: ${early.toFixed(0)}, then ${late.toFixed(0)}: ${flat ? "flat" : "GROWING"}`);
  return flat;
}

/**
 * @param {string} parent
 * @param {number} minutes
 */
export function soak(parent, minutes) {
  return inScratch(parent, async (dir) => {
    const { reach: actor, server, stop } = await startBerth(dir, ["actor"], shortLives);
    const http = { ...actor, url: server.filesUrl };
    /** @type {Sample[]} */
    const samples = [];
    const began = Date.now();
    try {
      // The server keeps up to 32 MiB of buffers once it has used them. That belongs to the warm-up.
      await generate({ ...http, clients: 32, count: 32, size: "16MiB", remove: true });
      while (samples.length < 4 || Date.now() - began < minutes * 60_000) {
        // The first and the last cycle keep their uploads, for the check to read.
        const files = await cycle(http, actor, samples.length + 1, samples.length > 0);
        const seconds = Math.round((Date.now() - began) / 1000);
        samples.push({ seconds, files, ...footprintOf(server.pid) });
        console.error(JSON.stringify(samples.at(-1)));
      }
      await cycle(http, actor, 0, false);
      const flat = [isFlat(samples, "mib"), isFlat(samples, "descriptors")].every(Boolean);
      const check = await server.cli(["check", "--deep"]);
      console.log(check.stdout + check.stderr);
      return { samples, check: check.stdout, passed: flat && check.code === 0 };
    } finally {
      await stop();
    }
  });
}
