// Headless Chromium: $CHROMIUM, or the one on the PATH.

import fs from "node:fs";
import path from "node:path";

import { chromium } from "playwright-core";

function findChromium() {
  const candidates = process.env.PATH.split(path.delimiter).map((dir) => `${dir}/chromium`);
  const found = process.env.CHROMIUM ?? candidates.find((file) => fs.existsSync(file));
  if (!found) throw new Error("chromium is not on the PATH; install it, or set CHROMIUM");
  return found;
}

/** The caller closes it. Playwright turns off the browser's own background requests. */
export function launchBrowser() {
  return chromium.launch({
    executablePath: findChromium(),
    args: ["--disable-gpu", "--disable-quic"],
  });
}
