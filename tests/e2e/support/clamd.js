// A real clamd that knows one signature.

import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";

import { Child, freePort } from "./process.js";
import { tempDir } from "./scratch.js";
import { until } from "./wait.js";

/** Content that holds these bytes anywhere is found to be `Berth.Test`. */
export const infection = Buffer.from("a harmless marker that the test's signature matches");

/** The limits of the `clamd.conf` that Debian installs. */
export const debianLimits = { MaxScanSize: "100M", MaxFileSize: "25M", StreamMaxLength: "25M" };
/** With these, clamd reports an archive that it cannot scan to the end. */
export const reportedLimits = { MaxScanSize: "25M", MaxFileSize: "25M", AlertExceedsMax: "yes" };

/** It listens at `socket` and at `address`. By default it takes streams of up to 2 MiB. */
export async function startClamd(t, limits = { ...reportedLimits, StreamMaxLength: "2M" }) {
  const directory = tempDir("clamd");
  const socket = path.join(directory, "clamd.sock");
  const config = path.join(directory, "clamd.conf");
  const port = await freePort();
  const signature = `Berth.Test:0:*:${infection.toString("hex")}\n`;
  fs.writeFileSync(path.join(directory, "test.ndb"), signature);
  const lines = [
    "Foreground yes",
    `DatabaseDirectory ${directory}`,
    `TemporaryDirectory ${directory}`,
    `LocalSocket ${socket}`,
    "TCPAddr 127.0.0.1",
    `TCPSocket ${port}`,
  ];

  let child;
  const answers = async () => {
    const connection = net.connect(socket, () => connection.write("zPING\0"));
    await once(connection, "data");
    return connection.destroy();
  };
  const clamd = {
    socket,
    address: `127.0.0.1:${port}`,
    async start(chosen = limits) {
      const more = Object.entries(chosen).map((pair) => pair.join(" "));
      fs.writeFileSync(config, `${[...lines, ...more].join("\n")}\n`);
      const env = { PATH: `${process.env.PATH}:/usr/sbin` };
      child = new Child("clamd", ["--config-file", config], { env }).background();
      await until(() => child.ended || answers(), "clamd to start");
      if (child.ended) throw new Error(`clamd did not start: ${child.stdout}${child.stderr}`);
      return clamd;
    },
    stop: () => child.end(),
  };
  t.after(() => clamd.stop());
  return clamd.start();
}
