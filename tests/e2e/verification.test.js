import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { test } from "node:test";
import { gzipSync } from "node:zlib";

import { Upload } from "tus-js-client";

import { assertAnswer, assertProblem } from "./support/answers.js";
import { debianLimits, infection, reportedLimits, startClamd } from "./support/clamd.js";
import { grantHolder } from "./support/credentials.js";
import {
  content,
  digestField,
  idOf,
  MiB,
  needsS3,
  output,
  startServer,
  tempFile,
  until,
} from "./support/index.js";
import { startReceiver } from "./support/receiver.js";

/** Gives `{ url, error }` when tus-js-client calls it a day. */
function stockUpload(server, bytes) {
  return new Promise((resolve) => {
    const upload = new Upload(bytes, {
      endpoint: server.filesUrl,
      headers: server.authorization,
      onError: (error) => resolve({ url: upload.url, error }),
      onSuccess: () => resolve({ url: upload.url }),
    });
    upload.start();
  });
}

test("C6: a real clamd", async (t) => {
  const clamd = await startClamd(t);
  const server = await startServer(t, { clamd: clamd.socket, tick: "50ms" });
  const infected = Buffer.concat([content(MiB), infection, content(100)]);

  await t.test("rejects a matching upload, and tus-js-client reports an error", async () => {
    const { url, error } = await stockUpload(server, infected);
    assert.equal(error.originalResponse.getStatus(), 422);
    assert.match(error.message, /Berth\.Test/);
    assert.equal((await server.status(url)).state, "REJECTED");
    assert.equal((await server.get(url)).status, 410);
  });

  await t.test("approves clean uploads, and an empty one", async () => {
    const { url, error } = await stockUpload(server, content(MiB));
    assert.equal(error, undefined);
    assert.deepEqual(await server.download(url), content(MiB));
    await server.download(await server.upload(""));
  });

  await t.test("finds what is split over the parts of a concatenation", async () => {
    const halves = [infection.subarray(0, 20), infection.subarray(20)];
    const partial = { "Upload-Concat": "partial" };
    const parts = await Promise.all(halves.map((half) => server.upload(half, partial)));
    const final = { "Upload-Concat": `final;${parts.join(" ")}` };
    assert.equal((await server.tus("POST", server.filesUrl, final)).status, 422);
  });

  await t.test("keeps an upload that is longer than its StreamMaxLength waiting", async () => {
    await server.restart({ "verdict-wait": "200ms" });
    const url = await server.create(6 * MiB);
    assertProblem(await server.patch(url, 0, content(6 * MiB)), 423, "verifying");
    await until(() => new RegExp(`${idOf(url)}.*StreamMaxLength`).test(server.log), "the cause");
    await clamd.stop();
    await clamd.start({ ...reportedLimits, StreamMaxLength: "25M" });
    await server.untilState(url, "READY");
  });

  await t.test("makes uploads wait while it is stopped, and judges them when back", async () => {
    await clamd.stop();
    await server.restart({ clamd: clamd.address, "verdict-wait": "100ms" });
    const [clean, bad] = [await server.create(5), await server.create(infection.length)];
    assert.equal((await server.patch(clean, 0, "hello")).status, 423);
    assert.equal((await server.patch(bad, 0, infection)).status, 423);
    await server.untilState(clean, "VERIFYING");
    assert.equal(await server.offset(clean), 4);
    assert.equal((await server.get(clean)).status, 409);

    await clamd.start();
    await server.untilState(clean, "READY");
    await server.untilState(bad, "REJECTED");
    assert.equal(String(await server.download(clean)), "hello");
  });
});

/** A small ZIP file whose one member has 30 MiB, and ends with the infection. */
async function oversizedZip() {
  const member = tempFile("member", Buffer.concat([Buffer.alloc(30 * MiB), infection]));
  await output("/usr/bin/python3", ["-m", "zipfile", "-c", `${member}.zip`, member]);
  return fs.readFileSync(`${member}.zip`);
}

