// The short tour in Firefox, behind nginx with HTTPS, and on a cluster.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { launchFirefox, openWire, REBOUND_NAME, scratchFolder, startDaemon } from "../http/rig.js";
import { tour } from "../http/tour.js";
import { openVisitor } from "../http/visitor.js";
import { browser, program, scene } from "./stage.js";

scene("in Firefox", {}, async ({ daemon, wire }) => {
  const firefox = await launchFirefox();
  try {
    const visitor = await openVisitor(firefox);
    await tour(visitor, daemon.home, wire);
    await visitor.leave();
  } finally {
    await firefox.close();
  }
});

async function startNginx(upstream) {
  const folder = scratchFolder();
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const subject = `-subj /CN=${REBOUND_NAME} -keyout key.pem -out cert.pem`;
  execFileSync("openssl", `req -x509 -newkey rsa:2048 -nodes ${subject}`.split(" "), {
    cwd: folder,
    stdio: "pipe",
  });
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (use) => `${use}_temp_path ${use};`,
  );
  writeFileSync(
    `${folder}/nginx.conf`,
    `daemon off; master_process off; pid pid; events {}
    http { access_log off; ${temporary.join(" ")} server {
      listen 127.0.0.1:${port} ssl http2; ssl_certificate cert.pem; ssl_certificate_key key.pem;
      location /ops/delayq/ { proxy_pass ${upstream}; proxy_set_header Host $http_host; }
    } }`,
  );
  const child = spawn(
    "/usr/sbin/nginx",
    ["-p", folder, "-e", "log", "-c", `${folder}/nginx.conf`],
    { stdio: "inherit" },
  );
  const isUp = () =>
    once(connect(port, "127.0.0.1").end(), "connect").then(
      () => true,
      () => false,
    );
  while (child.exitCode === null && !(await isUp())) await sleep(20);
  return { child, home: `https://${REBOUND_NAME}:${port}/ops/delayq/` };
}

const PROXIED = { flags: ["--http-host", REBOUND_NAME], settings: { ignoreHTTPSErrors: true } };
scene("behind a reverse proxy with HTTPS", PROXIED, async ({ visitor, daemon, wire, sees }) => {
  const nginx = await startNginx(daemon.home);
  try {
    await tour(visitor, nginx.home, wire);
    wire.close();
    await daemon.stop();
    await sees("#stale", "not answering");
  } finally {
    nginx.child.kill();
  }
});

test("on a cluster", async (context) => {
  const start = () =>
    startDaemon(program, "--postgres", process.env.DELAYQ_TEST_POSTGRES, "--shards", "8");
  const nodes = [await start(), await start()];
  const wire = openWire(nodes[1].port);
  const visitor = await openVisitor(browser);
  context.after(async () => {
    wire.close();
    await visitor.leave();
    await nodes[0].stop();
    nodes[1].child.kill("SIGKILL");
  });
  await visitor.page.goto(nodes[0].home);
  await visitor.sees('[aria-label="Cluster"] tbody', /This node[\d.:]+4\d.*Peer[\d.:]+4\d/);
  await tour(visitor, nodes[0].home, wire);
  await wire.askAll(40, (n) => `PUT q${n} now x`);
  await visitor.page.goto(`${nodes[0].home}#`);
  await visitor.sees(".key", /^Ready40$/);
  wire.close();
  nodes[1].child.kill("SIGKILL");
  await visitor.sees('[aria-label="Cluster"] tbody', /This node[\d.:]+8\d/);
  await visitor.sees(".key", /^Ready40$/);
  await visitor.page.locator(".notice").first().waitFor({ state: "detached" });
});
