// What is wrong, and since when.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { scene } from "./stage.js";

const TEST_CLOCK = { flags: ["--test-clock", "--webhook-allow", "127.0.0.1"] };
const advance = async (wire, by) => wire.ask("ADVANCE 0").then(() => wire.ask(`ADVANCE ${by}`));

scene(
  "a stopped daemon shows within seconds",
  {},
  async ({ page, visit, daemon, wire, sees, press, isTold }) => {
    await wire.ask("PUT q id=a 1h x");
    await visit("queue=q");
    await sees("#link", "Live");
    await sees("td a", "a");
    await page.mouse.wheel(0, 2000);
    daemon.child.kill("SIGSTOP");
    const stoppedAt = Date.now();
    await sees("#stale", /not answering.*figures are \ds old/);
    assert(Date.now() - stoppedAt < 8000);
    assert((await page.locator("#stale").boundingBox()).y >= 0, "it is in view");
    await press("Pause");
    await sees("button[aria-busy]", "Pause");
    await page.keyboard.press("Enter");
    daemon.child.kill("SIGCONT");
    await isTold("Paused.");
    await page.locator("#stale").waitFor({ state: "hidden" });
    assert.equal((await wire.ask("STATS q")).paused, true);
  },
);

scene(
  "a change with no connection has an unknown outcome",
  {},
  async ({ page, visit, wire, sees, press }) => {
    await wire.ask("PUT q id=a 1h x");
    await visit("queue=q&job=a");
    await press("Cancel job");
    await page.context().setOffline(true);
    await press("Yes, cancel it");
    await sees(".problem", "the outcome is unknown");
    await sees('dialog[data-warning*="not answering"]');
    await page.context().setOffline(false);
    await sees("#link", /^Live/);
  },
);

scene("the status follows the health", TEST_CLOCK, async ({ visit, wire, dial, sees, follow }) => {
  const site = createServer((request, out) =>
    out.writeHead(Number(request.url.slice(1))).end(),
  ).unref();
  await once(site.listen(0, "127.0.0.1"), "listening");
  const url = `url=http://127.0.0.1:${site.address().port}`;
  await dial().ask("SUB hung lease=1d");
  await wire.askAll(1202, () => "PUT hung now x");
  await wire.askAll(40, (n) => `RESTORE lost id=${n} state=dead reason="no user ${n + 1000}" @5 x`);
  await wire.ask("PUT alone now x");
  await advance(wire, "2m");
  await Promise.all([`QUEUE hooks ${url}/204`, `QUEUE down ${url}/503`].map(wire.ask));
  await wire.askAll(400, (n) => `PUT ${n % 2 ? "hooks" : "down"} now x`);
  await visit("");
  for (const row of [
    "hooksActive",
    "hungStalled01,2011",
    "lostDead jobs",
    "aloneNo consumer",
    "downEndpoint down",
  ])
    await sees("tr", row);
  await sees("tbody tr:last-child", "hooks");
  await follow("down");
  await sees('[aria-label="Endpoints"] tr', /Paused200.*HTTP 503.*no cost in attempts/);
  await visit("queue=lost");
  await sees('[aria-label="Dead jobs by error"] tr', "no user …40");
});

scene(
  "the one queue in trouble among 300 comes first",
  {},
  async ({ page, visit, wire, sees, seesRows, type }) => {
    await wire.askAll(300, (n) => `PUT Tenant-${n}-Mail 1h x`);
    await wire.ask("RESTORE Tenant-277-Mail id=a state=dead @5 x");
    await wire.askAll(2, () => "PUT Tenant-88-Mail now x");
    await visit("");
    await sees("tbody tr:first-child", "Tenant-277-Mail");
    await page.getByRole("button", { name: "Growth" }).click();
    await sees("tbody tr:first-child", /Tenant-88-Mail.*\+2/);
    await page.getByLabel("Show").selectOption("With ready jobs");
    await seesRows("Queues", "Tenant-88-Mail");
    await page.getByLabel("Show").selectOption("All queues");
    await type("Any part of a name", "299-mAIL");
    await seesRows("Queues", "Tenant-299-Mail");
  },
);

scene(
  "charts show a stall that nobody watched, step by step",
  TEST_CLOCK,
  async ({ page, visit, wire, dial, sees }) => {
    await advance(wire, "2090-01-01T00:00:01Z");
    await wire.askAll(50, () => "PUT q now x");
    await advance(wire, "24s");
    const drain = async () => {
      while ((await wire.ask("STATS")).ready) continue;
    };
    await dial().ask("SUB q ack=auto").then(drain);
    await advance(wire, "4s");
    await wire.ask("PUT q now x").then(drain);
    await advance(wire, "2s");
    await visit("queue=q");
    await sees(".key", "p990 µs");
    const area = page.locator('[aria-label="Lateness"] .area');
    for (const [p99, ready] of [
      ["0 µs", 0],
      ["–", 0],
      ["25.2 s", 0],
      ["–", 50],
    ]) {
      await area.press("ArrowLeft");
      await sees(".key", `p99${p99}`);
      await sees(".key", new RegExp(`^Ready${ready}$`));
    }
    await sees(".plot header", "01-01 08:00:22 GMT+8");
    assert.equal(
      (await page.locator(".line.warning:not(.dots)").getAttribute("d")).split("M").length - 1,
      2,
      "a gap",
    );

    await advance(wire, "20h");
    await page.getByRole("group", { name: "Time back" }).getByText("Day").click();
    await page.reload();
    await sees(".trends header", "steps of 10m");
    await sees('[aria-label="Backlog"] .y-axis', "60300");
  },
);

scene("a full disk is said", { flags: ["--max-disk", "64MiB"] }, async ({ visit, wire, sees }) => {
  await assert.rejects(async () => {
    for (;;) await wire.ask(`PUT q 1h ${"x".repeat(500_000)}`);
  }, /ERR full/);
  await visit("");
  await sees(".banner", "The disk is full");
});
