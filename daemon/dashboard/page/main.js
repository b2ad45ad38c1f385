// Shows the view that the address asks for, and keeps the bar at the top.

import { forgetToken, hasToken, link } from "./lib/daemon.js";
import { find, ignoreDoubleClicks, setText } from "./lib/dom.js";
import { currentPlace } from "./lib/place.js";
import { overview } from "./views/overview.js";
import { queueView } from "./views/queue.js";
import { signIn } from "./views/sign-in.js";

const THEME_KEY = "delayq-theme";
const THEMES = ["auto", "light", "dark"];

const main = find(document, "main");
const themeButton = find(document, "#theme");
const signOutButton = find(document, "#sign-out");

ignoreDoubleClicks();

let view = new AbortController();
/** Empty for the overview, and null while signing in. @type {string | null} */
let shownQueue = null;

/** @param {(ended: AbortSignal) => Node} build @param {string} firstFocus */
function show(build, firstFocus) {
  view.abort();
  view = new AbortController();
  signOutButton.hidden = !hasToken();
  document.title = shownQueue ? `${shownQueue} · delayq` : "delayq";
  main.replaceChildren(build(view.signal));
  find(main, firstFocus).focus();
}

function showPlace() {
  const { queue } = currentPlace();
  if (queue === shownQueue) return;
  shownQueue = queue;
  show((ended) => (queue ? queueView(ended, queue) : overview(ended)), "h1");
}

/** @param {string} text @param {string} tone */
function showLink(text, tone) {
  const status = find(document, "#link");
  status.className = `link ${tone}`;
  setText(status, text);
  document.body.classList.toggle("offline", tone === "danger");
}

function showSignIn() {
  if (shownQueue === null) return;
  shownQueue = null;
  forgetToken();
  showLink("", "");
  show(() => signIn(showPlace), "input");
}

/** @param {string} theme */
function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  themeButton.textContent = `Theme: ${theme}`;
}

themeButton.addEventListener("click", () => {
  const at = THEMES.indexOf(document.documentElement.dataset.theme ?? "");
  const theme = THEMES[(at + 1) % THEMES.length];
  localStorage.setItem(THEME_KEY, theme);
  setTheme(theme);
});
signOutButton.addEventListener("click", showSignIn);
link.addEventListener("auth", showSignIn);
link.addEventListener("online", () => showLink("Live", "good"));
link.addEventListener("offline", () => showLink("Reconnecting…", "danger"));
addEventListener("hashchange", showPlace);

setTheme(localStorage.getItem(THEME_KEY) ?? THEMES[0]);
showPlace();
