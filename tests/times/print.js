const time = new Date(1803936615250);
const exact = "instant 1803936615250000";
const whole = "instant 1803936615000000";

for (const zone of ["UTC", "Europe/Paris", "America/Sao_Paulo"]) {
  process.env.TZ = zone;
  const shown = `local ${(1803936615 - time.getTimezoneOffset() * 60) * 1e6}`;
  const rows = [
    [exact, time.toISOString()],
    [whole, time.toString()],
    [whole, time.toUTCString()],
    [shown, time.toLocaleString("sv-SE")],
    [shown, time.toLocaleString("en-US", { dateStyle: "medium", timeStyle: "medium" })],
    ["*order of day, month and year*", time.toLocaleString("en-US")],
    ["*order of day, month and year*", time.toLocaleString("de-DE")],
    ["*needs a time of day*", time.toDateString()],
    ["*write @1803936615250ms", time.getTime()],
  ];
  for (const row of rows) console.log(row.join("\t"));
}
for (const unitDisplay of /** @type {const} */ (["long", "short", "narrow"])) {
  const hours = new Intl.NumberFormat("en", { style: "unit", unit: "hour", unitDisplay });
  console.log(`delay 5400000000\t${hours.format(1.5)}`);
}
