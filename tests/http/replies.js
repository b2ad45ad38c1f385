// Runs every operation of a daemon's description with the description's own examples, and checks
// what is sent and what comes back against it. Here a reply may have no member that is not described.

import assert from "node:assert/strict";
import crypto from "node:crypto";
import Ajv from "ajv/dist/2020.js";

const base = process.argv[2];
const description = await (await fetch(`${base}/v1/openapi.json`)).json();
for (const schema of Object.values(description.components.schemas))
  if (schema.properties) schema.additionalProperties = false;
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false });
ajv.addSchema(description, "api");

const pointer = (...steps) => steps.map((step) => `/${encodeURIComponent(step.replaceAll("/", "~1"))}`);
const resolve = (node) => node.$ref?.split("/").slice(1).reduce((at, step) => at[step], description) ?? node;
const JSON_SCHEMA = "/content/application~1json/schema";

function check(place, value) {
  const validate = ajv.getSchema(`api${place}${JSON_SCHEMA}`);
  assert(validate(value), `${place}: ${JSON.stringify(value)}: ${JSON.stringify(validate.errors)}`);
}

async function call(method, path, body, { query = "", id = "A17" } = {}) {
  const place = `#${pointer("paths", path, method).join("")}`;
  if (body) check(`${place}/requestBody`, body);
  const url = base + path.replace("{queue}", "orders").replace("{id}", id) + query;
  const response = await fetch(url, { method: method.toUpperCase(), body: body && JSON.stringify(body) });
  const { responses } = description.paths[path][method];
  const status = `${response.status}`;
  const key = status in responses ? status : `${status[0]}XX`;
  assert(key in responses, `${method} ${url} gave ${status}`);
  const reply = await response.json();
  check(responses[key].$ref ?? `${place}/responses/${key}`, reply);
  return { status: response.status, reply };
}

const JOBS = "/v1/queues/{queue}/jobs";
const JOB = `${JOBS}/{id}`;
const full = {
  when: "1h", every: "1h", until: "9d", count: 3, missed: "all", jitter: "1s", group: "g", attempts: 2,
  backoff: "1s,2s", expires: "1d", type: "text/plain", headers: { A: "b" }, payload_base64: "/w==",
};

async function take() {
  await call("put", JOB, { ...full, when: "now", jitter: undefined }, { id: crypto.randomUUID() });
  const { reply } = await call("post", "/v1/queues/{queue}/take", { wait: "10s" });
  assert.equal(reply.jobs.length, 1);
  return reply.jobs[0];
}

for (const [path, item] of Object.entries(description.paths)) {
  for (const [method, operation] of Object.entries(item)) {
    assert((await call("put", JOB, full)).status < 300);
    const body = operation.requestBody?.content["application/json"].example;
    assert(body || !operation.requestBody, `${operation.operationId} has no example`);
    if (body?.receipts) body.receipts = [(await take()).receipt];
    const query = method === "delete" && path === JOBS ? "?all=true" : "";
    const { status, reply } = await call(method, path, body, { query });
    if (path === "/v1/advance") assert.match(reply.message, /--test-clock/);
    else assert(status < 300 || `${status}` in operation.responses, `${method} ${path}: ${reply.message}`);

    // No example of a parameter is refused.
    for (const { name, in: place, schema } of operation.parameters.map(resolve)) {
      if (place !== "query" || name === "after") continue;
      if (method === "delete") await call("put", JOB, full);
      const all = query && name !== "all" ? "&all=true" : "";
      const result = await call(method, path, body, {
        query: `?${new URLSearchParams({ [name]: schema.examples[0] })}${all}`,
      });
      assert.equal(result.status, 200, `${method} ${path} ${name}: ${result.reply.message}`);
    }
  }
}

const receipts = [(await take()).receipt];
assert.equal((await call("post", "/v1/nack", { receipts })).status, 200);
assert.deepEqual((await call("post", "/v1/touch", { receipts })).reply.receipts, receipts);

await call("patch", "/v1/queues/{queue}", { retain: "1h" });
await call("put", JOB, { when: "1h" });
await call("delete", JOB);
assert.equal((await call("get", JOB)).reply.state, "cancelled");
assert.equal((await call("get", JOB, undefined, { id: "none" })).status, 404);
assert.equal((await call("post", JOBS, { when: "soon" })).status, 400);
const batch = await call("post", JOBS, [{ when: "1h" }, { id: "A17", when: "1h" }, { when: "soon" }]);
assert.deepEqual(batch.reply.map(({ status }) => status), [201, 409, 400]);
