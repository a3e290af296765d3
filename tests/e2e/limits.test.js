// Requests that are too large, too slow, too many or malformed.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import { assertAnswer, assertProblem } from "./support/answers.js";
import { keyHolder } from "./support/credentials.js";
import {
  content,
  idOf,
  KiB,
  MiB,
  RawConnection,
  sleep,
  startServer,
  until,
} from "./support/index.js";
import { mountSlowDisk, needsSlowDisk } from "./support/slow-disk.js";

const server = await startServer(null);
const chunked = { "Transfer-Encoding": "chunked" };
const apiPost = (framing) => `POST /api/v1/keys HTTP/1.1\r\nHost: x\r\n${framing}\r\n\r\n`;

function memoryOf({ pid }) {
  return KiB * fs.readFileSync(`/proc/${pid}/status`, "utf8").match(/VmRSS:\s*(\d+)/)[1];
}

async function assertUnharmed(owner) {
  const bytes = content(2 * MiB);
  assert.ok((await owner.download(await owner.upload(bytes))).equals(bytes));
}

async function send(owner, text) {
  const connection = await RawConnection.open(owner.url);
  await connection.write(text);
  return connection;
}

async function inBatches(count, make) {
  const made = [];
  while (made.length < count) {
    made.push(
      ...(await Promise.all(Array.from({ length: Math.min(100, count - made.length) }, make))),
    );
  }
  return made;
}

test("a header that is too large gets 431, whether or not it ends", async () => {
  const start = "GET /files/x HTTP/1.1\r\nHost: x\r\n";
  const fields = Array.from({ length: 200 }, (_, index) => `A${index}: b\r\n`).join("");
  for (const rest of [
    `A: ${"a".repeat(64 * KiB)}\r\n\r\n`,
    `A: ${"a".repeat(8 * MiB)}`,
    `${fields}\r\n`,
  ]) {
    const connection = await send(server, start + rest);
    assertProblem(await connection.response(), 431, "header-too-large", {
      "Access-Control-Allow-Origin": "*",
    });
    await connection.untilClosed();
  }
  const fits = await send(
    server,
    `OPTIONS /files/ HTTP/1.1\r\nHost: x\r\nA: ${"a".repeat(60 * KiB)}\r\n\r\n`,
  );
  assertAnswer(await fits.response(), 204);
});

for (const [what, start] of [
  ["headers", "GET / HTTP/1.1\r\nA: "],
  ["API bodies", apiPost(`Content-Length: ${64 * KiB}`)],
]) {
  test(`unfinished long ${what} share one budget, while a normal upload goes on`, async (t) => {
    const own = await startServer(t, { "header-timeout": "5m", "body-timeout": "5m" });
    const connections = await inBatches(600, () => send(own, start + "a".repeat(60 * KiB)));
    const refused = () => connections.filter((each) => each.received.length > 0);
    await until(() => refused().length >= 300, "the refusals");
    assertProblem(await refused()[0].response(), 503, "overloaded");
    await assertUnharmed(own);
    for (const each of connections) each.destroy();
  });
}

test("an API body that is too large gets 413, with a length or chunked", async () => {
  for (const text of [
    apiPost(`Content-Length: ${64 * KiB + 1}`),
    `${apiPost("Transfer-Encoding: chunked")}20000\r\n${"a".repeat(64 * KiB + 1)}`,
  ]) {
    assertProblem(await (await send(server, text)).response(), 413, "too-large");
  }
});

test("endless chunk headers and trailers, and broken chunks, get 400 and add nothing", async () => {
  const url = await server.create(100);
  const endless = "a".repeat(4 * MiB);
  for (const rest of [
    `1;${endless}`,
    "0".repeat(4 * MiB),
    `0\r\nA: ${endless}`,
    `0\r\n${"A: b\r\n".repeat(MiB)}`,
    "zz\r\n",
    "1\r\nxyz\r\n0\r\n\r\n",
    `${"f".repeat(17)}\r\n`,
  ]) {
    const connection = await server.beginPatch(url, 0, undefined, `2\r\nhe\r\n${rest}`, chunked);
    assertProblem(await connection.response(), 400, "invalid-request", { Connection: "close" });
    assert.equal(await server.offset(url), 0);
  }
});

test("an empty chunked body that breaks off before its last line leaves the server up", async () => {
  const url = await server.create(5);
  const waiting = { ...chunked, Expect: "100-continue" };
  for (const rest of ["0\r\n", "0\r\n\r", "00\r\n"]) {
    const late = await server.beginPatch(url, 0, undefined, "", waiting);
    assertAnswer(await late.response(), 100);
    await late.write(rest);
    const early = await send(server, apiPost("Transfer-Encoding: chunked") + rest);
    for (const connection of [late, early]) {
      connection.end();
      assertProblem(await connection.response(), 400, "invalid-request");
    }
  }
  await server.append(url, 0, "hello");
});

test("a flood of requests behind a chunked body is not held", async () => {
  const flood = "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n".repeat(300);
  const connection = await send(server, `${apiPost("Transfer-Encoding: chunked")}0\r\n\r\n${flood}`);
  assert.equal((await connection.response()).headers.get("connection"), "close");
  await connection.untilClosed();
  assert.equal(connection.received.length, 0);
});

