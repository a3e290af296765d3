// C14: what happens when the server has as many connections as it may.

import assert from "node:assert/strict";
import { test } from "node:test";

import { assertAnswer, assertProblem } from "./support/answers.js";
import { needsS3, RawConnection, sleep, startServer, until } from "./support/index.js";

const patient = { "header-timeout": "5m", "body-timeout": "5m" };
/** A connection that has been idle for less keeps its place while there are spare ones. */
const graceMs = 1000;

async function ask(connection) {
  await connection.writeHead("OPTIONS", "/files/");
  assertAnswer(await connection.response(), 204);
  return connection;
}

/** Gives a connection whose PATCH has been accepted, and waits for five bytes. */
async function occupy(server) {
  const url = await server.create(5);
  const connection = await server.beginPatch(url, 0, 5, "", { Expect: "100-continue" });
  assertAnswer(await connection.response(), 100);
  return connection;
}

const idleKinds = {
  "have made a request": ask,
  "have sent nothing": () => {},
  "have sent half a header": (connection) => connection.write("GET /files/ HTTP/1.1\r\nHo"),
};

for (const [kind, begin] of Object.entries(idleKinds)) {
  test(`C14: idle connections that ${kind} make room, and busy ones stay`, async (t) => {
    const server = await startServer(t, { ...patient, "max-connections": 4, threads: 2 });
    const busy = await occupy(server);
    const idle = [];
    while (idle.length < 200) {
      idle.push(await RawConnection.open(server.url));
      await begin(idle.at(-1));
    }
    assert.equal(String(await server.download(await server.upload("hello"))), "hello");
    await Promise.all(idle.slice(0, 130).map((each) => each.untilClosed()));
    await busy.write("hello");
    assertAnswer(await busy.response(), 204, { "Upload-Offset": 5 });
  });
}

test("C14: only the connection that has been idle longest is closed for a new one", async (t) => {
  const server = await startServer(t, { ...patient, "max-connections": 3 });
  const open = async () => ask(await RawConnection.open(server.url));
  const [first, second, third] = [await open(), await open(), await open()];
  await ask(first);
  await sleep(graceMs);
  const fourth = await open();
  await second.untilClosed();
  for (const each of [first, third, fourth]) await ask(each);
});

test("C14: when all connections are busy, probes are answered and others refused", async (t) => {
  const server = await startServer(t, { ...patient, "max-connections": 3 });
  const url = await server.create(5);
  const busy = [];
  while (busy.length < 3) busy.push(await occupy(server));
  // Silent connections take all the spare ones too.
  for (let count = 0; count < 100; count++) await RawConnection.open(server.url);
  for (const path of ["/healthz", "/readyz", "/metrics"]) assertAnswer(await server.get(path), 200);
  assertProblem(await server.patch(url, 0, "hello"), 503, "overloaded", { "Retry-After": 1 });
  assertAnswer(await server.head(url), 423, { "Upload-Offset": null });
  for (const each of busy) each.destroy();
  await until(async () => (await server.append(url, 0, "hello")) === 5);
});

for (const [storage, descriptors, options] of [
  ["disk", 2, {}],
  ["s3", 4, needsS3],
]) {
  test(`on ${storage} a connection counts ${descriptors} descriptors`, options, async (t) => {
    const wrapper = ["prlimit", "--nofile=320"];
    const settings = { ...patient, "max-connections": 1000 };
    const server = await startServer(t, settings, { storage, wrapper });
    const limit = (320 - 256) / descriptors;
    await until(() => server.log.includes(`max-connections is lowered to ${limit},`));
    for (let count = 0; count < limit; count++) await occupy(server);
    assertProblem(await server.post(5), 503, "overloaded");
  });
}
