// Downloads, and uploads by plain PUT.

import assert from "node:assert/strict";
import { test } from "node:test";

import { assertAnswer, assertProblem } from "./support/answers.js";
import { grantHolder, jwt, jwtSettings, linkHolder } from "./support/credentials.js";
import {
  MiB,
  RawConnection,
  content,
  digestField,
  metadataField,
  output,
  sha256,
  startServer,
  tempFile,
  until,
} from "./support/index.js";

const server = await startServer(null);
const digits = await server.upload("0123456789");
const tag = `"${sha256("0123456789")}"`;
const described = (pairs) => server.upload("x", { "Upload-Metadata": metadataField(pairs) });
const curl = (args, options) =>
  output(
    "curl",
    ["-sS", "--fail", "--noproxy", "*", "-H", `Authorization: Bearer ${server.key}`, ...args],
    options,
  );

test("curl -T uploads a file under its name, and prints the URL", async () => {
  const bytes = content(3 * MiB);
  const url = (await curl(["-T", tempFile("my report.bin", bytes), server.filesUrl])).trim();
  const response = assertAnswer(await server.get(url), 200, {
    "Content-Disposition": 'attachment; filename="my report.bin"',
  });
  assert.ok(response.body.equals(bytes));
  assertAnswer(await server.request("DELETE", url), 204);
});

test("curl -T uploads standard input, and an empty file", async () => {
  for (const bytes of [content(3 * MiB), Buffer.alloc(0)]) {
    const piped = await curl(["-T", "-", server.filesUrl], { input: bytes });
    assert.ok((await server.download(piped.trim())).equals(bytes));
  }
  assert.equal(
    (await server.download((await curl(["-T", tempFile("empty", ""), server.filesUrl])).trim()))
      .length,
    0,
  );
});

test("a plain upload is checked against its digests, and never replaces another", async () => {
  const put = (url, headers, body = "hello") => server.request("PUT", url, { headers, body });
  assertProblem(
    await put(server.filesUrl, { "Repr-Digest": digestField("x") }),
    460,
    "digest-mismatch",
  );
  for (const body of ["hello", ""]) {
    assertProblem(
      await put(server.filesUrl, { "Content-Digest": digestField("x") }, body),
      460,
      "checksum-mismatch",
    );
  }
  assertAnswer(await put(digits), 201, { "Repr-Digest": digestField("hello") });
  assert.equal(`${await server.download(digits)}`, "0123456789");
});

test("a PUT whose body is meant as a part is not published as the whole", async () => {
  for (const [name, value] of Object.entries({
    "Content-Range": "bytes 0-4/10",
    "Upload-Offset": 5,
    "Upload-Length": 10,
    "Upload-Defer-Length": 1,
    "Upload-Concat": "partial",
    "Upload-Complete": "?0",
    "Upload-Incomplete": "?1",
  })) {
    const response = await server.tus("PUT", server.filesUrl, { [name]: value }, "hello");
    assert.match(assertProblem(response, 400, "invalid-request").detail, new RegExp(name));
  }
});

test("a plain upload that breaks off is cancelled", async (t) => {
  const own = await startServer(t);
  const connection = await RawConnection.open(own.url);
  await connection.writeHead("PUT", own.filesUrl, {
    ...own.authorization,
    "Transfer-Encoding": "chunked",
  });
  await connection.write("5\r\nhello\r\n");
  connection.end();
  await connection.untilClosed();
  assert.deepEqual((await own.api("GET", "/uploads")).text.match(/"state":"\w+"/g), [
    '"state":"CANCELLED"',
  ]);
});

test("a repeated plain upload gives the first, or its URL if that broke off", async () => {
  const put = (key) =>
    server.request("PUT", server.filesUrl, { headers: { "Idempotency-Key": key }, body: "hello" });
  const first = assertAnswer(await put("whole"), 201).headers.get("location");
  assertAnswer(await put("whole"), 201, { Location: first });

  const connection = await RawConnection.open(server.url);
  const headers = { ...server.authorization, "Idempotency-Key": "cut", "Content-Length": 5 };
  await connection.writeHead("PUT", server.filesUrl, headers);
  await connection.write("he");
  connection.end();
  await connection.untilClosed();
  const [url] = assertProblem(await put("cut"), 409, "duplicate").detail.match(/http:\S+\w/);
  await server.append(url, 2, "llo");
  assert.equal(`${await server.download(url)}`, "hello");
});

test("GET and HEAD describe the content alike, and keep browsers from running it", async () => {
  const headers = {
    ETag: tag,
    "Repr-Digest": digestField("0123456789"),
    "Content-Length": 10,
    "Accept-Ranges": "bytes",
    "Content-Type": "application/octet-stream",
    "Content-Disposition": "attachment",
    "Content-Security-Policy": "sandbox",
    "X-Content-Type-Options": "nosniff",
  };
  assert.equal(assertAnswer(await server.get(digits), 200, headers).text, "0123456789");
  assert.equal(assertAnswer(await server.request("HEAD", digits), 200, headers).text, "");
});

test("C7: an unfinished upload cannot be downloaded, and asking does not disturb its writer", async () => {
  const url = await server.create(5);
  const writer = await server.beginPatch(url, 0, 5, "", { Expect: "100-continue" });
  assertAnswer(await writer.response(), 100);
  await writer.write("he");
  assertProblem(await server.get(url), 409, "not-ready");
  assertAnswer(await server.request("HEAD", url), 409);
  await writer.write("llo");
  assertAnswer(await writer.response(), 204, { "Upload-Offset": 5 });
});

