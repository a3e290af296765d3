// The bad neighbours.

import { once } from "node:events";
import net from "node:net";

import { content, idOf, MiB, sleep, until } from "../harness.js";

/** @import { Client } from "../harness.js" */
/** @import { mountSlowDisk } from "../../tests/e2e/support/slow-disk.js" */
/** @import { Application } from "./application.js" */

/**
 * @typedef {object} Context
 * @property {Client} neighbour
 * @property {Application} application
 * @property {Awaited<ReturnType<typeof mountSlowDisk>>} disk Only with `onSlowDisk`.
 * @property {number} port
 * @property {number} count The scenario's count, scaled.
 * @property {AbortSignal} signal Ends the neighbour's load.
 * @property {(work: (index: number) => Promise<unknown>) => Promise<void>} build Runs `work`
 *   `count` times, or as often as the deadline allows.
 *
 * @typedef {object} Scenario
 * @property {string} name
 * @property {string} title It follows the count.
 * @property {number} count
 * @property {(context: Context) => Promise<void>} begin Resolves once the neighbour is in place.
 * @property {boolean} [onSlowDisk]
 * @property {boolean} [hasCheck]
 * @property {boolean} [limitsDescriptors] To `count`, which is then not scaled.
 * @property {boolean} [measuresRest] Whether the server is also measured without any traffic.
 */

const maxParts = 1000;

/** The neighbour's own requests may fail: only the other tenant is judged. */
const ignore = () => {};

/**
 * Repeats `work` in the background until the scenario ends.
 * @param {AbortSignal} signal
 * @param {number} pauseMs
 * @param {() => unknown} work
 */
async function repeat(signal, pauseMs, work) {
  while (!signal.aborted) {
    await Promise.resolve().then(work).catch(ignore);
    await sleep(pauseMs);
  }
}

/** @param {Context} context */
async function downloadColdFiles({ neighbour, disk, signal, build }) {
  /** @type {string[]} */
  const urls = [];
  await build(async () => urls.push(await neighbour.upload(content(4 * MiB))));
  await disk.delay({ read: 100 }, urls.map(idOf));
  for (const url of urls) {
    repeat(signal, 10, async () => {
      await disk.evict(`published/${idOf(url)}`);
      await neighbour.download(url);
    });
  }
  await until(() => disk.count("read"), "a slow read");
}

/** @param {Context} context */
async function deleteSlowly({ neighbour, disk, signal, build }) {
  /** @type {string[]} */
  const urls = [];
  await build(async () => urls.push(await neighbour.upload("bytes")));
  await disk.delay({ unlink: 1000 });
  repeat(signal, 1000, () => {
    for (const url of urls.splice(0, 6)) neighbour.delete(url).catch(ignore);
  });
  await until(() => disk.count("unlink"), "a slow unlink");
}

/**
 * Every tenth concatenation has 1,000 parts, and the others have a few. No two have the same list,
 * since berth would take the second for a repeat of the first.
 * @param {Context} context
 */
async function awaitParts({ neighbour, build }) {
  /** @type {string[]} */
  const parts = [];
  const createPart = () => neighbour.create(1, { "Upload-Concat": "partial" });
  while (parts.length < maxParts) {
    const urls = await Promise.all(Array.from({ length: 20 }, createPart));
    parts.push(...urls.map((url) => new URL(url).pathname));
  }
  await build((index) => {
    const [serial, most, step] = index % 10 === 0 ? [index / 10, maxParts, -1] : [index, 2, 1];
    const length = most + step * Math.floor(serial / maxParts);
    const list = Array.from({ length }, (_, place) => parts[(serial + place) % maxParts]);
    const field = `final;${list.join(" ")}`;
    return neighbour.create(null, { "Upload-Concat": field, "Upload-Defer-Length": undefined });
  });
}

/**
 * Each creation makes one `post-create` event.
 * @param {Application["answerEvent"]} answer
 * @returns {Scenario["begin"]}
 */
function answerEventsWith(answer) {
  return ({ neighbour, application, build }) => {
    application.answerEvent = answer;
    return build(() => neighbour.create(1));
  };
}

/** @param {Context} context */
function awaitChecks({ neighbour, application, signal, build }) {
  application.answerCheck = (response) => setTimeout(() => response.end(), 10_000);
  return build(async () => {
    const url = await neighbour.create(1);
    // This request stays open for the verdict, as a real client's does.
    neighbour.patch(url, 0, "x").catch(ignore);
    const hasArrived = async () => signal.aborted || (await neighbour.status(url)).offset === 1;
    await until(hasArrived, "the upload to arrive");
  });
}

/**
 * Each connection makes one request and then stays silent. New ones keep replacing those that the
 * server closes, so that it stays at its limit.
 * @param {Context} context
 */
async function holdConnections({ port, count, signal, build }) {
  /** @type {Set<net.Socket>} */
  const sockets = new Set();
  const connect = () => {
    const socket = net.connect(port, "127.0.0.1").on("error", ignore).resume();
    sockets.add(socket.on("close", () => sockets.delete(socket)));
    socket.write("OPTIONS /files/ HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n");
    return Promise.race([once(socket, "data"), once(socket, "close"), sleep(100)]).catch(ignore);
  };
  signal.addEventListener("abort", () => sockets.forEach((socket) => socket.destroy()));
  await build(connect);
  repeat(signal, 10, () => sockets.size < count && connect());
}

/** @type {Scenario[]} */
export const scenarios = [
  {
    name: "cold-downloads",
    title: "cold downloads at once, from storage whose reads take 100 ms",
    count: 16,
    onSlowDisk: true,
    begin: downloadColdFiles,
  },
  {
    name: "slow-deletes",
    title: "deletes, six a second, on storage whose unlinks take 1 s",
    count: 120,
    onSlowDisk: true,
    begin: deleteSlowly,
  },
  {
    name: "concatenations",
    title: "waiting concatenations of up to 1,000 parts",
    count: 10_000,
    measuresRest: true,
    begin: awaitParts,
  },
  {
    name: "failing-events",
    title: "events that the receiver answers with 500",
    count: 10_000,
    begin: answerEventsWith((response) => response.writeHead(500).end()),
  },
  {
    name: "hanging-events",
    title: "events that the receiver never answers",
    count: 10_000,
    begin: answerEventsWith(ignore),
  },
  {
    name: "slow-checks",
    title: "uploads that wait for a check of 10 s",
    count: 1000,
    hasCheck: true,
    begin: awaitChecks,
  },
  {
    name: "idle-connections",
    title: "idle connections, which is the server's limit of descriptors",
    count: 1024,
    limitsDescriptors: true,
    begin: holdConnections,
  },
];
