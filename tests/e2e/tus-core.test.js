// The MUSTs of tus 1.0.0's core, and of creation with its two extensions.

import assert from "node:assert/strict";
import { test } from "node:test";

import { assertAnswer, assertProblem } from "./support/answers.js";
import {
  MiB,
  RawConnection,
  content,
  metadataField,
  offsetType,
  startServer,
} from "./support/index.js";

const server = await startServer(null, { "max-size": "1MiB" });
const tusResumable = { "Tus-Resumable": "1.0.0" };
const uploadCount = async () =>
  (await server.api("GET", "/uploads?limit=1000")).text.match(/"state"/g)?.length;

test("OPTIONS lists the version, every extension, the algorithms and the size limit", async () => {
  for (const headers of [{}, { "Tus-Resumable": "0.0.1" }]) {
    const response = await server.as().request("OPTIONS", server.filesUrl, { headers });
    assertAnswer(response, 204, { "Tus-Version": "1.0.0", "Tus-Max-Size": MiB });
    assert.deepEqual(response.headers.get("tus-extension").split(",").sort(), [
      ...["checksum", "checksum-trailer", "concatenation", "concatenation-unfinished", "creation"],
      ...["creation-defer-length", "creation-with-upload", "expiration", "termination"],
    ]);
    assert.equal(response.headers.get("tus-checksum-algorithm"), "sha1,sha256,md5,sha512");
  }
});

test("the target * is for OPTIONS alone", async () => {
  const connection = await RawConnection.open(server.url);
  const rest = `* HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${server.key}\r\n\r\n`;
  await connection.write(`OPTIONS ${rest}PUT ${rest}`);
  assertAnswer(await connection.response(), 204, { "Tus-Version": "1.0.0" });
  assertProblem(await connection.response(), 404, "not-found");
});

test("every answer carries Tus-Resumable, refusals too", async () => {
  const url = await server.create(5);
  assertAnswer(await server.post(5), 201, tusResumable);
  assertAnswer(await server.head(url), 200, tusResumable);
  assertAnswer(await server.patch(url, 0, "he"), 204, tusResumable);
  assertAnswer(await server.patch(url, 0, "he"), 409, tusResumable);
  assertAnswer(await server.as().head(url), 401, tusResumable);
  assertAnswer(await server.tus("POST", url), 405, { ...tusResumable, Allow: /PATCH/ });
  assertAnswer(await server.delete(url), 204, tusResumable);
});

test("another version, or none, gets 412 with Tus-Version and has no effect", async () => {
  const url = await server.create(5);
  const before = await uploadCount();
  const supported = { "Tus-Version": "1.0.0" };
  for (const version of ["0.2.2", undefined]) {
    const headers = { "Tus-Resumable": version };
    assertProblem(await server.post(5, headers), 412, "unsupported-version", supported);
    assertProblem(await server.patch(url, 0, "he", headers), 412, "unsupported-version", supported);
  }
  assertAnswer(await server.head(url, { "Tus-Resumable": "2.0.0" }), 412, supported);
  assertAnswer(await server.delete(url, { "Tus-Resumable": "2.0.0" }), 412, supported);
  assert.equal(await server.offset(url), 0);
  assert.ok(before > 0);
  assert.equal(await uploadCount(), before);
});

test("lengths and offsets must be whole numbers that are not negative", async () => {
  const url = await server.create(5);
  for (const bad of ["-1", "1.5", "+1", "0x1", "1e1", "", "1, 1", "9223372036854775808"]) {
    assert.match(
      assertProblem(await server.post(bad), 400, "invalid-request").detail,
      /Upload-Length/,
    );
    assert.match(
      assertProblem(await server.patch(url, bad, "x"), 400, "invalid-request").detail,
      /Upload-Offset/,
    );
  }
  assertProblem(await server.patch(url, undefined, "x"), 400, "invalid-request");
});

test("X-HTTP-Method-Override replaces any method", async () => {
  const url = await server.create(3);
  const patch = { "X-HTTP-Method-Override": "PATCH", "Content-Type": offsetType };
  for (const [offset, method] of ["POST", "GET", "DELETE"].entries()) {
    const response = await server.tus(method, url, { ...patch, "Upload-Offset": offset }, "x");
    assertAnswer(response, 204, { "Upload-Offset": offset + 1 });
  }
  assertAnswer(await server.tus("POST", url, { "X-HTTP-Method-Override": "HEAD" }), 200, {
    "Upload-Offset": 3,
  });
  assertAnswer(await server.head(url, { "X-HTTP-Method-Override": "DELETE" }), 204);
  assertAnswer(await server.head(url), 410);
});

