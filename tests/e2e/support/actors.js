// Servers with an actor port, and client processes that a test steers.

import assert from "node:assert/strict";
import path from "node:path";
import readline from "node:readline";

import { berth, binary } from "./cli.js";
import { Child, freePort } from "./process.js";
import { tempDir } from "./scratch.js";
import { startServer } from "./server.js";

/** Gives a directory that holds `server/` and `client/`. */
export async function makeCertificates() {
  const dir = tempDir("certificates");
  const { code, stderr } = await berth(["certificates", dir]);
  assert.equal(code, 0, stderr);
  return dir;
}

/** Like `startServer`, with mutual TLS. The server also has `actorUrl` and `clientCertificates`. */
export async function startActorServer(t, settings = {}, options = {}) {
  const [dir, port] = await Promise.all([makeCertificates(), freePort()]);
  const actors = { "actor-listen": `127.0.0.1:${port}`, "actor-tls-dir": `${dir}/server` };
  const server = await startServer(t, { ...actors, ...settings }, options);
  const actorUrl = `actor://127.0.0.1:${port}`;
  return Object.assign(server, { actorUrl, actorPort: port, clientCertificates: `${dir}/client` });
}

/** A process of tests/io/remote/actor_puppet.cpp. */
export class Puppet {
  constructor(t) {
    this.child = new Child(path.join(path.dirname(binary), "actor_puppet"));
    this.lines = readline.createInterface(this.child.process.stdout)[Symbol.asyncIterator]();
    t.after(() => this.child.end());
  }

  /** Gives the answer, or `{ fault, problem, message }`. */
  async try(verb, order = {}) {
    this.child.process.stdin.write(`${JSON.stringify({ ...order, verb })}\n`);
    const { value } = await this.lines.next();
    assert.ok(value, `the client ended: ${this.child.stderr}`);
    return JSON.parse(value);
  }

  async do(verb, order = {}) {
    const answer = await this.try(verb, order);
    assert.equal(answer.fault, undefined, `${verb}: ${answer.message}`);
    return answer;
  }

  async fault(verb, order = {}) {
    return (await this.try(verb, order)).fault;
  }
}

/** What a puppet is told in order to connect. */
export function reachOf(server, changes = {}) {
  return { address: server.actorUrl, key: server.key, tls: server.clientCertificates, ...changes };
}

export async function connectPuppet(t, server, changes = {}) {
  const puppet = new Puppet(t);
  await puppet.do("connect", reachOf(server, changes));
  return puppet;
}
