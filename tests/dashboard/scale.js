// `make bench-dashboard`: with 10 million jobs in 100,000 queues, how soon each view is up, and how
// late other jobs are while it is watched.

import { connect } from "node:net";
import { loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser, openWire, startDaemon } from "../http/rig.js";
import { openVisitor } from "../http/visitor.js";

const [program, jobCount = 10_000_000, queueCount = 100_000] = process.argv.slice(2);
const BATCH = 20_000;
const WATCH_MS = 10_000;
const daemon = await startDaemon(program);
const wire = openWire(daemon.port);

// Half of the jobs are in one queue. All fall due over a month.
const loader = connect(daemon.port, "127.0.0.1").resume();
for (let first = 0; first < jobCount; first += BATCH) {
  let lines = "";
  for (let n = first; n < first + BATCH; n++)
    lines += `PUT ${n % 2 ? "big" : `tenant-${(n / 2) % queueCount}`} id=j${n} ${1800 + ((n * 7919) % 2_592_000)}s x\n`;
  await new Promise((resolve) => loader.write(lines, resolve));
}
while ((await wire.ask("STATS")).put < jobCount) await sleep(100);
loader.destroy();
await wire.askAll(
  40,
  (n) => `RESTORE tenant-77777 id=d${n} group=user42 state=dead reason=broke @5 x`,
);

const views = {
  overview: ["", '[aria-label="Queues"] td', ".tile b:not(:empty)", ".key"],
  "its timeline": ["", ".bar"],
  "by name, last page": ["name=ANT-99999", "td"],
  "with dead jobs": ["sort=dead&having=dead", "td"],
  queue: ["queue=big", '[aria-label="Jobs"] td', ".tile b:not(:empty)", ".key", ".bar"],
  job: ["queue=big&job=j7", "dialog dd"],
  "search for an id": ["find=j7", '[aria-label="Jobs with this id"] td'],
  "search for a group": ["find=user42", '[aria-label="Jobs in this group"] td'],
};

const browser = await launchBrowser();
const { page, leave } = await openVisitor(browser);

// From the change of the address until the view has all these parts, by the page's own clock.
const timeView = (parts) =>
  page.evaluate(async ([place, ...selectors]) => {
    const startedAt = performance.now();
    await new Promise((resolve) => {
      const isUp = () => selectors.every((selector) => document.querySelector(selector));
      new MutationObserver(() => isUp() && resolve()).observe(document.body, {
        subtree: true,
        childList: true,
      });
      location.hash = place;
    });
    return Math.round(performance.now() - startedAt);
  }, parts);

// The daemon's own figure, for a new queue whose jobs fall due one each 5 ms.
let probes = 0;
async function lateness() {
  const queue = `probe-${probes++}`;
  const worker = openWire(daemon.port);
  await worker.ask(`SUB ${queue} ack=auto`);
  await wire.askAll(WATCH_MS / 5, (n) => `PUT ${queue} ${500 + n * 5}ms x`);
  await sleep(WATCH_MS + 600);
  const stats = await wire.ask(`STATS ${queue}`);
  worker.close();
  return { "p50 late, µs": stats.lateness_p50_us, "p99 late, µs": stats.lateness_p99_us };
}

const rows = { unwatched: await lateness() };
for (const [name, parts] of Object.entries(views)) {
  const times = [];
  for (let run = 0; run < 5; run++) {
    await page.goto(`${daemon.home}#find=+`);
    await sleep(1000);
    times.push(await timeView(parts));
  }
  const isWatched = ["overview", "queue", "search for an id"].includes(name);
  rows[name] = {
    "first, ms": times[0],
    "median, ms": times.sort((a, b) => a - b)[2],
    ...(isWatched && (await lateness())),
  };
}
await leave();
rows["unwatched again"] = await lateness();
console.table(rows);
console.log(`load average ${loadavg()[0].toFixed(1)}`);
await browser.close();
wire.close();
await daemon.stop();