test("one range gives 206, an impossible one 416, and anything else the whole", async () => {
  for (const [range, text, span] of [
    ["2-4", "234", "2-4"],
    ["7-", "789", "7-9"],
    ["-2", "89", "8-9"],
    ["8-99", "89", "8-9"],
  ]) {
    const response = await server.get(digits, { Range: `bytes=${range}` });
    assert.equal(assertAnswer(response, 206, { "Content-Range": `bytes ${span}/10` }).text, text);
  }
  for (const range of ["10-", "-0"]) {
    assertProblem(
      await server.get(digits, { Range: `bytes=${range}` }),
      416,
      "range-not-satisfiable",
      { "Content-Range": "bytes */10" },
    );
  }
  for (const range of ["bytes=4-2", "lines=1-2", "bytes=0-1,4-5", "bytes=x"]) {
    assertAnswer(await server.get(digits, { Range: range }), 200, { "Content-Length": 10 });
  }
  const bytes = content(6 * MiB);
  const middle = await server.get(await server.upload(bytes), { Range: `bytes=7-${5 * MiB}` });
  assert.ok(middle.body.equals(bytes.subarray(7, 5 * MiB + 1)));
});

test("conditions are decided by the digest, and else by the date", async () => {
  const modified = (await server.get(digits)).headers.get("last-modified");
  const earlier = "Sun, 06 Nov 1994 08:49:37 GMT";
  const range = { Range: "bytes=1-2" };
  for (const [headers, status] of [
    [{ "If-None-Match": `"a", W/${tag}` }, 304],
    [{ "If-None-Match": "*" }, 304],
    [{ "If-None-Match": '"a"', "If-Modified-Since": modified }, 200],
    [{ "If-Modified-Since": modified }, 304],
    [{ "If-Modified-Since": earlier }, 200],
    [{ "If-Match": tag, "If-Unmodified-Since": earlier }, 200],
    [{ "If-Match": `W/${tag}` }, 412],
    [{ "If-Unmodified-Since": earlier }, 412],
    [{ ...range, "If-Range": tag }, 206],
    [{ ...range, "If-Range": modified }, 206],
    [{ ...range, "If-Range": `W/${tag}` }, 200],
    [{ ...range, "If-Range": earlier }, 200],
  ]) {
    assert.equal((await server.get(digits, headers)).status, status, JSON.stringify(headers));
  }
});

test("a file name in Chinese or Korean is stored, echoed, and named correctly on download", async () => {
  for (const filename of ["报告.pdf", "보고서 1.pdf"]) {
    const url = await described({ filename });
    assertAnswer(await server.head(url), 200, { "Upload-Metadata": metadataField({ filename }) });
    const field = (await server.get(url)).headers.get("content-disposition");
    assert.equal(
      decodeURIComponent(
        field.match(/^attachment; filename="[ -~]+"; filename\*=UTF-8''(\S+)$/)[1],
      ),
      filename,
    );
  }
});

test("a name or a type cannot add a header or a folder", async () => {
  const url = await described({
    filename: '../a\\b"\r\nSet-Cookie: x',
    filetype: "a/b\r\nSet-Cookie: x",
  });
  assertAnswer(await server.get(url), 200, {
    "Set-Cookie": null,
    "Content-Type": "application/octet-stream",
    "Content-Disposition": /^attachment; filename="b_\?\?Set-Cookie: x";/,
  });
});

test("only types that cannot run script are shown inline, and only on request", async () => {
  const bytes = "application/octet-stream";
  for (const [filetype, type, shown] of [
    ["Image/PNG", "image/png", "inline"],
    ["application/pdf", "application/pdf", "attachment"],
    ["text/html", bytes, "attachment"],
    ["image/svg+xml", bytes, "attachment"],
    ["text/javascript", bytes, "attachment"],
  ]) {
    const url = await described({ filetype });
    assertAnswer(await server.get(`${url}?inline`), 200, {
      "Content-Type": type,
      "Content-Disposition": shown,
    });
    assertAnswer(await server.get(url), 200, { "Content-Disposition": "attachment" });
  }
});

test("a download whose reader takes nothing is closed", async (t) => {
  const own = await startServer(t);
  const url = await own.upload(content(24 * MiB));
  await own.restart({ "body-timeout": "500ms" });
  const connection = await RawConnection.open(url);
  connection.socket.pause();
  await connection.writeHead("GET", url, own.authorization);
  await until(() => own.log.includes("route=download"), "the download to end");
  connection.socket.resume();
  await connection.untilClosed();
  assert.ok(connection.received.length < 24 * MiB);
});

test("a reset in the middle of a download leaves the server up", async () => {
  const bytes = content(24 * MiB);
  const url = await server.upload(bytes);
  const connection = await RawConnection.open(url);
  connection.socket.once("data", () => connection.reset());
  await connection.writeHead("GET", url, server.authorization);
  await until(() => connection.closed, "the reset");
  assert.ok((await server.download(url)).equals(bytes));
});

test("?token= takes a link or a grant, and no API key or JWT", async (t) => {
  const own = await startServer(t, jwtSettings);
  const user = own.as(jwt());
  const url = await user.upload("hello");
  const withToken = (token, target = url) => own.as().get(`${target}?token=${token}`);
  for (const token of [own.key, user.key]) {
    const { detail } = assertProblem(await withToken(token), 401, "unauthenticated");
    assert.match(detail, /Authorization header/);
  }
  assertAnswer(await withToken((await linkHolder(user, url)).key), 200);
  const granted = await grantHolder(user);
  const its = await granted.upload("hello");
  assertAnswer(await withToken(granted.key, its), (await granted.get(its)).status);
});
