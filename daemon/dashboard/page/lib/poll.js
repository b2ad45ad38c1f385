import { isRefusal, link } from "./daemon.js";
import { element, messageOf, setText } from "./dom.js";
import { watchPlace } from "./place.js";

const INTERVAL_MS = 1000;
// What costs the daemon much is asked for less often.
const REST_PER_WORK = 4;
const REST_MS_MAX = 30_000;
const TYPING_MS = 150;

/**
 * Run `load` now, and then each second while the tab is shown, until `ended` is aborted. It may
 * return a longer rest, or Infinity. A change that the page makes, or one of `keys` in the address,
 * starts it anew. Its failure is shown in `card`, whose other parts are then dimmed.
 * @param {AbortSignal} ended @param {HTMLElement} card @param {string[]} keys
 * @param {(signal: AbortSignal) => Promise<number | void>} load
 */
export function poll(ended, card, keys, load) {
  const notice = element("p", "notice");
  let run = new AbortController();
  let timer = 0;

  /** @param {number} afterMs */
  function restart(afterMs) {
    run.abort();
    clearTimeout(timer);
    if (!ended.aborted && afterMs < Infinity) timer = window.setTimeout(start, afterMs);
  }

  async function start() {
    run = new AbortController();
    const { signal } = run;
    const startedAt = performance.now();
    let restMs = INTERVAL_MS;
    try {
      restMs = (await load(signal)) ?? restMs;
      notice.remove();
    } catch (error) {
      if (signal.aborted) return;
      if (isRefusal(error, "denied") || isRefusal(error, "syntax")) restMs = REST_MS_MAX;
      if (!isRefusal(error, "offline")) {
        setText(notice, messageOf(error));
        if (!notice.parentNode) card.append(notice);
        card.hidden = false;
      }
    }
    if (signal.aborted || document.hidden) return;
    restart(
      Math.max(restMs, Math.min((performance.now() - startedAt) * REST_PER_WORK, REST_MS_MAX)),
    );
  }

  const options = { signal: ended };
  ended.addEventListener("abort", () => restart(Infinity));
  document.addEventListener("visibilitychange", () => document.hidden || restart(0), options);
  link.addEventListener("change", () => restart(0), options);
  watchPlace(ended, keys, () => restart(document.activeElement?.matches("input") ? TYPING_MS : 0));
  restart(0);
}
