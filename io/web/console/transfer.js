// One file's way to the server, over tus.

import { Problem, session } from "./api.js";

/**
 * @typedef {"queued" | "sending" | "retrying" | "paused" | "ready" | "failed" | "cancelled"} Phase
 */

/** Answers after which the server is asked again where the upload stands. */
const passing_statuses = [0, 408, 409, 423, 429, 500, 502, 503, 504];
const longest_wait_ms = 15_000;
const most_failures = 20;

/** @param {string} text */
function base64(text) {
  return btoa(String.fromCharCode(...new TextEncoder().encode(text)));
}

export class Transfer {
  /** Bytes that all transfers of this page have sent. */
  static bytes_sent = 0;

  /** @type {Phase} */
  phase = "queued";
  offset = 0;
  /** Why it failed, or is retrying. */
  problem = "";
  key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  /** Part of the idempotency key. It rises when the upload ends, so a retry makes a new one. */
  #generation = 0;
  #stop = new AbortController();

  /**
   * @param {File} file
   * @param {() => void} changed
   */
  constructor(file, changed) {
    this.file = file;
    this.changed = changed;
    // The same file, chosen again after a reload, continues its upload.
    this.fingerprint = JSON.stringify([file.name, file.size, file.lastModified]);
    this.id = sessionStorage.getItem(this.fingerprint) ?? "";
  }

  get running() {
    return this.phase === "sending" || this.phase === "retrying";
  }

  get finished() {
    return this.phase === "ready" || this.phase === "cancelled";
  }

  pause() {
    this.#stop.abort();
    this.#enter("paused");
  }

  resume() {
    this.#enter("queued");
  }

  async cancel() {
    this.pause();
    try {
      if (this.id) await this.#send("DELETE", {}, new AbortController().signal);
    } catch (error) {
      if (!this.#is_gone(error)) return this.#enter("failed", error);
    }
    this.#forget();
    this.#enter("cancelled");
  }

  async run() {
    const { signal } = (this.#stop = new AbortController());
    for (let failures = 0; !signal.aborted; ++failures) {
      const before = this.offset;
      try {
        this.#enter("sending");
        await this.#attempt(signal);
        sessionStorage.removeItem(this.fingerprint);
        return this.#enter("ready");
      } catch (error) {
        if (signal.aborted) return;
        if (this.offset > before) failures = 0;
        const passing = error instanceof Problem && passing_statuses.includes(error.status);
        // The user has seen this refusal, so a retry may start afresh.
        if (error instanceof Problem && error.status === 422) {
          this.#forget();
          ++this.#generation;
          this.offset = 0;
        }
        if (!passing || failures >= most_failures) return this.#enter("failed", error);
        this.#enter("retrying", error);
        await new Promise((wake) => setTimeout(wake, Math.min(longest_wait_ms, 250 << failures)));
      }
    }
  }

  /** @param {AbortSignal} signal */
  async #attempt(signal) {
    if (this.id) await this.#locate(signal);
    if (!this.id) await this.#create(signal);
    while (this.offset < this.file.size) {
      const headers = {
        "Content-Type": "application/offset+octet-stream",
        "Upload-Offset": String(this.offset),
      };
      const answer = await this.#send("PATCH", headers, signal, this.file.slice(this.offset));
      this.offset = Number(answer.getResponseHeader("Upload-Offset"));
    }
  }

  /** @param {AbortSignal} signal */
  async #locate(signal) {
    try {
      const answer = await this.#send("HEAD", {}, signal);
      this.offset = Number(answer.getResponseHeader("Upload-Offset"));
    } catch (error) {
      if (!this.#is_gone(error)) throw error;
      this.#forget();
      ++this.#generation;
      // An upload that was rejected or cancelled meanwhile is not sent again unasked.
      if (this.offset > 0) {
        this.offset = 0;
        throw new Error("The upload has ended on the server. Retry sends it anew.", { cause: error });
      }
    }
  }

  /** @param {AbortSignal} signal */
  async #create(signal) {
    const type = this.file.type && `,filetype ${base64(this.file.type)}`;
    const headers = {
      "Upload-Length": String(this.file.size),
      "Upload-Metadata": `filename ${base64(this.file.name)}${type}`,
      "Idempotency-Key": `${this.key}-${this.#generation}`,
    };
    const answer = await this.#send("POST", headers, signal);
    this.id = answer.getResponseHeader("Location")?.split("/").pop() ?? "";
    sessionStorage.setItem(this.fingerprint, this.id);
  }

  /**
   * Sends one tus request. It uses XMLHttpRequest, since `fetch` reports no upload progress.
   * @param {string} method
   * @param {Record<string, string>} headers
   * @param {AbortSignal} signal
   * @param {Blob} [body]
   * @returns {Promise<XMLHttpRequest>}
   */
  #send(method, headers, signal, body) {
    const request = new XMLHttpRequest();
    request.open(method, `..${session.identity?.upload_path}${this.id}`);
    const all = { "Tus-Resumable": "1.0.0", Authorization: `Bearer ${session.key}`, ...headers };
    for (const [name, value] of Object.entries(all)) request.setRequestHeader(name, value);
    const start = this.offset;
    request.upload.onprogress = ({ loaded }) => {
      if (signal.aborted || start + loaded <= this.offset) return;
      Transfer.bytes_sent += start + loaded - this.offset;
      this.offset = start + loaded;
      this.changed();
    };
    signal.addEventListener("abort", () => request.abort());
    return new Promise((resolve, reject) => {
      request.onloadend = () =>
        request.status >= 200 && request.status < 300
          ? resolve(request)
          : reject(new Problem(request.status, request.responseText));
      request.send(body);
    });
  }

  /** @param {unknown} error */
  #is_gone(error) {
    return error instanceof Problem && [404, 410].includes(error.status);
  }

  #forget() {
    sessionStorage.removeItem(this.fingerprint);
    this.id = "";
  }

  /**
   * @param {Phase} phase
   * @param {unknown} [error]
   */
  #enter(phase, error) {
    this.phase = phase;
    this.problem = error instanceof Error ? error.message : "";
    this.changed();
  }
}
