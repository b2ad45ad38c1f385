// A throwaway daemon whose clock stands still until a test moves it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { Client } from "./client.js";
import type { Duration } from "./options.js";
import * as words from "./words.js";

export interface Daemon {
  address: string;
  client: Client;
  /** Moves the clock on, and returns the new time once all that fell due is ready. */
  advance(duration: Duration): Promise<Date>;
  close(): Promise<void>;
}

/**
 * Starts `delayqd --test-clock` on a free port. Given the context of a node:test test, it ends with
 * that test; with any other runner, call `close`.
 */
export async function startDaemon(
  test?: { after(end: () => Promise<void>): void },
  program = "delayqd",
): Promise<Daemon> {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !name.startsWith("DELAYQD_")),
  );
  const child = spawn(program, ["--test-clock", "--stop-grace", "0s", "--listen", "127.0.0.1:0"], {
    env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const ended = once(child, "close");
  let log = "";
  const address = await new Promise<string>((resolve, reject) => {
    child.stderr.on("data", function onData(piece: Buffer) {
      const found = /listening on (127\.0\.0\.1:\d+)\s/.exec((log += piece));
      if (!found) return;
      child.stderr.off("data", onData).resume();
      resolve(found[1]);
    });
    ended.then(() => reject(new Error(`${program} did not start: ${log}`)), reject);
  });
  const client = new Client({ server: address, token: "" });
  const decode = (reply: string) => new Date(JSON.parse(reply.slice("OK ".length)).now_ms);
  const close = async () => {
    await client.close();
    child.kill();
    await ended;
  };
  test?.after(close);
  const advance = async (duration: Duration) =>
    (await client.batch([{ verb: "ADVANCE", subject: words.when(duration), decode }]))[0];
  return { address, client, advance, close };
}
