// Every route against every kind of credential.

import assert from "node:assert/strict";
import { test } from "node:test";

import { grantHolder, jwt, jwtSettings, keyHolder, linkHolder } from "./support/credentials.js";
import { idOf, startServer, until } from "./support/index.js";

const draft = { "Upload-Draft-Interop-Version": 8 };
const draftAppend = {
  ...draft,
  "Upload-Offset": 0,
  "Upload-Complete": "?0",
  "Content-Type": "application/partial-upload",
};

// A route has the scopes of which it needs one, its status on success, and what it is about.
// The uploads belong to the user ann of the tenant acme.
function routesFor({ open, ready, part, spare }, spareKey) {
  const api = (method, path, json) => (client) => client.api(method, path, json);
  const send = (method, url, headers) => (client) =>
    client.request(method, url ?? client.filesUrl, { headers });
  const join = { "Upload-Concat": `final;${part}` };
  const override = { "Tus-Resumable": "1.0.0", "X-HTTP-Method-Override": "DELETE" };
  const id = idOf(ready);
  const table = [
    ["tus POST", "upload", 201, null, (client) => client.post(5)],
    ["tus final POST", "upload", 201, part, (c) => c.tus("POST", c.filesUrl, join)],
    ["tus HEAD", "upload", 200, open, (client) => client.head(open)],
    ["tus PATCH", "upload", 204, open, (client) => client.patch(open, 0, "")],
    ["draft POST", "upload", 201, null, send("POST", null, { ...draft, "Upload-Complete": "?0" })],
    ["draft HEAD", "upload", 204, open, send("HEAD", open, draft)],
    ["draft PATCH", "upload", 204, open, send("PATCH", open, draftAppend)],
    ["plain PUT", "upload", 201, null, (c) => c.request("PUT", c.filesUrl, { body: "hello" })],
    ["download", "read", 200, ready, (client) => client.get(ready)],
    ["tus DELETE by override", "upload remove", 204, spare, send("POST", spare, override)],
    ["download's HEAD", "read", 200, ready, send("HEAD", ready)],
    ["download by ?token", "read", 200, ready, (c) => c.as().get(`${ready}?token=${c.key ?? ""}`)],
    ["GET /me", "", 200, null, api("GET", "/me")],
    ["GET /uploads", "list", 200, null, api("GET", "/uploads")],
    ["GET /uploads/{id}", "upload read list", 200, ready, api("GET", `/uploads/${id}`)],
    ["GET /usage", "list", 200, null, api("GET", "/usage")],
    ["POST /grants", "share", 201, null, api("POST", "/grants", {})],
    ["POST /links", "share", 201, ready, api("POST", "/links", { upload: id })],
    ["GET /tenants", "admin", 200, null, api("GET", "/tenants")],
    ["GET /tenants/{name}", "admin", 200, null, api("GET", "/tenants/acme")],
    ["PATCH /tenants/{name}", "admin", 200, null, api("PATCH", "/tenants/acme", {})],
    ["GET /keys", "admin", 200, null, api("GET", "/keys")],
    ["POST /keys", "admin", 201, null, api("POST", "/keys", { tenant: "acme" })],
    ["DELETE /keys/{id}", "admin", 200, null, api("DELETE", `/keys/${spareKey}`)],
    ["GET /recovery", "admin", 200, null, api("GET", "/recovery")],
    // The queue is empty, so an administrator gets as far as 404.
    ["GET /recovery/{id}", "admin", 404, null, api("GET", "/recovery/none")],
    ["POST /recovery/{id}/retry", "admin", 404, null, api("POST", "/recovery/none/retry")],
    ["POST /recovery/{id}/abandon", "admin", 404, null, api("POST", "/recovery/none/abandon")],
    ["metrics", "admin", 200, null, (client) => client.get("/metrics")],
    ["tus DELETE", "upload remove", 204, open, (client) => client.delete(open)],
    ["draft DELETE", "upload remove", 204, part, send("DELETE", part, draft)],
    ["DELETE /uploads/{id}", "upload remove", 204, ready, api("DELETE", `/uploads/${id}`)],
  ];
  return table.map(([name, needs, success, about, call]) => ({ name, needs, success, about, call }));
}

