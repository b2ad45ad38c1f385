// A made-up shop on a bad day, for pictures and for the checks that go through every view.

import { once } from "node:events";
import { createServer } from "node:http";
import { openWire } from "../http/rig.js";

const bell = () => Math.random() + Math.random() + Math.random();
const delay = (seconds) => `${Math.ceil(seconds) + 330}s`;

// The daemon must allow webhooks to 127.0.0.1. `size` scales the numbers of jobs.
export async function startIncident(daemon, size) {
  const wire = openWire(daemon.port);
  const many = (count, command) => wire.askAll(Math.ceil(count * size), command);
  await many(
    48_000,
    (n) => `PUT orders id=A${n} group=user${n % 9000} ${delay(bell() * 900)} {"close":"A${n}"}`,
  );
  await many(21_500, () => `PUT reminders ${delay(Math.random() * 7200)} x`);
  await many(6000, () => `PUT renewals ${delay(2350 + bell() * 120)} x`);
  await wire.ask(`PUT reports id=daily cron="0 9 * * *" tz=Europe/Berlin now {"report":"sales"}`);
  await many(312, () => "PUT exports 1d x");
  await wire.ask("PAUSE exports");

  const partner = createServer((_, out) => out.writeHead(503).end()).unref();
  await once(partner.listen(0, "127.0.0.1"), "listening");
  await wire.ask(`QUEUE partner.hooks url=http://127.0.0.1:${partner.address().port}/orders`);

  let isHung = false;
  const worker = openWire(daemon.port, ([, tag, queue, id, , attempt]) => {
    const bounce = id.endsWith("0")
      ? "552 message too large"
      : `550 mailbox ${id.slice(-1)}0417 unavailable`;
    if (id.startsWith("welcome")) worker.ask(`NACK ${tag} 1s reason="${bounce}"`);
    else if (queue === "mail" && attempt === "1" && Math.random() < 0.2) worker.ask(`NACK ${tag}`);
    else if (queue !== "thumbnails" || !isHung) worker.ask(`ACK ${tag}`);
  });
  await wire.askAll(
    14,
    (n) => `PUT mail id=welcome-${n} group=user42 attempts=3 now {"to":"user${n}@example.org"}`,
  );
  for (const queue of ["orders", "mail", "reminders"])
    await worker.ask(`SUB ${queue} prefetch=999`);
  await worker.ask("SUB thumbnails prefetch=8 lease=1h");
  const traffic = setInterval(() => {
    const wave = 1 + 0.3 * Math.sin(Date.now() / 21_000) + 0.12 * Math.sin(Date.now() / 4700);
    many(30 * wave, (n) => `PUT ${n % 3 ? "orders" : "mail"} ${bell() + 3}s x`);
    wire.ask("PUT thumbnails 1s x");
  }, 100);

  return {
    async goWrong() {
      isHung = true;
      await wire.askAll(86, () => "PUT partner.hooks now {}");
    },
    end() {
      clearInterval(traffic);
      wire.close();
      worker.close();
    },
  };
}

// Each leads a visitor who has come to `home` to one view.
const at =
  (place, selector, ...buttons) =>
  async ({ page, press, sees }, home) => {
    await page.goto("about:blank");
    await page.goto(`${home}#${place}`);
    await sees(selector);
    for (const name of buttons) await press(name);
    if (buttons.length) await sees("dialog:last-of-type .primary:not([aria-disabled=true])");
  };
export const VIEWS = {
  overview: at("", "td a"),
  queue: at("queue=mail", '[aria-label="Recent history"] td'),
  webhooks: at("queue=partner.hooks", '[aria-label="Endpoints"] td'),
  job: at("queue=mail&job=welcome-3", "dialog td"),
  series: at("queue=reports&job=daily", "dialog dd"),
  search: at("find=user42", '[aria-label="History of this group"] td'),
  purge: at("queue=mail&state=dead", "td a", "Purge…"),
  settings: at("queue=mail", "td a", "Edit settings…"),
  put: at("queue=mail", "td a", "Put a job…"),
  payload: at("queue=mail&job=welcome-3", "dialog td", "Edit…"),
};
export const LOOKS = ["light", "dark"].flatMap((colorScheme) => [
  { name: `${colorScheme}-wide`, colorScheme, viewport: { width: 1180, height: 800 } },
  {
    name: `${colorScheme}-narrow`,
    colorScheme,
    viewport: { width: 360, height: 740 },
    hasTouch: true,
  },
]);