test("contradictory lengths are refused, and what follows is not read as a request", async () => {
  const hidden = "0\r\n\r\nOPTIONS /files/ HTTP/1.1\r\nHost: x\r\n\r\n";
  for (const [framing, status] of [
    ["Content-Length: 5\r\nContent-Length: 6", 400],
    ["Content-Length: 5, 6", 400],
    ["Content-Length: -5", 400],
    ["Content-Length: 99999999999999999999", 400],
    ["Content-Length: 18446744073709551615", 413],
    ["Content-Length: 5\r\nTransfer-Encoding: chunked", 400],
    ["Transfer-Encoding: chunked\r\nContent-Length: 5", 400],
    ["Content-Length : 5", 400],
    ["Transfer-Encoding: gzip", 501],
    ["Transfer-Encoding: gzip, chunked", 501],
  ]) {
    const connection = await send(
      server,
      `PUT /files/ HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${server.key}\r\n${framing}\r\n\r\n${hidden}`,
    );
    assert.equal((await connection.response()).status, status, framing);
    await connection.untilClosed();
    assert.equal(connection.received.length, 0, framing);
  }
});

test("what is not HTTP/1.1 gets 400 at once", async () => {
  for (const text of [
    "\x16\x03\x01\x02\x00",
    "GET / HTTP/1.1\n\n",
    "GET /\r\n\r\n",
    "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
  ]) {
    assertProblem(await (await send(server, text)).response(), 400, "invalid-request");
  }
});

test("a health check in HTTP/1.0 needs no Host", async () => {
  const connection = await send(server, "GET /healthz HTTP/1.0\r\n\r\n");
  assertAnswer(await connection.response(), 200, { Connection: "close" });
});

test("a slow header, a slow API body and a silent upload get 408, and its bytes are kept", async (t) => {
  const own = await startServer(t, { "header-timeout": "1500ms", "body-timeout": "1500ms" });
  const url = await own.create(10);
  const silent = await own.beginPatch(url, 0, 10, "01234");
  const idle = await RawConnection.open(own.url);
  async function drip(start) {
    const slow = await send(own, start);
    await until(async () => (await slow.write("a"), slow.received.length > 0), "the refusal");
    assertProblem(await slow.response(), 408, "request-timeout");
  }
  await Promise.all([
    drip("GET /files/x HTTP/1.1\r\nA: "),
    drip(apiPost("Content-Length: 60000")),
    assertUnharmed(own),
  ]);
  assertProblem(await silent.response(), 408, "request-timeout", { "Upload-Offset": 5 });
  await idle.untilClosed();
  assert.equal(await own.offset(url), 5);
});

test("stalled uploads hold no buffer, and fast ones share a small budget", async (t) => {
  const own = await startServer(t, { "buffer-memory": "1MiB" });
  const stalled = await inBatches(20, async () =>
    own.beginPatch(await own.create(MiB), 0, MiB, content(200 * KiB)),
  );
  await inBatches(12, () => assertUnharmed(own));
  for (const each of stalled) each.destroy();
});

test("C14: a tenant that holds every buffer stops no other", needsSlowDisk, async (t) => {
  const disk = await mountSlowDisk();
  t.after(() => disk.clear());
  const own = await startServer(t, { "buffer-memory": "8MiB", storage: disk.url });
  const [greedy, other] = [await keyHolder(own, "greedy"), await keyHolder(own, "other")];
  const bytes = content(16 * MiB);
  const urls = await inBatches(4, () => greedy.create(bytes.length));
  await disk.delay({ write: 3_600_000 }, urls.map(idOf));
  const stuck = urls.map((url) => greedy.append(url, 0, bytes));
  const received = async () =>
    (await own.get("/metrics")).text.match(/^berth_received_bytes_total (\S+)/m)[1];
  // The uploads could have 24 MiB under way, so only the lack of buffers stops them.
  await until(async () => {
    const before = await received();
    await sleep(300);
    return before > 2 * MiB && before === (await received());
  }, "every buffer to be taken");
  await assertUnharmed(other);
  await disk.clear();
  await Promise.all(stuck);
  assert.ok(bytes.equals(await greedy.download(urls[0])));
});

test("5,000 idle connections take little memory, while a normal upload goes on", async (t) => {
  // With S3, so many connections would need a higher limit on open files than many systems have.
  const own = await startServer(t, { "header-timeout": "5m" }, { storage: "disk" });
  await assertUnharmed(own);
  const before = memoryOf(own);
  const idle = await inBatches(5000, () => RawConnection.open(own.url));
  await assertUnharmed(own);
  const grown = memoryOf(own) - before;
  t.diagnostic(`${Math.round(grown / idle.length)} bytes a connection`);
  assert.ok(grown < 48 * MiB, `grew by ${grown} bytes`);
  assert.equal(idle.filter((each) => each.closed).length, 0);
  for (const each of idle) each.destroy();
});

test("when long headers have spent their budget, an offset request gets 423", async (t) => {
  const own = await startServer(t);
  const url = await own.create(5);
  const long = { Cookie: "a".repeat(60 * KiB) };
  const stalled = [];
  let status = 200;
  while (status === 200 && stalled.length < 600) {
    stalled.push(...(await inBatches(20, async () => own.beginPatch(await own.create(5), 0, 5, "", long))));
    ({ status } = await own.head(url, long));
  }
  assert.equal(status, 423);
  for (const each of stalled) each.destroy();
});