test("HEAD gives offset and length at every stage, and may not be cached", async () => {
  const url = await server.create(5);
  const fixed = { "Upload-Length": 5, "Cache-Control": "no-store", "Upload-Defer-Length": null };
  assertAnswer(await server.head(url), 200, {
    ...fixed,
    "Upload-Offset": 0,
    "Upload-Metadata": null,
  });
  assert.equal(await server.append(url, 0, "he"), 2);
  assertAnswer(await server.head(url), 200, { ...fixed, "Upload-Offset": 2 });
  assert.equal(await server.append(url, 2, "llo"), 5);
  assertAnswer(await server.head(url), 200, { ...fixed, "Upload-Offset": 5 });
  assert.equal(`${await server.download(url)}`, "hello");
});

test("an unknown upload is 404, with no offset", async () => {
  for (const name of ["missing", ".hidden", "a%2F..%2Fb", "a/b"]) {
    const url = server.filesUrl + name;
    assertAnswer(await server.head(url), 404, {
      "Upload-Offset": null,
      "Cache-Control": "no-store",
    });
    assertProblem(await server.patch(url, 0, "x"), 404, "not-found");
    assertProblem(await server.delete(url), 404, "not-found");
  }
});

test("a body of another type gets 415", async () => {
  const url = await server.create(5);
  for (const type of ["text/plain", undefined]) {
    const headers = { "Content-Type": type };
    assertProblem(await server.patch(url, 0, "he", headers), 415, "unsupported-media-type");
    assertProblem(await server.post(5, headers, "he"), 415, "unsupported-media-type");
  }
  assert.equal(
    await server.append(url, 0, "he", { "Content-Type": "Application/Offset+Octet-Stream; a=b" }),
    2,
  );
});

test("a PATCH at another offset gets 409 and changes nothing", async () => {
  const url = await server.create(5, {}, "he");
  for (const offset of [0, 3, 6]) {
    assert.equal(
      assertProblem(await server.patch(url, offset, "X"), 409, "offset-mismatch").offset,
      2,
    );
  }
  await server.append(url, 2, "llo");
  assertProblem(await server.patch(url, 2, "llo"), 409, "offset-mismatch");
  assertProblem(await server.patch(url, 5, "!"), 400, "already-complete");
  assertProblem(
    await server.patch(url, 5, "!", { "Transfer-Encoding": "chunked" }),
    400,
    "already-complete",
  );
  assertAnswer(await server.patch(url, 5, ""), 204, { "Upload-Offset": 5 });
  assert.equal(`${await server.download(url)}`, "hello");
});

test("bytes past the length get 413, and none of them count", async () => {
  const url = await server.create(5, {}, "he");
  for (const headers of [{}, { "Transfer-Encoding": "chunked" }]) {
    assertProblem(await server.patch(url, 2, "XXXX", headers), 413, "too-large");
  }
  await server.append(url, 2, "llo");
  assert.equal(`${await server.download(url)}`, "hello");
});

test("a creation states its length or defers it, and not both", async () => {
  for (const [length, defer] of [
    [undefined, undefined],
    [5, 1],
    [undefined, 0],
    [undefined, 2],
    [5, 0],
  ]) {
    assertProblem(
      await server.post(length, { "Upload-Defer-Length": defer }),
      400,
      "invalid-request",
      { Location: null },
    );
  }
});

test("a creation gets 201 and an absolute Location, with or without the closing slash", async () => {
  for (const url of [server.filesUrl, server.filesUrl.slice(0, -1)]) {
    const response = await server.tus("POST", url, {
      "Upload-Length": 1,
      "Transfer-Encoding": "chunked",
    });
    assertAnswer(response, 201, { Location: new RegExp(`^${server.filesUrl}[0-9a-f]{44}$`) });
  }
});

test("a length over Tus-Max-Size gets 413", async () => {
  assertProblem(await server.post(MiB + 1), 413, "too-large", { Location: null });
  assertAnswer(await server.post(MiB), 201);
});

test("a deferred length shows on each HEAD until it is stated, and then never changes", async () => {
  const url = await server.create(null);
  const deferred = { "Upload-Defer-Length": 1, "Upload-Length": null };
  assertAnswer(await server.head(url), 200, deferred);
  await server.append(url, 0, "he");
  assertAnswer(await server.head(url), 200, deferred);
  assertProblem(await server.patch(url, 2, "", { "Upload-Length": 1 }), 400, "length-mismatch");
  await server.append(url, 2, "l", { "Upload-Length": 5 });
  assertAnswer(await server.head(url), 200, { "Upload-Defer-Length": null, "Upload-Length": 5 });
  assertProblem(await server.patch(url, 3, "l", { "Upload-Length": 4 }), 400, "length-mismatch");
  await server.append(url, 3, "lo", { "Upload-Length": 5 });
  assert.equal(`${await server.download(url)}`, "hello");
});