async function uploadsOf(backend) {
  const ann = { "Berth-Owner": "ann" };
  return {
    open: await backend.create(5, ann),
    spare: await backend.create(5, ann),
    ready: await backend.upload("hello", ann),
    part: await backend.upload("hello", { ...ann, "Upload-Concat": "partial" }),
  };
}

const all = ["upload", "read", "remove", "list", "share"];

function expectedOf(route, { scopes, sees = () => true, lacking = 403 }, uploads, token = "") {
  if (!scopes) return 401;
  // A URL ends up in logs, so it may carry only a grant or a link.
  if (route.name === "download by ?token" && !/^(berth_(grant|link)_|$)/.test(token)) return 401;
  // A final upload is the caller's tenant's, and not even an administrator joins across tenants.
  if (scopes.includes("admin")) return route.name === "tus final POST" ? 404 : route.success;
  if (route.needs && !route.needs.split(" ").some((each) => scopes.includes(each))) return lacking;
  if (route.about && !sees(route.about, uploads)) return 404;
  const deletes = route.name === "DELETE /uploads/{id}";
  return deletes && !scopes.includes("remove") ? 403 : route.success;
}

/** `kinds` maps a name to `{ client(uploads), scopes, sees, lacking }`. No scopes: not valid. */
async function checkTable(t, server, kinds) {
  const owner = await keyHolder(server, "acme");
  const spare = await keyHolder(server, "spare");
  const shared = await uploadsOf(owner);
  const secrets = [owner.key, spare.key, server.key];
  for (const [name, kind] of Object.entries(kinds)) {
    await t.test(name, async () => {
      const uploads = kind.scopes ? await uploadsOf(owner) : shared;
      const client = await kind.client(uploads);
      const [found, expected] = [{}, {}];
      for (const route of routesFor(uploads, spare.keyId)) {
        found[route.name] = (await route.call(client)).status;
        expected[route.name] = expectedOf(route, kind, uploads, client.key);
      }
      assert.deepEqual(found, expected);
      if (client.key) secrets.push(client.key);
    });
  }
  assert.equal(await owner.offset(shared.open), 0);
  assert.equal(String(await owner.download(shared.ready)), "hello");
  return secrets;
}

