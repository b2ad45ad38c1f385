// What is particular to the Node.js client. The scenarios have what all clients share.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { Client, commands, GiveUp, RefusedError, RetryAfter } from "delayq";
import { startDaemon } from "delayq/testing";

const HOUR = 3_600_000;
const FAR = new Date("2100-01-01T00:00:00.001Z");

async function all(entries, member) {
  const found = [];
  for await (const entry of entries) found.push(entry[member]);
  return found;
}

test("a job is put, changed and cancelled", async (t) => {
  const { client } = await startDaemon(t);
  const put = await client.put("q", FAR, { é: 1 }, { id: "a", group: undefined, attempts: 3 });
  assert.deepEqual(put, { id: "a", due: FAR, outcome: "created", late: false });
  assert.equal(`${(await client.get("q", "a")).payload}`, '{"é":1}');
  assert.equal((await client.put("q", HOUR, "", { id: "a" })).outcome, "exists");
  const payload = new Uint8Array([1, 255]).subarray(1);
  const headers = new Map(Object.entries({ A: '"', B: undefined }));
  await client.update("q", "a", { payload, attempts: null, expires: 1500, headers });
  const { fields } = await client.get("q", "a");
  assert.deepEqual(
    [fields.payload_base64, fields.max_attempts, fields.expires, fields.headers],
    ["/w==", undefined, "1.5s", { A: '"' }],
  );
  assert.ok((await client.move("q", "a", -HOUR)).due <= new Date());
  assert.equal(
    (await client.put("q", "1.5 hours", "", { id: "a", ifExists: "replace" })).outcome,
    "replaced",
  );
  assert.deepEqual(
    [await client.cancel("q", "a"), await client.cancel("q", "a")],
    ["in-time", "not-found"],
  );
  assert.equal(await client.move("q", "a", 0), undefined);
  await client.put("numbered", HOUR, "", { id: 42, group: 7 });
  const { id, group } = await client.get("numbered", 42);
  assert.deepEqual([id, group], ["42", "7"]);
  assert.deepEqual(await all(client.history("q"), "event"), ["cancelled", "replaced", "moved"]);
});

test("a bad put stores nothing", async (t) => {
  const { client } = await startDaemon(t);
  for (const [error, when, options] of [
    [TypeError, new Date(NaN)],
    [TypeError, undefined],
    [TypeError, "1h\r\nPING"],
    [TypeError, HOUR, { id: "\ud800" }],
    [TypeError, HOUR, { headers: { A: "\r\nPING" } }],
    [TypeError, HOUR, { "a\nPING": 1 }],
    [RangeError, HOUR, { url: "x".repeat(40000) }],
    [RefusedError, Date.now() + HOUR],
    [RefusedError, "2100-01-01T09:00"],
  ])
    await assert.rejects(client.put("q", when, "x", options), error);
  await assert.rejects(client.put("q", HOUR, Promise.resolve("not awaited")), TypeError);
  assert.equal((await client.stats()).put, 0);
});

test("queues are listed, steered and copied", async (t) => {
  const { client } = await startDaemon(t);
  const jobs = await client.batch(Array(5000).fill(commands.put("q", HOUR, 1)));
  assert.deepEqual(await all(client.list("q", { limit: 999 }), "id"), await all(jobs, "id"));
  assert.equal(
    (await client.settings("q", { backoff: [HOUR, "2 h"], rate: "5/s" })).backoff,
    "3600000ms,2 h",
  );
  assert.equal((await client.settings("q", { rate: null })).rate, null);
  await client.pause("q");
  assert.deepEqual(await all(client.queues(), "paused"), [true]);
  await client.resume("q");
  assert.deepEqual((await client.timeline("q", { span: 3 * HOUR, buckets: 2 })).counts, [5000, 0]);
  assert.equal((await client.trends("q")).step_ms, 30_000);
  await client.settings("hooks", { url: "https://example.com/a" });
  assert.deepEqual(await all(client.endpoints("hooks"), "state"), ["up"]);
  const { id, due, payload } = (await client.dump("q").next()).value;
  await client.restore("copy", due, payload, { id, state: "dead", tried: 2 });
  assert.equal(await client.revive("copy"), 1);
  await assert.rejects(client.purge("q", { group: undefined }), RefusedError);
  assert.deepEqual(
    [await client.purge("q", { dryRun: true }), await client.purge("q")],
    [5000, 5000],
  );
  assert.deepEqual((await client.cluster()).nodes, []);
});

test("calls share a connection, and a failed batch has every result", async (t) => {
  const { client } = await startDaemon(t);
  const ids = Array.from({ length: 500 }, (_, n) => `${n}`);
  const jobs = await Promise.all(ids.map((id) => client.put("q", HOUR, "", { id })));
  assert.deepEqual(await all(jobs, "id"), ids);
  assert.equal((await client.stats()).connections, 1);
  const error = await client
    .batch(["1h", "5M", "2h"].map((when) => commands.put("q", when)))
    .catch((each) => each);
  assert.deepEqual(
    [error.code, ...error.results.map((each) => each.outcome ?? each.name)],
    ["syntax", "created", "RefusedError", "created"],
  );
});

test("taken jobs are answered by receipt, and a wait can be aborted", async (t) => {
  const { client, advance } = await startDaemon(t);
  const signal = AbortSignal.timeout(50);
  await assert.rejects(client.batch([commands.take("idle", { wait: "1m" })], { signal }), {
    name: "TimeoutError",
  });
  const waiting = client.take("q", { wait: 20_000 });
  await client.put("q", HOUR, "x", { group: "g" });
  await advance(HOUR);
  let [job] = await waiting;
  assert.deepEqual([job.text(), job.group, job.attempt], ["x", "g", 1]);
  assert.ok((await client.touch(job.receipt)) && (await client.release(job.receipt)));
  assert.ok(
    await client.nack((await client.take("q"))[0].receipt, { when: HOUR, reason: "later" }),
  );
  await advance(HOUR);
  [job] = await client.take("q");
  assert.deepEqual(
    [job.attempt, await client.ack(job.receipt), await client.touch(job.receipt)],
    [2, true, false],
  );
});

test("a failure keeps its cause, and a slow handler is aborted", async (t) => {
  const { client, address } = await startDaemon(t);
  const ids = ["cause", "unreadable", "hopeless", "slow"];
  await client.batch(ids.map((id) => commands.put("q", 0, "", { id })));
  const [stop, warnings] = [new AbortController(), []];
  async function handle(job) {
    if (job.id === "cause") throw new Error("outer", { cause: new RangeError("inner") });
    if (job.id === "unreadable") throw new RetryAfter("soon");
    if (job.id === "hopeless") throw new GiveUp(new RangeError("no user"));
    await once(job.signal, "abort");
    stop.abort();
  }
  const logged = new Client({
    server: address,
    logger: { warn: (message) => warnings.push(message) },
  });
  await logged.work("q", handle, { timeout: 1000, signal: stop.signal });
  const [cause, unreadable, hopeless, slow] = await client.batch(
    ids.map((id) => commands.get("q", id)),
  );
  assert.deepEqual([hopeless.state, hopeless.lastError], ["dead", "RangeError: no user"]);
  assert.equal(cause.lastError, "Error: outer, from RangeError: inner");
  assert.match(unreadable.lastError, /'soon'/);
  assert.equal(slow.lastError, "timed out after 1000 ms");
  assert.equal(warnings.length, 2);
  await assert.rejects(client.work("a*b", handle), RefusedError);
});
