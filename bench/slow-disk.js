// The benchmark's own slow disk: ext4 on a loop device, whose image is a throttled FUSE file.

import { makeTempDirsIn, makeVolume, MiB, mountSlowDisk, output } from "./harness.js";

const sizeBytes = 16 * 1024 * MiB;
const mibPerSecond = 250;
const syncMs = 1;

/** Puts every later temporary directory on a new slow disk, which goes when the process exits. */
export async function useSlowDisk() {
  if (process.getuid?.() !== 0) throw new Error("only root can mount the slow disk");
  const files = await mountSlowDisk();
  await files.skipSyncs();
  const volume = await makeVolume(sizeBytes, "ext4 without background work", files.dir);
  // Otherwise the image would have a page cache of its own, and reads from it would be free.
  await output("losetup", ["--direct-io=on", volume.device]);
  await files.throttle(mibPerSecond);
  await files.delay({ fsync: syncMs });
  makeTempDirsIn(volume.dir);
}
