// `make screenshot`: run a daemon under a made-up workload for a minute, and picture its dashboard.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser, openWire } from "./rig.js";

const [program, folder] = process.argv.slice(2);
const data = mkdtempSync(join(tmpdir(), "delayq-"));
const daemon = spawn(program, ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data", data]);
let log = "";
daemon.stderr.on("data", (text) => (log += text));
while (!/listening on .*\n/.test(log)) await once(daemon.stderr, "data");
const portAfter = (words) => Number(log.match(`${words} 127.0.0.1:(\\d+)`)[1]);

const wire = openWire(portAfter("listening on"));
const bell = () => Math.random() + Math.random() + Math.random();
const delay = (seconds) => `${Math.ceil(seconds) + 90}s`;
await wire.askAll(48_000, (n) => `PUT orders id=A${n} ${delay(bell() * 900)} {"close":"A${n}"}`);
await wire.askAll(21_500, () => `PUT reminders ${delay(Math.random() * 7200)} x`);
await wire.askAll(6000, () => `PUT renewals ${delay(2650 + bell() * 120)} x`);
await wire.askAll(312, () => "PUT exports 1d x");
await wire.ask("PAUSE exports");
const reason = "550 mailbox unavailable";
await wire.askAll(3, (n) => `RESTORE mail id=welcome-${n} state=dead tried=25 reason="${reason}"` +
  ` @${Math.floor(Date.now() / 1000) - 9000} {"to":"user${n}@example.org","template":"welcome"}`);

const worker = openWire(portAfter("listening on"), ([, tag, queue, , , attempt]) => {
  const fails = queue === "mail" && attempt === "1" && Math.random() < 0.2;
  worker.ask(`${fails ? "NACK" : "ACK"} ${tag}`);
});
for (const queue of ["orders", "mail", "reminders"]) await worker.ask(`SUB ${queue} prefetch=999`);
const traffic = setInterval(() => {
  const wave = 1 + 0.35 * Math.sin(Date.now() / 5200) + 0.15 * Math.sin(Date.now() / 1700);
  wire.askAll(Math.round(12 * wave), (n) => `PUT ${n % 3 ? "orders" : "mail"} ${bell() + 3}s x`);
}, 20);

const browser = await launchBrowser();
const viewport = { width: 1180, height: 800 };
const page = await browser.newPage({ viewport, deviceScaleFactor: 1.5 });
await sleep(6000);
await page.goto(`http://127.0.0.1:${portAfter("HTTP on")}/`);
await sleep(62_000);
await page.screenshot({ path: join(folder, "dashboard.png"), fullPage: true });

await browser.close();
clearInterval(traffic);
wire.close();
worker.close();
daemon.kill();
await once(daemon, "exit");
rmSync(data, { recursive: true });
