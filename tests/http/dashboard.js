// Uses the dashboard as a person would, and checks each effect on the protocol port.
// The steps build on each other. With SCREENSHOTS=FOLDER it saves a picture after each.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { launchBrowser, openWire, REBOUND_NAME } from "./rig.js";

const { open, guarded, admin, reader } = JSON.parse(process.argv[2]);
const HOME = `http://127.0.0.1:${open.http}/`;
const QUEUE = `<b>"q\\#&é</b>`;
const ID = `<img/src="x"onerror=alert(1)>`;
const MARKUP = `<script>alert(1)</script> {"n":1e3}`;

const wire = openWire(open.port);
const browser = await launchBrowser();
const context = await browser.newContext({ timezoneId: "Asia/Shanghai" });
context.setDefaultTimeout(15_000);
const page = await context.newPage();
const troubles = [];
page.on("pageerror", (error) => troubles.push(error.message));
page.on("dialog", () => troubles.push("markup ran"));
page.on("console", (line) => /Policy|Trusted/.test(line.text()) && troubles.push(line.text()));

const press = (name) => page.getByRole("button", { name, exact: true }).click();
const follow = (name) => page.getByRole("link", { name, exact: true }).click();
const job = (id) => wire.ask(`GET ${QUEUE} ${id}`);
const stats = () => wire.ask(`STATS ${QUEUE}`);
const texts = (selector) => page.locator(selector).allTextContents();
const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const seesRows = (...keys) =>
  page.waitForFunction(
    (wanted) => [...document.querySelectorAll("td a")].map((a) => a.text).join(" ") === wanted,
    keys.join(" "),
  );
const fitsWidth = async () =>
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));

async function search(text) {
  await page.getByRole("searchbox").fill(text);
  await page.keyboard.press("Enter");
}

async function goBack(question) {
  await sees(".confirm", question);
  await page.keyboard.press("Enter");
  await page.locator(".confirm").waitFor({ state: "detached" });
}

// The second click of a double click, on what the first has put under the pointer.
async function clickAgain(name) {
  await page.getByRole("button", { name, exact: true }).hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
}

async function actOn(id, button, yes, toast) {
  await follow(id);
  const before = await job(id);
  await clickAgain(button);
  assert.equal(await page.locator(".confirm").count(), 0);
  await press(button);
  await clickAgain(yes);
  await goBack(id);
  assert.equal((await job(id)).state, before.state);
  await press(button);
  await press(yes);
  await sees("#toast", toast);
}

