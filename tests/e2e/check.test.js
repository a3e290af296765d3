import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { assertClean, embedded, publishedPath, sqlite, stagedPaths } from "./support/embedded.js";
import { berth, content, idOf, KiB, sha256, startServer, tempDir, until } from "./support/index.js";

async function findings(server, flags = [], env = {}) {
  const { code, stdout, stderr } = await server.cli(["check", "--json", ...flags], { env });
  assert.equal(code, 1, stderr);
  return JSON.parse(stdout).findings.map(({ kind, subject }) => `${kind} ${subject}`).sort();
}

/** The names and content of all files but SQLite's shared memory, in which readers take part. */
function fingerprint(dir) {
  const names = fs.readdirSync(dir, { recursive: true }).sort();
  const files = names.filter((name) => fs.statSync(path.join(dir, name)).isFile() && !/-shm$/.test(name));
  return files.map((name) => `${name} ${sha256(fs.readFileSync(path.join(dir, name)))}`);
}

test("check names each kind of damage, and changes nothing", async (t) => {
  const server = await startServer(t, {}, embedded);
  const [missing, shortened, altered, sound] = await Promise.all([1, 2, 3, 4].map(() => server.upload("hello")));
  const grown = await server.create(10, {}, "01234");
  assert.equal((await assertClean(server)).hashed_bytes, 20);
  await server.kill();

  const replace = (file, text) => (fs.rmSync(file), fs.writeFileSync(file, text));
  fs.rmSync(publishedPath(server, missing));
  replace(publishedPath(server, shortened), "hell");
  replace(publishedPath(server, altered), "jello");
  fs.appendFileSync(stagedPaths(server, grown)[0], "5");
  for (const name of ["published/un\nknown", `published/${idOf(grown)}`, "staging/nobody.1", `staging/${idOf(sound)}.1`]) {
    fs.writeFileSync(path.join(server.dataDir, name), "x");
  }
  const tenant = await sqlite(server, "UPDATE berth_tenants SET bytes = 1 WHERE bytes > 0 RETURNING name");
  await server.cli(["check"]);

  const before = fingerprint(server.dataDir);
  const shallow = [
    ...[missing, shortened, grown].map((url) => `content ${idOf(url)}`),
    "orphan un?known",
    `orphan ${idOf(grown)}`,
    "stray nobody.1",
    `usage ${tenant}`,
  ];
  assert.deepEqual(await findings(server), [...shallow].sort());
  assert.deepEqual(await findings(server, ["--deep"]), [...shallow, `digest ${idOf(altered)}`].sort());
  const overdue = await findings(server, [], { BERTH_RECONCILE_INTERVAL: "1ms" });
  assert.deepEqual(overdue, [...shallow, `stray ${idOf(sound)}.1`].sort());
  assert.match((await server.cli(["check"])).stdout, /yet to remove: 1\nFindings: 7\n$/);
  assert.deepEqual(fingerprint(server.dataDir), before);
});

test("check finds nothing while uploads come and go", async (t) => {
  const server = await startServer(t, { "keep-history": "0s", tick: "20ms" });
  const bytes = content(64 * KiB);
  let checks = 0;
  let rounds = 0;
  const goingOn = () => checks < 8 || rounds < 30;
  const churn = async () => {
    for (; goingOn(); rounds++) {
      const url = await server.create(bytes.length);
      await server.append(url, 0, bytes.subarray(0, KiB));
      if (rounds % 4 > 0) await server.append(url, KiB, bytes.subarray(KiB));
      if (rounds % 5 > 0) assert.equal((await server.delete(url)).status, 204);
    }
  };
  const checker = async () => {
    try {
      for (; goingOn(); checks++) await assertClean(server);
    } finally {
      checks = rounds = Infinity;
    }
  };
  await Promise.all([checker(), churn(), churn(), churn(), churn()]);
  assert.ok((await assertClean(server)).hashed_bytes > 0);
});

test("check does not take an empty directory for a sound store", async () => {
  const dir = tempDir();
  const { code, stderr } = await berth(["check", "--data-dir", dir]);
  assert.notEqual(code, 0);
  assert.match(stderr, /berth\.db/);
  assert.deepEqual(fs.readdirSync(dir), []);
});

test("a damaged row is a finding, and check and reconciliation go on past it", async (t) => {
  const server = await startServer(t, { tick: "20ms", "reconcile-interval": "20ms" }, embedded);
  const damaged = await server.create(10, {}, "01234");
  const altered = await server.upload("hello");
  await sqlite(server, `UPDATE berth_upload_rows SET progress = '%4' WHERE id = '${idOf(damaged)}'`);
  fs.rmSync(publishedPath(server, altered));
  const strays = ["0.1", "g.1", "z.1"].map((name) => path.join(server.dataDir, "staging", name));
  for (const each of strays) fs.writeFileSync(each, "x");
  await until(() => !strays.some(fs.existsSync), "the strays to go");
  assert.deepEqual(await findings(server), [`content ${idOf(altered)}`, `damaged ${idOf(damaged)}`]);
  assert.equal(stagedPaths(server, damaged).length, 1);
});
