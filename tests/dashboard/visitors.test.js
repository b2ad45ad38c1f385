// Finding one's way: a newcomer, tokens, the address, a phone, and a screen reader.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { scratchFolder } from "../http/rig.js";
import { openVisitor } from "../http/visitor.js";
import { LOOKS, startIncident, VIEWS } from "./incident.js";
import { browser, scene } from "./stage.js";

const ADMIN = "admin-token-0123456789";
const SHOP = "shop-token-0123456789";
const WRITER = "writer-token-0123456789";
const tokenFile = join(scratchFolder(), "tokens");
const writeTokens = (more) =>
  writeFileSync(tokenFile, `${ADMIN} all\n${WRITER} put\n${more}`, { mode: 0o600 });
writeTokens(`${SHOP} put,consume,read prefix=shop/\n`);
const GUARDED = { flags: ["--token-file", tokenFile], token: ADMIN };

// With SCREENSHOTS=FOLDER it also saves a picture.
async function inspect({ page, fitsWidth }, name) {
  await fitsWidth();
  const fullPage = !(await page.locator("dialog").count());
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage });
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(
    serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${name}: ${id}: ${html}`)),
    [],
  );
}

scene(
  "a newcomer's first command works, and is in view",
  GUARDED,
  async ({ page, visitor, visit, sees, signIn, seesRows }) => {
    await visit("");
    await sees(".sign-in");
    await inspect(visitor, "sign-in");
    await signIn(SHOP);
    await sees(".states", "LeasedA worker or a webhook has it");
    await inspect(visitor, "welcome");
    const command = page.locator("pre.put");
    const { y, height } = await command.boundingBox();
    assert(y + height < page.viewportSize().height);
    const hidden = await command.textContent();
    assert(!hidden.includes("0123456789"));
    await page.getByLabel("Write my token").check();
    const revealed = await command.textContent();
    assert.match(
      `${execFileSync("sh", ["-c", hidden], { env: { DELAYQ_TOKEN: SHOP }, stdio: "pipe" })}`,
      /"due"/,
    );
    assert.match(`${execFileSync("sh", ["-c", revealed], { env: {}, stdio: "pipe" })}`, /"due"/);
    await seesRows("Queues", "shop/orders");
    await sees("pre.take", "/take");
  },
);

scene("a token that falls short is told why", GUARDED, async ({ visit, daemon, sees, signIn }) => {
  await visit("");
  await signIn(WRITER);
  await sees(".problem", "This needs the read right, which your token lacks.");
  await signIn(SHOP);
  await sees(".limit", /shop\/, so the daemon's totals and charts are left out/);
  await visit("queue=other");
  await sees(".notice", "Your token sees only queues whose names start with shop/");
  writeTokens("");
  daemon.child.kill("SIGHUP");
  await visit("");
  await sees(".sign-in .problem", "no longer accepts your token");
});

scene(
  "place, filter and range live in the address",
  {},
  async ({ page, visit, wire, sees, press, follow, type, seesRows }) => {
    await wire.askAll(
      700,
      (n) => `PUT ${n % 2 ? "odd" : "even"}-${String(n).padStart(3, "0")} 1h x`,
    );
    await visit("");
    await type("Any part of a name", "odd");
    await press("Month");
    for (let number = 1; number < 15; number++) {
      await sees("tbody tr:first-child", `odd-${String(number * 40 - 39).padStart(3, "0")}`);
      await press("Next");
    }
    const isOnPage15 = async () => {
      await sees("tbody tr:first-child", "odd-561");
      await sees(".pager", "Page 15");
      await sees("[aria-pressed=true]", "Month");
      assert.equal(await page.getByLabel("Any part of a name").inputValue(), "odd");
    };
    await isOnPage15();
    const { y } = await page.locator("tbody tr").first().boundingBox();
    assert(y > 54 && y < 250, "the top of the page is in view");
    for (const comeBack of [() => page.goBack(), () => follow("All queues")]) {
      await follow("odd-565");
      await sees("h1", "odd-565");
      await comeBack();
      await isOnPage15();
    }
    await page.reload();
    await isOnPage15();
    await press("Previous");
    await sees("tbody tr:first-child", "odd-521");
    await type("Any part of a name", "even-00");
    await seesRows("Queues", "even-000", "even-002", "even-004", "even-006", "even-008");
  },
);

scene("a queue may be named like an option", {}, async ({ visit, wire, sees, follow }) => {
  await Promise.all(["PUT span=1h 5m x", "PUT other 5m x"].map(wire.ask));
  await visit("");
  await follow("span=1h");
  await sees(".timeline .legend", "1 job in the next 1h");
  await sees(".tile.waiting b", "1");
});

const PHONE = { ...GUARDED, settings: LOOKS[1] };
scene("a phone is enough", PHONE, async ({ page, visit, wire, sees, signIn, fitsWidth, press }) => {
  const long = "w".repeat(190);
  await wire.askAll(2, (n) => `PUT ${long}-${n} id=${long} 30m ${long}`);
  await visit("");
  await signIn(ADMIN);
  await sees("td a", `${long}-1`);
  await fitsWidth();
  assert(
    await page
      .locator("td a")
      .first()
      .evaluate((name) => name.scrollWidth <= name.clientWidth),
  );
  await page.locator(".timeline .area").tap();
  await sees(".timeline .legend", /in the 1m from/);
  await page.locator('[aria-label="Backlog"] .area').tap();
  await sees(".plot header", /:\d\d GMT\+8/);
  const isDark = () =>
    page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 64);
  await press("Theme: auto");
  assert(!(await isDark()));
  await press("Theme: light");
  assert(await isDark());
  await visit(`queue=${long}-0&job=${long}`);
  await sees(".payload pre", long);
  await fitsWidth();
});

scene(
  "axe-core finds nothing serious in any view",
  { flags: ["--webhook-allow", "127.0.0.1"] },
  async ({ daemon }) => {
    const incident = await startIncident(daemon, 0.05);
    await incident.goWrong();
    try {
      for (const look of LOOKS) {
        const visitor = await openVisitor(browser, look);
        for (const [name, goThere] of Object.entries(VIEWS)) {
          await goThere(visitor, daemon.home);
          await inspect(visitor, `${name}-${look.name}`);
        }
        await visitor.leave();
      }
    } finally {
      incident.end();
    }
  },
);
