// What is measured, and what each row has to reach.

/**
 * @typedef {Record<string, number>} Figures The medians of one server in one row.
 * @typedef {Record<string, string | number | boolean>} Load Options of `berth_load`.
 *
 * @typedef {object} Target
 * @property {string} figure
 * @property {string | string[]} [of] What berth's figure is divided by: a peer, the fastest of
 *   several peers, `limit` or `baseline`.
 * @property {number} [least]
 * @property {number} [most]
 *
 * @typedef {object} Row
 * @property {string} name
 * @property {string} title
 * @property {string} figure The headline, which is one of the `units` in `tables.js`.
 * @property {Load} load
 * @property {Target[]} [all] Each of these must be met.
 * @property {Target[]} [any] One of these must be met.
 * @property {string} [baseline] The row of berth's defaults that this one varies.
 * @property {string[]} [only] The only peers that run the row. It is empty if berth runs it alone.
 * @property {string[]} [except] Peers that do not run the row.
 * @property {string} [server] The peer that takes berth's place.
 * @property {string[]} [variants] How berth is set up: see `variants.js`.
 * @property {Load} [beside] Runs at the same time, and is not measured.
 * @property {"command" | "multipart"} [sender] What takes the generator's place.
 * @property {boolean} [once] It is too slow for several rounds.
 */

export const shipped = "tusd";
export const sameWork = "tusd-same-work";
export const quickRows = ["large", "medium", "small", "single"];
export const slowDiskRows = ["large", "chunks", "medium", "single", "beside-large"];
/** No target names these peers, so one round of them is enough. */
export const firstRoundOnly = ["@tus/server", "nginx"];
/** A server that takes a plain PUT gets that instead. */
export const oneRequest = "tus-with-upload";

const objectStores = ["seaweedfs", "minio"];

const MiB = 2 ** 20;

/** @type {Target[]} */
const bulkTargets = [
  { figure: "mib_per_s", of: sameWork, least: 2 },
  { figure: "mib_per_s", of: "limit", least: 0.9 },
];

/** @type {Target[]} */
const smallTargets = [
  { figure: "files_per_s", of: shipped, least: 2 },
  { figure: "files_per_s", of: objectStores, least: 4 },
];

/**
 * @param {Row} row
 * @param {string} server
 */
export function runsOn(row, server) {
  return server === "berth" || (row.only?.includes(server) ?? !row.except?.includes(server));
}

/** @param {Row} row */
export function hasPeers(row) {
  return row.only?.length !== 0;
}

/**
 * `scale` multiplies the size, count or time of each row.
 * @param {number} scale
 * @returns {Row[]}
 */
export function allRows(scale) {
  const compared = comparedRows(scale);
  return [...compared, ...variedRows(compared, scale)];
}

/**
 * @param {number} scale
 * @returns {Row[]}
 */
function comparedRows(scale) {
  const seconds = 1.5 * scale;
  const small = { size: "4KiB-32KiB", seconds };
  const minute = Math.ceil(60 * scale);
  const largeMib = Math.ceil(1024 * scale);
  // More would need more descriptors than many systems allow a process.
  const open = Math.min(8000, Math.ceil(5000 * scale));
  return [
    {
      name: "large",
      title: `One file of ${largeMib} MiB`,
      figure: "mib_per_s",
      load: { size: largeMib * MiB, count: 1 },
      except: objectStores,
      any: bulkTargets,
    },
    {
      name: "chunks",
      title: "8 clients, chunks of 5–8 MiB",
      figure: "mib_per_s",
      load: { clients: 8, size: "24MiB-40MiB", chunk: "5MiB-8MiB", seconds, check: 8 },
      except: objectStores,
      any: bulkTargets,
    },
    {
      name: "medium",
      title: "16 clients, files of 1–4 MiB",
      figure: "mib_per_s",
      load: { clients: 16, size: "1MiB-4MiB", seconds, check: 100 },
      except: objectStores,
      any: bulkTargets,
    },
    {
      name: "small",
      title: "48 clients, files of 4–32 KiB",
      figure: "files_per_s",
      load: { ...small, clients: 48 },
      all: [...smallTargets, { figure: "p99_ms", of: sameWork, most: 0.25 }],
    },
    {
      name: "small-minute",
      title: `48 clients, files of 4–32 KiB, for ${minute} s`,
      figure: "files_per_s",
      load: { ...small, clients: 48, seconds: minute },
      only: [shipped, ...objectStores],
      all: smallTargets,
      once: true,
    },
    {
      name: "single",
      title: "One client, one request of 4–32 KiB",
      figure: "p50_ms",
      load: { ...small, dialect: oneRequest, seconds: seconds / 3 },
      all: [{ figure: "p50_ms", of: objectStores, most: 0.5 }],
    },
    {
      name: "small-downloads",
      title: "32 clients download files of 4–32 KiB",
      figure: "files_per_s",
      load: { ...small, operation: "download", clients: 32, seconds: seconds / 2 },
      except: objectStores,
      all: [{ figure: "files_per_s", of: shipped, least: 4 }],
    },
    {
      name: "large-downloads",
      title: "4 clients download files of 64 MiB",
      figure: "mib_per_s",
      load: { operation: "download", clients: 4, size: "64MiB", stock: 1, seconds: seconds / 2 },
      except: objectStores,
      all: [
        { figure: "mib_per_s", of: shipped, least: 1 },
        { figure: "cpu_s_per_gib", of: shipped, most: 1 },
      ],
    },
    {
      name: "slow",
      title: `${open} open, slow uploads`,
      figure: "peak_mib",
      load: { operation: "trickle", clients: open, count: open, size: "16KiB", seconds: 2 },
      except: objectStores,
      all: [{ figure: "peak_mib", most: 64 }],
      once: true,
    },
  ];
}

