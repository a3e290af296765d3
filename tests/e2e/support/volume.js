// A private file system on a loop device, which can lose power and run full.

import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { output } from "./process.js";
import { tempDir } from "./scratch.js";

/** The options of a test that needs a volume. */
export const needsVolume = {
  skip: process.getuid() !== 0 && "only root can mount a loop device",
};

// EXT4_IOC_SHUTDOWN with NOLOGFLUSH, and only if the open directory is on the expected device.
const shutDown = `
  open(my $root, "<", $ARGV[0]) or die $!;
  (stat $root)[0] == (stat $ARGV[1])[6] or die "not on the test's loop device";
  ioctl($root, 0x8004587d, my $flags = pack("L", 2)) or die $!;`;

class Volume {
  constructor(home, imageDir = home) {
    this.image = path.join(imageDir, "image");
    this.dir = path.join(home, "mount");
  }

  async mount() {
    await output("mount", ["-o", "loop", this.image, this.dir]);
    this.device = (await output("losetup", ["-nO", "NAME", "-j", this.image])).trim();
  }

  /** From now on nothing reaches the disk, and whatever was not synced is lost. */
  cutPower() {
    execFileSync("perl", ["-e", shutDown, this.dir, this.device]);
  }

  /** Turns it read-only under its open files, as ext4 does after an error. */
  async abort() {
    await output("mount", ["-o", "remount,abort,errors=remount-ro", this.dir]);
  }

  /** No process may have a file open on it. */
  async remount() {
    await output("umount", [this.dir]);
    await this.mount();
  }

  /** Takes every free block, and gives a function that frees them again. */
  fill() {
    const filler = fs.mkdtempSync(path.join(this.dir, "filler-"));
    // Blocks that are reserved for unwritten pages come free as those are written.
    for (const round of [1, 2, 3]) {
      spawnSync("fallocate", ["-l", fs.statSync(this.image).size, `${filler}/${round}`]);
      spawnSync("dd", ["if=/dev/zero", `of=${filler}/${round}-rest`, "bs=4096"]);
      execFileSync("sync", ["-f", this.dir]);
    }
    return () => fs.rmSync(filler, { recursive: true });
  }
}

const ext4 = (blockBytes) => ["mkfs.ext4", "-q", "-b", blockBytes, "-m", "0", "-N", "20000"];
const formats = {
  ext4: ext4("4096"),
  "ext4 with 1 KiB blocks": ext4("1024"),
  "ext4 without background work": ["mkfs.ext4", "-q", "-b", "4096", "-E", "lazy_itable_init=0,lazy_journal_init=0"],
  btrfs: ["mkfs.btrfs", "-q"],
};

/** It is unmounted when the test process exits. `imageDir` may choose where its blocks are kept. */
export async function makeVolume(sizeBytes, format = "ext4", imageDir = undefined) {
  const volume = new Volume(tempDir("volume"), imageDir);
  fs.mkdirSync(volume.dir);
  fs.writeFileSync(volume.image, "");
  fs.truncateSync(volume.image, sizeBytes);
  const [program, ...options] = formats[format];
  await output(program, [...options, volume.image]);
  await volume.mount();
  process.prependListener("exit", () => spawnSync("umount", ["--lazy", volume.dir]));
  return volume;
}
