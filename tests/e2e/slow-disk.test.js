// The slow file system itself, on which other tests and the benchmark of neighbours rely.

import assert from "node:assert/strict";
import fs from "node:fs/promises";
import { test } from "node:test";

import { content, idOf, KiB, MiB, startServer, until } from "./support/index.js";
import { callKinds, mountSlowDisk, needsSlowDisk } from "./support/slow-disk.js";

const hourMs = 3_600_000;

test("each kind of call sleeps until it is woken, for chosen names", needsSlowDisk, async (t) => {
  const disk = await mountSlowDisk();
  t.after(() => disk.clear());
  const calls = {
    read: (dir) => fs.readFile(`${dir}/file`),
    write: (dir) => fs.appendFile(`${dir}/file`, "more"),
    fsync: (dir) => fs.open(`${dir}/file`).then((file) => file.sync().then(() => file.close())),
    open: (dir) => fs.writeFile(`${dir}/new`, ""),
    stat: (dir) => fs.statfs(dir),
    unlink: (dir) => fs.unlink(`${dir}/file`),
    rename: (dir) => fs.rename(`${dir}/file`, `${dir}/new`),
    close: (dir) => fs.readFile(`${dir}/file`),
    readdir: (dir) => fs.readdir(dir),
  };
  for (const kind of callKinds) {
    for (const name of [`slow-${kind}`, `fast-${kind}`]) {
      await fs.mkdir(`${disk.dir}/${name}`);
      await fs.writeFile(`${disk.backingDir}/${name}/file`, "text");
    }
    await disk.delay({ [kind]: hourMs }, ["slow-"]);
    let isDone = false;
    const sleeper = calls[kind](`${disk.dir}/slow-${kind}`).then(() => (isDone = true));
    await until(() => disk.count(kind), `a ${kind} to sleep`);
    await calls[kind](`${disk.dir}/fast-${kind}`);
    assert.equal(isDone, false, kind);
    await disk.clear();
    await sleeper;
  }
  await assert.rejects(disk.delay({ seek: 1 }), /seek is no kind of call/);
  await assert.rejects(disk.evict("absent"), /there is no file/);
});

test("berth works on it, and only a cold download reads from it", needsSlowDisk, async (t) => {
  const disk = await mountSlowDisk();
  const options = { dataDir: disk.dir, database: "sqlite", storage: "disk" };
  const server = await startServer(t, {}, options);
  for (const bytes of [content(KiB), content(40 * MiB + 1)]) {
    const url = await server.upload(bytes);
    const sleepsOfDownload = async () => {
      const before = await disk.count("read");
      assert.ok(bytes.equals(await server.download(url)));
      return (await disk.count("read")) - before;
    };
    await disk.delay({ read: 1 }, [idOf(url)]);
    // The kernel may drop pages at any time, so the second download need not be the cached one.
    await until(async () => (await sleepsOfDownload()) === 0, "a download from the cache");
    await disk.evict(`published/${idOf(url)}`);
    assert.ok((await sleepsOfDownload()) > 0);
    assert.equal((await server.delete(url)).status, 204);
  }
  const isEmpty = async () => (await fs.readdir(`${disk.dir}/published`)).length === 0;
  await until(isEmpty, "the files to be removed");
});
