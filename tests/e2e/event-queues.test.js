// Events that fail or hang hold up no other upload's events.

import assert from "node:assert/strict";
import { test } from "node:test";

import { keyHolder } from "./support/credentials.js";
import { startServer, until } from "./support/index.js";
import { startReceiver } from "./support/receiver.js";

const never = () => new Promise(() => {});

/** The receiver accepts all events, except that `answerBad` answers for uploads of length 1. */
async function startWith(t, settings, answerBad) {
  const badHooks = [];
  const receiver = await startReceiver(t, ({ hook }) => {
    if (hook.Event.Upload.Size !== 1) return {};
    badHooks.push(hook);
    return answerBad(hook);
  });
  const hooks = { "hooks-http": receiver.url, "hooks-events": "post-create,post-finish" };
  const server = await startServer(t, { ...hooks, ...settings });
  const expectDelivery = async (client) => {
    const url = await client.upload("hello");
    await receiver.untilHook(url, "post-finish");
    assert.deepEqual(receiver.typesAbout(url), ["post-create", "post-finish"]);
  };
  return { server, receiver, badHooks, expectDelivery };
}

async function createBadUploads(client, count) {
  for (let made = 0; made < count; made += 20) {
    await Promise.all(Array.from({ length: 20 }, () => client.create(1)));
  }
}

const countEvents = (hooks) => new Set(hooks.map((hook) => hook.Berth.EventID)).size;

test("C14: an event is sent when it is committed, without a tick", async (t) => {
  const { server, expectDelivery } = await startWith(t, { tick: "1h" }, never);
  await expectDelivery(server);
  await expectDelivery(server);
});

test("C14: tenants whose events hang hold up no other tenant", async (t) => {
  const { server, badHooks, expectDelivery } = await startWith(t, { "hooks-timeout": "1h" }, never);
  for (const name of ["a", "b", "c"]) await createBadUploads(await keyHolder(server, name), 100);
  await expectDelivery(server);
  // Each tenant has half of the slots that were free, and at most two spare ones.
  await until(() => badHooks.length >= 32 + 16 + 8);
  assert.ok(badHooks.length <= 34 + 18 + 10, `${badHooks.length} deliveries hang`);
});

test("C14: events that hang do not hold up the same tenant's next upload", async (t) => {
  const { server, badHooks, expectDelivery } = await startWith(t, { "hooks-timeout": "20s" }, never);
  await createBadUploads(server, 100);
  await expectDelivery(server);
  await expectDelivery(server);
  assert.ok(badHooks.length < 100, "the backlog was sent first");
  assert.doesNotMatch(server.log, /hook receiver/, "a delivery reached its time limit first");
});

test("C14: retries that hang hold up no first try, and no other tenant's retry", async (t) => {
  const seen = new Set();
  const failThenHang = ({ Berth }) => {
    if (seen.has(Berth.EventID)) return Berth.Tenant === "other" ? {} : never();
    seen.add(Berth.EventID);
    return 500;
  };
  const settings = { "hooks-timeout": "1h", tick: "50ms" };
  const { server, receiver, badHooks, expectDelivery } = await startWith(t, settings, failThenHang);
  await createBadUploads(server, 100);
  await until(() => seen.size === 100 && badHooks.length >= 108);
  await expectDelivery(server);

  const url = await (await keyHolder(server, "other")).create(1);
  await until(() => receiver.about(url).length === 2, "the other tenant's retry");
  assert.equal(badHooks.filter((hook) => hook.Berth.Tenant !== "other").length, 108);
});

test("every failed event arrives once the receiver is back", async (t) => {
  const accepted = [];
  let isDown = true;
  const answer = (hook) => (isDown ? 500 : void accepted.push(hook));
  const { server, badHooks } = await startWith(t, { tick: "50ms" }, answer);
  await createBadUploads(server, 200);
  await until(() => countEvents(badHooks) === 200);
  isDown = false;
  await until(() => countEvents(accepted) === 200);
});

test("C14: one tenant's pre-create hooks that hang hold up no other tenant's", async (t) => {
  const held = [];
  const hold = () => new Promise((resolve) => held.push(resolve));
  const settings = { "hooks-events": "pre-create", "hooks-timeout": "1h" };
  const { server } = await startWith(t, settings, hold);
  const neighbour = await keyHolder(server, "neighbour");
  const waiting = Array.from({ length: 40 }, () => neighbour.post(1));
  await until(() => held.length === 32);
  await server.upload("hello");
  assert.equal(held.length, 32);
  for (let left = waiting.length; left > 0; left--) (await until(() => held.shift()))({});
  await Promise.all(waiting);
});
