// @ts-nocheck: test code, which the benchmark imports too.
// A private PostgreSQL server on loopback, from Debian's package.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { Child, freePort, output } from "./process.js";
import { tempDir } from "./scratch.js";
import { until } from "./wait.js";

function program(name) {
  const root = "/usr/lib/postgresql";
  const versions = fs.existsSync(root) ? fs.readdirSync(root).sort((a, b) => b - a) : [];
  const found = versions.map((each) => path.join(root, each, "bin", name)).find(fs.existsSync);
  return found ?? name;
}

/** PostgreSQL refuses to run as root. */
function account() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync("id", [flag, "postgres"]));
  return { uid: id("-u"), gid: id("-g") };
}

class Postgres {
  #databases = 0;

  constructor(dir, port, owner, settings) {
    Object.assign(this, { dir, port, owner, settings });
  }

  url(database = "postgres", port = this.port) {
    return `postgres://berth@127.0.0.1:${port}/${database}`;
  }

  /** Gives the rows as text: one a line, with bars between columns. */
  async sql(statement, url = this.url()) {
    return (await output(program("psql"), ["-XAtq", "-c", statement, url])).trim();
  }

  /** Gives the URL of a new, empty database. */
  async createDatabase() {
    const name = `test_${++this.#databases}`;
    await this.sql(`CREATE DATABASE ${name}`);
    return this.url(name);
  }

  async start() {
    const settings = {
      listen_addresses: "127.0.0.1",
      port: this.port,
      unix_socket_directories: "",
      ...this.settings,
    };
    const args = Object.entries(settings).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
    const options = { ...this.owner, cwd: this.dir, lastSignal: "SIGQUIT" };
    this.child = new Child(program("postgres"), ["-D", this.dir, ...args], options).background();
    await until(() => this.child.ended || this.sql("SELECT 1"), "PostgreSQL to start");
    if (this.child.ended) throw new Error(`PostgreSQL did not start: ${this.child.stderr}`);
  }

  /** Ends all sessions and shuts down cleanly. */
  stop() {
    return this.child.end("SIGINT");
  }

  /** Ends at once, so that the next start recovers from the log. */
  kill() {
    return this.child.end("SIGQUIT");
  }

  async restart() {
    await this.kill();
    await this.start();
  }
}

/** `settings` are PostgreSQL's own, such as `{ max_connections: 20 }`. */
export async function startPostgres(settings = {}) {
  const dir = tempDir("postgres");
  const owner = account();
  if (owner.uid) fs.chownSync(dir, owner.uid, owner.gid);
  const args = ["-D", dir, "-U", "berth", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"];
  await output(program("initdb"), args, { ...owner, cwd: dir });
  const postgres = new Postgres(dir, await freePort(), owner, settings);
  await postgres.start();
  return postgres;
}