test("C6: an archive past clamd's limits is never approved", async (t) => {
  const clamd = await startClamd(t, debianLimits);
  const settings = { clamd: clamd.socket, "verdict-wait": "200ms", tick: "50ms" };
  const zip = await oversizedZip();
  const send = async (server, bytes) => {
    const url = await server.create(bytes.length);
    await server.patch(url, 0, bytes);
    return url;
  };
  const expectToWait = async (server) => {
    const url = await send(server, zip);
    const warning = new RegExp(`${idOf(url)}.*AlertExceedsMax yes`);
    const state = async () => (await server.status(url)).state;
    await until(async () => warning.test(server.log) || (await state()) === "READY");
    assert.equal(await state(), "VERIFYING");
    return url;
  };

  await t.test("berth does not start beside a clamd that hides its limits", async (t) => {
    await assert.rejects(startServer(t, settings), /AlertExceedsMax yes/);
  });

  await t.test("nor does it trust one that starts later, or is restarted so", async (t) => {
    await clamd.stop();
    const server = await startServer(t, settings);
    await clamd.start();
    const waiting = await expectToWait(server);

    await clamd.stop();
    await clamd.start(reportedLimits);
    await server.untilState(waiting, "REJECTED");
    assert.match((await server.get(waiting)).json.detail, /unpacks to more than/);
    const large = gzipSync(Buffer.concat([Buffer.alloc(30 * MiB), infection]));
    const deep = Array.from({ length: 20 }).reduce((inner) => gzipSync(inner), infection);
    for (const bytes of [large, deep]) await server.untilState(await send(server, bytes), "REJECTED");
    await server.untilState(await send(server, gzipSync("hello")), "READY");

    // This clamd reports most limits, and still cuts a ZIP's member off in silence.
    await clamd.stop();
    await clamd.start({ ...debianLimits, AlertExceedsMax: "yes" });
    const second = await expectToWait(server);

    await clamd.stop();
    await clamd.start({ ...reportedLimits, MaxScanSize: "100M", MaxFileSize: "100M" });
    await server.untilState(second, "REJECTED");
    assert.match((await server.get(second)).json.detail, /Berth\.Test/);
    await server.untilState(await send(server, gzipSync("hello")), "READY");
  });
});

test("what is too large for clamd is refused before it is sent", async (t) => {
  const clamd = await startClamd(t);

  await t.test("at its creation, or as it grows", async (t) => {
    const server = await startServer(t, { clamd: clamd.socket, "clamd-max-size": 10 });
    assertProblem(await server.post(11), 413, "too-large");
    assertAnswer(await server.request("OPTIONS", server.filesUrl), 204, { "Tus-Max-Size": 10 });
    const url = await server.create(null);
    await server.append(url, 0, "0123456789");
    assertProblem(await server.patch(url, 10, "!"), 413, "too-large");
    const part = await server.upload("012345", { "Upload-Concat": "partial" });
    const final = { "Upload-Concat": `final;${part} ${part}` };
    assertProblem(await server.tus("POST", server.filesUrl, final), 413, "too-large");
    await server.download(await server.upload("0123456789"));
  });

  await t.test("and no setting promises more than ClamAV can scan", async (t) => {
    const start = (size) => startServer(t, { clamd: clamd.socket, "clamd-max-size": size });
    await assert.rejects(start("2049MiB"), /clamd-max-size can be at most 2GiB/);
    const refusal = /clamd-max-size is \d+ bytes, but clamd scans at most 26214400\./;
    for (const size of ["2GiB", 25 * MiB + 1]) await assert.rejects(start(size), refusal);
    await start("25MiB");
  });
});

test("an upload within clamd-max-size outlives a clamd whose limits are lowered", async (t) => {
  const limits = (size) => ({ ...reportedLimits, MaxScanSize: size, MaxFileSize: size });
  const clamd = await startClamd(t, limits("2M"));
  const settings = { "clamd-max-size": "2MiB", "verdict-wait": "200ms", tick: "50ms" };
  const server = await startServer(t, { clamd: clamd.socket, ...settings });
  await clamd.stop();
  await clamd.start(limits("1M"));
  const url = await server.create(2 * MiB);
  assertProblem(await server.patch(url, 0, content(2 * MiB)), 423, "verifying");
  await until(() => new RegExp(`${idOf(url)}.*at most 1048576`).test(server.log), "the cause");
  await clamd.stop();
  await clamd.start();
  await server.untilState(url, "READY");
});

