#!/usr/bin/env node
// Put one job: producer.mjs QUEUE ID WHEN < payload
import { connect } from "node:net";
import { buffer, text } from "node:stream/consumers";

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(message);
  process.exit(1);
}

const words = process.argv.slice(2);
if (words.length !== 3) fail("usage: producer.mjs QUEUE ID WHEN < payload");
// A space or a line end in a word would change the command, or start a second one.
if (!words.every((word) => /^[^\p{Cc} "]+$/u.test(word))) {
  fail("QUEUE, ID and WHEN must each be one word, without quotes");
}
const [queue, id, when] = words;
const payload = await buffer(process.stdin);

const server = new URL(`tcp://${process.env.DELAYQ_SERVER ?? "127.0.0.1:7733"}`);
const daemon = connect(Number(server.port), server.hostname.replace(/[[\]]/g, ""));
daemon.setTimeout(10_000, () => daemon.destroy(new Error("timed out")));
// With bytes=, the payload can be anything at all.
daemon.write(`PUT ${queue} id=${id} bytes=${payload.length} ${when}\r\n`);
daemon.write(payload);
daemon.end("\r\n"); // The daemon replies, and then closes its side too.
const reply = await text(daemon);

if (!reply.endsWith("\r\n")) {
  fail("no reply: the job may or may not be stored; put it again with the same id");
}
// EXISTS means that an earlier try got through. A fourth word says how that job has ended.
if (!/^(OK|EXISTS) /.test(reply)) fail(reply.trim());
console.log(reply.trim());
