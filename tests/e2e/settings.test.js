import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { berth, repository, startServer, tempFile } from "./support/index.js";

const read = (file) => fs.readFileSync(path.join(repository, file), "utf8");

test("the server takes its settings from a file, variables and flags together", async (t) => {
  const config = tempFile("berth.toml", 'max-size = "1KiB"\nallow-anonymous = true\n');
  const server = await startServer(t, { config }, { env: { BERTH_MAX_SIZE: "2KiB" } });
  assert.equal((await server.as(undefined).post(2048)).status, 201);
  assert.equal((await server.post(2049)).status, 413);
  await server.restart({ "allow-anonymous": false });
  assert.equal((await server.as(undefined).post(1)).status, 401);
});

test("a list may repeat its flag, and a toggle needs no value", async () => {
  const flags = ["--allowed-types", "a/b,c/d", "--allow-anonymous", "--allowed-types=e/f"];
  const { stdout } = await berth(["config", "show", ...flags]);
  assert.equal(stdout, 'allow-anonymous = true\nallowed-types = ["a/b", "c/d", "e/f"]\n');
});

test("a mistake in the settings stops the start with exit code 2, and names itself", async () => {
  for (const [args, message] of [
    [["--max-size", "lots"], /--max-size: expected a size .*, not "lots"/],
    [["--max-sise", "1"], /--max-sise/],
    [["--config", tempFile("a.toml", "\nlisen = ':1'")], /a\.toml:2: lisen .* did you mean listen/],
  ]) {
    const result = await berth(["serve", "--listen", "127.0.0.1:0", ...args]);
    assert.equal(result.code, 2);
    assert.match(result.stderr, message);
  }
});

test("docs/configuration.md ends with the output of `berth config reference`", async () => {
  const documented = read("docs/configuration.md").split("## Reference\n")[1];
  assert.equal(documented, (await berth(["config", "reference"])).stdout);
});

test("the manual page and docs/cli.md name every command", async () => {
  const help = (await berth(["--help"])).stdout.split(/^Subcommands:/im)[1];
  const commands = [...help.matchAll(/^ {2}([a-z-]+) /gm)].map((match) => match[1]);
  assert.ok(commands.includes("serve"));
  for (const command of commands) {
    assert.match(read("docs/cli.md"), new RegExp(`\`berth ${command}\\b`));
    const name = command.replaceAll("-", "\\\\-");
    assert.match(read("packaging/berth.1"), new RegExp(`^\\.TP\\n\\.B.*\\b${name}\\b`, "m"));
  }
});
