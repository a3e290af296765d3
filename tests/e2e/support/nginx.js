// A real nginx, as one process with all its files in a temporary directory.

import fs from "node:fs";
import path from "node:path";

import { Child, freePort } from "./process.js";
import { RawConnection } from "./raw.js";
import { tempDir } from "./scratch.js";
import { until } from "./wait.js";

/** `configure(port)` gives the inside of the `http` block, which listens on 127.0.0.1 at `port`. */
export async function startNginx(t, configure) {
  const dir = tempDir("nginx");
  const port = await freePort();
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    .map((name) => `${name}_temp_path ${dir}/${name};`)
    .join("\n");
  const file = path.join(dir, "nginx.conf");
  fs.writeFileSync(
    file,
    `daemon off; master_process off; pid ${dir}/pid; error_log stderr;
     events { worker_connections 4096; }
     http { access_log off; ${temporary} ${configure(port)} }`,
  );
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };
  const child = new Child("nginx", ["-e", "stderr", "-p", dir, "-c", file], { env }).background();
  t?.after(() => child.end());
  const url = `http://127.0.0.1:${port}`;
  const listens = async () => ((await RawConnection.open(url)).destroy(), true);
  await until(() => child.ended || listens(), "nginx to start");
  if (child.ended) throw new Error(`nginx did not start: ${child.stderr}`);
  return { port, url, child };
}
