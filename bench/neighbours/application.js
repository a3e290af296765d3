// The application behind berth. It takes events and checks uploads, and is quick for every tenant
// but the neighbour. It keeps no bodies, since a scenario sends it very many.

import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";

import { now } from "./clock.js";

/** @import { AddressInfo } from "node:net" */
/** @typedef {(response: http.ServerResponse) => void} Answer */
/** @typedef {{ Type: string, Event: { Upload: { ID: string } }, Berth: { Tenant: string } }} Hook */

export const neighbourTenant = "neighbour";

/** @type {Answer} */
const accept = (response) => void response.end();

export class Application {
  /** @type {Map<string, number>} When each upload's `post-finish` first came, by its id. */
  finishes = new Map();
  /** How the neighbour's events are answered. */
  answerEvent = accept;
  /** How the neighbour's checks are answered. */
  answerCheck = accept;
  url = "";
  #server = http.createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    this.#serve(request, response).catch(() => response.destroy());
  });

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${/** @type {AddressInfo} */ (this.#server.address()).port}`;
    return this;
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  /**
   * @param {http.IncomingMessage} request
   * @param {http.ServerResponse} response
   */
  async #serve(request, response) {
    if (request.url === "/check") {
      await once(request.resume(), "end");
      const isNeighbour = request.headers["upload-tenant"] === neighbourTenant;
      return (isNeighbour ? this.answerCheck : accept)(response);
    }
    const hook = /** @type {Hook} */ (await json(request));
    if (hook.Berth.Tenant === neighbourTenant) return this.answerEvent(response);
    const id = hook.Event.Upload.ID;
    if (hook.Type === "post-finish" && !this.finishes.has(id)) this.finishes.set(id, now());
    accept(response);
  }
}
