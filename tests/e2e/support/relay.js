// A TCP relay on loopback, which holds or cuts connections after a number of bytes.

import { once } from "node:events";
import net from "node:net";

/**
 * Relays to `server.port` until the test ends. `relay.up` and `relay.down` each have `passed`, the
 * bytes so far in that direction, and `limit`. At the limit they pass nothing more, and if `cut` is
 * set they close the connection and lift the limit. `alter` may change each piece in place.
 * `relay.held` has the sockets that are held and still open.
 */
export async function startRelay(t, server) {
  const direction = () => ({ passed: 0, limit: Infinity, cut: false, alter: () => {} });
  const relay = { up: direction(), down: direction(), connections: 0, held: new Set() };
  const sockets = new Set();

  function forward(from, to, rule) {
    sockets.add(from);
    from.on("error", () => {});
    from.on("close", () => to.end());
    to.on("close", () => relay.held.delete(from));
    to.on("drain", () => from.resume());
    let held = false;
    from.on("data", (piece) => {
      if (held) return;
      const allowed = piece.subarray(0, Math.min(piece.length, rule.limit - rule.passed));
      rule.alter(allowed);
      rule.passed += allowed.length;
      if (!to.write(allowed)) from.pause();
      held = allowed.length < piece.length;
      if (held) relay.held.add(from);
      if (held && rule.cut) {
        rule.limit = Infinity;
        from.destroy();
      }
    });
  }

  const listener = net.createServer({ noDelay: true }, (client) => {
    relay.connections++;
    const upstream = net.connect({ port: server.port, host: "127.0.0.1", noDelay: true });
    forward(client, upstream, relay.up);
    forward(upstream, client, relay.down);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    listener.close();
    for (const socket of sockets) socket.destroy();
  });
  relay.url = `http://127.0.0.1:${listener.address().port}`;
  return relay;
}
