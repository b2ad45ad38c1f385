#!/usr/bin/env node
// Work on a queue's jobs as they fall due: worker.mjs QUEUE
import { fstatSync } from "node:fs";
import { connect } from "node:net";

/**
 * Your work goes here. A job can come twice, so make it safe to repeat.
 * @param {string} id
 * @param {Buffer} payload
 * @returns {Promise<void>}
 */
function work(id, payload) {
  const line = Buffer.concat([Buffer.from(`${id} `), payload, Buffer.from("\n")]);
  return new Promise((resolve, reject) => {
    process.stdout.write(line, (error) => (error ? reject(error) : resolve()));
  });
}
process.stdout.on("error", () => {}); // work() reports a failed write.

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(message);
  process.exit(1);
}

// Remove this check along with the printing above.
if (fstatSync(process.stdout.fd).isFIFO()) {
  fail("stdout is a pipe, which loses the jobs that are not read; use: delayq sub QUEUE");
}

const [queue = "", ...extra] = process.argv.slice(2);
if (extra.length > 0 || !/^[^\p{Cc} ]+$/u.test(queue)) fail("usage: worker.mjs QUEUE");

const server = new URL(`tcp://${process.env.DELAYQ_SERVER ?? "127.0.0.1:7733"}`);
const daemon = connect(Number(server.port), server.hostname.replace(/[[\]]/g, ""));
// The lease must outlast the work, or the job is delivered again.
daemon.write(`SUB ${queue} lease=5m\r\n`);

// A chunk can hold part of a frame, or several frames.
let unread = Buffer.alloc(0);
for await (const chunk of daemon) {
  unread = Buffer.concat([unread, chunk]);
  for (let end; (end = unread.indexOf("\r\n")) >= 0; unread = unread.subarray(end + 2)) {
    const line = unread.toString("utf8", 0, end);
    if (line.startsWith("ERR ")) fail(line);
    if (!line.startsWith("JOB ")) continue; // the reply to SUB, ACK or NACK
    const [, tag, , id, , , size] = line.split(" "); // JOB tag queue id due attempt bytes
    const start = end + 2;
    end = start + Number(size);
    if (unread.length < end + 2) break; // The rest of the payload is still to come.
    try {
      await work(id, unread.subarray(start, end));
      daemon.write(`ACK ${tag}\r\n`); // only now, so that a crash loses nothing
    } catch (error) {
      console.error(`job ${id} failed: ${error}`);
      daemon.write(`NACK ${tag}\r\n`);
    }
  }
}
fail("the daemon closed the connection");
