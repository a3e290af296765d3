// @ts-nocheck: test code, which the benchmark imports too.
// The berth program itself: $BERTH, or the release build.

import path from "node:path";
import { fileURLToPath } from "node:url";

import { Child, run } from "./process.js";
import { tempDir } from "./scratch.js";

export const repository = fileURLToPath(new URL("../../..", import.meta.url));
export const binary = path.resolve(process.env.BERTH ?? `${repository}/build/release/berth`);

let stateDir;

/** The developer's own settings and cloud credentials reach no test. */
export function environment(extra = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(BERTH|AWS)_/.test(name));
  stateDir ??= tempDir("state");
  const own = { AWS_EC2_METADATA_DISABLED: "true", XDG_STATE_HOME: stateDir };
  return { ...Object.fromEntries(inherited), ...own, ...extra };
}

/** `{ "max-size": "1MiB", "allow-anonymous": true }` as flags. A list repeats its flag. */
export function flags(settings) {
  return Object.entries(settings).flatMap(([name, value]) =>
    [value ?? []].flat().flatMap((each) => {
      if (typeof each === "boolean") return each ? [`--${name}`] : [`--${name}=false`];
      return [`--${name}`, String(each)];
    }),
  );
}

/** Runs a command to its end, and gives `{ code, signal, stdout, stderr }`. */
export function berth(args, { env, ...options } = {}) {
  return run(binary, args, { env: environment(env), ...options });
}

/** Starts a command, and gives its `Child`. */
export function spawnBerth(args, { env, ...options } = {}) {
  return new Child(binary, args, { env: environment(env), ...options });
}
