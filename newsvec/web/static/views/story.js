import { get, refusal } from "../js/api.js";
import { brief, entitiesOf, headlineOf, placeOf, sagaLink } from "../js/card.js";
import { shares, timeline } from "../js/charts.js";
import { columns, facts, foreign, h, nodes, outLink, section } from "../js/dom.js";
import { filterLink } from "../js/filters.js";
import { ageOf, counted, dayAndClock, exactSpan, number, toneOf } from "../js/format.js";
import { regionName } from "../js/names.js";
import { redraw } from "../js/place.js";
import { reportList } from "../js/reports.js";
import { later } from "../js/states.js";

const ROWS_SHOWN = 6;
const THEMES_SHOWN = 10;

const heading = (story) =>
  h(
    "header.lead",
    null,
    h(
      "p.meta",
      null,
      placeOf(story),
      h("span", null, "updated ", ageOf(story.last_seen)),
      story.archived && h("span", null, "archived: only headlines and links are kept"),
      toneOf(story.tone),
      sagaLink(story),
    ),
    h("h1", { dir: "auto" }, headlineOf(story)),
    entitiesOf(story.entities),
  );

function overview(story) {
  const totals = facts({
    "Independent sources": number(story.sources),
    Reprints: number(story.reprints),
    Articles: number(story.articles),
    "First seen": dayAndClock(story.first_seen),
  });
  totals.classList.add("large");
  return h("div.overview", null, totals, timeline(story));
}

const siteRow = ({ source, url }, ...rest) => h("li", null, outLink(url, foreign(source)), rest);

/** The first sites and their delays. Of many that are tied, the rest are folded away. */
function firstToReport({ first, tied }) {
  if (!first.length) return null;
  const start = Date.parse(first[0].time);
  const leaders = tied.length > 1 ? tied : first.slice(0, 1);
  const behind = first.filter(({ source }) => !leaders.some((site) => site.source === source));
  const lead = (site) =>
    siteRow(site, h("span", null, tied.length > 1 ? "tied" : dayAndClock(site.time)));
  const follow = (site) =>
    siteRow(site, h("span", null, `+${exactSpan(Date.parse(site.time) - start)}`));
  const rows = [...leaders.map(lead), ...behind.map(follow)];
  const rest = rows.slice(ROWS_SHOWN);
  const notes = nodes(
    tied.length > 1 && `${number(tied.length)} sites are tied for first, at ${dayAndClock(start)}.`,
    first.some((site) => site.by_page) && "Times are the pages’ own, or else when they were found.",
  );
  return section(
    "Who had it first",
    notes.length > 0 && h("p.note", null, notes.join(" ")),
    h("ol.rows.first", null, rows.slice(0, ROWS_SHOWN)),
    rest.length > 0 &&
      h(
        "details.fold",
        null,
        h("summary", null, counted(rest.length, "more site")),
        h("ol.rows.first", null, rest),
      ),
  );
}

function spread(title, facet, counts, story) {
  const rows = counts
    .slice(0, ROWS_SHOWN)
    .map(({ value, articles }) => ({ label: filterLink(facet, value), value: articles }));
  const others = counts
    .slice(ROWS_SHOWN, 3 * ROWS_SHOWN)
    .map(({ value }) => h("li", null, filterLink(facet, value)));
  const rest = others.length > 0 && h("ul.entities", null, others);
  return rows.length > 0 && section(title, shares(rows, story.articles), rest);
}

function publishedIn({ profile, articles: total }) {
  const rows = profile.published_in.map(({ value, articles }) => ({
    label: h("span", null, regionName(value)),
    value: articles,
  }));
  const note = h("p.note", null, "By the sites’ domains. Those such as .com do not tell.");
  return (
    rows.length > 0 && section("Published in", shares(rows.slice(0, 2 * ROWS_SHOWN), total), note)
  );
}

function themes({ theme_labels }) {
  const links = theme_labels
    .slice(0, THEMES_SHOWN)
    .map(({ value, text }) => h("li", null, filterLink("theme", value, undefined, text)));
  return links.length > 0 && section("Themes", h("ul.entities", null, links));
}

function events(coded) {
  const distinct = coded.filter(
    (event, i) => coded.findIndex((e) => e.description === event.description) === i,
  );
  const rows = distinct
    .slice(0, ROWS_SHOWN)
    .map(({ description, place_label, mentions }) =>
      h(
        "li",
        null,
        foreign(description),
        h(
          "p.meta",
          null,
          place_label && foreign(place_label),
          h("span", null, counted(mentions, "article")),
        ),
      ),
    );
  const note = h("p.note", null, "Machine-coded by GDELT from the text, and often wrong.");
  return rows.length > 0 && section("Events", note, h("ul.events", null, rows));
}

async function related(story) {
  const { stories } = await get(`/api/stories/${story.id}/related`);
  if (!stories.length) return h("p.note", null, "No other story is close to this one.");
  return h(
    "ul.briefs",
    null,
    stories.map((result) => brief(result.story)),
  );
}

const profile = (story) =>
  nodes(
    spread("Languages", "language", story.profile.languages, story),
    publishedIn(story),
    spread("Countries named", "country", story.profile.countries, story),
    events(story.events),
    themes(story.profile),
  );

export default async function render({ path: [id = ""] }) {
  if (!/^[0-9a-f]{16}$/.test(id)) throw refusal("There is no such story.", 404);
  const fetchStory = () => get(`/api/stories/${encodeURIComponent(id)}`);
  let story = await fetchStory();
  const reports = await reportList(story);
  const [summary, values] = [h("div.summary"), h("div")];
  function draw() {
    redraw(summary, heading(story), overview(story), firstToReport(story.profile));
    redraw(values, profile(story));
  }
  draw();
  const side = [
    values,
    section(
      "Related stories",
      later(() => related(story)),
    ),
  ];
  return {
    get title() {
      return headlineOf(story);
    },
    content: columns([summary, section("Articles, earliest first", reports.element)], side),
    async update() {
      story = await fetchStory();
      await reports.update(story.id);
      draw();
    },
  };
}
