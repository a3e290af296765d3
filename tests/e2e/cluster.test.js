// Single faults between nodes, PostgreSQL and storage.

import assert from "node:assert/strict";
import test from "node:test";

import { startLossyProxy, startNodes } from "./support/cluster.js";
import { linkHolder } from "./support/credentials.js";
import { assertClean } from "./support/embedded.js";
import {
  content,
  freshStores,
  idOf,
  MiB,
  needsS3,
  sharedPostgres,
  sharedS3,
  startServer,
  until,
} from "./support/index.js";
import { startReceiver } from "./support/receiver.js";

const quick = { tick: "50ms", "reconcile-interval": "200ms" };

const completes = (sent) => sent.slice(-20_000).includes("</CompleteMultipartUpload>");
const on = (node, url) => node.url + new URL(url).pathname;

test("nodes that start together on empty stores become one cluster", needsS3, async (t) => {
  const { settings, env } = await freshStores({ database: "postgres", storage: "s3" });
  const nodes = await Promise.all([1, 2, 3].map(() => startServer(t, settings, { env })));
  const keys = nodes.map((node) => node.key).filter(Boolean);
  assert.equal(keys.length, 1);
  for (const node of nodes) node.key = keys[0];
  const url = await nodes[0].create(nodes.length);
  for (const [offset, node] of nodes.entries())
    await node.as(nodes[0].key).append(on(node, url), offset, String(offset));
  for (const minter of nodes) {
    const link = await linkHolder(minter, url);
    for (const node of nodes)
      assert.equal(String(await node.as(link.key).download(on(node, url))), "012");
  }
});

for (const [storage, options] of [
  ["disk", {}],
  ["s3", needsS3],
]) {
  test(
    `C3: on ${storage}, a paused node that wakes with other bytes changes nothing`,
    options,
    async (t) => {
      // The lease outlasts the test, so that the node writes before anything tells it that it is stale.
      const settings = {
        ...quick,
        "checkpoint-size": "5MiB",
        "checkpoint-interval": "1h",
        lease: "1h",
      };
      const [paused, other] = await startNodes(t, 2, settings, { storage });
      const bytes = content(16 * MiB);
      const url = await paused.create(bytes.length);
      const stale = await paused.beginPatch(url, 0, bytes.length, bytes.subarray(0, 6 * MiB));
      await until(async () => (await other.status(url)).offset > 0, "a checkpoint");
      paused.signal("SIGSTOP");

      const offset = await other.offset(on(other, url));
      await other.append(on(other, url), offset, bytes.subarray(offset));
      const { history } = await other.untilState(url, "READY");
      assert.ok(history.some(({ event }) => event === "sealed"));

      const sent = stale.write(content(10 * MiB, 2));
      paused.signal("SIGCONT");
      await sent;
      assert.equal((await stale.response()).status, 409);
      for (const node of [paused, other])
        assert.ok((await node.download(on(node, url))).equals(bytes));
      assert.deepEqual((await other.status(url)).history, history);
      await until(() => assertClean(other), "a clean check");
    },
  );
}

/** Uploads through a proxy that loses one message, and gives the upload's history. */
async function completeDespite(t, proxy, settings, options) {
  const receiver = await startReceiver(t);
  const hooks = { "hooks-http": receiver.url };
  const server = await startServer(t, { ...quick, ...hooks, ...settings }, options);
  const bytes = content(6 * MiB);
  const url = await server.create(bytes.length);
  proxy.armed = true;
  const { status } = await server.patch(url, 0, bytes);
  assert.ok(status === 204 || status === 423, `the PATCH got ${status}`);
  assert.equal(proxy.losses, 1);
  const { history } = await server.untilState(url, "READY");
  await until(() => /ambiguous.completion/.test(server.log), "the log to name the ambiguity");
  assert.ok((await server.download(url)).equals(bytes));
  await assertClean(server);

  // Events arrive in order, so the termination's comes after any second finish.
  await server.delete(url);
  await receiver.untilHook(url, "post-terminate");
  assert.equal(receiver.typesAbout(url).filter((type) => type === "post-finish").length, 1);
  return history.map(({ event }) => event);
}

for (const lost of ["reply", "request"]) {
  test(`C8: a READY commit whose ${lost} is lost leads to READY, and to one finish event`, async (t) => {
    const postgres = await sharedPostgres();
    const commitsReady = (sent) => /'READY'[^]*COMMIT/.test(sent.slice(sent.lastIndexOf("BEGIN")));
    const proxy = await startLossyProxy(t, postgres.port, (sent) => commitsReady(sent) && lost);
    const database = new URL(await postgres.createDatabase());
    database.port = proxy.port;
    const events = await completeDespite(t, proxy, { database: database.href });
    assert.equal(events.filter((event) => event === "READY").length, 1);
    assert.equal(events.includes("ambiguous"), lost === "request");
  });
}

for (const [lost, what] of [
  ["reply", "loses its reply"],
  ["silence", "times out"],
]) {
  test(`C8: a Complete that ${what} is settled by looking at the object`, needsS3, async (t) => {
    const s3 = await sharedS3();
    const proxy = await startLossyProxy(t, s3.port, (sent) => completes(sent) && lost);
    const settings = { "s3-endpoint": `http://127.0.0.1:${proxy.port}`, "s3-timeout": "3s" };
    const events = await completeDespite(t, proxy, settings, { storage: "s3" });
    assert.deepEqual(events.slice(events.indexOf("PUBLISHING")), [
      "PUBLISHING",
      "ambiguous",
      "READY",
    ]);
  });
}

test("C8: content that is missing after a Complete is given time to appear", needsS3, async (t) => {
  const s3 = await sharedS3();
  const proxy = await startLossyProxy(t, s3.port, (sent) => completes(sent) && "silence");
  const settings = { "s3-endpoint": `http://127.0.0.1:${proxy.port}`, "verdict-wait": "10ms" };
  const server = await startServer(t, { ...quick, ...settings, lease: "1s" }, { storage: "s3" });
  const key = (url) => `${new URL(server.settings.storage).pathname.slice(1)}/published/${idOf(url)}`;
  const url = await server.create(5);
  proxy.armed = true;
  await server.patch(url, 0, "hello");
  await until(async () => (await s3.request("HEAD", key(url))).status === 200, "the object");
  await server.kill();
  await s3.expect("DELETE", key(url));

  await server.start();
  await until(() => /may yet appear/.test(server.log), "recovery to wait");
  await s3.expect("PUT", key(url), { body: "hello" });
  await server.untilState(url, "READY");
});

test("C10: a connection that closes during a Complete loses nothing", needsS3, async (t) => {
  const s3 = await sharedS3();
  const proxy = await startLossyProxy(t, s3.port, (sent) => completes(sent) && "hang-up");
  const settings = { "s3-endpoint": `http://127.0.0.1:${proxy.port}` };
  const server = await startServer(t, { ...quick, ...settings }, { storage: "s3" });
  for (let round = 0; round < 20; round++) {
    Object.assign(proxy, { armed: true, losses: 0 });
    assert.equal(String(await server.download(await server.upload("hello"))), "hello");
    assert.equal(proxy.losses, 1);
  }
});
