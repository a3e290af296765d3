// @ts-nocheck: test code, which the benchmark imports too.
// HTTP by hand, for what no client library will send: cut bodies, stalls and malformed requests.

import { once } from "node:events";
import net from "node:net";

import { until } from "./wait.js";

export class RawConnection {
  /** Bytes that no `response` has taken yet. */
  received = Buffer.alloc(0);
  closed = false;

  static async open(url) {
    const { hostname, port, host } = new URL(url);
    const socket = net.connect({ host: hostname, port: Number(port), noDelay: true });
    await once(socket, "connect");
    return new RawConnection(socket, host);
  }

  constructor(socket, host) {
    this.socket = socket.unref();
    this.host = host;
    socket.on("data", (bytes) => (this.received = Buffer.concat([this.received, bytes])));
    socket.on("error", () => {});
    socket.on("close", () => (this.closed = true));
  }

  /** Resolves when the kernel has the bytes, or the connection is gone. */
  write(bytes) {
    this.socket.ref();
    return new Promise((resolve) => this.socket.write(bytes, resolve)).then(() => {
      this.socket.unref();
    });
  }

  /** Sends a request's line and headers. Only `Host` is added. */
  writeHead(method, url, headers = {}) {
    const { pathname, search } = new URL(url, `http://${this.host}`);
    const lines = Object.entries({ Host: this.host, ...headers })
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name}: ${value}\r\n`);
    return this.write(`${method} ${pathname}${search} HTTP/1.1\r\n${lines.join("")}\r\n`);
  }

  /** The next response, interim ones included, as `{ status, headers, body }`. */
  async response({ head = false } = {}) {
    const arrived = () => this.#take(head) ?? (this.closed && "closed");
    const response = await until(arrived, "a response");
    if (response === "closed") throw new Error("the connection closed without a response");
    return response;
  }

  untilClosed() {
    return until(() => this.closed, "the server to close the connection");
  }

  /** Sends FIN, and can still receive. */
  end() {
    this.socket.end();
  }

  destroy() {
    this.socket.destroy();
  }

  /** Sends RST. */
  reset() {
    this.socket.resetAndDestroy();
  }

  #take(head) {
    const headerEnd = this.received.indexOf("\r\n\r\n");
    if (headerEnd < 0) return undefined;
    const [first, ...lines] = this.received.toString("latin1", 0, headerEnd).split("\r\n");
    const headers = new Headers(lines.map((line) => line.split(/:(.*)/, 2)));
    const start = headerEnd + 4;
    const end = start + (head ? 0 : Number(headers.get("content-length")));
    if (this.received.length < end) return undefined;
    const body = this.received.subarray(start, end);
    this.received = this.received.subarray(end);
    return { status: Number(first.split(" ")[1]), headers, body };
  }
}
