// @ts-nocheck: test code, which the benchmark imports too.
// The real server, in a directory of its own.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { berth, binary, environment, flags } from "./cli.js";
import { Client } from "./client.js";
import { Child } from "./process.js";
import { tempDir } from "./scratch.js";
import { freshStores } from "./stores.js";
import { until } from "./wait.js";

const storeSettings = ["database", "storage", "s3-endpoint", "s3-region"];
// On two cores a server has one event loop, unless BERTH_TEST_THREADS asks for more.
const threads = process.env.BERTH_TEST_THREADS;
const shownLogBytes = 3000;
const started = [];

// When a test of this file has failed, the logs are shown without their routine lines.
process.prependListener("exit", (code) => {
  if (code === 0 && !process.exitCode) return;
  for (const server of started.slice(-30)) {
    const log = server.errorOutput.replace(/^.* status=2\d\d .*\n/gm, "").slice(-shownLogBytes);
    if (log) fs.writeSync(2, `\nlog of ${server.owner} (${server.url}):\n${log}`);
  }
});

/** A server, and a `Client` of it that holds the administrator's key. */
export class Server extends Client {
  #children = [];

  constructor({ owner, dataDir, settings, env, wrapper, ca, key }) {
    super({ url: "", ca, key });
    Object.assign(this, { owner, dataDir, settings, env, wrapper });
    started.push(this);
  }

  get child() {
    return this.#children.at(-1);
  }

  get pid() {
    return this.child.pid;
  }

  /** All that it has printed, in every run. */
  get log() {
    return this.#children.map((child) => child.stdout + child.stderr).join("");
  }

  get errorOutput() {
    return this.#children.map((child) => child.stderr).join("");
  }

  /** After the first start it keeps its port. `changes` stay in force. */
  async start(changes = {}) {
    Object.assign(this.settings, changes);
    // A client's socket may hold the port for a moment between two runs.
    for (let attempt = 0; !(await this.#launch()); attempt++) {
      const retry = this.port && attempt < 20 && /in use/i.test(this.child.stderr);
      if (!retry) throw new Error(`berth did not start: ${this.child.stderr}`);
    }
    this.port = Number(new URL(this.url).port);
    this.filesUrl = this.url + (this.settings["base-path"] ?? "/files/");
    // Only the first node of a database has this file.
    const keyFile = path.join(this.dataDir, "admin.key");
    if (fs.existsSync(keyFile)) this.key ??= fs.readFileSync(keyFile, "utf8").trim();
    return this;
  }

  async #launch() {
    const listen = `127.0.0.1:${this.port ?? 0}`;
    const args = flags({ "data-dir": this.dataDir, listen, threads, ...this.settings });
    const [program, ...rest] = [...this.wrapper, binary, "serve", ...args];
    const child = new Child(program, rest, { env: environment(this.env) }).background();
    this.#children.push(child);
    const announced = () => child.stdout.match(/^berth is listening on (\S+)\n/m)?.[1];
    await until(() => announced() || child.ended, "berth to start");
    this.url = announced() ?? this.url;
    return !child.ended;
  }

  /** SIGKILL, and waits for the exit. */
  kill() {
    this.child.killed = true;
    return this.child.end("SIGKILL");
  }

  /** SIGTERM, and gives `{ code, signal }`. */
  stop() {
    this.child.killed = true;
    return this.child.end("SIGTERM");
  }

  /** Kills it, and starts it again. */
  async restart(changes = {}) {
    await this.kill();
    return this.start(changes);
  }

  /** Such as SIGHUP, SIGSTOP or SIGCONT. */
  signal(name) {
    if (name === "SIGKILL") this.child.killed = true;
    this.child.signal(name);
  }

  /** The variables with which a command finds this server and its stores. */
  get commandEnv() {
    const env = { ...this.env, BERTH_DATA_DIR: this.dataDir };
    for (const name of storeSettings.filter((each) => this.settings[each])) {
      env[`BERTH_${name.toUpperCase().replaceAll("-", "_")}`] = this.settings[name];
    }
    return env;
  }

  /** Runs a command as its operator would, and gives `{ code, stdout, stderr }`. */
  cli(args, { env, ...options } = {}) {
    return berth(args, { env: { ...this.commandEnv, ...env }, ...options });
  }

  /** Kills it, and fails if it had crashed or had made a blocking call on an event loop. */
  async close() {
    const { ended, killed } = this.child ?? {};
    if (!this.child) return;
    const { signal } = await this.kill();
    assert.ok(!ended || killed || signal === null, `berth died of ${signal}:\n${this.log}`);
    const blocked = this.errorOutput.match(/blocking_call_on_event_loop.*/g);
    assert.ok(!blocked, `C14 is broken:\n${blocked?.join("\n")}`);
  }
}

/**
 * Starts a server that ends with the test `t`, or with the file if `t` is null.
 *
 * `settings` are flags without their dashes. `options` may have:
 * - `database` and `storage`, to pin the kinds of store that the test is about
 * - `beside`, a server whose stores and key this one shares as another node
 * - `dataDir`, `env`, `ca`, and `wrapper`, the words before the program
 */
export async function startServer(t, settings = {}, options = {}) {
  const { beside, dataDir = tempDir("data"), env, wrapper = [], ca } = options;
  const stores = beside
    ? { settings: sharedSettings(beside), env: beside.env }
    : await freshStores({
        database: settings.database ? "given" : options.database,
        storage: settings.storage ? "given" : options.storage,
      });
  const server = new Server({
    owner: t?.name ?? "the file's server",
    dataDir,
    settings: { ...stores.settings, ...settings },
    env: { ...stores.env, ...env },
    wrapper,
    ca,
    key: beside?.key,
  });
  // A hook that fails skips the later ones, which end other processes. So its failure goes last.
  t?.after(() => server.close().catch((failure) => t.after(() => Promise.reject(failure))));
  return server.start();
}

function sharedSettings(server) {
  const given = storeSettings.filter((name) => server.settings[name]);
  const settings = Object.fromEntries(given.map((name) => [name, server.settings[name]]));
  return { storage: `file://${server.dataDir}`, ...settings };
}
