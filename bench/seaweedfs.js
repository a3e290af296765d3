// SeaweedFS as a peer. A new master stalls writes for 15 s, so one process serves the whole run.

import fs from "node:fs";

import { Child, freePort, tempDir, until } from "./harness.js";

/** @import { Load } from "./rows.js" */
/** @import { Starter } from "./servers.js" */

/** The first write makes it create this many volumes. */
const volumes = 7;

/** @type {ReturnType<typeof launch> | undefined} */
let launched;
let folders = 0;

/** Starts the master, a volume server and the filer, which end when this process exits. */
async function launch() {
  const dir = tempDir("seaweedfs");
  /** @type {Load} */
  const settings = {
    dir,
    ip: "127.0.0.1",
    filer: true,
    "filer.localSocket": `${dir}/socket`,
    "master.telemetry": false,
    "master.electionTimeout": "100ms",
  };
  for (const part of ["master", "volume", "filer"]) {
    settings[`${part}.port`] = await freePort();
    const grpcPort = (settings[`${part}.port.grpc`] = await freePort());
    // No flag moves this socket, and a killed server leaves it behind.
    const socket = `/tmp/seaweedfs-${part}-grpc-${grpcPort}.sock`;
    process.on("exit", () => fs.rmSync(socket, { force: true }));
  }
  const args = ["server", ...Object.entries(settings).map((pair) => `-${pair.join("=")}`)];
  const log = fs.openSync(`${dir}/log`, "a");
  const child = new Child("weed", args, { cwd: dir, stdio: ["ignore", log, log] }).background();
  fs.closeSync(log);
  const origin = `http://127.0.0.1:${settings["filer.port"]}`;
  const isReady = async () => {
    const { ok } = await fetch(`${origin}/first`, { method: "PUT", body: "first" });
    return ok && fs.existsSync(`${dir}/${volumes}.dat`);
  };
  await until(() => child.ended || isReady(), "SeaweedFS to create its volumes");
  if (child.ended) throw new Error(child.stderr + fs.readFileSync(`${dir}/log`, "utf8"));
  return { origin, pid: child.pid };
}

/**
 * Each measurement gets a folder of its own.
 * @type {Starter}
 */
export async function startSeaweed() {
  const { origin, pid } = await (launched ??= launch());
  const url = `${origin}/files-${++folders}/?fsync=true`;
  return { reach: { url, pid, dialect: "put" }, stop: async () => {} };
}
