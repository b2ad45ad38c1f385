// A browser, and a connection to the daemon's protocol port.

import { execFileSync } from "node:child_process";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

// The browser knows one name, and it leads to this machine.
export const REBOUND_NAME = "rebound.test";

export const launchBrowser = () =>
  chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-proxy-server",
      `--host-resolver-rules=MAP ${REBOUND_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
    ],
  });

// Payloads must be of one line. `onJob` gets the words of each JOB line.
export function openWire(port, onJob = () => {}) {
  const socket = connect({ port, host: "127.0.0.1", noDelay: true });
  const waiting = [];
  let isPayload = false;
  createInterface({ input: socket, crlfDelay: Infinity }).on("line", (line) => {
    if (isPayload) isPayload = false;
    else if ((isPayload = line.startsWith("JOB "))) onJob(line.split(" "));
    else waiting.shift()(line);
  });

  async function ask(command) {
    socket.write(Buffer.concat([Buffer.from(command), Buffer.from("\r\n")]));
    const reply = await new Promise((resolve) => waiting.push(resolve));
    if (reply.startsWith("ERR")) throw new Error(`${command}: ${reply}`);
    return reply.startsWith('OK {"') ? JSON.parse(reply.slice("OK ".length)) : reply;
  }
  const askAll = (count, command) =>
    Promise.all(Array.from({ length: count }, (_, index) => ask(command(index))));
  return { ask, askAll, close: () => socket.destroy() };
}
