import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { content, KiB, output, repository, sha256, startServer, tempDir, until } from "./support/index.js";

const embedded = { database: "sqlite", storage: "disk" };
const half = 32 * KiB;

/** The script of docs/operations.md, less its first line, which sets three variables. */
function documentedBackup() {
  const page = fs.readFileSync(path.join(repository, "docs/operations.md"), "utf8");
  return page.match(/^```sh\ndata=.*\n([^]*?)^```/m)[1];
}

/** Uploads in two steps and deletes some, noting what the server has acknowledged. */
async function keepBusy(server, uploads, running) {
  while (running()) {
    const upload = { bytes: content(2 * half, uploads.length), acknowledged: -1 };
    upload.doomed = uploads.push(upload) % 3 === 0;
    upload.url = await server.create(2 * half);
    upload.acknowledged = await server.append(upload.url, 0, upload.bytes.subarray(0, half));
    upload.acknowledged = await server.append(upload.url, half, upload.bytes.subarray(half));
    if (upload.doomed) assert.equal((await server.delete(upload.url)).status, 204);
  }
}

test("the documented backup, taken under load, restores cleanly", async (t) => {
  const server = await startServer(t, {}, embedded);
  const uploads = [];
  let running = true;
  const load = Array.from({ length: 16 }, () => keepBusy(server, uploads, () => running));
  await until(() => uploads.length > 100, "the load to build up");

  const before = uploads.map((upload) => upload.acknowledged);
  const backup = path.join(tempDir("backup"), "new", "today");
  const env = { ...process.env, data: server.dataDir, backup, pid: String(server.pid) };
  await output("sh", ["-c", documentedBackup()], { env }).finally(() => (running = false));
  await Promise.all(load);
  await server.kill();

  const dataDir = tempDir("restored");
  await output("rsync", ["-a", `${backup}/`, `${dataDir}/`]);
  const restored = await startServer(t, { listen: `127.0.0.1:${server.port}` }, { ...embedded, dataDir });
  const assertClean = async () => {
    const { code, stdout, stderr } = await restored.cli(["check", "--deep"]);
    assert.equal(code, 0, stdout + stderr);
  };
  await assertClean();

  let resumed = 0;
  for (const [index, { url, bytes, doomed }] of uploads.entries()) {
    const acknowledged = before[index] ?? -1;
    const head = await restored.head(url);
    if ((doomed && head.status === 410) || (acknowledged < 0 && head.status === 404)) continue;
    const offset = await restored.offset(url);
    assert.ok(offset >= acknowledged, `${url} fell from ${acknowledged} to ${offset}`);
    if (offset < bytes.length) {
      await restored.append(url, offset, bytes.subarray(offset));
      resumed++;
    }
    assert.equal(sha256(await restored.download(url)), sha256(bytes));
  }
  t.diagnostic(`${uploads.length} uploads, of which ${resumed} were resumed after the restore`);
  await assertClean();
});

test("docs/operations.md says what to do about every alert", () => {
  const read = (file) => fs.readFileSync(path.join(repository, file), "utf8");
  const names = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
  const alerts = names(read("packaging/alerts.yml"), /- alert: (\w+)/g);
  assert.ok(alerts.length > 0);
  assert.deepEqual(names(read("docs/operations.md"), /^\| (Berth\w+) \|/gm), alerts);
});