const steps = {
  async "no queues"() {
    await page.goto(HOME);
    await sees(".empty", "There are no queues yet");
    await sees(".tile.waiting", "0nothing scheduled");
    assert.equal(await page.getByRole("region", { name: "Cluster" }).count(), 0);
  },

  async "live counts and charts"() {
    const consumer = openWire(open.port);
    await Promise.all(["SUB busy", "SUB flow ack=auto"].map(consumer.ask));
    const traffic = setInterval(() => wire.ask("PUT flow now x"), 50).unref();
    await Promise.all([
      wire.ask("PUT busy now x"),
      wire.ask(`PUT ${QUEUE} id=${ID} 10m ${MARKUP}`),
      wire.ask(Buffer.concat([Buffer.from(`PUT ${QUEUE} id=a=1 5h `), Buffer.from([255, 0, 1])])),
      wire.ask(`PUT ${QUEUE} id=a=12 3d x`),
      wire.askAll(3, (n) => `RESTORE ${QUEUE} id=d${n} state=dead reason=<i>no</i> @${n + 1} x`),
    ]);
    await sees(".key", /^Put[1-9]/);
    await sees(".key", /^p99\d.* [µm]?s$/);
    await sees("tr", `${QUEUE}Idle30030`);
    await sees("tr", "busyActive00101");
    await sees(".tile.dead b", "3");
    assert.match(await page.locator(".line.warning").getAttribute("d"), /^M[\d.]+,[\d.]+/);
    clearInterval(traffic);
    await Promise.all(["PURGE busy", "PURGE flow"].map(wire.ask));
    consumer.close();
  },

  async "the timeline"() {
    await follow(QUEUE);
    for (const [range, legend] of [
      ["Minute", "0 jobs in the next 1m"],
      ["Hour", "1 job in the next 1h"],
      ["Month", "3 jobs in the next 30d"],
      ["Day", "2 jobs in the next 1d"],
    ]) {
      await press(range);
      await sees(".timeline .legend", legend);
    }
    assert.equal(await page.locator(".bar.some").count(), 2);
    await page.locator(".timeline .area").press("ArrowRight");
    await sees(".timeline .legend", "1 job in the 30m from");
  },

  async "search and filters"() {
    await seesRows("d0", "d1", "d2", ID, "a=1", "a=12");
    await search("a=1");
    await seesRows("a=1", "a=12");
    await search(`<img/src="`);
    await seesRows(ID);
    await search("a b");
    await sees(".empty", "no spaces");
    await search("");
    await press("Dead");
    await seesRows("d0", "d1", "d2");
    await press("All");
  },

  async "a job by keyboard with markup shown as text"() {
    await page.getByRole("link", { name: ID }).press("Enter");
    await sees(".payload pre", MARKUP);
    assert.deepEqual(await texts("h1, dialog h2, .payload pre"), [QUEUE, ID, MARKUP]);
    assert.equal(await page.locator("main :is(img, script, i)").count(), 0);
    await page.keyboard.press("Escape");
    await page.waitForFunction((id) => document.activeElement.text === id, ID);
    await page.waitForURL((url) => !url.hash.includes("job="));
    await follow("a=1");
    await sees(".payload", /3 B, not UTF-8.*\/wAB/s);
  },

  async "reschedule"() {
    const reschedule = async (when, selector, outcome) => {
      await page.getByLabel("New time").fill(when);
      await press("Reschedule");
      await sees(selector, outcome);
    };
    await reschedule("30", ".problem", "30s");
    await reschedule("2099-02-30 09:00", ".problem", "there is no day 2099-02-30");
    const { due_ms: dueMs } = await job("a=1");
    for (const past of ["2020-03-01 09:00", "2020-03-01t09:00z", "@1583053200000ms", "@5", "0s"]) {
      await reschedule(past, ".confirm", "a=1 would run at once");
      await goBack(past);
    }
    assert(Math.abs((await job("a=1")).due_ms - dueMs) < 1000);
    await reschedule("2099-03-01 09:00", "#toast", "Rescheduled a=1.");
    assert.equal((await job("a=1")).due_ms, Date.parse("2099-03-01T01:00Z"));
    await follow("a=12");
    await reschedule("1h 30m", "#toast", "Rescheduled a=12. It is due in 1h");
    assert.equal(Math.round(((await job("a=12")).due_ms - Date.now()) / 600_000), 9);
  },

  async "run now and cancel"() {
    await actOn(ID, "Run now", "Yes, run it", "Moved");
    assert.equal((await job(ID)).state, "ready");
    await actOn(ID, "Cancel job", "Yes, cancel it", "Cancelled");
    assert.equal(await job(ID), "NOT_FOUND");
  },

  async "pause and resume"() {
    await press("Pause");
    await sees(".title .badge", "Paused");
    await clickAgain("Resume");
    await sees("#toast", "Paused");
    assert.equal((await stats()).paused, true);
    await press("Resume");
    await sees("#toast", "Resumed");
    assert.equal((await stats()).paused, false);
  },

  async "revive"() {
    await follow("d0");
    await sees(".last-error pre", "<i>no</i>");
    await press("Revive");
    await press("Yes, revive it");
    await sees("#toast", "Revived d0");
    assert.equal((await stats()).dead, 2);
    await press("Waiting");
    assert(await page.getByRole("button", { name: "Revive dead" }).isDisabled());
    await press("Dead");
    await search("d2");
    await press("Revive dead");
    await goBack(`every dead job in ${QUEUE} whose id starts with d2`);
    assert.equal((await stats()).dead, 2);
    await press("Revive dead");
    await press("Yes, revive them");
    await sees("#toast", "Revived 1 job.");
    assert.deepEqual([(await job("d1")).state, (await job("d2")).state], ["dead", "ready"]);
    await search("");
    await press("Revive dead");
    await press("Yes, revive them");
    await sees(".empty", "No dead jobs");
    assert.equal((await stats()).ready, 3);
  },

  async "purge asks first"() {
    await press("Ready");
    await search("d1");
    await press("Purge…");
    await sees("dialog .banner", `every ready job in ${QUEUE} whose id starts with d1`);
    await page.keyboard.press("Enter");
    await page.locator("dialog").waitFor({ state: "detached" });
    assert.equal((await stats()).purged, 0);
    await press("Purge…");
    await press("Purge");
    await sees("#toast", "Purged 1 job.");
    await press("Purge…");
    await page.locator("dialog input").fill("");
    await press("Purge");
    await sees("#toast", "Purged 2 jobs.");
    assert.equal((await stats()).waiting, 2);
  },

  async "ten thousand queues"() {
    await wire.askAll(10_000, (n) => `PUT tenant-${String(n).padStart(4, "0")} ${n + 9}m x`);
    await follow("All queues");
    await sees(".facts", "Queues10,001");
    await search("tenant-99");
    await sees("td a", "tenant-9900");
    await press("Next");
    await sees("td a", "tenant-9920");
    assert.equal((await texts("td a")).length, 20);
    await press("Previous");
    await sees("td a", "tenant-9900");
  },

  async "dark on a phone"() {
    const isDark = () =>
      page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 64);
    await page.setViewportSize({ width: 360, height: 740 });
    await page.emulateMedia({ colorScheme: "dark" });
    assert(await isDark());
    await fitsWidth();
    await press("Theme: auto");
    assert(!(await isDark()));
    await press("Theme: light");
    const long = "w".repeat(200);
    await wire.ask(`PUT ${long} id=${long} 1h ${long}`);
    await page.goto(`${HOME}#queue=${long}&job=${long}`);
    await sees(".payload pre", long);
    await fitsWidth();
    await page.setViewportSize({ width: 1280, height: 720 });
  },

  async "a lost connection"() {
    await context.setOffline(true);
    await press("Cancel job");
    await press("Yes, cancel it");
    await sees("#link", "Reconnecting");
    await sees(".problem", "the outcome is unknown");
    await context.setOffline(false);
    await sees("#link", "Live");
  },

  // The replies to CLUSTER and STATS are doctored here.
  async "a cluster with a full disk"() {
    const nodes = [{ id: 1, address: "a:1", self: true }, { id: 2, address: "b:1", silent: true }];
    const shards = [{ owner: 1, lag: 0 }, { owner: 1, lag: 7 }, { owner: null }];
    const full = { ...(await wire.ask("STATS")), disk_full: true };
    const doctored = { CLUSTER: { nodes, shards }, STATS: full };
    await page.route("**/command", (route) => {
      const json = doctored[route.request().postData()];
      return json ? route.fulfill({ json }) : route.continue();
    });
    await page.goto(`${HOME}#`);
    await sees(".banner", "The disk is full");
    await sees("[aria-label=Cluster] tbody", "1This nodea:1272Silentb:100–No owner10");
    await page.unrouteAll({ behavior: "ignoreErrors" });
  },

  async "tokens"() {
    const signIn = async (token) => {
      await page.getByLabel("Token").fill(token);
      await press("Sign in");
    };
    const owner = openWire(guarded.port);
    await Promise.all([`AUTH ${admin}`, "PUT own.q 1h x", "PUT other 1h x"].map(owner.ask));
    owner.close();
    await page.goto(`http://127.0.0.1:${guarded.http}/`);
    await signIn("wrong€");
    await sees(".problem", "not a token");
    await signIn(admin);
    await seesRows("other", "own.q");
    await press("Sign out");
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
    await signIn(reader);
    await seesRows("own.q");
    await page.locator(".tiles").waitFor({ state: "hidden" });
    await follow("own.q");
    await press("Pause");
    await sees("#toast", "needs the admin right");
    assert.deepEqual(troubles, []);
  },

  async "another site"() {
    const form = `<form method=post enctype=text/plain action=${HOME}command>
      <input name="PUT stolen 1h x" value=y><button>Send</button></form>`;
    const site = createServer((_, out) => out.setHeader("Content-Type", "text/html").end(form));
    await once(site.listen(0, "127.0.0.1"), "listening");
    await page.goto(`http://127.0.0.1:${site.address().port}/`);
    const request = { method: "POST", mode: "no-cors", body: "PUT stolen 1h x" };
    const url = `${HOME}command`;
    await page.evaluate(([to, how]) => fetch(to, how).catch(() => {}), [url, request]);
    await press("Send");
    await sees("body", "a page of another site");
    assert.equal((await page.goto(`http://${REBOUND_NAME}:${open.http}/`)).status(), 421);
    assert.equal((await wire.ask("STATS stolen")).put, 0);
    site.close();
  },
};

try {
  for (const [name, step] of Object.entries(steps)) {
    console.log(name);
    await step();
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: `${folder}/${name}.png`, fullPage: true });
  }
  console.log("all passed");
} finally {
  wire.close();
  await browser.close();
}
