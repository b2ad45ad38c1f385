// What a person does on the dashboard, and sees there.

import assert from "node:assert/strict";

export async function openVisitor(browser, settings = {}) {
  const context = await browser.newContext({ timezoneId: "Asia/Shanghai", ...settings });
  context.setDefaultTimeout(20_000);
  const page = await context.newPage();
  const troubles = [];
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("dialog", () => troubles.push("markup ran"));
  page.on("console", (line) => /Policy|Trusted/.test(line.text()) && troubles.push(line.text()));

  const button = (name) => page.getByRole("button", { name, exact: true }).last();
  const sees = (selector, hasText) =>
    page.locator(`${selector}:visible`, { hasText }).first().waitFor();
  const hasFocus = () => page.waitForFunction(() => document.activeElement !== document.body);
  const press = async (name) => {
    await button(name).click();
    await hasFocus();
  };
  return {
    page,
    button,
    press,
    sees,
    follow: (name, list) =>
      page
        .locator(list ? `[aria-label="${list}"]` : "body")
        .getByRole("link", { name, exact: true })
        .first()
        .click(),
    type: (label, text) => page.getByLabel(label).last().fill(text),
    seesRows: (list, ...keys) =>
      page.waitForFunction(
        ([label, wanted]) =>
          [...document.querySelectorAll(`[aria-label="${label}"] td:first-child`)]
            .map((cell) => cell.textContent)
            .join(" ") === wanted,
        [list, keys.join(" ")],
      ),
    async isTold(outcome) {
      await sees("#toast", outcome);
      await hasFocus();
    },
    // The second click of a double click, on what the first has put under the pointer.
    async clickAgain(name) {
      await button(name).hover();
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
    },
    async signIn(token) {
      await page.getByLabel("Token", { exact: true }).fill(token);
      await press("Sign in");
    },
    fitsWidth: async () =>
      assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)),
    async leave() {
      await context.close();
      assert.deepEqual(troubles, []);
    },
  };
}
