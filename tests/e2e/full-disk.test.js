// A real file system that runs out of space.

import assert from "node:assert/strict";
import path from "node:path";
import test from "node:test";

import { assertClean, embedded, sqlite } from "./support/embedded.js";
import { content, KiB, MiB, output, startServer, until } from "./support/index.js";
import { makeVolume, needsVolume } from "./support/volume.js";

async function serverOnSmallDisk(t, format = "ext4") {
  const volume = await makeVolume(160 * MiB, format);
  const dataDir = path.join(volume.dir, "data");
  const server = await startServer(t, { "log-level": "warn" }, { ...embedded, dataDir });
  return { volume, server };
}

function assertNoSpace(response, volume) {
  assert.equal(response.status, 507, response.text);
  assert.ok(!response.text.includes(volume.dir) && !/staging|SQLite/.test(response.text));
}

test("space that is promised to one upload is refused to another", needsVolume, async (t) => {
  const { volume, server } = await serverOnSmallDisk(t);
  const first = await server.create(60 * MiB);
  assertNoSpace(await server.post(60 * MiB), volume);
  assert.equal((await server.delete(first)).status, 204);
  await server.create(60 * MiB);
});

test("on a full disk deleting works, and uploads resume once there is room", needsVolume, async (t) => {
  const { volume, server } = await serverOnSmallDisk(t);
  const bytes = content(4 * MiB);
  const old = await server.upload(content(30 * MiB));
  const url = await server.create(bytes.length);
  await server.append(url, 0, bytes.subarray(0, MiB));

  volume.fill();
  assertNoSpace(await server.patch(url, MiB, bytes.subarray(MiB, MiB + 512 * KiB)), volume);
  assertNoSpace(await server.post(1), volume);
  assert.ok((await server.offset(url)) >= MiB);

  assert.equal((await server.delete(old)).status, 204);
  await until(async () => {
    const offset = await server.offset(url);
    return server.append(url, offset, bytes.subarray(offset));
  }, "the upload to finish");
  assert.ok((await server.download(url)).equals(bytes));
  await assertClean(server);
});

for (const format of ["btrfs", "ext4 with 1 KiB blocks"]) {
  test(`deleting works on ${format} that another program has filled`, needsVolume, async (t) => {
    const { volume, server } = await serverOnSmallDisk(t, format);
    const urls = [];
    while (urls.length < 40) urls.push(await server.upload(""));
    await server.stop();
    await server.start();
    volume.fill();
    for (const url of urls) assert.equal((await server.delete(url)).status, 204);
    assert.equal((await server.get("/readyz")).status, 200);
    await assertClean(server);
  });
}

test("a server outlives a full btrfs whose snapshot holds every block", needsVolume, async (t) => {
  const { volume, server } = await serverOnSmallDisk(t, "btrfs");
  const [kept, doomed] = [await server.upload("hello"), await server.upload("world")];
  await output("btrfs", ["subvolume", "snapshot", "-r", volume.dir, `${volume.dir}/snapshot`]);
  const free = volume.fill();
  const { status } = await server.delete(doomed);
  assert.ok([204, 507].includes(status), `DELETE answered ${status}`);
  assert.equal(String(await server.download(kept)), "hello");
  free();
  await until(() => server.upload("again"), "room for an upload");
});

test("the database outlasts its log on a disk that stays full", needsVolume, async (t) => {
  const { volume, server } = await serverOnSmallDisk(t);
  const urls = [];
  const creator = async () => {
    while (urls.length < 200) urls.push(await server.create(0));
  };
  await Promise.all(Array.from({ length: 8 }, creator));
  // These deletions free no block. The trigger makes them overrun the log and enlarge the database.
  await sqlite(
    server,
    `CREATE TABLE padding (bytes); INSERT INTO padding VALUES (randomblob(60000));
     CREATE TRIGGER pad AFTER UPDATE ON berth_upload_rows BEGIN
       UPDATE padding SET bytes = randomblob(60000) WHERE rowid = 1;
       INSERT INTO padding VALUES (randomblob(10000));
     END`,
  );
  volume.fill();
  for (const url of urls) assert.equal((await server.delete(url)).status, 204);

  await server.restart();
  assert.equal((await server.head(urls[0])).status, 410);
  await assertClean(server);
});
