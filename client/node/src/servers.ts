// A daemon, or the nodes of a cluster: which to dial, what to show it, and how long to wait.

import { readFileSync } from "node:fs";
import * as net from "node:net";
import * as tls from "node:tls";
import { Connection } from "./connection.js";
import { isPassing, NotSentError } from "./errors.js";

/** What is left out comes from the DELAYQ_* variables. */
export interface ServerOptions {
  /** HOST:PORT, tls://HOST:PORT or unix:PATH; or several, with commas between. */
  server?: string;
  token?: string;
  /** Read at each connection, so that a token can be rotated. */
  tokenFile?: string;
  /** PEM certificates to trust, in place of those of Node.js. */
  caFile?: string;
  /** How long a call waits for a connection, and then for its reply: 10,000 ms by default. */
  timeout?: number;
}

// With other nodes to turn to, one that is silent for so long is left.
const DIAL_MS_MAX = 2000;
const SILENCE_MS_MAX = 3000;
const [PAUSE_MS_MIN, PAUSE_MS_MAX] = [4, 1000];
const ADDRESS = /^(?:unix:(.+)|(tls:\/\/)?(?:\[([^\]\s]+)\]|([\w.-]+)):(\d{1,5}))$/;
const PORT_MAX = 65535;
/** A longer timer would fire at once. */
export const TIMEOUT_MS_MAX = 2 ** 30;

/** A pause that doubles with each failure, with jitter so that clients do not return in step. */
export const pauseMs = (failures: number): number =>
  (Math.min(PAUSE_MS_MIN * 2 ** failures, PAUSE_MS_MAX) * (1 + Math.random())) / 2;

function checked(token: string, source: string): string {
  if (/^[\w.~+/=-]+$/.test(token)) return token;
  throw new TypeError(`${source} must hold a token: one word of letters, digits and -._~+/=`);
}

export class Servers {
  /** With the variables filled in. */
  readonly options: ServerOptions;
  readonly timeoutMs: number;
  readonly silenceMs: number;
  #addresses: RegExpExecArray[];
  #ca?: Buffer;
  #first = 0;

  constructor({ server, token, tokenFile, caFile, timeout = 10_000 }: ServerOptions) {
    const { env } = process;
    server ||= env.DELAYQ_SERVER || "127.0.0.1:7733";
    caFile ||= env.DELAYQ_CA_FILE;
    if (token === undefined && tokenFile === undefined)
      [token = "", tokenFile] = [env.DELAYQ_TOKEN, env.DELAYQ_TOKEN_FILE];
    if (!(timeout > 0 && timeout <= TIMEOUT_MS_MAX))
      throw new RangeError(`the timeout cannot be ${timeout} ms`);
    this.options = { server, token, tokenFile, caFile, timeout };
    this.#addresses = server.split(",").map((address) => {
      const parts = ADDRESS.exec(address.trim());
      if (parts && (parts[1] || (Number(parts[5]) > 0 && Number(parts[5]) <= PORT_MAX)))
        return parts;
      throw new TypeError(`a server is HOST:PORT, tls://HOST:PORT or unix:PATH, not "${address}"`);
    });
    this.#ca = caFile ? readFileSync(caFile) : undefined;
    this.#greeting();
    this.timeoutMs = timeout;
    this.silenceMs = this.#addresses.length > 1 ? Math.min(timeout, SILENCE_MS_MAX) : timeout;
  }

  /** Tries each address once, and returns the first that has answered. */
  async dial(): Promise<Connection> {
    const count = this.#addresses.length;
    const limitMs = count > 1 ? Math.min(this.timeoutMs / count, DIAL_MS_MAX) : this.timeoutMs;
    const failures: string[] = [];
    for (let place = this.#first; failures.length < count; place++) {
      const address = this.#addresses[place % count];
      const greeting = this.#greeting();
      const connection = new Connection(address[0], this.#open(address));
      const next = (place + 1) % count;
      void connection.broken.then(() => (this.#first = next));
      // The kernel accepts connections for a frozen daemon too, so only a reply proves anything.
      const [outcome] = await connection.send([greeting], limitMs);
      if (typeof outcome === "string") return connection;
      connection.abort(outcome.message);
      if (!isPassing(outcome)) throw outcome;
      failures.push(`${address[0]} (${await connection.broken})`);
    }
    throw new NotSentError(`nothing was sent: cannot reach ${failures.join(", ")}`);
  }

  /** Has the next dial begin at another node, if there is one. */
  leave(connection: Connection): void {
    if (this.#addresses.length === 1 || !connection.isOpen) return;
    this.#first = this.#addresses.findIndex(([address]) => address === connection.address) + 1;
    connection.close();
  }

  #greeting(): string {
    const { token, tokenFile } = this.options;
    if (token) return `AUTH ${checked(token.trim(), "token or DELAYQ_TOKEN")}\r\n`;
    if (!tokenFile) return "PING\r\n";
    const text = readFileSync(tokenFile, "utf8").replace(/(?<![^\s,])#.*/g, "");
    return `AUTH ${checked(/[^\s,]+/.exec(text)?.[0] ?? "", tokenFile)}\r\n`;
  }

  #open([, path, isTls, ipv6, name, port]: RegExpExecArray): net.Socket {
    if (path) return net.connect({ path });
    const place = { host: ipv6 ?? name, port: Number(port) };
    const servername = net.isIP(place.host) ? undefined : place.host;
    return isTls ? tls.connect({ ...place, servername, ca: this.#ca }) : net.connect(place);
  }
}
