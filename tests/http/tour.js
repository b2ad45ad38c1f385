// A short way through every view and action of a new daemon. Each effect is checked on its protocol port.

import assert from "node:assert/strict";

const QUEUE = `<b>"q\\#&é/..%2F</b>`;
const ID = `<img/src="x"onerror=alert(1)>`;
const MARKUP = `<script>alert(1)</script> {"n":1e3}`;

export async function tour(visitor, home, wire) {
  const { page, press, follow, type, sees, seesRows, isTold } = visitor;
  const job = (id) => wire.ask(`GET ${QUEUE} ${id}`);
  const stats = () => wire.ask(`STATS ${QUEUE}`);

  console.log("an empty daemon");
  await page.goto(home);
  await sees(".welcome .put", `curl '${home}v1/queues/orders/jobs'`);
  await wire.askAll(3, (n) => `RESTORE ${QUEUE} id=d${n} state=dead reason=<i>no</i> @${n + 1} x`);
  await wire.askAll(2, (n) => `PUT calm-${n} id=${ID} 1h x`);
  await press("Put a job…");
  for (const [label, text] of Object.entries({
    Queue: QUEUE,
    When: "10m",
    Id: ID,
    Payload: MARKUP,
  }))
    await page.locator("dialog").getByLabel(label).fill(text);
  await press("Put it");
  await isTold(`Put ${ID}, due`);

  console.log("the queue in trouble");
  await seesRows("Queues", QUEUE, "calm-0", "calm-1");
  await page.locator(".tile.dead").click();
  await seesRows("Queues", QUEUE);
  await follow(QUEUE);
  await sees(".banner", "3 jobs failed for good");
  await sees('[aria-label="Dead jobs by error"] tr', "<i>no</i>3");
  await sees(".timeline .legend", "1 job in the next 1h");

  console.log("a job, with markup shown as text");
  await follow(ID, "Jobs");
  await sees(".payload pre", MARKUP);
  assert.equal(await page.locator("main :is(img, script, i)").count(), 0);
  await press("Edit…");
  await type("Text", "two\nlines");
  await press("Save");
  await isTold("Saved the payload");
  assert.equal((await job(ID)).payload, "two\nlines");
  await type("New time", "2099-03-01 9:00");
  await press("Reschedule");
  await sees(".confirm", "2099-03-01 09:00:00 GMT+8");
  await press("Yes, move it");
  await isTold("Rescheduled");
  assert.equal((await job(ID)).due_ms, Date.parse("2099-03-01T01:00Z"));

  console.log("steering");
  await press("Pause");
  await sees(".title .badge", "Paused");
  await press("Edit settings…");
  await page.locator("[name=attempts]").fill("3");
  await press("Save");
  await isTold("Saved attempts.");
  assert.equal((await wire.ask(`QUEUE ${QUEUE}`)).attempts, 3);
  await type("Id, or its start", "d1");
  await press("Revive…");
  await press("Revive 1 job");
  await isTold("Revived 1 job.");
  await type("Id, or its start", "d*");
  await press("Purge…");
  await sees(".bulk ul", /^(d[012]){3}$/);
  assert.equal((await stats()).ready, 1);
  await press("Purge 3 jobs");
  await isTold("Purged 3 jobs.");
  assert.equal((await stats()).waiting, 1);

  console.log("a search in all queues");
  await wire.ask(`CANCEL calm-0 ${ID}`);
  await type("Find an id", ID);
  await page.keyboard.press("Enter");
  await seesRows("Jobs with this id", ID, ID);
  await sees('[aria-label="History of this id"] tr', "cancelledcalm-0");
}
