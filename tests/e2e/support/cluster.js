// Nodes that share PostgreSQL and storage, and proxies that lose chosen messages.

import { once } from "node:events";
import net from "node:net";

import { startNginx } from "./nginx.js";
import { freePort } from "./process.js";
import { startServer } from "./server.js";
import { testS3 } from "./stores.js";
import { until } from "./wait.js";

/** `settings` and `options` are those of `startServer`. */
export async function startNodes(t, count, settings, options = {}) {
  // A port of their own, since they come back on it.
  const start = async (more) =>
    startServer(t, { ...settings, listen: `127.0.0.1:${await freePort()}` }, more);
  const nodes = [await start({ database: "postgres", ...options })];
  while (nodes.length < count) nodes.push(await start({ beside: nodes[0] }));
  return nodes;
}

/** The set-up of docs/cluster.md. */
export function startBalancer(t, nodes) {
  const servers = nodes.map((node) => `server 127.0.0.1:${node.port} max_fails=0;`).join(" ");
  return startNginx(
    t,
    (port) => `
      upstream berth { ${servers} }
      server {
        listen 127.0.0.1:${port};
        client_max_body_size 0;
        location / {
          proxy_pass http://berth;
          proxy_http_version 1.1;
          proxy_set_header Host $http_host;
          proxy_request_buffering off;
          proxy_buffering off;
          proxy_read_timeout 2s;
        }
      }`,
  );
}

/**
 * Relays to `port`. Once `proxy.armed` is set, `pick(sent)` sees all that a connection has sent
 * since, as text, until it gives one of these. After that the proxy only relays.
 * - `"request"`: the latest bytes are lost, and the connection closes
 * - `"reply"`: they arrive, and the connection closes in place of their reply
 * - `"hang-up"`: they arrive, and the connection closes while the server works on them
 * - `"silence"`: they arrive, and no reply ever does
 */
export async function startLossyProxy(t, port, pick) {
  const proxy = { armed: false, losses: 0 };
  const sockets = [];
  const listener = net.createServer({ noDelay: true }, (client) => {
    const upstream = net.connect({ port, host: "127.0.0.1", noDelay: true });
    let sent = "";
    let fate;
    sockets.push(client, upstream);
    client.on("error", () => {}).on("close", () => upstream.end());
    upstream.on("error", () => {}).on("close", () => client.end());
    client.on("data", (piece) => {
      if (proxy.armed && proxy.losses === 0) {
        fate = pick((sent += piece.toString("latin1")));
        if (fate) proxy.losses++;
        if (fate === "hang-up") setTimeout(() => client.destroy(), 1);
      }
      if (fate === "request") client.destroy();
      else upstream.write(piece);
    });
    upstream.on("data", (piece) => {
      if (fate === "reply") client.destroy();
      else if (!fate) client.write(piece);
    });
  });
  proxy.port = await listenUntilEnd(t, listener, sockets);
  return proxy;
}

/**
 * Relays to an S3 server, which `restart` kills amid any request. MinIO alone is spared during a
 * Complete, where it can lose both the parts and the object. A Complete sent meanwhile is lost.
 */
export async function startS3Front(t, s3) {
  const completing = new Set();
  const sockets = [];
  let restarting = false;
  const listener = net.createServer({ noDelay: true }, (client) => {
    const upstream = net.connect({ port: s3.port, host: "127.0.0.1", noDelay: true });
    sockets.push(client, upstream);
    client.on("error", () => {}).on("close", () => upstream.end());
    upstream.on("error", () => {}).on("close", () => client.end());
    client.on("data", (piece) => {
      if (testS3 === "minio" && /^POST \S*uploadId=/.test(piece.toString("latin1", 0, 1024))) {
        if (restarting) return client.destroy();
        completing.add(upstream);
      }
      upstream.write(piece);
    });
    upstream.on("data", (piece) => client.write(piece));
    for (const event of ["data", "close"]) upstream.on(event, () => completing.delete(upstream));
  });
  return {
    endpoint: `http://127.0.0.1:${await listenUntilEnd(t, listener, sockets)}`,
    async restart() {
      restarting = true;
      await until(() => completing.size === 0, "MinIO to answer its Completes");
      await s3.restart();
      restarting = false;
    },
  };
}

/** Gives the port. */
async function listenUntilEnd(t, listener, sockets) {
  await once(listener.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    listener.close();
    for (const socket of sockets) socket.destroy();
  });
  return listener.address().port;
}
