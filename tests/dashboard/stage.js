// Tests that each have a daemon, a connection to it and a visitor of their own.

import { after, test } from "node:test";
import { launchBrowser, openWire, startDaemon } from "../http/rig.js";
import { openVisitor } from "../http/visitor.js";

export const program = process.env.DELAYQD;
export const browser = await launchBrowser();
after(() => browser.close());

export function scene(name, { flags = [], settings = {}, token }, play) {
  test(name, async (context) => {
    const daemon = await startDaemon(program, ...flags);
    const wires = [];
    const dial = (onJob) => wires[wires.push(openWire(daemon.port, onJob)) - 1];
    const visitor = await openVisitor(browser, settings);
    const visit = (place) => visitor.page.goto(`${daemon.home}#${place}`);
    context.after(async () => {
      daemon.child.kill("SIGCONT");
      await visitor.leave();
      wires.forEach((wire) => wire.close());
      await daemon.stop();
    });
    const wire = dial();
    if (token) await wire.ask(`AUTH ${token}`);
    await play({ ...visitor, visitor, visit, daemon, dial, wire });
  });
}
