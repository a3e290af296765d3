// Assertions on answers, whether they came from a `Client` or a `RawConnection`.

import assert from "node:assert/strict";

/** Checks the status, and headers by name. `null` means that a header is absent. */
export function assertAnswer(response, status, headers = {}) {
  assert.equal(response.status, status, `${response.status} ${response.body.subarray(0, 300)}`);
  for (const [name, value] of Object.entries(headers)) {
    const found = response.headers.get(name);
    if (value instanceof RegExp) assert.match(found ?? "(absent)", value, name);
    else assert.equal(found, value === null ? null : String(value), `${name}: ${found}`);
  }
  return response;
}

/** Checks a problem document by the end of its type, and gives it. */
export function assertProblem(response, status, name, headers = {}) {
  assertAnswer(response, status, { "Content-Type": "application/problem+json", ...headers });
  const document = JSON.parse(response.body);
  assert.equal(document.type.split(/[:#]/).at(-1), name, document.detail);
  assert.equal(document.status, status);
  return document;
}
