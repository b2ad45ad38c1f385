// Showing, saving and changing a payload.

import { announce, input, onSubmit } from "../lib/controls.js";
import { binary, call, jobPath } from "../lib/daemon.js";
import { openDialog } from "../lib/dialog.js";
import { element, find, findAs } from "../lib/dom.js";
import { bytes } from "../lib/format.js";

/** @typedef {import("../lib/replies.js").Job} Job */

export const SHOWN_CHARACTERS_MAX = 100_000;
// No daemon takes more.
const FILE_BYTES_MAX = 4 * 2 ** 20;

/** @param {Job} job */
const blobOf = ({ payload = "", payload_base64: base64 }) =>
  new Blob([base64 ? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)) : payload], {
    type: "application/octet-stream",
  });

/** As it was put: parsing JSON to indent it would change its numbers. @param {Job} job */
export function payloadOf(job) {
  const text = job.payload_base64 ?? job.payload ?? "";
  const notes = [bytes(blobOf(job).size)];
  if (job.payload_base64) notes.push("not UTF-8, so shown as base64");
  if (text.length > SHOWN_CHARACTERS_MAX) notes.push("only its start is shown");
  return { text: text.slice(0, SHOWN_CHARACTERS_MAX), note: notes.join(", ") };
}

/** @param {Job} job */
export function download(job) {
  const href = URL.createObjectURL(blobOf(job));
  Object.assign(element("a"), {
    href,
    download: `${job.id}.${job.payload_base64 ? "bin" : "txt"}`,
  }).click();
  URL.revokeObjectURL(href);
}

/** The file that was chosen, or else the text. @param {HTMLElement} dialog */
export async function payloadIn(dialog) {
  const file = input(dialog, "file").files?.[0];
  if (!file) return { payload: findAs(dialog, "textarea", HTMLTextAreaElement).value };
  if (file.size > FILE_BYTES_MAX) throw new Error(`A payload is at most ${bytes(FILE_BYTES_MAX)}.`);
  return { payload_base64: btoa(binary(new Uint8Array(await file.arrayBuffer()))) };
}

/** @param {Job} job */
export function editPayload(job) {
  const dialog = openDialog("payload");
  const { payload } = job;
  // A text box would change carriage returns unasked.
  const isText =
    payload !== undefined && payload.length <= SHOWN_CHARACTERS_MAX && !payload.includes("\r");
  findAs(dialog, "textarea", HTMLTextAreaElement).value = isText ? payload : "";
  find(dialog, "label").hidden = !isText;
  find(dialog, ".only-file").hidden = isText;
  input(dialog, "file").required = !isText;
  onSubmit(dialog, async () => {
    /** @type {{late: boolean}} */
    const { late } = await call("PATCH", jobPath(job.queue, job.id), await payloadIn(dialog));
    dialog.close();
    announce(`Saved the payload.${late ? " A delivery of the old one may have started." : ""}`);
  });
}
