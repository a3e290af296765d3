// The IETF's Resumable Uploads for HTTP, in each interop version.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";

import { assertAnswer, assertProblem } from "./support/answers.js";
import { MiB, RawConnection, digestField, startServer, until } from "./support/index.js";

const server = await startServer(null, { "max-size": "1MiB" });
const chunked = { "Transfer-Encoding": "chunked" };

function speak(version) {
  const named = { "Upload-Draft-Interop-Version": version };
  const flag = (complete) =>
    version === 3
      ? { "Upload-Incomplete": `?${+!complete}` }
      : { "Upload-Complete": `?${+complete}` };
  const ask = (method, url, headers = {}, body = undefined) =>
    server.request(method, url, { headers: { ...named, ...headers }, body });
  const appending = (offset) => ({
    "Upload-Offset": offset,
    "Content-Type": version < 6 ? undefined : "application/partial-upload",
  });
  const post = (complete, body, headers) =>
    ask("POST", server.filesUrl, { ...flag(complete), ...headers }, body);
  return {
    named,
    flag,
    ask,
    post,
    appending,
    create: async (body, headers) =>
      assertAnswer(await post(false, body, headers), 201).headers.get("location"),
    append: (url, offset, complete, body, headers) =>
      ask("PATCH", url, { ...appending(offset), ...flag(complete), ...headers }, body),
    async begin(method, url, headers) {
      const connection = await RawConnection.open(url);
      await connection.writeHead(method, url, { ...server.authorization, ...named, ...headers });
      return connection;
    },
  };
}

for (const version of [3, 4, 5, 6, 7, 8]) {
  const { named, flag, ask, post, create, append, appending, begin } = speak(version);
  const lifetime = version === 6 ? "expires" : "max-age";
  const limits = {
    "Upload-Limit": version < 6 ? null : new RegExp(`^max-size=${MiB}, ${lifetime}=\\d+$`),
  };
  const ended = version < 7 ? 404 : 410;

  test(`version ${version}: a creation is announced by 104, breaks off, and is resumed`, async () => {
    const connection = await begin("POST", server.filesUrl, {
      ...flag(true),
      "Content-Length": 10,
    });
    const url = assertAnswer(await connection.response(), 104, { ...named, ...limits }).headers.get(
      "location",
    );
    await connection.write("0123");
    connection.end();
    await connection.untilClosed();
    const state = {
      ...named,
      "Tus-Resumable": null,
      "Upload-Length": 10,
      "Cache-Control": "no-store",
    };
    assertAnswer(await ask("HEAD", url), 204, {
      ...state,
      ...limits,
      ...flag(false),
      "Upload-Offset": 4,
    });
    assertAnswer(await append(url, 4, false, "45"), version < 7 ? 201 : 204, {
      ...flag(false),
      "Upload-Offset": 6,
    });
    const final = { ...flag(true), "Upload-Offset": 10, "Repr-Digest": digestField("0123456789") };
    assertAnswer(await append(url, 6, true, "6789"), 201, { ...final, Location: url });
    assertAnswer(await append(url, 10, true, ""), 201, { ...final, Location: url });
    assertAnswer(await ask("HEAD", url), 204, { ...state, ...final });
    assertProblem(await append(url, 10, false, "!"), 400, "completed-upload");
    assert.equal(`${await server.download(url)}`, "0123456789");
    assertAnswer(await ask("DELETE", url), 204);
    assertAnswer(await ask("HEAD", url), ended, { "Upload-Offset": null });
    assertProblem(await append(url, 10, true, ""), ended, "gone");
  });

  test(`version ${version}: without a length, the flag ends the upload`, async () => {
    for (const headers of [{}, chunked]) {
      const url = await create("hello");
      assertAnswer(await ask("HEAD", url), 204, { "Upload-Length": null, ...flag(false) });
      assertAnswer(await append(url, 5, true, "", headers), 201, flag(true));
      assert.equal(`${await server.download(url)}`, "hello");
      assertAnswer(await post(true, "hello", headers), 201, { ...flag(true), "Upload-Offset": 5 });
      assertAnswer(await post(true, "", headers), 201, { ...flag(true), "Upload-Offset": 0 });
    }
  });

  test(`version ${version}: a wrong offset gets 409 with the right one`, async () => {
    const response = await append(await create("he"), 1, false, "x");
    const document = assertProblem(response, 409, "mismatching-upload-offset", {
      ...flag(false),
      "Upload-Offset": 2,
    });
    assert.deepEqual([document["expected-offset"], document["provided-offset"]], [2, 1]);
  });

  test(`version ${version}: all statements of the length must agree`, async () => {
    const inconsistent = "inconsistent-upload-length";
    assertProblem(await post(true, "he", { "Upload-Length": 5 }), 400, inconsistent);
    for (const headers of [{}, chunked]) {
      const url = await create("he", { "Upload-Length": 5 });
      assertProblem(await append(url, 2, true, "l", headers), 400, inconsistent, {
        "Upload-Offset": 2,
      });
      assertProblem(await append(url, 2, false, "l", { "Upload-Length": 6 }), 400, inconsistent);
      assertProblem(await append(url, 2, false, "llo!", headers), 400, inconsistent);
      assertAnswer(await ask("HEAD", url), version < 7 ? 204 : ended);
    }
  });

  test(`version ${version}: its own rules on types, flags and methods hold`, async () => {
    const url = await create("");
    const mistyped = await append(url, 0, false, "", { "Content-Type": "text/plain" });
    assertAnswer(mistyped, version < 6 ? 201 : 415, { ...flag(false), "Upload-Offset": 0 });
    assertAnswer(await ask("HEAD", url, { "Upload-Offset": 0 }), version < 7 ? 400 : 204);
    assertAnswer(await ask("GET", url), version < 8 ? 409 : 204);
    assertAnswer(await append(url, "0.0", false, "x"), 400);
    assertAnswer(await ask("PATCH", url, appending(0), "x"), version < 7 ? 201 : 400);
    assert.equal((await server.status(url)).state, version < 7 ? "READY" : "UPLOADING");
    assertAnswer(await ask("POST", server.filesUrl, {}, "x"), 400);
  });
}

