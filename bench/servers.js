// The servers that are compared. Each start is on new, empty stores, except for SeaweedFS's.

import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { Child, freePort, startS3, startServer, until } from "./harness.js";
import { emptyFiles } from "./measure.js";
import { startSeaweed } from "./seaweedfs.js";
import { variants } from "./variants.js";

/** @import { Load } from "./rows.js" */

/**
 * @typedef {object} Running
 * @property {Load} reach How the generator finds the server and its processes.
 * @property {() => Promise<unknown>} stop
 * @property {boolean} [takesPut] It takes a plain PUT as well as tus.
 * @property {() => Promise<number>} [countS3Requests]
 *
 * @typedef {(dir: string, variants: string[]) => Promise<Running>} Starter
 */

/** Every server logs to a file, as it would in service, and not to this process. */
const logToFile = ["sh", "-c", 'log=$1; shift; exec "$@" 2>>"$log"', "sh"];

/**
 * berth with its defaults, and a tenant's key.
 * @param {string} dir
 * @param {string[]} names
 * @param {Record<string, string>} [settings]
 */
export async function startBerth(dir, names, settings = {}) {
  const setups = await Promise.all(names.map((name) => variants[name]()));
  const server = await startServer(
    null,
    Object.assign({}, settings, ...setups.map((setup) => setup.settings)),
    Object.assign(
      { database: "sqlite", storage: "disk", dataDir: path.join(dir, "data") },
      { wrapper: [...logToFile, path.join(dir, "log")] },
      ...setups.map((setup) => setup.options),
    ),
  );
  const made = await server.cli(["key", "create", "--tenant", "bench"]);
  if (made.code !== 0) throw new Error(made.stderr);
  /** @type {Load} */
  const reach = Object.assign(
    { url: server.filesUrl, key: made.stdout.trim(), pid: server.pid },
    ...setups.map((setup) => setup.reach),
  );
  const stop = async () => {
    await server.close();
    for (const store of setups.flatMap((setup) => setup.store ?? [])) {
      await store.stop();
      emptyFiles(store.dir);
    }
  };
  const { countS3Requests } = setups.find((setup) => setup.countS3Requests) ?? {};
  return { reach, stop, server, takesPut: true, countS3Requests };
}

/** @param {number} port */
function isListening(port) {
  return new Promise((resolve, reject) => {
    const socket = net.connect(port, "127.0.0.1", () => resolve(socket.destroy()));
    socket.on("error", reject);
  });
}

/**
 * A peer that serves `/files/` on the port in its command.
 * @param {(port: number, dir: string) => string[]} command
 * @param {Load} [reach]
 * @returns {Starter}
 */
function peer(command, reach = {}) {
  return async (dir) => {
    const port = await freePort();
    fs.mkdirSync(path.join(dir, "data"));
    const [program, ...args] = command(port, dir);
    const log = fs.openSync(path.join(dir, "log"), "a");
    const child = new Child(program, args, { stdio: ["ignore", log, log], lastSignal: "SIGTERM" });
    fs.closeSync(log);
    await until(() => child.ended || isListening(port), `${program} to listen`);
    if (child.ended) throw new Error(child.stderr + fs.readFileSync(path.join(dir, "log"), "utf8"));
    const url = `http://127.0.0.1:${port}/files/`;
    return { reach: { url, pid: child.pid, ...reach }, stop: () => child.end("SIGTERM") };
  };
}

/**
 * A program that takes tusd's flags, or a command with `{port}` and `{dir}` in it.
 * @param {string} command
 */
export function givenPeer(command) {
  const words = command.includes("{port}")
    ? command.split(/\s+/)
    : [command, "-host", "127.0.0.1", "-port", "{port}", "-upload-dir", "{dir}"];
  return peer((port, dir) =>
    words.map((word) => word.replace("{port}", String(port)).replace("{dir}", `${dir}/data`)),
  );
}

/**
 * @param {number} port
 * @param {string} dir
 */
function nginxCommand(port, dir) {
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  fs.writeFileSync(
    path.join(dir, "nginx.conf"),
    `${process.getuid?.() === 0 ? "user root;" : ""}
    daemon off; pid nginx.pid; worker_processes auto; worker_rlimit_nofile 65536;
    events { worker_connections 32768; }
    http {
      ${scratch.map((kind) => `${kind}_temp_path scratch;`).join(" ")}
      access_log off; sendfile on; tcp_nopush on; keepalive_requests 1000000000;
      client_max_body_size 0; client_body_buffer_size 256k;
      server {
        listen 127.0.0.1:${port} reuseport;
        root data; dav_methods PUT; create_full_put_path on;
      }
    }`,
  );
  return ["/usr/sbin/nginx", "-p", dir, "-c", "nginx.conf", "-e", "stderr"];
}

/** @type {Starter} */
async function startMinio() {
  const s3 = await startS3();
  const key = `${s3.env.AWS_ACCESS_KEY_ID}:${s3.env.AWS_SECRET_ACCESS_KEY}`;
  return {
    reach: { url: `${s3.endpoint}/${s3.bucket}/`, dialect: "s3", key, pid: s3.child.pid },
    stop: () => s3.stop().then(() => emptyFiles(s3.dir)),
  };
}

const nodePeer = fileURLToPath(new URL("node-peer.js", import.meta.url));

/** @type {Record<string, Starter>} */
export const standardPeers = {
  "@tus/server": peer((port, dir) => [process.execPath, nodePeer, String(port), `${dir}/data`]),
  nginx: peer(nginxCommand, { dialect: "put" }),
  seaweedfs: startSeaweed,
  minio: startMinio,
};
