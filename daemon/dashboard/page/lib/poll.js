import { isRefusal } from "./daemon.js";
import { messageOf, toast } from "./dom.js";

const INTERVAL_MS = 1000;
// What costs the daemon much is asked for less often.
const REST_PER_WORK = 4;
const REST_MS_MAX = 10_000;

/**
 * Run `refresh` now, and then each second while the tab is shown, until `ended` is aborted or
 * `refresh` returns false. Returns a function that drops the run under way and starts again.
 * @param {AbortSignal} ended
 * @param {(signal: AbortSignal) => Promise<boolean | void>} refresh
 * @param {(error: unknown) => void} [onError]
 */
export function poll(ended, refresh, onError = (error) => toast(messageOf(error), "danger")) {
  let run = new AbortController();
  let timer = 0;
  let goesOn = true;

  function halt() {
    run.abort();
    clearTimeout(timer);
  }

  async function start() {
    halt();
    if (ended.aborted) return;
    run = new AbortController();
    const { signal } = run;
    const startedAt = performance.now();
    try {
      goesOn = (await refresh(signal)) !== false;
    } catch (error) {
      if (signal.aborted) return;
      goesOn = !isRefusal(error, "denied") && !isRefusal(error, "syntax");
      if (!isRefusal(error, "offline") && !isRefusal(error, "auth")) onError(error);
    }
    if (!goesOn || signal.aborted || document.hidden) return;
    const restMs = Math.min((performance.now() - startedAt) * REST_PER_WORK, REST_MS_MAX);
    timer = window.setTimeout(start, Math.max(INTERVAL_MS, restMs));
  }

  ended.addEventListener("abort", halt);
  const onShown = () => goesOn && !document.hidden && start();
  document.addEventListener("visibilitychange", onShown, { signal: ended });
  start();
  return start;
}

/**
 * For a panel that a token may not be allowed to see: it is then left out.
 * @param {HTMLElement[]} panels
 */
export const hideIfDenied = (...panels) => (/** @type {unknown} */ error) => {
  if (isRefusal(error, "denied")) panels.forEach((panel) => (panel.hidden = true));
  else toast(messageOf(error), "danger");
};
