import { announce, input, onSubmit } from "../lib/controls.js";
import { pathOf, postInZone } from "../lib/daemon.js";
import { openDialog } from "../lib/dialog.js";
import { moment } from "../lib/format.js";
import { payloadIn } from "./payload.js";

/** @param {string} firstQueue */
export function putJob(firstQueue) {
  const dialog = openDialog("put");
  input(dialog, "queue").value = firstQueue;
  onSubmit(dialog, async ({ queue, when, id, group, url }) => {
    const members = { when, id: id || null, group: group || null, url: url || null };
    /** @type {{id: string, due_ms: number}} */
    const job = await postInZone(pathOf(queue, "jobs"), {
      ...members,
      ...(await payloadIn(dialog)),
    });
    dialog.close();
    announce(`Put ${job.id}, due ${moment(job.due_ms)}.`);
  });
}
