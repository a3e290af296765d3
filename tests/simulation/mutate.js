// Shows that the simulation has teeth: it removes each guard of guards.js from a scratch copy of
// the sources, rebuilds, and expects a seed to fail.
//
//   node tests/simulation/mutate.js [--seeds N] [--build COMMAND --program PATH] [GUARD...]

import { execFileSync, execSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { guards } from "./guards.js";

const { values: options, positionals: chosen } = parseArgs({
  allowPositionals: true,
  options: {
    seeds: { type: "string", default: "20000" },
    build: {
      type: "string",
      default: "cmake --preset release && cmake --build --preset release --target simulate",
    },
    program: { type: "string", default: "build/release/simulate" },
  },
});

const root = fileURLToPath(new URL("../..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "berth-mutant-"));

function copySources() {
  const listed = execFileSync("git", ["ls-files", "-z"], { cwd: root, encoding: "utf8" });
  for (const file of listed.split("\0").filter(Boolean))
    cpSync(join(root, file), join(scratch, file));
  execFileSync("git", ["init", "--quiet"], { cwd: scratch });
}

/**
 * Gives the text of each file that the guard's edits change.
 * @param {string} name
 */
function withoutGuard(name) {
  if (!Object.hasOwn(guards, name)) throw new Error(`There is no guard "${name}".`);
  /** @type {Map<string, {path: string, original: string, mutated: string}>} */
  const changed = new Map();
  for (const [file, text, replacement] of guards[name]) {
    const path = join(scratch, file);
    const original = readFileSync(path, "utf8");
    const pieces = (changed.get(file)?.mutated ?? original).split(text);
    if (pieces.length !== 2)
      throw new Error(`"${name}" fits ${file} in ${pieces.length - 1} places. Update guards.js.`);
    changed.set(file, { path, original, mutated: pieces.join(replacement) });
  }
  return [...changed.values()];
}

/**
 * Builds the scratch copy, and gives the first violation, if there is one.
 * @param {string} seeds
 */
function simulate(seeds) {
  execSync(String(options.build), { cwd: scratch, encoding: "utf8", stdio: "pipe" });
  const run = spawnSync(join(scratch, String(options.program)), ["--seeds", seeds], {
    encoding: "utf8",
  });
  const violation = run.stdout?.match(/^seed .*/m)?.[0];
  if (run.status !== 0 && !violation)
    throw new Error(`The simulation broke: ${run.error ?? run.signal ?? run.stderr}`);
  return violation;
}

try {
  copySources();
  const names = chosen.length > 0 ? chosen : Object.keys(guards);
  const mutants = names.map((name) => ({ name, files: withoutGuard(name) }));
  const unprovoked = simulate(String(options.seeds));
  if (unprovoked) throw new Error(`With every guard in place, ${unprovoked}`);
  for (const { name, files } of mutants) {
    for (const { path, mutated } of files) writeFileSync(path, mutated);
    const violation = simulate(String(options.seeds));
    console.log(`${name.padEnd(44)} ${violation ?? 'SURVIVES'}`);
    if (!violation) process.exitCode = 1;
    for (const { path, original } of files) writeFileSync(path, original);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