test("C1, C13: every route answers every kind of credential as its scopes say", async (t) => {
  const server = await startServer(t, { ...jwtSettings, "log-level": "debug" });
  const minter = await keyHolder(server, "acme");
  const file = await minter.upload("hello");
  const expiredLink = await linkHolder(minter, file, { expires_in: 1 });
  const revoked = await keyHolder(server, "acme");
  const [revokedGrant, revokedLink] = [await grantHolder(revoked), await linkHolder(revoked, file)];
  await server.api("DELETE", `/keys/${revoked.keyId}`);

  const token = (text) => ({ client: () => server.as(text) });
  const key = (scopes) => ({ scopes, client: () => keyHolder(server, "acme", scopes) });
  const nothing = () => false;
  const secrets = await checkTable(t, server, {
    none: token(undefined),
    "an unknown key": token(`berth_${"0".repeat(64)}`),
    "a revoked key": token(revoked.key),
    "a revoked key's grant": token(revokedGrant.key),
    "a revoked key's link": token(revokedLink.key),
    "a forged grant": token((await grantHolder(minter)).key.replace(/\..*/, ".AAAA")),
    "an expired JWT": token(jwt({ exp: 1 })),
    "a JWT with alg: none": token(jwt({ scope: "berth:admin" }, { alg: "none" })),
    "a JWT with another secret": token(jwt({}, { alg: "HS256" }, "guess")),
    "a JWT for another audience": token(jwt({ aud: "other" })),
    "a JWT from another issuer": token(jwt({ iss: "other" })),
    "a JWT without scopes": { ...token(jwt({ scope: "openid admin" })), scopes: [] },
    "a JWT of the tenant": { ...token(jwt()), scopes: all },
    "the owner's JWT": { ...token(jwt({ sub: "ann" })), scopes: all },
    "another owner in the same tenant": { ...token(jwt({ sub: "bob" })), scopes: all, sees: nothing },
    "another owner with all-owners": {
      ...token(jwt({ sub: "bob", scope: `${all.join(" ")} all-owners` })),
      scopes: all,
    },
    "an owner of the same name in another tenant": {
      ...token(jwt({ sub: "ann", tenant: "other" })),
      scopes: all,
      sees: nothing,
    },
    "a JWT with an empty subject": token(jwt({ sub: "" })),
    "a JWT with a subject that is no name": token(jwt({ sub: ["ann"] })),
    "a new grant for the owner": {
      client: () => grantHolder(minter, { owner: "ann", max_count: 5 }),
      scopes: ["upload"],
      sees: (url, { ready }) => url !== ready,
    },
    "a grant that another owner minted": {
      client: () => grantHolder(server.as(jwt({ sub: "bob" })), { max_count: 5 }),
      scopes: ["upload"],
      sees: nothing,
    },
    "another tenant's JWT": { ...token(jwt({ tenant: "other" })), scopes: all, sees: nothing },
    "another tenant's key": { client: () => keyHolder(server, "other"), scopes: all, sees: nothing },
    "a key that uploads": key(["upload"]),
    "a key that reads": key(["read"]),
    "a key that removes": key(["remove"]),
    "a key that lists": key(["list"]),
    "a key of the tenant": key(all),
    "a grant": {
      client: () => grantHolder(minter, { max_count: 5 }),
      scopes: ["upload"],
      sees: nothing,
    },
    "a link": { client: ({ ready }) => linkHolder(minter, ready), scopes: ["read"] },
    "another upload's link": {
      client: () => linkHolder(minter, file),
      scopes: ["read"],
      sees: nothing,
    },
    "an expired link": {
      client: () => until(() => Date.now() > expiredLink.expiresAt && expiredLink),
    },
    "an administrator": { client: () => server, scopes: ["admin"] },
  });

  await t.test("the table has every route of the OpenAPI document", async () => {
    const { paths } = (await server.api("GET", "/openapi.json")).json;
    const tested = routesFor({ ready: file }).map((route) => route.name);
    for (const [path, methods] of Object.entries(paths)) {
      for (const method of Object.keys(methods).filter((each) => each !== "parameters")) {
        assert.ok(tested.includes(`${method.toUpperCase()} ${path}`), `${method} ${path}`);
      }
    }
  });

  await t.test("no key or token is in the log", async () => {
    const link = await linkHolder(minter, file);
    await server.as(undefined).download(link.link);
    await server.stop();
    assert.ok(server.log.includes(idOf(file)));
    for (const secret of [...secrets, link.key, jwtSettings["jwt-secret"]]) {
      assert.ok(!server.log.includes(secret.slice(-24)), secret);
    }
  });
});

test("C1: an open server shows an anonymous caller nothing of a tenant's", async (t) => {
  const server = await startServer(t, { "allow-anonymous": true });
  await checkTable(t, server, {
    none: {
      client: () => server.as(undefined),
      scopes: ["upload", "read"],
      sees: () => false,
      lacking: 401,
    },
    "an unknown token": { client: () => server.as("guess") },
  });
});

test("another tenant's requests do not disturb the owner's writer", async (t) => {
  const server = await startServer(t);
  const [owner, other] = [await keyHolder(server, "acme"), await keyHolder(server, "other")];
  const url = await owner.create(10);
  const writer = await owner.beginPatch(url, 0, 10, "", { Expect: "100-continue" });
  assert.equal((await writer.response()).status, 100);
  await writer.write("01234");

  const tries = [other.head(url), other.patch(url, 0, "xxxxx"), other.delete(url), other.get(url)];
  for (const response of await Promise.all(tries)) assert.equal(response.status, 404);
  await writer.write("56789");
  assert.equal((await writer.response()).status, 204);
  assert.equal(String(await owner.download(url)), "0123456789");
});
