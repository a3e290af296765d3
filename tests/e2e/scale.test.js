// What the server reads does not grow with what it stores.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { copyOnlyUpload, embedded } from "./support/embedded.js";
import { idOf, MiB, startServer } from "./support/index.js";

const stored = 100_000;

test("start-up, uploads, listings and scans read a sliver of 100,000 stored uploads", async (t) => {
  const server = await startServer(t, { tick: "20ms", "expire-unstarted": "1s" }, embedded);
  await server.upload("");
  await server.stop();
  await copyOnlyUpload(server, stored);
  assert.ok(fs.statSync(path.join(server.dataDir, "berth.db")).size > 40 * MiB);
  await server.start();

  const url = await server.create(5, {}, "hello");
  const first = (await server.api("GET", "/uploads?limit=50")).json;
  assert.equal(first.uploads[0].id, idOf(url));
  const second = (await server.api("GET", `/uploads?limit=50&cursor=${first.next_cursor}`)).json;
  assert.equal(parseInt(second.uploads[0].id, 16), stored - 48);
  assert.deepEqual((await server.api("GET", "/uploads?state=LOST")).json.uploads, []);
  assert.match((await server.get("/metrics")).text, new RegExp(`"READY"} ${stored + 2}$`, "m"));
  await server.untilState(await server.create(5), "EXPIRED");

  const readBytes = Number(fs.readFileSync(`/proc/${server.pid}/io`, "utf8").match(/rchar: (\d+)/)[1]);
  assert.ok(readBytes < 4 * MiB, `the server read ${readBytes} bytes`);
});
