// Holds a server to the OpenAPI document that it serves.

import assert from "node:assert/strict";

import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";

export class Contract {
  /** The operations that have succeeded. */
  exercised = new Set();

  static async of(server) {
    return new Contract((await server.as(undefined).api("GET", "/openapi.json")).json);
  }

  constructor(document) {
    this.document = document;
    this.ajv = new Ajv({ allErrors: true, keywords: ["components"], allowUnionTypes: true });
    addFormats(this.ajv);
    this.operations = Object.entries(document.paths).flatMap(([template, item]) =>
      Object.entries(item)
        .filter(([method]) => method !== "parameters")
        .map(([method, operation]) => ({ ...operation, template, method: method.toUpperCase() })),
    );
  }

  /** Like `client.api`, but fails on an answer or an accepted request that is not as described. */
  async api(client, method, target, json) {
    const [path, query] = target.split("?");
    const operation = this.operations.find(
      (each) =>
        each.method === method && RegExp(`^${each.template.replace(/{\w+}/, "[^/]+")}$`).test(path),
    );
    assert.ok(operation, `${method} ${path} is not described`);
    const response = await client.api(method, target, json);

    const failed = response.status >= 400;
    const described = this.#resolve(operation.responses[failed ? "default" : response.status]);
    assert.ok(described, `${operation.operationId} does not describe ${response.status}`);
    if (!described.content) assert.equal(response.text, "");
    else this.#check(described.content[response.headers.get("content-type")].schema, response.json);
    if (failed) return response;

    if (json) this.#check(operation.requestBody.content["application/json"].schema, json);
    const known = (operation.parameters ?? []).map((each) => this.#resolve(each).name);
    for (const name of new URLSearchParams(query).keys()) assert.ok(known.includes(name), name);
    this.exercised.add(operation.operationId);
    return response;
  }

  #resolve(part) {
    const steps = part?.$ref?.split("/").slice(1);
    return steps ? steps.reduce((parent, name) => parent[name], this.document) : part;
  }

  #check(schema, value) {
    const valid = this.ajv.validate({ ...schema, components: this.document.components }, value);
    assert.ok(valid, `${this.ajv.errorsText()} in ${JSON.stringify(value)}`);
  }
}
