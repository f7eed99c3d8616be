// Draws the view that the address names. `/story/abc` is drawn by views/story.js.
//
// A view's default export takes `{ path, query }`, the rest of the path as a list and the
// URLSearchParams. It returns `{ title, content, update }`. If there is an `update`, it is called
// whenever the server has news while the view is shown, and should draw with `redraw` of place.js.

import { refusal, unreachable } from "./api.js";
import { nodes } from "./dom.js";
import { refreshAges } from "./format.js";
import { live } from "./live.js";
import { currentPlace, loadAsFarAs, returnTo } from "./place.js";
import { failure, loading, settled } from "./states.js";

const KEPT_VIEWS = 12;
const SLOW_MS = 150;
const UPDATE_GAP_MS = 1000;
const SERVER_PATHS = /^\/(api\/|static\/|docs$|feed\.atom$|metrics$)/;

const main = document.getElementById("view");
const kept = new Map(); // By history entry, so that Back finds a view just as it was left.
let shown, wanted, updating, importWasCutOff;

export const currentView = () => location.pathname.split("/")[1] || "stories";

export function navigate(url) {
  const same = new URL(url, location).href === location.href;
  history[same ? "replaceState" : "pushState"](null, "", url);
  return show();
}

async function viewModule() {
  try {
    return await import(`../views/${currentView()}.js`);
  } catch (error) {
    const page = await fetch(location.origin + location.pathname).catch(() => null);
    if (page?.status === 404) throw refusal("There is no such page.", 404);
    if (page && !importWasCutOff) throw error;
    if (page) location.reload(); // Browsers never try a failed import again.
    importWasCutOff = true;
    throw unreachable();
  }
}

async function build() {
  const version = live.connected ? live.status.version : null;
  try {
    const { default: render } = await viewModule();
    const path = location.pathname.split("/").slice(2).map(decodeURIComponent);
    const view = await render({ path, query: new URLSearchParams(location.search) });
    return Object.assign(view, { version });
  } catch (error) {
    if (!error.status) console.error(error);
    return { title: "Not available", content: failure(error, show), failed: true, version };
  }
}

// Each history entry's place is kept for as long as the tab is, so that a reload finds it too.
// A browser may refuse storage, which costs only that.
function savePlace() {
  if (!shown || shown.failed) return;
  shown.place = currentPlace();
  try {
    sessionStorage.setItem(`place ${shown.key}`, JSON.stringify(shown.place));
  } catch {}
}

function savedPlace(key) {
  try {
    return JSON.parse(sessionStorage.getItem(`place ${key}`));
  } catch {
    return null;
  }
}

/** Bring a view that was drawn afresh to where its reader was. */
async function resume(view, place) {
  for (const wait of [null, settled]) {
    const scroll = scrollY;
    await wait?.();
    if (shown !== view || scrollY !== scroll) return; // The reader has moved on.
    await loadAsFarAs(place);
    if (shown === view) returnTo(place);
  }
}

const drawTitle = () => shown && (document.title = `${shown.title} · newsvec`);

async function show() {
  if (!history.state) history.replaceState({ key: Math.random() }, "");
  const { key } = (wanted = history.state);
  savePlace();
  shown = null;
  dispatchEvent(new Event("navigated"));
  const slow = setTimeout(() => main.replaceChildren(loading()), SLOW_MS);
  const view = kept.get(key) ?? Object.assign(await build(), { key });
  clearTimeout(slow);
  if (wanted.key !== key) return;
  if (!view.failed) kept.set(key, view);
  if (kept.size > KEPT_VIEWS) kept.delete(kept.keys().next().value);
  const fromContent = main.contains(document.activeElement);
  shown = view;
  drawTitle();
  main.replaceChildren(...nodes(view.content));
  if (fromContent) main.focus({ preventScroll: true });
  dispatchEvent(new Event("drawn"));
  scrollTo(0, 0);
  const saved = !view.failed && savedPlace(key);
  if (view.place) returnTo(view.place);
  else if (saved) await resume(view, saved);
  update();
}

async function update() {
  refreshAges();
  const view = shown;
  if (updating || !view || !live.connected || view.version === live.status.version) return;
  updating = true;
  const { version } = live.status;
  try {
    await (view.failed ? show() : view.update?.());
    view.version = version;
    refreshAges();
    drawTitle();
  } catch (error) {
    console.warn("The view will be updated later.", error);
  }
  setTimeout(() => {
    updating = false;
    update();
  }, UPDATE_GAP_MS);
}

function followLink(event) {
  const link = event.target.closest("a[href]");
  const modified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!link || modified || link.getAttribute("target")) return;
  const url = new URL(link.getAttribute("href"), location);
  if (url.origin !== location.origin || SERVER_PATHS.test(url.pathname)) return;
  event.preventDefault();
  if (url.hash) document.getElementById(url.hash.slice(1))?.focus();
  else navigate(url.pathname + url.search);
}

export function start() {
  history.scrollRestoration = "manual";
  document.addEventListener("click", followLink);
  addEventListener("popstate", show);
  addEventListener("pagehide", savePlace);
  live.addEventListener("change", () => {
    // A server that comes back may have restarted, and counts its versions afresh.
    if (!live.connected) for (const view of nodes(shown, [...kept.values()])) view.version = null;
    update();
  });
  show();
}
