// Three nodes behind nginx take uploads from tus-js-client while everything around them fails.
// BERTH_TEST_CLUSTER_UPLOADS=1000 is the long form.

import assert from "node:assert/strict";
import test from "node:test";

import { Upload } from "tus-js-client";

import { startBalancer, startNodes, startS3Front } from "./support/cluster.js";
import { keyHolder } from "./support/credentials.js";
import { assertClean } from "./support/embedded.js";
import {
  Client,
  content,
  idOf,
  KiB,
  MiB,
  needsS3,
  sleep,
  startPostgres,
  testS3,
  until,
} from "./support/index.js";
import { startReceiver } from "./support/receiver.js";
import { startS3 } from "./support/s3.js";

const wanted = Number(process.env.BERTH_TEST_CLUSTER_UPLOADS ?? 30);
const leaseMs = 1000;
/** SeaweedFS takes long to start again, so it gets fewer rounds. */
const uploadsBetweenFaults = testS3 === "minio" ? 4 : 30;

/** Most files take a few small requests. Every twentieth has parts, or a tail that grows into one. */
function planOf(number) {
  if (number % 20 === 3)
    return { size: 11 * MiB + number, chunkSize: (2 + (number % 3) * 2) * MiB };
  return { size: (number * 7919) % (96 * KiB), chunkSize: 40 * KiB };
}

/** Resolves to the URL. `acknowledged` gets the highest offset that each upload's client was told. */
function uploadWithRetries(client, number, acknowledged, faults) {
  const { size, chunkSize } = planOf(number);
  return new Promise((resolve, reject) => {
    const upload = new Upload(content(size, number), {
      endpoint: client.filesUrl,
      headers: client.authorization,
      chunkSize,
      retryDelays: Array(600).fill(200),
      onAfterResponse(request, response) {
        const id = idOf(request.getURL());
        const status = response.getStatus();
        if (status === 404 || status === 410) faults.push(`${id} is gone`);
        if (status >= 300 || request.getMethod() === "POST") return;
        const offset = Number(response.getHeader("Upload-Offset"));
        if (offset < acknowledged.get(id)) faults.push(`${id} fell back to ${offset}`);
        acknowledged.set(id, offset);
      },
      onSuccess: () => resolve(upload.url),
      onError: reject,
    });
    upload.start();
  });
}

/** The first answer that is no outage must be the content: a success is READY already. */
async function assertServed(client, url, number) {
  const answer = async () => {
    const response = await client.get(url);
    return response.status < 500 && response;
  };
  const { status, body } = await until(answer, "a download");
  assert.equal(status, 200, `upload ${number} was reported as finished`);
  assert.ok(body.equals(content(planOf(number).size, number)), `upload ${number} differs`);
}

async function allUploads(client) {
  const uploads = [];
  for (let cursor = ""; ;) {
    const { json } = await client.api("GET", `/uploads?limit=500${cursor}`);
    uploads.push(...json.uploads);
    if (!json.next_cursor) return uploads;
    cursor = `&cursor=${json.next_cursor}`;
  }
}

async function startCluster(t) {
  const [postgres, s3, receiver] = await Promise.all([
    startPostgres(),
    startS3(),
    startReceiver(t),
  ]);
  const s3Front = await startS3Front(t, s3);
  const settings = {
    database: await postgres.createDatabase(),
    storage: `s3://${s3.bucket}`,
    "s3-endpoint": s3Front.endpoint,
    "hooks-http": receiver.url,
    lease: `${leaseMs}ms`,
    tick: "100ms",
    "checkpoint-interval": "500ms",
    "reconcile-interval": "2s",
  };
  const nodes = await startNodes(t, 3, settings, { env: s3.env });
  const { url } = await startBalancer(t, nodes);
  const { key } = await keyHolder(nodes[0], "acme");
  return { postgres, s3, s3Front, receiver, nodes, client: new Client({ url, key }) };
}

/** One of each fault, with time for a few uploads between them. */
async function disturb({ nodes, postgres, s3Front }, round, finished) {
  const pause = async (node) => {
    node.signal("SIGSTOP");
    await sleep(2.5 * leaseMs);
    node.signal("SIGCONT");
  };
  for (const fault of [
    // It comes first, because MinIO then stops listing the multipart uploads that were left before.
    () => s3Front.restart(),
    () => nodes[round % 3].restart(),
    () => pause(nodes[(round + 1) % 3]),
    () => postgres.restart(),
  ]) {
    const before = finished.size;
    await until(() => finished.size >= before + uploadsBetweenFaults, "uploads to go on", 120_000);
    await fault();
  }
}

test(
  "C12: three nodes lose and leak nothing through kills, pauses and restarts",
  needsS3,
  async (t) => {
    const cluster = await startCluster(t);
    const { client, nodes, receiver, s3 } = cluster;
    const acknowledged = new Map();
    const finished = new Map();
    const faults = [];
    let started = 0;
    let rounds = 0;
    let calm = false;

    const uploader = async () => {
      while (!calm) {
        const number = started++;
        const url = await uploadWithRetries(client, number, acknowledged, faults);
        await assertServed(client, url, number);
        finished.set(idOf(url), number);
      }
    };
    const disturber = async () => {
      do await disturb(cluster, rounds++, finished);
      while (!calm && started < wanted);
    };
    const work = [disturber(), ...Array.from({ length: 8 }, uploader)];
    await Promise.all(work.map((each) => each.finally(() => (calm = true))));
    assert.deepEqual(faults, []);

    // A client starts afresh after a failed HEAD or a lost creation. What it left is intact too.
    const isAtRest = (each) =>
      each.state === "READY" || (each.state === "UPLOADING" && each.offset < each.length);
    const uploads = await until(async () => {
      const all = await allUploads(client);
      assert.deepEqual(
        all.filter((each) => !isAtRest(each)),
        [],
      );
      return all;
    }, "every upload to come to rest");
    const byId = new Map(uploads.map((each) => [each.id, each]));
    for (const [id, offset] of acknowledged) assert.ok(byId.get(id).offset >= offset, id);
    for (const id of finished.keys()) assert.equal(byId.get(id).state, "READY");

    const total = (some) => some.reduce((sum, each) => sum + each.length, 0);
    const usage = async () => (await client.api("GET", "/usage")).json;
    const ready = uploads.filter((each) => each.state === "READY");
    const left = uploads.filter((each) => each.state !== "READY");
    assert.equal((await usage()).bytes, total(uploads));
    await until(() => assertClean(nodes[0]), "a clean check");

    for (const { id } of left) await until(() => client.delete(client.filesUrl + id));
    await until(async () => (await usage()).bytes === total(ready), "the quota to be released");
    assert.equal((await usage()).open_uploads, 0);
    const staged = async () => [...(await s3.objects("staging/")), ...(await s3.multiparts())];
    await until(async () => (await staged()).length === 0, "the staging area to be empty");

    for (const { id } of ready) {
      await receiver.untilHook(client.filesUrl + id, "post-finish");
      const finishes = receiver
        .about(client.filesUrl + id)
        .filter(({ Type }) => Type === "post-finish");
      assert.equal(new Set(finishes.map((hook) => hook.Berth.EventID)).size, 1);
    }
    t.diagnostic(
      `${finished.size} uploads, ${left.length} left by their clients, ${4 * rounds} faults`,
    );
  },
);
