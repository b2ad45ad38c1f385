// Shows the view that the address asks for, and keeps the bar at the top.

import { ignoreDoubleClicks, input, keepFocus, onSubmit } from "./lib/controls.js";
import { link, setToken, token } from "./lib/daemon.js";
import { find } from "./lib/dom.js";
import { hrefOf, placed } from "./lib/place.js";
import { watchLiveness } from "./panels/liveness.js";
import { overview } from "./views/overview.js";
import { queueView } from "./views/queue.js";
import { searchView } from "./views/search.js";
import { signIn } from "./views/sign-in.js";

const THEME_KEY = "delayq-theme";
const THEMES = ["auto", "light", "dark"];
const REVOKED = "The daemon no longer accepts your token. It may have been revoked or changed.";

const [bar, main, themeButton, signOutButton] = [".top", "main", "#theme", "#sign-out"].map(
  (part) => find(document, part),
);

let view = new AbortController();
/** Names the view; null while signing in. @type {string | null} */
let shown = null;
let overviewHref = "#";

/** @param {string} title @param {(ended: AbortSignal) => Node} build @param {string} firstFocus */
function show(title, build, firstFocus) {
  view.abort();
  view = new AbortController();
  signOutButton.hidden = !token();
  find(bar, "form").hidden = shown === null;
  document.title = title ? `${title} · delayq` : "delayq";
  main.replaceChildren(build(view.signal));
  scrollTo(0, 0);
  find(main, firstFocus).focus();
}

function showPlace() {
  const [queue, sought] = [placed("queue"), placed("find")];
  if (!queue && !sought) overviewHref = location.hash || "#";
  if (shown === (shown = hrefOf({ queue, sought }))) return;
  input(bar, "find").value = sought;
  if (queue) show(queue, (ended) => queueView(ended, queue, overviewHref), "h1");
  else if (sought) show(sought, (ended) => searchView(ended, sought, overviewHref), "h1");
  else show("", overview, "h1");
}

/** @param {string} reason */
function showSignIn(reason) {
  if (shown === null) return;
  shown = link.silentSince = null;
  setToken(null);
  show("Sign in", () => signIn(reason, showPlace), "input");
}

/** @param {string} theme */
function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  themeButton.title = themeButton.ariaLabel = `Theme: ${theme}`;
}

themeButton.addEventListener("click", () => {
  const at = THEMES.indexOf(document.documentElement.dataset.theme ?? "");
  const theme = THEMES[(at + 1) % THEMES.length];
  localStorage.setItem(THEME_KEY, theme);
  setTheme(theme);
});
onSubmit(bar, (values) => location.assign(hrefOf(values)));
signOutButton.addEventListener("click", () => showSignIn(""));
link.addEventListener("auth", () => showSignIn(token() ? REVOKED : ""));
addEventListener("hashchange", showPlace);

ignoreDoubleClicks();
keepFocus();
watchLiveness();
setTheme(localStorage.getItem(THEME_KEY) ?? THEMES[0]);
showPlace();