test("a deferred upload cannot pass the size limit, with a length or chunked", async () => {
  const url = await server.create(null);
  for (const headers of [{}, { "Transfer-Encoding": "chunked" }, { "Upload-Length": 2 * MiB }]) {
    assertProblem(
      await server.patch(url, await server.offset(url), content(2 * MiB), headers),
      413,
      "too-large",
    );
    assert.ok((await server.offset(url)) <= MiB);
  }
});

test("an empty upload is READY at creation", async () => {
  const url = await server.create(0);
  assertAnswer(await server.head(url), 200, { "Upload-Offset": 0, "Upload-Length": 0 });
  assert.equal((await server.download(url)).length, 0);
});

test("HEAD repeats the metadata as it was given", async () => {
  const field = `${metadataField({ zebra: "中文.txt", alpha: "\0\r\n" })},flag`;
  assertAnswer(await server.head(await server.create(5, { "Upload-Metadata": field })), 200, {
    "Upload-Metadata": field,
  });
});

test("metadata may have a key with no value, a trailing space, or nothing at all", async () => {
  for (const [given, echoed] of [
    ["a", "a"],
    ["a ,b YQ==", "a,b YQ=="],
    ["a YQ, b ,", "a YQ,b"],
    ["", null],
  ]) {
    const url = await server.create(5, { "Upload-Metadata": given });
    assertAnswer(await server.head(url), 200, { "Upload-Metadata": echoed });
  }
});

test("bad metadata is refused by the name of its key", async () => {
  for (const field of ["name YQ==,name Yg==", "name not base64", "name YQ=!"]) {
    const refused = await server.post(5, { "Upload-Metadata": field });
    assert.match(assertProblem(refused, 400, "invalid-request").detail, /"name"/);
  }
  assertProblem(
    await server.post(5, { "Upload-Metadata": metadataField({ a: "x".repeat(9000) }) }),
    400,
    "invalid-request",
  );
});

test("a creation may bring some bytes or all, and is told the offset", async () => {
  assertAnswer(await server.post(5, {}, "he"), 201, { "Upload-Offset": 2 });
  assertAnswer(await server.post(null, { "Transfer-Encoding": "chunked" }, "he"), 201, {
    "Upload-Offset": 2,
  });
  const whole = assertAnswer(await server.post(5, {}, "hello"), 201, { "Upload-Offset": 5 });
  assert.equal(`${await server.download(whole.headers.get("location"))}`, "hello");
  assertProblem(await server.post(2, {}, "hello"), 413, "too-large", { Location: null });
});

test("100 Continue is sent only to a request that is admitted", async () => {
  const url = await server.create(5);
  const expect = { Expect: "100-continue" };
  const refused = await server.beginPatch(url, 1, 4, "", expect);
  assertProblem(await refused.response(), 409, "offset-mismatch", { Connection: "close" });
  const admitted = await server.beginPatch(url, 0, 5, "", expect);
  assertAnswer(await admitted.response(), 100);
  await admitted.write("hello");
  assertAnswer(await admitted.response(), 204, { "Upload-Offset": 5 });
});

test("a repeated creation with an Idempotency-Key gives the same upload", async () => {
  const key = { "Idempotency-Key": '"order-17"' };
  const url = await server.create(5, key, "he");
  assertAnswer(await server.post(5, { "Idempotency-Key": "order-17" }, "he"), 201, {
    Location: url,
    "Upload-Offset": 2,
  });
  assertProblem(await server.post(6, key), 409, "duplicate");
});

test("requests sent back to back on one connection are answered in order, however they are split", async () => {
  for (const step of [Infinity, 1]) {
    const url = await server.create(5);
    const head = (method, more) =>
      `${method} ${url} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${server.key}\r\nTus-Resumable: 1.0.0\r\n${more}\r\n`;
    const patch = (offset, framing) =>
      head("PATCH", `Content-Type: ${offsetType}\r\nUpload-Offset: ${offset}\r\n${framing}\r\n`);
    const text =
      `${patch(0, "Content-Length: 2")}he` +
      `${patch(2, "Transfer-Encoding: chunked")}1;a=b\r\nl\r\n2\r\nlo\r\n0\r\nA: b\r\n\r\n` +
      `\r\n${head("GET", "")}`;
    const connection = await RawConnection.open(url);
    for (let at = 0; at < text.length; at += step)
      await connection.write(text.slice(at, at + step));
    assertAnswer(await connection.response(), 204, { "Upload-Offset": 2 });
    assertAnswer(await connection.response(), 204, { "Upload-Offset": 5 });
    assert.equal(`${(await connection.response()).body}`, "hello");
  }
});