/**
 * @param {Row[]} compared
 * @param {number} scale
 * @returns {Row[]}
 */
function variedRows(compared, scale) {
  /** @type {(name: string, baseline: string, title: string, changes: Partial<Row>) => Row} */
  const vary = (name, baseline, title, { load, ...changes }) => {
    const base = compared.filter((row) => row.name === baseline)[0];
    return {
      ...{ name, baseline, title, figure: base.figure, only: [], ...changes },
      load: { ...base.load, ...load },
    };
  };
  /** @type {(least: number, figure?: string) => Target[]} */
  const keeps = (least, figure = "mib_per_s") => [{ figure, of: "baseline", least }];
  const s3Bytes = Math.ceil(1024 * scale) * MiB;
  const files = Math.ceil(10_000 * scale);
  return [
    vary("actor", "large", "The actor port, plain", { variants: ["actor"], all: keeps(0.8) }),
    vary("actor-small", "small", "The actor port, plain", {
      variants: ["actor"],
      all: keeps(0.8, "files_per_s"),
    }),
    vary("actor-tls", "medium", "The actor port, mutual TLS", { variants: ["actor-tls"] }),
    vary("tls", "medium", "TLS", { variants: ["tls"], all: keeps(0.8) }),
    vary("draft", "small", "The IETF draft", { load: { dialect: "draft" } }),
    vary("checksums", "chunks", "SHA-1 of each chunk", { load: { checksums: true } }),
    vary("concatenation", "chunks", "Four parts, concatenated", {
      load: { parts: 4 },
      all: keeps(0.65),
    }),
    vary("jwt", "small", "A JWT for a key", { variants: ["jwt"] }),
    vary("hooks", "small", "Hooks", { variants: ["hooks"], all: keeps(0.6, "files_per_s") }),
    vary("postgres", "small", "PostgreSQL", {
      variants: ["postgres"],
      all: keeps(0.6, "files_per_s"),
    }),
    vary("s3-direct", "large", "A multipart upload straight to S3, without berth", {
      sender: "multipart",
      load: { size: s3Bytes },
    }),
    vary("s3-unsigned", "large", "The same, with parts that are not signed", {
      sender: "multipart",
      load: { size: s3Bytes, unsigned: true },
      once: true,
    }),
    {
      ...vary("s3", "large", "S3", { variants: ["s3"], load: { size: s3Bytes }, all: keeps(0.8) }),
      baseline: "s3-direct",
    },
    vary("s3-put", "small", "PutObject straight to S3, without berth", { server: "minio" }),
    {
      ...vary("s3-small", "small", "S3", { variants: ["s3"], all: keeps(0.8, "files_per_s") }),
      baseline: "s3-put",
    },
    {
      name: "s3-chunks",
      title: "S3, chunks of 256 KiB",
      figure: "s3_requests_per_chunk",
      load: { size: Math.ceil(64 * scale) * MiB, chunk: MiB / 4, count: 1 },
      variants: ["s3-counted"],
      only: [],
      all: [{ figure: "s3_requests_per_chunk", most: 2.5 }],
      once: true,
    },
    vary("command", "small", `\`berth upload\` of ${files} files`, {
      sender: "command",
      load: { count: files },
      once: true,
    }),
    vary("beside-large", "single", "Beside a large upload", {
      load: { seconds: 1.5 * scale },
      beside: { size: "512MiB", seconds: 600 },
      all: [{ figure: "p50_ms", of: "baseline", most: 3 }],
    }),
  ];
}
