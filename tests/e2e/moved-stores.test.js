// A server whose files are taken from under it acknowledges nothing, and says why.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { assertClean, embedded } from "./support/embedded.js";
import { MiB, output, startServer, tempDir, until } from "./support/index.js";
import { makeVolume, needsVolume } from "./support/volume.js";

async function assertUnavailable(server, begun, cause) {
  const answers = [
    await server.post(5, {}, "hello"),
    await server.post(5),
    await server.post(0),
    await server.post(null),
    await server.patch(begun, 5, "56789"),
  ];
  assert.deepEqual(
    answers.map((each) => each.status),
    answers.map(() => 503),
  );
  for (const { text } of answers) assert.ok(!text.includes(server.dataDir), text);
  await assertNotReady(server, cause);
}

async function assertNotReady(server, cause) {
  await until(async () => (await server.get("/readyz")).status === 503, "/readyz to fail", 10_000);
  await until(() => RegExp(`/readyz.*${cause}`).test(server.log), "the cause in the log", 10_000);
  assert.equal((await server.get("/healthz")).status, 200);
}

for (const name of ["published", "staging", "berth.db", "berth.db-wal", "."]) {
  const what = name === "." ? "the data directory" : name;
  test(`uploads get 503 while ${what} is replaced, and go on once it is back`, async (t) => {
    const server = await startServer(t, {}, { ...embedded, dataDir: path.join(tempDir(), "data") });
    const begun = await server.create(10, {}, "01234");
    const place = path.join(server.dataDir, name);
    fs.renameSync(place, `${place}.old`);
    if (name.startsWith("berth.db")) fs.writeFileSync(place, "");
    else fs.mkdirSync(place);
    await assertUnavailable(server, begun, `${place}\\S* was removed, moved or replaced`);

    fs.rmSync(place, { recursive: true });
    fs.renameSync(`${place}.old`, place);
    await until(async () => (await server.get("/readyz")).status === 200, "/readyz to pass");
    await server.append(begun, await server.offset(begun), "56789");
    assert.equal(String(await server.download(begun)), "0123456789");
    await assertClean(server);
  });
}

test("uploads get 503 once the database's files are removed", async (t) => {
  const server = await startServer(t, {}, embedded);
  const begun = await server.create(10, {}, "01234");
  await output("sh", ["-c", "rm berth.db*"], { cwd: server.dataDir });
  await assertUnavailable(server, begun, "berth.db was removed");
});

test("uploads get 503 while the storage is mounted read-only", needsVolume, async (t) => {
  const volume = await makeVolume(64 * MiB);
  const server = await startServer(t, { storage: `file://${volume.dir}/store` }, embedded);
  const begun = await server.create(10, {}, "01234");
  await until(() => output("mount", ["-o", "remount,ro", volume.dir]).then(() => true), "the remount");
  await assertUnavailable(server, begun, "Read-only file system");

  await output("mount", ["-o", "remount,rw", volume.dir]);
  await until(async () => (await server.get("/readyz")).status === 200, "/readyz to pass");
  await server.append(begun, await server.offset(begun), "56789");
});

test("a node is not ready once an error has made its database's disk read-only", needsVolume, async (t) => {
  const volume = await makeVolume(160 * MiB);
  const dataDir = path.join(volume.dir, "data");
  const server = await startServer(t, { storage: `file://${tempDir()}` }, { ...embedded, dataDir });
  const begun = await server.create(10, {}, "01234");
  await volume.abort();
  const cause = "(Read-only file system|Input/output error)";
  await assertNotReady(server, cause);
  await assertUnavailable(server, begun, cause);
});