test("C6: a command that crashes gives no answer", async (t) => {
  const script = tempFile("check.sh", "");
  const settings = { "check-command": `sh ${script}`, "verdict-wait": "200ms", tick: "50ms" };
  const server = await startServer(t, settings);
  const python = (code) => `exec /usr/bin/python3 -c '${code}'`;
  const submit = async (check) => {
    fs.writeFileSync(script, check);
    const url = await server.create(5);
    return { url, answer: await server.patch(url, 0, "hello") };
  };

  for (const [name, check, cause] of [
    ["Python with a missing import", python("import absent_one"), "No module named 'absent_one'"],
    ["Python whose traceback goes to standard output", `${python("import nope")} 2>&1`, "'nope'"],
    [
      "Python that prints much, and then fails",
      python('import sys; print("Checking"); sys.stderr.write("noise " * 50000); {}["absent_two"]'),
      "KeyError: 'absent_two'",
    ],
    [
      "Node.js that prints, and then fails",
      `exec ${process.execPath} -e 'console.log("Checking"); absent_three()'`,
      "absent_three is not defined",
    ],
    ["a shell that prints, and then fails", "set -e; echo Checking; cat absent_four", "absent_four"],
  ]) {
    await t.test(name, async () => {
      const { url, answer } = await submit(check);
      assertProblem(answer, 423, "verifying");
      await until(() => new RegExp(`${idOf(url)}.*${cause}`).test(server.log), "the cause");
      fs.writeFileSync(script, "exit 0");
      await server.untilState(url, "READY");
    });
  }

  await t.test("and one that refuses rejects, with a warning or without a word", async () => {
    for (const check of ["echo 'Warning: old library' >&2; echo No.; exit 1", "exit 1"])
      await server.untilState((await submit(check)).url, "REJECTED");
  });
});

test("C6: a wildcard covers no type that can run script", async (t) => {
  const server = await startServer(t);
  const svg = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>';
  const statusUnder = async (types, text) => {
    const client = await grantHolder(server, { types });
    return (await client.patch(await client.create(Buffer.byteLength(text)), 0, text)).status;
  };

  for (const [name, text] of Object.entries({
    SVG: svg,
    "SVG that begins like a photograph": `<!--ftypavif-->${svg}`,
    "SVG after a long comment": `<!--${"x\n".repeat(50_000)}-->${svg}`,
    "SVG in UTF-16": Buffer.from(`\ufeff${svg}`, "utf16le"),
    "SVG after more blanks than are sniffed": `${"\n".repeat(MiB)}${svg}`,
    HTML: "<!doctype html><script>alert(1)</script>",
    "HTML with none of the usual tags": "<img src=x onerror=alert(1)>\n",
    "HTML after much text": `${"Some words.\n".repeat(5000)}<SCRIPT>alert(1)</SCRIPT>`,
    XHTML: '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"/>',
    XML: '<?xml version="1.0"?><list/>',
    JavaScript: "#!/usr/bin/env node\nconsole.log(1);\n",
  })) {
    await t.test(name, async () => {
      for (const types of [["image/*"], ["text/*", "application/*"], ["*/*"], ["image/avif"]])
        assert.equal(await statusUnder(types, text), 422, types.join());
    });
  }

  await t.test("but its name does, and other content passes", async () => {
    assert.equal(await statusUnder(["image/*", "image/svg+xml"], svg), 204);
    assert.equal(await statusUnder(["image/svg+xml"], `<!--ftypavif-->${svg}`), 204);
    assert.equal(await statusUnder(["text/plain"], "<b>Bold</b> words\n"), 204);
    assert.equal(await statusUnder(["text/*"], "<3, and 1 < 2\n"), 204);
    assert.equal(await statusUnder(["image/*"], "GIF89a\x01\0\x01\0\0\0\0;"), 204);
    assert.equal(await statusUnder(["*/*"], "%PDF-1.4\n%%EOF\n"), 204);
  });
});

test("C6: what a check refuses is never reported as finished", async (t) => {
  const receiver = await startReceiver(t);
  const script = tempFile("refuse.sh", 'echo "No $(cat) in $UPLOAD_TENANT."; exit 1');
  const settings = { "check-command": `sh ${script}`, "hooks-http": receiver.url, tick: "50ms" };
  const server = await startServer(t, settings);
  const url = await server.create(5);

  const refused = await server.patch(url, 0, "hello");
  assert.deepEqual([refused.status, refused.json.detail], [422, "No hello in default."]);
  const head = await server.head(url);
  assert.deepEqual([head.status, head.headers.get("upload-offset")], [200, "4"]);
  assert.equal((await server.patch(url, 4, "o")).json.detail, "No hello in default.");
  assert.ok((await server.patch(url, 5, "")).status >= 400);
  assert.equal((await server.post(0)).status, 422);

  const event = await receiver.untilHook(url, "post-reject");
  assert.equal(event.Berth.Reason, "No hello in default.");
  assert.ok(receiver.calls.every(({ hook }) => hook.Type !== "post-finish"));
});

