// What the benchmark borrows from the end-to-end tests. harness.d.ts has the types.

export * from "../tests/e2e/support/credentials.js";
export * from "../tests/e2e/support/embedded.js";
export * from "../tests/e2e/support/index.js";
export * from "../tests/e2e/support/relay.js";
export * from "../tests/e2e/support/s3.js";
export * from "../tests/e2e/support/slow-disk.js";
export * from "../tests/e2e/support/volume.js";
