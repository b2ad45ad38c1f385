// node receiver.js KEY CERTIFICATE [SECRET...]
// Serves HTTP, HTTPS and HTTP/2 on loopback. Prints its ports, then each request, as lines of JSON.
// See receiver.h for the paths. A line on stdin releases the requests that are held.
const fs = require("node:fs");
const { Webhook } = require("standardwebhooks");

const [keyPath, certificatePath, ...secrets] = process.argv.slice(2);
const tls = { key: fs.readFileSync(keyPath), cert: fs.readFileSync(certificatePath) };
const visits = new Map();
let held = [];

function verifies(secret, body, headers) {
  try {
    new Webhook(secret).verify(body, headers, { jsonParse: false });
    return "y";
  } catch {
    return "n";
  }
}

function answer(step, query, request, response) {
  const [kind, status] = step.split("-");
  if (kind === "hold") {
    const finish = () => response.writeHead(204).end();
    return held ? held.push(finish) : finish();
  }
  if (kind === "reset") return request.socket.resetAndDestroy();
  if (kind === "holdreset") return held.push(() => request.socket.resetAndDestroy());
  if (kind === "headers") {
    const lines = "x-filler: 1\r\n".repeat(5000);
    return request.socket.write(`HTTP/1.1 ${status} OK\r\n${lines}`);
  }
  if (kind === "garbage") return request.socket.end("220 mail ready\r\n");
  if (kind === "endless") {
    const pour = () => {
      while (response.write("more ".repeat(1000)));
    };
    response.writeHead(Number(status)).on("drain", pour);
    return pour();
  }
  if (kind === "cookies") {
    const { cookie, "x-phrase": phrase } = request.headers;
    return response.writeHead(400).end(JSON.stringify([new URLSearchParams(cookie.replaceAll("; ", "&")).get("a"), phrase]));
  }
  if (kind === "echo") {
    const authorization = request.headers.authorization;
    const decoded = authorization.startsWith("Basic") ? atob(authorization.slice(6)) : "";
    return response.writeHead(400).end(`got ${authorization} ${decoded} ${secrets[0]}`);
  }
  const { body = "", ...headers } = query;
  response.writeHead(Number(kind), headers).end(Buffer.from(body, "latin1"));
}

function serve(request, response) {
  const pieces = [];
  request.on("data", (piece) => pieces.push(piece));
  request.on("end", () => {
    const body = Buffer.concat(pieces);
    console.log(
      JSON.stringify({
        ...request.headers,
        method: request.method,
        path: request.url,
        version: request.httpVersion,
        port: request.socket.remotePort,
        at_ms: Date.now(),
        body: body.toString("base64"),
        verified: secrets.map((secret) => verifies(secret, body, request.headers)).join(""),
      }),
    );
    const [path, search] = request.url.split("?");
    const query = search?.split("&").map((pair) => pair.split("=").map(unescape)) ?? [];
    const steps = path.slice(1).split(",");
    const visit = visits.get(request.url) ?? 0;
    visits.set(request.url, visit + 1);
    answer(steps[visit] ?? steps.at(-1), Object.fromEntries(query), request, response);
  });
}

function listen(server) {
  return new Promise((done) => server.listen(0, "127.0.0.1", () => done(server.address().port)));
}

process.stdin.on("data", () => {
  held?.forEach((finish) => finish());
  held = null;
});

Promise.all([
  listen(require("node:http").createServer(serve)),
  listen(require("node:https").createServer(tls, serve)),
  listen(require("node:http2").createSecureServer(tls, serve)),
]).then(([http, https, http2]) => console.log(JSON.stringify({ http, https, http2 })));
