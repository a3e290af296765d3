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

/** It listens at `socket` and at `address`, and takes streams of up to 2 MiB. */
export async function startClamd(t) {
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
    "StreamMaxLength 2M",
  ];
  fs.writeFileSync(config, `${lines.join("\n")}\n`);

  let child;
  const answers = async () => {
    const connection = net.connect(socket, () => connection.write("zPING\0"));
    await once(connection, "data");
    return connection.destroy();
  };
  const clamd = {
    socket,
    address: `127.0.0.1:${port}`,
    async start() {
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
