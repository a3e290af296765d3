// `@tus/server` with its defaults: node node-peer.js PORT DIRECTORY

import { FileStore } from "@tus/file-store";
import { Server } from "@tus/server";

const [port, directory] = process.argv.slice(2);
const server = new Server({ path: "/files", datastore: new FileStore({ directory }) });
server.listen({ host: "127.0.0.1", port: Number(port) });

// On Node.js 20 it throws this when a client hangs up right after the last byte of a download.
process.on("uncaughtException", (error) => {
  if (!("code" in error) || error.code !== "ERR_INVALID_STATE") throw error;
});
