// What has become of a job, and changing it.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { scene } from "./stage.js";

const NEW_YORK = { settings: { timezoneId: "America/New_York" } };

scene(
  "a new time is read in the browser's zone, and shown first",
  NEW_YORK,
  async ({ page, visit, wire, sees, press, type, isTold }) => {
    await wire.ask("PUT q id=a 2099-01-01T00:00Z x");
    await visit("queue=q&job=a");
    const reschedule = (when) => type("New time", when).then(() => press("Reschedule"));
    for (const [when, problem] of [
      ["30", "30s"],
      ["2099-02-30 09:00", "there is no day 2099-02-30"],
    ]) {
      await reschedule(when);
      await sees(".problem", problem);
    }
    const shown = [
      ["2099-01-03 9:00", "2099-01-03 09:00:00 EST"],
      ["09:00", / 09:00:00 E[SD]T \(in /],
      ["tomorrow 09:00", / 09:00:00 E[SD]T \(in /],
      ["1h 30m", /\(in 1h (29|30)m\)/],
      ["2020-03-01t09:00z", /04:00:00 EST.*would run at once/],
    ];
    for (const [when, question] of shown) {
      await reschedule(when);
      await sees(".confirm", question);
      await page.keyboard.press("Enter");
      await page.locator(".confirm").waitFor({ state: "detached" });
    }
    assert.equal((await wire.ask("GET q a")).due, "2099-01-01T00:00:00Z");
    await reschedule("2099-07-03 9:00");
    await press("Yes, move it");
    await isTold("Rescheduled a.");
    assert.equal((await wire.ask("GET q a")).due, "2099-07-03T13:00:00Z");
  },
);

scene("every time names its zone", NEW_YORK, async ({ page, visit, wire, sees }) => {
  await wire.ask(`PUT q id=a cron="0 9 * * *" tz=Europe/Berlin 2099-01-01T00:00Z x`);
  await visit("queue=q&job=a");
  await sees("dd", "2099-01-01 03:00:00 EST");
  await sees("dd", "2099-01-01 09:00:00 GMT+1 (Europe/Berlin)");
  await sees("dd", /2099-01-02 03:00:00 EST\s2099-01-03/);
  assert.doesNotMatch(await page.locator("main").innerText(), /\d\d:\d\d:\d\d(?! (EST|GMT))/);
});

scene("a series shows its runs", { flags: ["--test-clock"] }, async ({ visit, wire, sees }) => {
  await wire.ask("PUT q id=a every=5m attempts=1 5m x");
  for (const answer of ["ACK %", "NACK % reason=broke"]) {
    await wire.ask("ADVANCE 5m");
    const { jobs } = await wire.ask("TAKE q wait=10s");
    await wire.ask(answer.replace("%", jobs[0].receipt));
  }
  await visit("queue=q");
  await sees(
    ".timeline .legend",
    "1 job in the next 1h, counting only the next firing of a series",
  );
  await visit("queue=q&job=a");
  await sees("dd", "2 (1 failed)");
  await sees("dialog tbody", /^dead.*failed.*broke.*done/);
});

scene(
  "a double click acts once",
  {},
  async ({ visit, wire, page, sees, press, button, clickAgain, isTold }) => {
    await wire.ask("PUT q id=a every=1h 1h x");
    await visit("queue=q");
    await sees("td a", "a");
    await button("Pause").dblclick();
    await isTold("Paused.");
    await clickAgain("Resume");
    await visit("queue=q&job=a");
    await press("Run now");
    await clickAgain("Yes, run it");
    assert.equal((await wire.ask("GET q a")).state, "waiting");
    await button("Yes, run it").dblclick();
    await isTold("Moved a.");
    assert.equal((await wire.ask("HISTORY q event=moved")).events.length, 1);
    assert.equal((await wire.ask("STATS q")).paused, true);
    assert.equal(await page.locator("dialog").count(), 0);
  },
);

scene("what is left open follows its job", {}, async ({ visit, wire, sees }) => {
  for (const [place, before, after] of [
    ["queue=q&prefix=jo", ["td", "waiting"], [".empty", "No  jobs have an id that starts with jo"]],
    ["find=job", ["td", "waiting"], ['[aria-label="History of this id"] tr:nth-child(3)', "done"]],
    ["queue=q&job=job", ["dialog header", "waiting"], ["dialog header", "done"]],
  ]) {
    await wire.ask("PUT q id=job 1h x");
    await visit(place);
    await sees(...before);
    await wire.ask("MOVE q job now");
    await wire.ask(`ACK ${(await wire.ask("TAKE q wait=10s")).jobs[0].receipt}`);
    await sees(...after);
  }
  await sees(".gone", "does not have this job any more");
});

scene(
  "a group is found in every queue, ended jobs too",
  {},
  async ({ page, visit, wire, sees, seesRows, follow }) => {
    await wire.askAll(3, (n) => `PUT q${n} id=j${n} group=user42 1h x`);
    await wire.ask("CANCEL q1 j1");
    await visit("find=user42");
    await seesRows("Jobs in this group", "j0", "j2");
    await follow("j1");
    await sees("dialog header", "cancelled");
    await page.goBack();
    await seesRows("History of this group", "j1");
    await visit("find=user4");
    await sees(".nothing", "No job");
  },
);

scene(
  "cancel and revive ask first, and keep the focus",
  {},
  async ({ page, visit, wire, sees, press, isTold }) => {
    await Promise.all(["PUT q id=a 1h x", "RESTORE q id=b state=dead @5 x"].map(wire.ask));
    await visit("queue=q");
    for (const [id, name, yes, outcome] of [
      ["a", "Cancel job", "Yes, cancel it", "Cancelled a"],
      ["b", "Revive", "Yes, revive it", "Revived b"],
    ]) {
      await page
        .getByRole("region", { name: "Jobs", exact: true })
        .getByRole("link", { name: id })
        .press("Enter");
      await press(name);
      await press(yes);
      await isTold(outcome);
    }
    await sees(".tile.ready b", "1");
    assert.equal(await wire.ask("GET q a"), "NOT_FOUND");
    assert.equal(await page.evaluate(() => document.activeElement.text), "b");
    await wire.ask("CANCEL q b");
    await sees(".empty", "jobs");
    assert.equal(await page.evaluate(() => document.activeElement.ariaLabel), "Jobs");
  },
);

scene(
  "a purge shows a count and a sample first",
  {},
  async ({ page, visit, wire, sees, press, type, button, isTold }) => {
    await wire.askAll(
      12,
      (n) => `PUT q id=${n < 8 ? "test-" : "real-"}${n} group=g${n % 2} ${n + 1}h x`,
    );
    await visit("queue=q");
    await type("Id, or its start", "test-*");
    await press("Purge…");
    await sees(".bulk", /8 jobs in q whose id starts with test-\..*test-0test-1.*and 3 others/s);
    await type("Ids that start with", "none");
    await sees(".bulk", "No job matches");
    assert.equal(await button("Purge 0 jobs").getAttribute("aria-disabled"), "true");
    await type("Ids that start with", "test-");
    await page.locator(".bulk [name=group]").fill("g1");
    await button("Purge 4 jobs").waitFor();
    await page.keyboard.press("Enter");
    assert.equal((await wire.ask("STATS q")).purged, 0);
    await press("Purge 4 jobs");
    await isTold("Purged 4 jobs.");
    await type("Id, or its start", "");
    await press("Purge…");
    await press("Purge 8 jobs");
    await isTold("Purged 8 jobs.");
  },
);

scene(
  "a large binary payload goes up and comes down whole",
  {},
  async ({ page, visit, sees, press, isTold }) => {
    const file = () => ({
      name: "payload",
      mimeType: "application/octet-stream",
      buffer: randomBytes(900_000),
    });
    const saved = async () => {
      const [download] = await Promise.all([page.waitForEvent("download"), press("Download")]);
      return readFileSync(await download.path());
    };
    const [first, second] = [file(), { ...file(), buffer: Buffer.from("\ufeffa\r\nb") }];
    await visit("queue=q");
    await press("Put a job…");
    await page.locator("[name=when]").fill("tomorrow 9pm");
    await page.locator("[name=id]").fill("..");
    await page.getByLabel("Or a file").setInputFiles(first);
    await press("Put it");
    await isTold("21:00:00 GMT+8");
    await visit("queue=q&job=..");
    await sees(".payload", "879 KiB, not UTF-8");
    assert(first.buffer.equals(await saved()));
    await press("Edit…");
    await sees(".only-file");
    await page.getByLabel("Replace it with a file").setInputFiles(second);
    await press("Save");
    await sees(".payload", "7 B");
    assert(second.buffer.equals(await saved()));
  },
);

scene(
  "settings change only where they were edited",
  {},
  async ({ page, visit, wire, sees, press, isTold }) => {
    await wire.ask("QUEUE q rate=5/s url=https://user:secret@example.com/hook");
    await visit("queue=q");
    await press("Edit settings…");
    await page.locator("[name=rate]").fill("");
    await page.locator("[name=priority]").fill("lots");
    await press("Save");
    await sees(".problem", "priority");
    await page.locator("[name=priority]").fill("-3");
    await press("Save");
    await isTold("Saved rate, priority.");
    const { settings } = await wire.ask("DUMP q");
    assert.deepEqual(
      [settings.rate, settings.priority, settings.url],
      [null, -3, "https://user:secret@example.com/hook"],
    );
  },
);
