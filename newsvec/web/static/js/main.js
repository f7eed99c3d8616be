// The frame around every view: navigation, search, and the state of the feed.

import { address } from "./api.js";
import { h, nodes } from "./dom.js";
import { withCountryCodes } from "./filters.js";
import { number } from "./format.js";
import { live, start as connect } from "./live.js";
import { firstInSight } from "./place.js";
import { currentView, navigate, start as route } from "./router.js";
import { loading } from "./states.js";
import { problems, verdict } from "./verdict.js";

// Each is the name of a file in views/, its label, and its address.
const SECTIONS = [
  ["stories", "Stories", "/"],
  ["trends", "Trends", "/trends"],
  ["alerts", "Alerts", "/alerts"],
  ["topics", "Topics", "/topics"],
  ["entity", "Entities", "/entity"],
  ["map", "Map", "/map"],
  ["health", "Health", "/health"],
];

const CATCHING_UP_RECORDS = 30_000;

const byId = (id) => document.getElementById(id);
const searchBox = byId("search").elements.q;

function drawNavigation() {
  const links = SECTIONS.map(([view, label, href]) =>
    h("a", { href, "aria-current": view === currentView() && "page" }, label),
  );
  byId("nav").replaceChildren(...links);
  // A feed reader that is given a page's address looks for its feed here.
  const watchlist = new URLSearchParams(currentView() === "stories" ? location.search : "");
  const feed = address("/feed.atom", withCountryCodes(watchlist));
  for (const link of document.querySelectorAll(".atom")) link.href = feed;
  const searching = currentView() === "search";
  searchBox.value = (searching && new URLSearchParams(location.search).get("q")) || "";
}

function notices({ connected, refusal, status }) {
  const { generated, behind } = status ?? {};
  const info = (title, text) => ({ kind: "info", title, text });
  return nodes(
    problems(live),
    connected && refusal && info("The server is busy", "This page updates every 10 seconds."),
    behind > CATCHING_UP_RECORDS && info("Catching up", `${number(behind)} records to go.`),
    generated && info("This news is generated", "Every person, place and site is fictional."),
  );
}

function drawStatus() {
  const { kind, label } = verdict(live);
  [byId("pulse").dataset.state, byId("pulse").textContent] = [kind, label];
  const banners = notices(live).map(({ kind, title, text }) =>
    h(
      "div.notice",
      { "data-state": kind },
      h("p.page", null, h("strong", null, `${title}.`), " ", text),
    ),
  );
  // Screen readers announce each redrawing, so it waits for a change.
  if (banners.map((banner) => banner.textContent).join("") !== byId("notices").textContent) {
    byId("notices").replaceChildren(...banners);
  }
}

function moveAmongStories(step) {
  const links = [...document.querySelectorAll(".card .headline a")];
  const at = links.findIndex((link) => link.closest(".card").contains(document.activeElement));
  (at < 0 ? (firstInSight(links) ?? links[0]) : links[at + step])?.focus();
}

const KEYS = {
  "/": () => searchBox.select(),
  j: () => moveAmongStories(1),
  k: () => moveAmongStories(-1),
};

document.addEventListener("keydown", (event) => {
  const taken = event.target.matches("input, select") || event.ctrlKey || event.metaKey;
  if (taken || event.altKey || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  const filters = currentView() === "search" ? location.search : "";
  if (!searchBox.value.trim()) return;
  navigate(address("/search", filters, { q: searchBox.value.trim(), like: null }));
  byId("view").focus({ preventScroll: true });
});

for (const type of ["navigated", "drawn"]) addEventListener(type, drawNavigation);
live.addEventListener("change", drawStatus);
drawNavigation();
byId("view").replaceChildren(loading());
await connect();
route();
