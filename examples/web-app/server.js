// A web application that takes pictures through berth. docs/guide.md explains it.

import { createHmac, timingSafeEqual } from "node:crypto";
import { readFile } from "node:fs/promises";
import http from "node:http";
import { createRequire } from "node:module";

const { UPLOADS_URL = "http://127.0.0.1:1080", UPLOADS_KEY, WEBHOOK_SECRET, PORT } = process.env;
if (!UPLOADS_KEY || !WEBHOOK_SECRET) throw new Error("Set UPLOADS_KEY and WEBHOOK_SECRET.");
const signingKey = Buffer.from(WEBHOOK_SECRET.replace("whsec_", ""), "base64");

// These two stand for the application's sessions and its database.
const user = "user-7";
/** @type {Map<string, { owner: string, name: string }>} */
const pictures = new Map();

/** @param {string} path @param {object} terms */
async function askBerth(path, terms) {
  const response = await fetch(`${UPLOADS_URL}/api/v1/${path}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${UPLOADS_KEY}`, "Content-Type": "application/json" },
    body: JSON.stringify(terms),
  });
  if (!response.ok) throw new Error(await response.text());
  return JSON.parse(await response.text());
}

function mintGrant() {
  return askBerth("grants", {
    max_size: 10 * 1024 * 1024,
    types: ["image/png", "image/jpeg"],
    owner: user,
    expires_in: 600,
  });
}

/** @param {http.IncomingHttpHeaders} headers @param {Buffer} body */
function isFromBerth(headers, body) {
  const sentAt = headers["webhook-timestamp"];
  const hmac = createHmac("sha256", signingKey).update(`${headers["webhook-id"]}.${sentAt}.`);
  const expected = Buffer.from(`v1,${hmac.update(body).digest("base64")}`);
  const given = Buffer.from(String(headers["webhook-signature"]));
  const recent = Math.abs(Date.now() / 1000 - Number(sentAt)) < 300;
  return recent && given.length === expected.length && timingSafeEqual(given, expected);
}

/** An event may come twice, so handling it twice has to do no harm. @param {Buffer} body */
function takeEvent(body) {
  const { Type, Event, Berth } = JSON.parse(body.toString());
  const { ID, MetaData } = Event.Upload;
  if (Type === "post-finish") pictures.set(ID, { owner: Berth.Owner, name: MetaData.filename });
  if (Type === "post-terminate") pictures.delete(ID);
}

function listPictures() {
  const own = [...pictures].filter(([, { owner }]) => owner === user);
  return Promise.all(
    own.map(async ([upload, { name }]) => {
      const { url } = await askBerth("links", { upload, expires_in: 600 });
      return { name, url };
    }),
  );
}

/** @param {http.IncomingMessage} request */
async function readBody(request) {
  let body = Buffer.alloc(0);
  for await (const chunk of request) {
    body = Buffer.concat([body, chunk]);
    if (body.length > 1024 * 1024) throw new Error("The request is too large.");
  }
  return body;
}

/**
 * @param {http.IncomingMessage} request
 * @returns {Promise<[status: number, type: string, body: string | Buffer]>}
 */
async function answer(request) {
  switch (`${request.method} ${request.url}`) {
    case "GET /":
      return [200, "text/html", await readFile(new URL("index.html", import.meta.url))];
    case "GET /page.js":
      return [200, "text/javascript", await readFile(new URL("page.js", import.meta.url))];
    case "GET /tus.js": {
      const file = createRequire(import.meta.url).resolve("tus-js-client/dist/tus.min.js");
      return [200, "text/javascript", await readFile(file)];
    }
    case "POST /grant":
      return [200, "application/json", JSON.stringify(await mintGrant())];
    case "GET /pictures":
      return [200, "application/json", JSON.stringify(await listPictures())];
    case "POST /events": {
      const body = await readBody(request);
      if (!isFromBerth(request.headers, body)) return [401, "text/plain", "Wrong signature."];
      takeEvent(body);
      return [200, "application/json", "{}"];
    }
    default:
      return [404, "text/plain", "Not found."];
  }
}

const port = Number(PORT ?? 3000);
http
  .createServer((request, response) => {
    answer(request).then(
      ([status, type, body]) => response.writeHead(status, { "Content-Type": type }).end(body),
      (error) => {
        console.error(error);
        response.writeHead(500).end();
      },
    );
  })
  .listen(port, "127.0.0.1", () => console.log(`Open http://127.0.0.1:${port}/`));
