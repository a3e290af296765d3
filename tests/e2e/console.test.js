// The console, in a real browser.

import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";

import { launchBrowser } from "./support/browser.js";
import {
  MiB,
  content,
  metadataField,
  sha256,
  startServer,
  tempFile,
  until,
} from "./support/index.js";
import { parkUpload } from "./support/recovery.js";

const markup = "<img src=x onerror=document.title='broken'>";
const named = (filename) => ({ "Upload-Metadata": metadataField({ filename }) });

const browser = await launchBrowser();
after(() => browser.close());

/** Signs in by keyboard. The test fails on a script's error or a breach of the page's policy. */
async function openConsole(t, server, key = server.key, viewport = undefined) {
  const page = await browser.newPage({ viewport });
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(`${server.url}/console`);
  await page.locator("#key:focus").waitFor();
  await page.keyboard.insertText(key);
  await page.keyboard.press("Enter");
  return page;
}

/** Gives a function that sets the page's upload speed in bytes a second, or -1 for no limit. */
async function throttleOf(page) {
  const network = await page.context().newCDPSession(page);
  const conditions = { offline: false, latency: 0, downloadThroughput: -1 };
  return (uploadThroughput) =>
    network.send("Network.emulateNetworkConditions", { ...conditions, uploadThroughput });
}

const buttonIn = (scope, name) => scope.getByRole("button", { name, exact: true });

test("a file is uploaded, paused, resumed and downloaded", async (t) => {
  const server = await startServer(t, { "allowed-origins": "https://app.example.com" });
  const page = await openConsole(t, server);
  await page.getByText("No uploads yet.").waitFor();
  const throttle = await throttleOf(page);
  await throttle(MiB / 4);
  const offsets = [];
  page.on("request", (sent) => {
    if (sent.method() === "PATCH") offsets.push(Number(sent.headers()["upload-offset"]));
  });

  const bytes = content(24 * MiB);
  await page.locator("#files").setInputFiles(tempFile("영상.bin", bytes));
  await page.locator("#rates .received dd", { hasText: /[KM]iB\/s/ }).waitFor();
  await buttonIn(page, "Pause 영상.bin").press("Enter");
  await page.locator("#transfers").getByText("Paused").waitFor();
  const paused = await until(async () => {
    const [upload] = (await server.api("GET", "/uploads")).json.uploads;
    return upload.offset > 0 && upload;
  });
  assert.equal(paused.state, "UPLOADING");

  // The focus has stayed on the button, which now resumes.
  await throttle(-1);
  await page.keyboard.press("Enter");
  await page.locator("#transfers").getByText("Ready").waitFor();
  assert.equal(offsets.length, 2);
  assert.ok(offsets[1] >= paused.offset && offsets[1] < bytes.length);

  await buttonIn(page, "영상.bin").click();
  await page.locator(".timeline").getByText("Ready").waitFor();
  await page.getByText(sha256(bytes)).waitFor();
  const saving = page.waitForEvent("download");
  await buttonIn(page, "Download").click();
  const saved = await saving;
  assert.equal(sha256(fs.readFileSync(await saved.path())), sha256(bytes));
});

test("an upload outlasts a reload and a crash of the server", async (t) => {
  const server = await startServer(t);
  const page = await openConsole(t, server);
  page.on("dialog", (dialog) => dialog.accept());
  const throttle = await throttleOf(page);
  await throttle(MiB / 4);
  const bytes = content(24 * MiB);
  const file = tempFile("large.bin", bytes);
  const choose = async () => {
    await buttonIn(page, "Choose files").waitFor();
    const sending = page.waitForRequest((sent) => sent.method() === "PATCH");
    await page.locator("#files").setInputFiles(file);
    return (await sending).url();
  };
  const url = await choose();
  await page.reload();
  assert.equal(await choose(), url);

  await buttonIn(page, "large.bin").click();
  await server.kill();
  await throttle(-1);
  const notices = [page.locator("#trouble"), page.locator("#detail-error")];
  for (const notice of notices) await notice.getByText("The server cannot be reached.").waitFor();
  await server.start();
  await page.locator("#transfers").getByText("Ready").waitFor();
  assert.equal(sha256(await server.download(url)), sha256(bytes));
  for (const notice of notices) await notice.waitFor({ state: "hidden" });
});

