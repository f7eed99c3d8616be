// A saga: the stories of one running affair, in the order in which they began.

import { get, refusal } from "../js/api.js";
import { figures, headline, headlineOf } from "../js/card.js";
import { columns, facts, h, section } from "../js/dom.js";
import { clock, day, dayAndClock, fullTime, number, timeOf } from "../js/format.js";
import { redraw } from "../js/place.js";
import { moreButton } from "../js/states.js";

const PAGE = 50;
const LONG = 20; // A saga with more stories opens on those that several sources ran.

const totals = (saga) =>
  facts({
    Stories: number(saga.total),
    Articles: number(saga.articles),
    "First seen": dayAndClock(saga.first_seen),
    "Last seen": dayAndClock(saga.last_seen),
  });

const step = (story) =>
  h(
    "li.report.step",
    { "data-story": story.id },
    h(
      "div",
      null,
      h(
        "p.meta",
        null,
        h(
          "time",
          { datetime: story.first_seen, title: fullTime(story.first_seen) },
          clock(story.first_seen),
        ),
        day(story.last_seen) !== day(story.first_seen) &&
          h("span", null, "until ", timeOf(story.last_seen)),
      ),
      headline(story),
    ),
    figures(story),
  );

const days = (stories) =>
  [...Map.groupBy(stories, (story) => day(story.first_seen))].map(([title, own]) =>
    section(title, h("ol.reports", null, own.map(step))),
  );

function tabs(id, all) {
  const tab = (label, query, current) =>
    h("a", { href: `/saga/${id}${query}`, "aria-current": current && "true" }, label);
  const links = [tab("Main stories", "", !all), tab("All stories", "?all", all)];
  return h("div.toolbar", null, h("nav.tabs", { "aria-label": "Stories shown" }, links));
}

export default async function render({ path: [id = ""], query }) {
  if (!/^[0-9a-f]{16}$/.test(id)) throw refusal("There is no such saga.", 404);
  const fetchSaga = (changes) => get(`/api/sagas/${id}`, changes);
  const saga = await fetchSaga({ limit: 1 });
  const hasMain = saga.total > LONG && saga.lead.sources > 1;
  const sources = hasMain && !query.has("all") ? 2 : 1;
  const fetchFrom = (offset, limit) => fetchSaga({ min_sources: sources, offset, limit });
  const [list, summary] = [h("div.timeline"), h("div", null, totals(saga))];
  const stories = new Map();
  let offset = 0;

  async function load() {
    const page = await fetchFrom(offset, PAGE);
    for (const story of page.stories) stories.set(story.id, story);
    redraw(list, days([...stories.values()]));
    offset += page.stories.length;
    return page.next;
  }

  const more = moreButton("Later stories", load);
  more.hidden = (await load()) == null;
  const head = h(
    "header.lead",
    null,
    h("p.meta", null, h("span.place", null, "Saga"), h("span", null, "under its largest story")),
    h("h1", { dir: "auto" }, headlineOf(saga.lead)),
  );
  return {
    title: `Saga: ${headlineOf(saga.lead)}`,
    content: columns(
      [head, hasMain && tabs(id, sources === 1), list, more],
      h("div.sticky", null, section("This saga", summary)),
    ),
    async update() {
      const latest = await fetchFrom(offset, 1);
      summary.replaceChildren(totals(latest));
      more.hidden = !latest.stories.length;
    },
  };
}
