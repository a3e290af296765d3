// @ts-nocheck: test code, which the benchmark imports too.
// A real file system whose calls sleep for as long as a test says:
//
//   const disk = await mountSlowDisk();
//   const server = await startServer(t, { storage: disk.url });
//   const id = idOf(await server.upload(content(MiB)));
//   await disk.evict(`published/${id}`);
//   await disk.delay({ read: 100 }, [id]);
//
// It is the program in tests/slow_disk: $BERTH_SLOW_DISK, or `slow_disk` beside the berth program.
// Reach `disk.dir` only with asynchronous calls while it has delays, or the test sleeps too.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { binary } from "./cli.js";
import { Child } from "./process.js";
import { tempDir } from "./scratch.js";
import { until } from "./wait.js";

const program = process.env.BERTH_SLOW_DISK ?? path.join(path.dirname(binary), "slow_disk");

/** The options of a test that needs a slow disk. */
export const needsSlowDisk = {
  skip: process.getuid() !== 0 && "only root can mount the slow file system",
};

/**
 * The kinds of call, and what else each covers:
 * - `read`: only what is not in the page cache, in pieces of up to 128 KiB
 * - `write`: truncate, fallocate, chmod and utimens
 * - `fsync`: of files and of directories
 * - `open`: create, opendir and mkdir
 * - `stat`: statfs, and the look-up of each name in a path
 * - `unlink`: rmdir
 * - `rename`: link
 * - `close` and `readdir`
 *
 * As on NFS, the kernel locks a directory while a name in it is created, renamed or unlinked. So a
 * sleeping unlink holds up those calls, and the look-up of new names, in the same directory. A
 * sleeping `readdir`, or a sleeping look-up of a new name, holds up such look-ups there too.
 */
export const callKinds = "read write fsync open stat unlink rename close readdir".split(" ");

class SlowDisk {
  #child;
  #linesAsked = 0;

  constructor(home) {
    /** The mount point. */
    this.dir = path.join(home, "mount");
    /** The mount point as a value for the setting `storage`. */
    this.url = `file://${this.dir}`;
    /** The same files, to be read without any delay. */
    this.backingDir = path.join(home, "backing");
  }

  async mount() {
    for (const dir of [this.dir, this.backingDir]) fs.mkdirSync(dir);
    this.#child = new Child(program, [this.backingDir, this.dir]).background();
    process.prependListener("exit", () => {
      // Its death ends every call that sleeps, which would otherwise hold up the unmount.
      this.#child.abandon();
      spawnSync("umount", ["--lazy", "--no-canonicalize", this.dir]);
    });
    await this.#nextLine();
    return this;
  }

  /**
   * Sets the delays of some kinds of call, and wakes the calls of those kinds that are asleep. With
   * `names`, only paths that contain one of them are slow. An open file keeps its first path.
   * @param {Record<string, number>} millisecondsByKind
   * @param {string[]} [names] They may not have spaces.
   */
  async delay(millisecondsByKind, names = []) {
    for (const [kind, milliseconds] of Object.entries(millisecondsByKind)) {
      await this.#ask("delay", kind, milliseconds, ...names);
    }
  }

  /** Ends every delay. A process cannot die while one of its calls sleeps, so do this first. */
  async clear() {
    await this.#ask("clear");
  }

  /**
   * Limits reads and writes, taken together, to a rate. They wait in one queue.
   * @param {number} mibPerSecond Zero removes the limit.
   */
  async throttle(mibPerSecond) {
    await this.#ask("throttle", mibPerSecond);
  }

  /** From now on a sync takes only its delay, because it is not passed on to the real disk. */
  async skipSyncs() {
    await this.#ask("skip-syncs");
  }

  /**
   * How many calls of a kind have begun to sleep since the mount.
   * @param {string} kind
   */
  async count(kind) {
    return Number(await this.#ask("count", kind));
  }

  /**
   * Drops a file from the page cache, so that it is cold again.
   * @param {string} file Its path below `dir`.
   */
  async evict(file) {
    await this.#ask("evict", `/${file}`);
  }

  #ask(...words) {
    this.#child.process.stdin.write(`${words.join(" ")}\n`);
    return this.#nextLine();
  }

  async #nextLine() {
    const index = this.#linesAsked++;
    const line = () => this.#child.stdout.split("\n").slice(0, -1)[index];
    await until(() => line() || this.#child.ended, "the slow disk to answer");
    if (!line() || line().startsWith("error")) {
      throw new Error(`the slow disk failed: ${line() ?? this.#child.stderr}`);
    }
    return line();
  }
}

/** It starts without delays, and is unmounted when the test process exits. */
export function mountSlowDisk() {
  return new SlowDisk(tempDir("slow-disk")).mount();
}