test("recovery is driven from the queue, and markup in a name stays text", async (t) => {
  const server = await startServer(t, { "verdict-wait": "300ms" }, { storage: "disk" });
  const retried = await parkUpload(server, "hello", named(markup));
  const abandoned = await parkUpload(server, "never", named("other.txt"));
  const page = await openConsole(t, server, server.key, { width: 360, height: 740 });
  const expectText = async () => {
    assert.equal(await page.locator("main img, dialog img").count(), 0);
    assert.ok(await page.evaluate("document.documentElement.scrollWidth <= 360"));
  };

  await buttonIn(page, "other.txt").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.insertText("ONERROR");
  await buttonIn(page, "other.txt").waitFor({ state: "detached" });
  await buttonIn(page, markup).press("Enter");
  await page.locator(".timeline").getByText("Parked").waitFor();
  assert.equal(await page.locator("#detail-name").textContent(), markup);
  await expectText();
  await page.keyboard.press("Escape");

  await page.getByRole("link", { name: "Recovery 2" }).press("Enter");
  await buttonIn(page, "Abandon other.txt").press("Enter");
  await expectText();
  await buttonIn(page.locator("#confirm"), "Abandon").press("Enter");
  await server.untilState(abandoned.url, "LOST");
  retried.clear();
  await buttonIn(page, `Retry ${markup}`).press("Enter");
  await page.getByText("Nothing needs recovery.").waitFor();
  assert.equal(String(await server.download(retried.url)), "hello");
  assert.equal(await page.title(), "berth");
});

test("a tenant's key shows its own uploads, usage and refusals", async (t) => {
  const server = await startServer(t);
  await server.upload("secret", named("theirs.txt"));
  await server.api("PATCH", "/tenants/acme", { quota_bytes: 10 });
  const { key, id } = (await server.api("POST", "/keys", { tenant: "acme" })).json;
  const page = await openConsole(t, server, `${key}0`, { width: 360, height: 480 });
  await page.getByText("The API key is not known.").waitFor();
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
  await page.getByText("No uploads yet.").waitFor();

  const dataTransfer = await page.evaluateHandle(`{
    const dropped = new DataTransfer();
    for (const [name, size] of [["fits.txt", 4], ["empty.txt", 0], ["large.txt", 11]])
      dropped.items.add(new File([new Uint8Array(size)], name));
    dropped;
  }`);
  await page.locator("#drop").dispatchEvent("drop", { dataTransfer });
  await page.locator("#transfers").getByText(/quota/).waitFor();
  const { y } = await page.locator("#transfers").boundingBox();
  assert.ok(y >= 0 && y < 480, "the progress is in sight");
  await page.locator("#upload-rows").getByText("Ready").nth(1).waitFor();
  assert.equal(await page.locator("#upload-rows tr").count(), 2);
  assert.deepEqual(await page.getByRole("link").allInnerTexts(), ["Uploads", "Tenants"]);
  await page.getByRole("link", { name: "Tenants" }).click();
  await page.getByText("4 B of 10 B").waitFor();

  await server.api("DELETE", `/keys/${id}`);
  await page.getByLabel("API key").waitFor();
});

test("of many tenants, the page shows the first and says so", async (t) => {
  const server = await startServer(t);
  await Promise.all(Array.from({ length: 200 }, (_, n) => server.api("PATCH", `/tenants/${n}`, {})));
  const page = await openConsole(t, server);
  await page.getByRole("link", { name: "Tenants" }).click();
  await page.getByText("There are more.").waitFor();
  assert.equal(await page.locator("#tenant-rows tr").count(), 200);
});

test("the console's files carry a strict policy", async (t) => {
  const anyone = (await startServer(t)).as(undefined);
  const policy = (await anyone.get("/console/")).headers.get("content-security-policy");
  assert.match(policy, /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  assert.doesNotMatch(policy, /unsafe|\*/);
  assert.equal((await anyone.get("/console/..%2fberth.db")).status, 404);
  assert.equal((await anyone.request("POST", "/console/")).status, 405);
});
