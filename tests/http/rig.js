// A browser, a daemon, and a connection to its protocol port.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium, firefox } from "playwright-core";

// The browser knows one name, and it leads to this machine.
export const REBOUND_NAME = "rebound.test";

// Each daemon and folder is cleared away at the exit.
process.setMaxListeners(0);

export const programPath = (name) =>
  execFileSync("sh", ["-c", 'command -v "$0"', name], { encoding: "utf8" }).trim();

export const launchBrowser = () =>
  chromium.launch({
    executablePath: programPath("chromium"),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-proxy-server",
      `--host-resolver-rules=MAP ${REBOUND_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
    ],
  });

// Debian's own build, over WebDriver BiDi. It looks up no name.
export const launchFirefox = () =>
  firefox.launch({
    channel: "moz-firefox",
    executablePath: programPath("firefox-esr"),
    firefoxUserPrefs: { "network.dns.disabled": true, "network.proxy.type": 0 },
  });

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "delayq-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export async function startDaemon(program, ...more) {
  const data = more.includes("--test-clock") ? [] : ["--data", scratchFolder()];
  const ports = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"];
  const child = spawn(program, [...ports, "--stop-grace", "0s", ...data, ...more]);
  const ended = once(child, "exit");
  process.prependListener("exit", () => child.kill("SIGKILL"));
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  while (!/listening on .*\n/.test(log)) {
    await Promise.race([once(child.stderr, "data"), ended]);
    if (child.exitCode !== null) throw new Error(log);
  }
  const portAfter = (words) => Number(log.match(`${words} 127.0.0.1:(\\d+)`)[1]);
  async function stop() {
    child.kill();
    if ((await ended)[0] !== 0) throw new Error(log);
  }
  const http = portAfter("HTTP on");
  return { child, stop, http, port: portAfter("listening on"), home: `http://127.0.0.1:${http}/` };
}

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
