// @ts-nocheck: test code, which the benchmark imports too.
// Temporary directories and seeded content.

import { createCipheriv, createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

export const KiB = 1024;
export const MiB = 1024 * KiB;

let root;
let chosenParent;

/** A new, empty directory that is removed when the test process exits. */
export function tempDir(name = "dir") {
  if (!root) {
    root = fs.mkdtempSync(path.join(os.tmpdir(), "berth-test-"));
    // Servers that drop their privileges must be able to reach their own directory.
    fs.chmodSync(root, 0o711);
    process.on("exit", () => fs.rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  }
  return fs.mkdtempSync(path.join(chosenParent ?? root, `${name}-`));
}

/** Makes later temporary directories in `dir`, which must itself be temporary. */
export function makeTempDirsIn(dir) {
  chosenParent = dir;
}

/** `size` bytes that look random, and are the same for the same seed. */
export function content(size, seed = 1) {
  const key = createHash("sha256").update(String(seed)).digest();
  return createCipheriv("aes-256-ctr", key, Buffer.alloc(16)).update(Buffer.alloc(size));
}

/** Writes a file in a new temporary directory, and gives its path. */
export function tempFile(name, bytes) {
  const file = path.join(tempDir("file"), name);
  fs.writeFileSync(file, bytes);
  return file;
}

export function sha256(bytes, encoding = "hex") {
  return createHash("sha256").update(bytes).digest(encoding);
}

/** The value of a `Repr-Digest` or `Content-Digest` header. */
export function digestField(bytes) {
  return `sha-256=:${sha256(bytes, "base64")}:`;
}
