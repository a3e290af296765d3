// An application's HTTP endpoint: for hooks, for an HTTP check, or for an identity provider's keys.

import { once } from "node:events";
import http from "node:http";

import { idOf } from "./client.js";
import { freePort } from "./process.js";
import { until } from "./wait.js";

class Receiver {
  /** Each `{ headers, body, hook, port }`, in the order in which it was answered. */
  calls = [];
  #server = http.createServer((request, response) => this.#serve(request, response)).unref();

  /** `answer` gets a call, and gives a JSON value, a status, or `[status, text]`. */
  constructor(port, answer) {
    Object.assign(this, { port, answer, url: `http://127.0.0.1:${port}/` });
  }

  async start() {
    await once(this.#server.listen(this.port, "127.0.0.1"), "listening");
    return this;
  }

  async stop() {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }

  /** The hooks about one upload. */
  about(url) {
    const hooks = this.calls.map((call) => call.hook);
    return hooks.filter((hook) => hook?.Event.Upload.ID === idOf(url));
  }

  typesAbout(url) {
    return this.about(url).map((hook) => hook.Type);
  }

  untilHook(url, type) {
    return until(() => this.about(url).find((hook) => hook.Type === type), `the hook ${type}`);
  }

  async #serve(request, response) {
    const chunks = await request.toArray().catch(() => undefined);
    if (!chunks) return;
    const { headers, socket } = request;
    const body = Buffer.concat(chunks);
    const hook = headers["content-type"] === "application/json" ? JSON.parse(body) : undefined;
    const call = { headers, body, hook, port: socket.remotePort };
    const given = (await this.answer(call)) ?? {};
    const isStatus = Array.isArray(given) || typeof given === "number";
    const [status, text] = isStatus ? [given].flat() : [200, JSON.stringify(given)];
    this.calls.push(call);
    response.writeHead(status, { "Content-Type": "application/json" }).end(text);
  }
}

export async function startReceiver(t, answer = () => ({})) {
  const receiver = new Receiver(await freePort(), answer);
  t.after(() => receiver.stop());
  return receiver.start();
}
