// Says whether the figures are live and, if not, how old they are.

import { link } from "../lib/daemon.js";
import { find, setText } from "../lib/dom.js";
import { span } from "../lib/format.js";

const SILENT_MS_MAX = 2000;
const CHECK_MS = 500;
// A request on a dead connection may hang for minutes, so all are made anew this often.
const RETRY_MS = 10_000;

export function watchLiveness() {
  const [status, warning] = ["#link", "#stale"].map((part) => find(document, part));
  let retriedAt = 0;

  function show() {
    const silentMs = Date.now() - (link.silentSince ?? Date.now());
    const isStale = silentMs > SILENT_MS_MAX;
    const wasStale = !warning.hidden;
    status.className = `link ${isStale ? "danger" : "good"}`;
    setText(status, isStale ? "Not live" : link.answeredAt ? "Live" : "");
    warning.hidden = !isStale;
    document.body.classList.toggle("offline", isStale);
    const age = link.answeredAt
      ? `These figures are ${span(Date.now() - link.answeredAt)} old.`
      : "";
    setText(find(warning, "span"), age);
    // An open dialog covers the warning, and so repeats it.
    for (const dialog of document.querySelectorAll("dialog"))
      dialog.dataset.warning = isStale ? `The daemon is not answering. ${age}` : "";
    if (isStale ? Date.now() - retriedAt > RETRY_MS && silentMs > RETRY_MS : wasStale) {
      retriedAt = Date.now();
      link.dispatchEvent(new Event("change"));
    }
  }
  link.addEventListener("answer", show);
  setInterval(() => document.hidden || show(), CHECK_MS);
}
