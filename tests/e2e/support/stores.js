// @ts-nocheck: test code, which the benchmark imports too.
// BERTH_TEST_DATABASE=sqlite|postgres and BERTH_TEST_STORAGE=disk|s3 choose the servers' stores,
// and BERTH_TEST_S3=minio|seaweedfs the S3 server.

import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";

import { startPostgres } from "./postgres.js";

function chosen(variable, choices) {
  const value = process.env[variable] || choices[0];
  if (!choices.includes(value)) throw new Error(`${variable} must be ${choices.join(" or ")}`);
  return value;
}

export const testDatabase = chosen("BERTH_TEST_DATABASE", ["sqlite", "postgres"]);
export const testStorage = chosen("BERTH_TEST_STORAGE", ["disk", "s3"]);
export const testS3 = chosen("BERTH_TEST_S3", ["minio", "seaweedfs"]);

/** The options of a test that starts an S3 server, which Debian does not package. */
export const needsS3 = {
  skip:
    testS3 === "minio" &&
    spawnSync("sh", ["-c", "command -v minio"]).status !== 0 &&
    "there is no minio on the PATH",
};

let postgres;
let s3;

/** One server of each kind for the whole test file. A test that disturbs one starts its own. */
export function sharedPostgres() {
  return (postgres ??= startPostgres());
}

export function sharedS3() {
  return (s3 ??= import("./s3.js").then(({ startS3 }) => startS3()));
}

/** The settings and variables for new, empty stores. */
export async function freshStores({ database = testDatabase, storage = testStorage } = {}) {
  const [sql, objects] = await Promise.all([
    database === "postgres" && sharedPostgres(),
    storage === "s3" && sharedS3(),
  ]);
  const settings = {};
  if (sql) settings.database = await sql.createDatabase();
  if (objects) {
    settings.storage = `s3://${objects.bucket}/${randomUUID()}`;
    settings["s3-endpoint"] = objects.endpoint;
  }
  return { settings, env: objects ? objects.env : {} };
}
