// The MUSTs of tus 1.0.0's expiration, checksum, termination and concatenation.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";

import { assertAnswer, assertProblem } from "./support/answers.js";
import { keyHolder } from "./support/credentials.js";
import { MiB, content, digestField, idOf, metadataField, startServer } from "./support/index.js";

const server = await startServer(null);
const httpDate = /^[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d GMT$/;
const partial = { "Upload-Concat": "partial" };

const checksumOf = (name, bytes) => `${name} ${createHash(name).update(bytes).digest("base64")}`;
const join = (urls, headers = {}, client = server) =>
  client.post(undefined, { "Upload-Concat": `final;${urls.join(" ")}`, ...headers });

async function patchWithTrailer(url, offset, text, trailer, announced) {
  const chunks = `${text.length.toString(16)}\r\n${text}\r\n0\r\n${trailer && `${trailer}\r\n`}\r\n`;
  const headers = { "Transfer-Encoding": "chunked", Trailer: announced };
  return (await server.beginPatch(url, offset, undefined, chunks, headers)).response();
}

test("Upload-Expires is on the creation and on every PATCH until the upload is finished", async () => {
  const expires = { "Upload-Expires": httpDate };
  const hoursLeft = ({ headers }) =>
    Math.round(
      (new Date(headers.get("upload-expires")) - new Date(headers.get("date"))) / 3_600_000,
    );
  const created = assertAnswer(await server.post(5), 201, expires);
  const url = created.headers.get("location");
  assert.equal(hoursLeft(created), 1);
  assert.equal(hoursLeft(assertAnswer(await server.patch(url, 0, "he"), 204, expires)), 24);
  assertAnswer(await server.patch(url, 0, "he"), 409, expires);
  assertAnswer(await server.patch(url, "two", "l"), 400, expires);
  const mistyped = { "Content-Type": "text/plain" };
  assertAnswer(await server.patch(url, 2, "l", mistyped), 415, expires);
  assertAnswer(await server.as().patch(url, 2, "l", mistyped), 415, { "Upload-Expires": null });
  assertAnswer(await server.patch(url, 2, "llo"), 204, { "Upload-Expires": null });
});

test("each algorithm accepts the right checksum, and a wrong one drops the request's bytes", async () => {
  const piece = content(MiB);
  const names = ["sha1", "sha256", "md5", "sha512"];
  const url = await server.create(names.length * MiB);
  for (const [index, name] of names.entries()) {
    const headers = { "Upload-Checksum": checksumOf(name, piece) };
    assertProblem(
      await server.patch(url, index * MiB, content(MiB, 2), headers),
      460,
      "checksum-mismatch",
    );
    assert.equal(await server.offset(url), index * MiB);
    await server.append(url, index * MiB, piece, headers);
  }
  assert.ok((await server.download(url)).equals(Buffer.concat(names.map(() => piece))));
});

test("an unknown algorithm or a malformed checksum gets 400 and changes nothing", async () => {
  const url = await server.create(5);
  for (const field of ["crc32 AAAAAA==", "sha1", "sha1 !!!", ""]) {
    assertProblem(
      await server.patch(url, 0, "hello", { "Upload-Checksum": field }),
      400,
      "invalid-request",
    );
  }
  assert.equal(await server.offset(url), 0);
});

test("a PATCH with a checksum that is cut off is dropped whole", async () => {
  const url = await server.create(2 * MiB);
  const headers = { "Upload-Checksum": checksumOf("sha1", content(2 * MiB)) };
  const connection = await server.beginPatch(url, 0, 2 * MiB, content(MiB), headers);
  connection.end();
  await connection.untilClosed();
  assert.equal(await server.offset(url), 0);
});

test("a creation whose checksum is wrong leaves no upload that holds quota", async () => {
  const owner = await keyHolder(server, "checksums");
  const response = await owner.post(5, { "Upload-Checksum": checksumOf("md5", "other") }, "hello");
  assertProblem(response, 460, "checksum-mismatch", { Location: null });
  const listed = await server.api("GET", "/uploads?tenant=checksums");
  assert.match(listed.text, /CANCELLED/);
});

test("a checksum may be a trailer, and is never ignored", async () => {
  const url = await server.create(5);
  const right = `Upload-Checksum: ${checksumOf("sha1", "hello")}`;
  assertProblem(
    await patchWithTrailer(url, 0, "HELLO", right, "Upload-Checksum"),
    460,
    "checksum-mismatch",
  );
  assertProblem(await patchWithTrailer(url, 0, "HELLO", right, undefined), 400, "invalid-request");
  assertProblem(
    await patchWithTrailer(url, 0, "HELLO", "", "Upload-Checksum"),
    400,
    "invalid-request",
  );
  assertProblem(
    await patchWithTrailer(url, 0, "HELLO", "Upload-Checksum: crc32 AA==", "Upload-Checksum"),
    400,
    "invalid-request",
  );
  assertAnswer(await patchWithTrailer(url, 0, "hello", right, "upload-checksum"), 204, {
    "Upload-Offset": 5,
  });
  assert.equal(`${await server.download(url)}`, "hello");
});

test("C5: a wrong Repr-Digest is never published, wherever it is given", async () => {
  const wrong = { "Repr-Digest": digestField("other") };
  const urls = [await server.create(5, wrong), await server.create(5), await server.create(5)];
  assertProblem(await server.patch(urls[0], 0, "hello"), 460, "digest-mismatch", {
    "Upload-Offset": null,
  });
  assertProblem(await server.patch(urls[1], 0, "hello", wrong), 460, "digest-mismatch");
  assertProblem(
    await patchWithTrailer(urls[2], 0, "hello", `Repr-Digest: ${digestField("other")}`),
    460,
    "digest-mismatch",
  );
  for (const url of urls) {
    assertAnswer(await server.head(url), 410, { "Upload-Offset": null });
    assertProblem(await server.get(url), 410, "gone");
    assert.equal((await server.status(url)).state, "REJECTED");
  }
  const right = { "Repr-Digest": digestField("hello") };
  assertAnswer(await server.post(5, right, "hello"), 201, right);
  assertProblem(await server.post(5, { "Repr-Digest": "sha-256=abc" }), 400, "invalid-request");
});

test("C5: an announced digest that does not arrive finishes nothing", async () => {
  const url = await server.create(5);
  const checksum = `Upload-Checksum: ${checksumOf("sha1", "hello")}`;
  for (const [trailer, announced, missing] of [
    ["", "Repr-Digest", /Repr-Digest/],
    [checksum, "Upload-Checksum, Content-Digest", /Content-Digest/],
  ]) {
    const response = await patchWithTrailer(url, 0, "hello", trailer, announced);
    assert.match(assertProblem(response, 400, "invalid-request").detail, missing);
  }
  const sized = await server.beginPatch(url, 0, 5, "hello", { Trailer: "Repr-Digest" });
  assert.match(assertProblem(await sized.response(), 400, "invalid-request").detail, /chunked/);
  const digest = `Repr-Digest: ${digestField("hello")}`;
  assertAnswer(await patchWithTrailer(url, 0, "hello", digest, "Repr-Digest"), 204);
});

test("DELETE ends an upload, finished or not", async () => {
  for (const url of [await server.create(5, {}, "he"), await server.upload("hello")]) {
    assertAnswer(await server.delete(url), 204);
    assertAnswer(await server.head(url), 410, { "Upload-Offset": null });
    for (const response of [
      await server.patch(url, 2, "llo"),
      await server.get(url),
      await server.delete(url),
    ]) {
      assertProblem(response, 410, "gone");
    }
  }
});

test("parts are joined in the order listed, by absolute or relative URL, and may repeat", async () => {
  const named = (filename) => ({ "Upload-Metadata": metadataField({ filename }) });
  const first = await server.upload("hello ", { ...partial, ...named("part") });
  const second = await server.upload("world", partial);
  const list = [second, new URL(first).pathname, idOf(second)];
  const url = assertAnswer(await join(list), 201).headers.get("location");
  assertAnswer(await server.head(url), 200, {
    "Upload-Offset": 16,
    "Upload-Length": 16,
    "Upload-Concat": `final;${list.join(" ")}`,
    "Upload-Metadata": null,
  });
  assert.equal(`${await server.download(url)}`, "worldhello world");
  const other = assertAnswer(await join([first], named("whole")), 201).headers.get("location");
  assertAnswer(await server.head(other), 200, named("whole"));
});

test("C7: a part shows its offset, is HELD when finished, and cannot be downloaded", async () => {
  const url = await server.create(5, partial, "he");
  assertAnswer(await server.head(url), 200, { ...partial, "Upload-Offset": 2, "Upload-Length": 5 });
  await server.append(url, 2, "llo");
  assertAnswer(await server.head(url), 200, { ...partial, "Upload-Offset": 5 });
  assert.equal((await server.status(url)).state, "HELD");
  assertProblem(await server.get(url), 409, "not-ready");
});

test("a final upload takes no length and no bytes", async () => {
  const part = await server.upload("hello", partial);
  assertProblem(await join([part], { "Upload-Length": 5 }), 400, "invalid-request");
  assertProblem(
    await server.post(undefined, { "Upload-Concat": `final;${part}` }, "x"),
    403,
    "not-appendable",
  );
  const url = (await join([part])).headers.get("location");
  for (const [offset, body] of [
    [0, "x"],
    [5, "x"],
    [5, ""],
  ]) {
    assertProblem(await server.patch(url, offset, body), 403, "not-appendable");
  }
  assert.equal(`${await server.download(url)}`, "hello");
  assert.equal(await server.offset(part), 5);
});

test("only one's own partial uploads can be joined", async () => {
  const part = await server.upload("hello", partial);
  assertProblem(await join([part], {}, await keyHolder(server, "stranger")), 404, "not-found");
  assertProblem(await join([await server.upload("plain")]), 400, "invalid-request");
  assertProblem(await join([part, "missing"]), 404, "not-found");
  for (const field of ["final;", "final", "whole", "final;/files/"]) {
    assertProblem(await server.post(undefined, { "Upload-Concat": field }), 400, "invalid-request");
  }
});

test("a final upload of unfinished parts has no offset until they are in", async () => {
  const parts = [await server.create(2, partial), await server.create(3, partial, "l")];
  const url = assertAnswer(await join(parts), 201, { "Upload-Offset": null }).headers.get(
    "location",
  );
  assertAnswer(await server.head(url), 200, { "Upload-Offset": null, "Upload-Length": 5 });
  assertProblem(await server.patch(url, 0, "x"), 403, "not-appendable");
  await server.append(parts[1], 1, "lo");
  await server.append(parts[0], 0, "he");
  await server.untilState(url, "READY");
  assertAnswer(await server.head(url), 200, { "Upload-Offset": 5, "Upload-Length": 5 });
  assert.equal(`${await server.download(url)}`, "hello");
});

test("a final upload has a length as soon as its deferred parts have theirs", async () => {
  const part = await server.create(null, partial, "he");
  const url = assertAnswer(await join([part]), 201).headers.get("location");
  assertAnswer(await server.head(url), 200, { "Upload-Length": null, "Upload-Offset": null });
  await server.append(part, 2, "l", { "Upload-Length": 5 });
  assertAnswer(await server.head(url), 200, { "Upload-Length": 5, "Upload-Offset": null });
  await server.append(part, 3, "lo");
  await server.untilState(url, "READY");
  assert.equal(`${await server.download(url)}`, "hello");
});

test("C5: the joined file is verified like any other", async () => {
  const parts = [await server.upload("he", partial), await server.upload("llo", partial)];
  assertProblem(
    await join(parts, { "Repr-Digest": digestField("llohe") }),
    460,
    "digest-mismatch",
    { Location: null },
  );
  assertAnswer(await join(parts, { "Repr-Digest": digestField("hello") }), 201);
});

test("a body that is cut before its announced Repr-Digest does not finish the upload", async () => {
  const url = await server.create(5);
  const headers = { "Transfer-Encoding": "chunked", Trailer: "Repr-Digest" };
  const connection = await server.beginPatch(url, 0, undefined, "5\r\nHELLO\r\n", headers);
  connection.end();
  await connection.untilClosed();
  assert.equal(await server.offset(url), 0);
});
