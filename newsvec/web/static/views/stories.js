import { address, get } from "../js/api.js";
import { slotChart } from "../js/charts.js";
import { coverageChart } from "../js/coverage.js";
import { columns, facts, h, section } from "../js/dom.js";
import { filterControls, isFiltered, withoutMistakes } from "../js/filters.js";
import { dayAndClock, number } from "../js/format.js";
import { storyList } from "../js/list.js";
import { live } from "../js/live.js";
import { empty } from "../js/states.js";

const PAGE = 30;
const PER_SAGA = 3;
const SLOTS_SHOWN = 48;
const SORTS = { rising: "Rising", largest: "Largest", newest: "Newest" };

function sortTabs(query, current) {
  const tabs = Object.entries(SORTS).map(([sort, label]) => {
    const href = address("/", query, { sort: sort === "rising" ? null : sort });
    return h("a", { href, "aria-current": sort === current && "true" }, label);
  });
  return h("nav.tabs", { "aria-label": "Sort" }, tabs);
}

function noStories(query) {
  if (!isFiltered(query)) {
    return empty("No stories yet", "They will appear here as soon as the first slot is read.");
  }
  const clear = h("a", { href: "/" }, "Clear the filters");
  return empty("No story passes these filters", "Any that does will appear here. ", clear);
}

async function feedSummary() {
  const { slots } = await get("/api/slots", { limit: SLOTS_SHOWN });
  const { last_slot: slot, window, model } = live.status ?? {};
  if (!slots.length || !slot) return [h("p.note", null, "No slot has been read yet.")];
  const gaps = slots.filter(({ status }) => ["missing", "partial"].includes(status)).length;
  return [
    slotChart(slots, SLOTS_SHOWN),
    facts({
      "Last slot": dayAndClock(slot),
      "Gaps in 12 h": gaps ? number(gaps) : "None",
      "Articles in window": number(window),
      Model: h("code", null, model),
    }),
  ];
}

function following(query) {
  const stream = address("/api/stream", query, { sort: null, limit: null, after: null });
  return section(
    "Follow this list",
    h("p.note", null, "The filters are in the address, so a bookmark is a watchlist."),
    h(
      "p.buttons",
      null,
      h("a.button", { href: address("/feed.atom", query) }, "Atom"),
      h("a.button", { href: address("/api/stories", query) }, "JSON"),
      h("a.button", { href: stream }, "Event stream"),
    ),
  );
}

async function draw(query, mistake) {
  const sort = query.get("sort") ?? "rising";
  const feed = h("div");
  const drawFeed = async () => feed.replaceChildren(...(await feedSummary()));
  // Whoever asks for a subject wants all of its stories.
  const perSaga = query.has("q") || query.has("entity") ? null : PER_SAGA;
  const listing = storyList(query, PAGE, () => noStories(query), perSaga);
  const charting = isFiltered(query) ? coverageChart(query) : null;
  const [list, coverage] = await Promise.all([listing, charting, drawFeed()]);
  const filters = filterControls(query, { mistake });
  const title = `${SORTS[sort]} stories`;
  const main = [
    h("h1.unseen", null, title),
    h("div.toolbar", null, sortTabs(query, sort), filters.button),
    filters.panel,
    coverage?.element,
    list.element,
  ];
  return {
    title,
    content: columns(main, h("div.sticky", null, section("The feed", feed), following(query))),
    update: () => Promise.all([list.update(), coverage?.update(), drawFeed()]),
  };
}

export default ({ query }) => withoutMistakes(query, draw);
