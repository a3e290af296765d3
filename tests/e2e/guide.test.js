import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { test } from "node:test";

import { launchBrowser } from "./support/browser.js";
import { Child, freePort, repository, startServer, until } from "./support/index.js";

const read = (file) => fs.readFileSync(`${repository}/${file}`, "utf8");

test("the guide's code is the example's", () => {
  const squeeze = (text) => text.replace(/\s+/g, " ");
  const example = squeeze(read("examples/web-app/server.js") + read("examples/web-app/page.js"));
  const snippets = [...read("docs/guide.md").matchAll(/```js\n(.*?)\n```/gs)];
  assert.equal(snippets.length, 4);
  for (const [, code] of snippets) assert.ok(example.includes(squeeze(code)), code);
});

test("the guide's example takes a picture from a browser, and no other file", async (t) => {
  const port = await freePort();
  const site = `http://127.0.0.1:${port}`;
  const secret = `whsec_${randomBytes(32).toString("base64")}`;
  const hooks = { "hooks-http": `${site}/events`, "hooks-events": "post-finish,post-terminate" };
  const server = await startServer(t, hooks, { env: { BERTH_HOOKS_SECRET: secret } });
  const key = await server.cli("key create --tenant pictures --scopes share,upload,read".split(" "));
  const app = new Child(process.execPath, [`${repository}/examples/web-app/server.js`], {
    env: {
      PORT: port,
      UPLOADS_URL: server.url,
      UPLOADS_KEY: key.stdout.trim(),
      WEBHOOK_SECRET: secret,
    },
  });
  t.after(() => app.end());
  await until(() => app.stdout || app.ended, "the example to start");
  assert.ok(!app.ended, app.stderr);

  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(site);
  const pick = (name, buffer) => page.setInputFiles("input", { name, mimeType: "image/png", buffer });

  await pick("not a picture.png", Buffer.from("plain words\n"));
  await page.getByText("The content is text/plain").waitFor();
  const picture = await page.screenshot();
  await pick("<b>사진.png", picture);
  await page.getByText("Uploaded.").waitFor();

  const link = await page.getByRole("link", { name: "<b>사진.png" }).getAttribute("href");
  assert.deepEqual(await server.as(undefined).download(link), picture);
  assert.equal(await page.getByRole("link").count(), 1);
  const forged = await fetch(`${site}/events`, { method: "POST", body: "{}" });
  assert.equal(forged.status, 401);
});
