// The dashboard's short pass. `make test-dashboard` has the long one.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { launchBrowser, openWire, REBOUND_NAME } from "./rig.js";
import { tour } from "./tour.js";
import { openVisitor } from "./visitor.js";

const { open, guarded, admin, reader } = JSON.parse(process.argv[2]);
const HOME = `http://127.0.0.1:${open.http}/`;

const wire = openWire(open.port);
const browser = await launchBrowser();
const visitor = await openVisitor(browser);
const { page, press, follow, sees, seesRows, signIn } = visitor;

async function tokens() {
  console.log("tokens");
  const owner = openWire(guarded.port);
  await Promise.all([`AUTH ${admin}`, "PUT own.q 1h x", "PUT other 1h x"].map(owner.ask));
  owner.close();
  await page.goto(`http://127.0.0.1:${guarded.http}/`);
  await signIn("wrong€");
  await sees(".problem", "does not know this token");
  await signIn(reader);
  await seesRows("Queues", "own.q");
  await sees(".limit", /start with\s+own\./);
  await follow("own.q");
  await press("Pause");
  await sees("#toast", "needs the admin right");
  await press("Sign out");
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
}

async function anotherSite() {
  console.log("another site");
  const form = `<form method=post enctype=text/plain action=${HOME}command>
    <input name="PUT stolen 1h x" value=y><button>Send</button></form>`;
  const site = createServer((_, out) => out.setHeader("Content-Type", "text/html").end(form));
  await once(site.listen(0, "127.0.0.1"), "listening");
  await page.goto(`http://127.0.0.1:${site.address().port}/`);
  const request = { method: "POST", mode: "no-cors", body: "PUT stolen 1h x" };
  await page.evaluate(([to, how]) => fetch(to, how).catch(() => {}), [`${HOME}command`, request]);
  await visitor.button("Send").click();
  await sees("body", "a page of another site");
  assert.equal((await page.goto(`http://${REBOUND_NAME}:${open.http}/`)).status(), 421);
  assert.equal((await wire.ask("STATS stolen")).put, 0);
  site.close();
}

try {
  await tour(visitor, HOME, wire);
  await tokens();
  await anotherSite();
  await visitor.leave();
  console.log("all passed");
} finally {
  wire.close();
  await browser.close();
}
