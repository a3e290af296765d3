// The management API. URLs are relative to the console's, so a proxy may add a prefix.

/**
 * @typedef {object} Upload
 * @property {string} id
 * @property {string} tenant
 * @property {string} state
 * @property {boolean} ambiguous
 * @property {number} offset
 * @property {number | null} length
 * @property {string | null} sha256
 * @property {Record<string, string>} metadata
 * @property {string | null} reason
 * @property {RecoveryEntry | null} recovery
 * @property {string} created_at
 * @property {string | null} expires_at
 * @property {{at: string, event: string, detail: string}[]} [history]
 *
 * @typedef {object} RecoveryEntry
 * @property {string} since
 * @property {number} attempts
 * @property {boolean} parked
 * @property {string | null} last_error
 *
 * @typedef {object} Tenant
 * @property {string} name
 * @property {number} bytes
 * @property {number} open_uploads
 * @property {number | null} quota_bytes
 * @property {number | null} quota_uploads
 *
 * @typedef {{uploads: Upload[], next_cursor: string | null}} UploadPage
 * @typedef {{tenant: string, name: string, scopes: string[], upload_path: string}} Identity
 */

/** The key stays in this tab, and goes when the tab closes. */
export const session = {
  key: sessionStorage.getItem("key") ?? "",
  /** @type {Identity | null} */
  identity: null,
};

/** @param {string} scope */
export function may(scope) {
  return session.identity?.scopes.some((held) => held === scope || held === "admin") ?? false;
}

/** A failed request. Its status is 0 if the server was not reached. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} body
   */
  constructor(status, body) {
    super(status ? `The server answered ${status}.` : "The server cannot be reached.");
    this.status = status;
    try {
      this.message = JSON.parse(body).detail ?? this.message;
    } catch {
      // A proxy or a hook answered, and not with a problem document.
    }
  }
}

/**
 * @param {string} method
 * @param {string} path From the server's root, without the first slash.
 * @param {object} [body]
 */
export async function request(method, path, body) {
  const response = await fetch(`../${path}`, {
    method,
    headers: { Authorization: `Bearer ${session.key}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  }).catch(() => Promise.reject(new Problem(0, "")));
  if (!response.ok) throw new Problem(response.status, await response.text());
  return response;
}

/**
 * @param {string} method
 * @param {string} path Below `/api/v1/`.
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function api(method, path, body) {
  const response = await request(method, `api/v1/${path}`, body);
  return response.status === 204 ? null : response.json();
}
