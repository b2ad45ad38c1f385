// `make screenshot`: run a daemon through a made-up incident for five minutes, and picture it.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser, startDaemon } from "../http/rig.js";
import { openVisitor } from "../http/visitor.js";
import { LOOKS, startIncident, VIEWS } from "./incident.js";

const [program, folder] = process.argv.slice(2);
const daemon = await startDaemon(program, "--webhook-allow", "127.0.0.1");
const incident = await startIncident(daemon, 1);
await sleep(190_000);
await incident.goWrong();
await sleep(115_000);

const browser = await launchBrowser();
for (const [file, view, look] of [
  ["dashboard", "overview", LOOKS[0]],
  ["job", "job", LOOKS[2]],
]) {
  const visitor = await openVisitor(browser, {
    ...look,
    timezoneId: "UTC",
    deviceScaleFactor: 1.5,
  });
  await VIEWS[view](visitor, daemon.home);
  await sleep(2000);
  await visitor.page.screenshot({
    path: join(folder, `${file}.png`),
    fullPage: view === "overview",
  });
  await visitor.leave();
}
await browser.close();
incident.end();
await daemon.stop();
