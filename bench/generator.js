// Runs `berth_load`, which is built beside `berth`.

import path from "node:path";

import { binary, Child, environment, flags } from "./harness.js";

/** @import { Figures, Load } from "./rows.js" */

const program = path.join(path.dirname(binary), "berth_load");
const patienceMs = 30 * 60_000;

/** @param {Load} load */
export function startGenerator({ key, ...load }) {
  return new Child(program, flags(load), { env: environment(key ? { BERTH_KEY: key } : {}) });
}

/**
 * @param {Load} load
 * @returns {Promise<Figures>}
 */
export async function generate(load) {
  const { code, stdout, stderr } = await startGenerator(load).wait(patienceMs);
  if (code !== 0) throw new Error(stderr.trim() || "berth_load was killed");
  return JSON.parse(stdout);
}
