// The life of a job, through a client that is generated from the description.

import assert from "node:assert/strict";
import createClient from "openapi-fetch";
import type { paths } from "./api.js";

const api = createClient<paths>({ baseUrl: process.argv[2] });
const queue = "shop/orders";
const id = "A/17?";
const ofQueue = { params: { path: { queue } } };
const ofJob = { params: { path: { queue, id } } };

const put = await api.POST("/v1/queues/{queue}/jobs", {
  params: { path: { queue }, header: { "Idempotency-Key": id } },
  body: { when: "30m", payload: { close: "A17" }, attempts: 3 },
});
assert.equal(put.response.status, 201);

const batch = await api.POST("/v1/queues/{queue}/jobs", {
  ...ofQueue,
  body: [{ id, delay_ms: 5 }, { id: "other", when: "1d" }],
});
assert(Array.isArray(batch.data));
assert.deepEqual(batch.data.map((result) => result.status), [409, 201]);

// @ts-expect-error: the types know that a time is no number.
const refused = await api.PUT("/v1/queues/{queue}/jobs/{id}", { ...ofJob, body: { when: 30 } });
assert.equal(refused.error?.error, "syntax");

const shown = await api.GET("/v1/queues/{queue}/jobs/{id}", ofJob);
assert.equal(shown.data?.payload, '{"close":"A17"}');
assert.equal(shown.data.max_attempts, 3);

const page = await api.GET("/v1/queues/{queue}/jobs", {
  params: { path: { queue }, query: { state: "waiting", limit: 1 } },
});
assert.deepEqual(page.data?.jobs.map((job) => job.id), [id]);

const waiting = api.POST("/v1/queues/{queue}/take", { ...ofQueue, body: { wait: "20s" } });
await api.PATCH("/v1/queues/{queue}/jobs/{id}", { ...ofJob, body: { when: "now", headers: { "X-Team": "shop" } } });
const first = (await waiting).data?.jobs[0];
assert.deepEqual(first?.headers, { "X-Team": "shop" });
assert((await api.POST("/v1/touch", { body: { receipts: [first.receipt] } })).response.ok);
assert((await api.POST("/v1/nack", { body: { receipts: [first.receipt], delay_ms: 1, reason: "busy" } })).response.ok);

const second = (await api.POST("/v1/queues/{queue}/take", { ...ofQueue, body: { wait: "20s" } })).data?.jobs[0];
assert.equal(second?.attempts, 2);
for (const path of ["/v1/ack", "/v1/nack"] as const) assert((await api.POST(path, { body: { receipts: [] } })).response.ok);
assert((await api.POST("/v1/ack", { body: { receipts: [second.receipt] } })).response.ok);
assert.equal((await api.GET("/v1/queues/{queue}/jobs/{id}", ofJob)).error?.error, "not_found");

const cancelled = await api.DELETE("/v1/queues/{queue}/jobs/{id}", { params: { path: { queue, id: "other" } } });
assert.equal(cancelled.data?.late, false);
