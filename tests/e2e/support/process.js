// @ts-nocheck: test code, which the benchmark imports too.
// Child processes that end with the test process, and never keep it alive.

import { spawn } from "node:child_process";
import net from "node:net";

const running = new Set();

process.prependListener("exit", () => {
  for (const child of running) child.abandon();
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

export class Child {
  /** What it has printed so far. */
  stdout = "";
  stderr = "";
  /** Resolves to `{ code, signal }`. */
  exited;
  ended = false;
  #lastSignal;

  /**
   * The child gets `lastSignal` if it outlives the tests.
   * @param {string} program
   * @param {string[]} [args]
   * @param {import("node:child_process").SpawnOptions & { lastSignal?: string }} [options]
   */
  constructor(program, args = [], { lastSignal = "SIGKILL", ...options } = {}) {
    this.#lastSignal = lastSignal;
    this.process = spawn(program, args, options);
    this.pid = this.process.pid;
    this.process.stdin?.on("error", () => {});
    this.process.stdout?.setEncoding("utf8").on("data", (text) => (this.stdout += text));
    this.process.stderr?.setEncoding("utf8").on("data", (text) => (this.stderr += text));
    this.process.on("error", (error) => (this.stderr += `cannot run ${program}: ${error.message}`));
    running.add(this);
    this.exited = new Promise((resolve) => {
      this.process.on("close", (code, signal) => {
        running.delete(this);
        this.ended = true;
        resolve({ code, signal });
      });
    });
  }

  /** Lets the test process exit while this one runs. */
  background() {
    for (const handle of [this.process, ...this.process.stdio]) handle?.unref?.();
    return this;
  }

  signal(name) {
    this.process.kill(name);
  }

  /** Waits for the exit. At the deadline the process is killed. */
  async wait(timeoutMs = 120_000) {
    const timer = setTimeout(() => this.signal("SIGKILL"), timeoutMs);
    const outcome = await this.exited;
    clearTimeout(timer);
    return { ...outcome, stdout: this.stdout, stderr: this.stderr };
  }

  /** Signals, and waits for the exit. */
  end(signal = "SIGKILL") {
    this.signal(signal);
    return this.wait();
  }

  abandon() {
    this.signal(this.#lastSignal);
  }
}

/** Runs a program to its end, and gives `{ code, signal, stdout, stderr }`. */
export function run(program, args = [], { input, timeoutMs, ...options } = {}) {
  const child = new Child(program, args, options);
  child.process.stdin?.end(input);
  return child.wait(timeoutMs);
}

/** Likewise, but gives the output, and throws unless the program succeeds. */
export async function output(program, args = [], options = {}) {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args[0]} exited with ${code}: ${stderr}`);
  return stdout;
}

/**
 * A free loopback port, for a program that cannot take port 0 or has to come back on the same one.
 * It lies below the range that the kernel hands out, so no client's socket takes it meanwhile.
 */
export async function freePort() {
  const binds = (listener, ...address) =>
    new Promise((resolve) => {
      listener.once("error", () => resolve(false)).listen(...address, () => resolve(true));
    });
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = 12_000 + Math.floor(Math.random() * 20_000);
    // This name keeps the port from other tests until the process ends, while its owner is down too.
    if (!(await binds(net.createServer().unref(), `\0berth-test-port-${port}`))) continue;
    const trial = net.createServer();
    if (!(await binds(trial, port, "127.0.0.1"))) continue;
    await new Promise((resolve) => trial.close(resolve));
    return port;
  }
  throw new Error("found no free port");
}
