// What end-to-end tests are written with:
//
//   test("an upload comes back as it was sent", async (t) => {
//     const server = await startServer(t, { "max-size": "1MiB" });
//     const url = await server.upload(content(KiB));
//     assert.deepEqual(await server.download(url), content(KiB));
//   });

export * from "./cli.js";
export * from "./client.js";
export * from "./postgres.js";
export * from "./process.js";
export * from "./raw.js";
export * from "./scratch.js";
export * from "./server.js";
export * from "./stores.js";
export * from "./wait.js";
