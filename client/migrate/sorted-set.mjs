#!/usr/bin/env node
// Prints the members of a Redis sorted set as jobs, for `delayq import`. It only reads.
// Usage: sorted-set.mjs REDIS_URL KEY QUEUE
// A score is Unix time in seconds or milliseconds, and a member is the payload.

import { createHash } from "node:crypto";
import { Redis } from "ioredis";

const PAGE = 1000;
// As seconds this is in the year 5138, and as milliseconds in 1973.
const MS_FROM = 1e11;

/**
 * Redisson puts a random id of 8 or 9 bytes and the value's length before the value.
 * @param {Buffer} member
 * @returns {Buffer}
 */
function unpack(member) {
  const start = [17, 16].find(
    (at) => member.length >= at && member.readBigUInt64LE(at - 8) === BigInt(member.length - at),
  );
  if (!start) throw new Error(`not a member of a Redisson queue: ${member.toString("hex")}`);
  return member.subarray(start);
}

const [url, key, queue] = process.argv.slice(2);
if (!queue) throw new Error("usage: sorted-set.mjs REDIS_URL KEY QUEUE");
const redis = new Redis(url, { retryStrategy: () => null });
if (!(await redis.exists(key))) throw new Error(`there is no key ${key}`);
const isRedisson = key.startsWith("redisson_delay_queue_timeout:");

for (
  let first = 0, page;
  (page = await redis.zrangeBuffer(key, first, first + PAGE - 1, "WITHSCORES")).length;
  first += PAGE
) {
  for (let at = 0; at < page.length; at += 2) {
    const [member, score] = [page[at], Number(page[at + 1])];
    const line = {
      queue,
      // From the member, so that a second run adds nothing.
      id: createHash("sha256").update(member).digest("hex").slice(0, 32),
      due_ms: Math.ceil(score < MS_FROM ? score * 1000 : score),
      payload_base64: (isRedisson ? unpack(member) : member).toString("base64"),
    };
    console.log(JSON.stringify(line));
  }
}
await redis.quit();