const { flag, ask, post, create, append, appending, begin } = speak(8);

test("OPTIONS and 413 state the limits", async () => {
  const limit = { "Upload-Limit": `max-size=${MiB}` };
  assertAnswer(await ask("OPTIONS", server.filesUrl), 204, {
    ...limit,
    "Accept-Patch": /partial-upload/,
  });
  assertProblem(await post(false, "", { "Upload-Length": MiB + 1 }), 413, "too-large", limit);
});

test("a 104 does not replace 100 Continue", async () => {
  const headers = { ...flag(true), "Content-Length": 2, Expect: "100-continue" };
  const connection = await begin("PUT", `${server.filesUrl}name.txt`, headers);
  const url = assertAnswer(await connection.response(), 104).headers.get("location");
  assertAnswer(await connection.response(), 100);
  await connection.write("hi");
  assertAnswer(await connection.response(), 201, { Location: url });
});

test("no 104 goes to a client of another version, or through a proxy", async () => {
  const version = "Upload-Draft-Interop-Version";
  for (const headers of [{ [version]: undefined }, { [version]: 99 }, { Via: "1.1 proxy" }]) {
    const connection = await begin("POST", server.filesUrl, {
      ...flag(true),
      "Content-Length": 2,
      ...headers,
    });
    await connection.write("hi");
    assertAnswer(await connection.response(), 201, flag(true));
  }
});

test("C10: the offset in a 104 survives a kill", async (t) => {
  const own = await startServer(t);
  const url = await own.create(null);
  const connection = await begin("PATCH", url, {
    ...own.authorization,
    ...appending(0),
    ...flag(true),
    "Content-Length": MiB,
  });
  await until(
    async () => (await connection.write("x"), connection.received.length > 0),
    "progress",
  );
  const progress = assertAnswer(await connection.response(), 104, {
    Location: null,
    "Upload-Offset": /^[1-9]/,
  });
  await own.restart();
  assert.ok((await own.offset(url)) >= Number(progress.headers.get("upload-offset")));
});

test("the name and type come from Content-Disposition and Content-Type", async () => {
  const described = {
    "Content-Type": "image/png",
    "Content-Disposition": `inline; filename="a.png"; filename*=UTF-8''%E2%82%AC.png`,
  };
  const url = (await post(true, "x", described)).headers.get("location");
  assertAnswer(await server.get(url), 200, {
    "Content-Type": "image/png",
    "Content-Disposition": /UTF-8''%E2%82%AC\.png$/,
  });
});

test("Content-Digest covers one request, and Want-Repr-Digest gives the digest so far", async () => {
  const url = await create("he");
  const sha512 = `sha-512=:${createHash("sha512").update("l").digest("base64")}:`;
  const headers = {
    "Content-Digest": `${sha512}, ${digestField("l")}`,
    "Want-Repr-Digest": "sha-256=5",
  };
  assertProblem(await append(url, 2, false, "L", headers), 460, "checksum-mismatch", {
    ...flag(false),
    "Upload-Offset": 2,
  });
  assertAnswer(await append(url, 2, false, "l", headers), 204, {
    "Repr-Digest": digestField("hel"),
  });
  assertAnswer(await append(url, 3, false, "l"), 204, { "Repr-Digest": null });
  assertProblem(
    await append(url, 4, false, "o", { "Content-Digest": "crc32c=:AAAA:" }),
    400,
    "invalid-request",
  );
});

test("C5: a wrong Repr-Digest is a final answer", async () => {
  const url = await create("he", { "Repr-Digest": digestField("other") });
  assertProblem(await append(url, 2, true, "llo"), 460, "digest-mismatch", {
    ...flag(true),
    "Upload-Offset": null,
  });
  assertAnswer(await server.get(url), 410);
});
