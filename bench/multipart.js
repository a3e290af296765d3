// The ceiling for berth on S3: a multipart upload straight to the same kind of server.

import fs from "node:fs";

import { content, elements, MiB, startS3 } from "./harness.js";

const partBytes = 16 * MiB;
const partsAtOnce = 4;

/**
 * It sends the same bytes in each part.
 * @param {number} size
 * @param {number} seed
 * @param {boolean} unsigned Neither side hashes the parts, so nothing protects them on the way.
 */
export async function timeMultipart(size, seed, unsigned) {
  const s3 = await startS3();
  try {
    const part = content(partBytes, seed);
    const began = performance.now();
    const opened = await s3.expect("POST", "direct", { query: { uploads: "" } });
    const [uploadId] = elements(opened.body, "UploadId");
    /** @type {string[]} */
    const listed = [];
    let taken = 0;
    const sendParts = async () => {
      while (taken * partBytes < size) {
        const body = part.subarray(0, size - taken * partBytes);
        const query = { uploadId, partNumber: ++taken };
        const { headers } = await s3.expect("PUT", "direct", { query, body, unsigned });
        listed[query.partNumber] =
          `<Part><PartNumber>${query.partNumber}</PartNumber><ETag>${headers.etag}</ETag></Part>`;
      }
    };
    await Promise.all(Array.from({ length: partsAtOnce }, sendParts));
    const body = `<CompleteMultipartUpload>${listed.join("")}</CompleteMultipartUpload>`;
    await s3.expect("POST", "direct", { query: { uploadId }, body });
    const seconds = (performance.now() - began) / 1000;
    const stored = (await s3.expect("HEAD", "direct")).headers["content-length"];
    if (Number(stored) !== size) throw new Error(`S3 holds ${stored} bytes, not ${size}`);
    return { seconds, mib_per_s: size / MiB / seconds };
  } finally {
    await s3.stop();
    fs.rmSync(s3.dir, { recursive: true });
  }
}