test("C6: an HTTP check", async (t) => {
  const service = await startReceiver(t);
  const server = await startServer(t, { "check-url": service.url, tick: "50ms" });
  const callsAbout = (url) => service.calls.filter((c) => c.headers["upload-id"] === idOf(url));

  await t.test("gets the content and its digest", async () => {
    const [{ body, headers }] = callsAbout(await server.upload(content(3 * MiB)));
    assert.ok(body.equals(content(3 * MiB)));
    assert.equal(headers["repr-digest"], digestField(body));
  });

  await t.test("rejects with 422", async () => {
    service.answer = () => [422, "Too blurry.\r\nSecond line"];
    const refused = await server.patch(await server.create(5), 0, "hello");
    assert.deepEqual([refused.status, refused.json.detail], [422, "Too blurry."]);
  });

  await t.test("runs once while a client gives up and polls", async () => {
    let approve;
    let asked = 0;
    service.answer = () => new Promise((resolve) => ([approve, asked] = [resolve, asked + 1]));
    await server.restart({ "verdict-wait": "100ms" });
    const url = await server.create(5);
    const impatient = await server.beginPatch(url, 0, 5, "hello");
    await until(() => approve);
    impatient.destroy();
    for (let poll = 0; poll < 3; poll++) {
      const head = await server.head(url);
      assert.deepEqual([head.status, head.headers.get("upload-offset")], [200, "4"]);
    }
    approve(204);
    await until(async () => (await server.offset(url)) === 5);
    assert.equal(asked, 1);
  });

  await t.test("neither approves nor rejects by failing or staying silent", async () => {
    const trouble = [() => 403, () => new Promise(() => {})];
    service.answer = () => trouble.shift()?.();
    await server.restart({ "check-timeout": "500ms" });
    const url = await server.create(5);
    await server.patch(url, 0, "hello");
    await server.untilState(url, "READY");
    assert.equal(trouble.length, 0);
    assert.ok(callsAbout(url).length >= 2);
  });
});

test("C6: an HTTP check whose header breaks off approves nothing", async (t) => {
  let reply = "HTTP/1.1 200 OK\r\nConnection: close\r\n";
  const service = net.createServer((socket) =>
    socket.on("data", (data) => String(data).endsWith("hello") && socket.end(reply)),
  );
  await once(service.listen(0, "127.0.0.1"), "listening");
  t.after(() => service.close());
  const settings = { "check-url": `http://127.0.0.1:${service.address().port}/`, tick: "50ms" };
  const server = await startServer(t, { ...settings, "verdict-wait": "200ms" });
  const url = await server.create(5);
  assertProblem(await server.patch(url, 0, "hello"), 423, "verifying");
  reply += "\r\n";
  await server.untilState(url, "READY");
});

test("C6: checks run no more at once than configured", async (t) => {
  const held = [];
  const service = await startReceiver(t, () => new Promise((resolve) => held.push(resolve)));
  const server = await startServer(t, { "check-url": service.url, "check-concurrency": 2 });
  const urls = await Promise.all(Array.from({ length: 5 }, () => server.create(5)));
  const patches = urls.map((url) => server.append(url, 0, "hello"));
  for (const url of urls) await server.untilState(url, "VERIFYING");
  await until(() => held.length >= 2);
  assert.equal(held.length, 2);
  service.answer = () => 204;
  for (const approve of held) approve(204);
  await Promise.all(patches);
});

test("C6: the type list holds for content in a bucket too", needsS3, async (t) => {
  const server = await startServer(t, { "allowed-types": "application/pdf" }, { storage: "s3" });
  const pdf = Buffer.concat([Buffer.from("%PDF-1.4\n"), content(6 * MiB)]);
  assert.ok((await server.download(await server.upload(pdf))).equals(pdf));
  assert.equal((await server.patch(await server.create(6), 0, "hello\n")).status, 422);
});
