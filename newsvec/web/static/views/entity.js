import { address, get } from "../js/api.js";
import { card } from "../js/card.js";
import { columns, foreign, h, section } from "../js/dom.js";
import { counted, number, percent } from "../js/format.js";
import { entityLink, entityTags, heading, jsonButton, meter } from "../js/insights.js";
import { navigate } from "../js/router.js";
import { empty } from "../js/states.js";
import { fieldHelp } from "../js/suggestions.js";

const NAMES_OFFERED = 40;
const EARLIER_SHOWN = 8;
const STORIES_SHOWN = 10;

const cards = (stories) =>
  h(
    "div",
    null,
    stories.map((story) => card(story)),
  );

function lookUp(name = "") {
  const field = h("input", {
    value: name,
    "aria-label": "Name",
    placeholder: "A name or a place",
    dir: "auto",
    required: true,
  });
  const submit = (event) => {
    event.preventDefault();
    navigate(address("/entity", { name: field.value.trim() }));
  };
  const { elements } = fieldHelp(field, () => "entity");
  const button = h("button.primary", null, "Look up");
  return h("form.editor", { onsubmit: submit }, field, button, elements);
}

async function start() {
  const { stories } = await get("/api/stories", { sort: "largest", limit: NAMES_OFFERED });
  const names = [...new Set(stories.flatMap((story) => story.entities.slice(0, 1)))];
  const about = "Who and what a name appears with, and how that has changed.";
  return h(
    "div.narrow",
    null,
    heading([], "Entities", about),
    lookUp(),
    names.length > 0 && section("In the news", entityTags(names)),
  );
}

/** A name may stand in headlines though no article's list of names has it. */
async function unknown({ name, suggestions }) {
  const words = { q: `"${name.replaceAll('"', "")}"`, sort: "largest" };
  const { stories, next } = await get("/api/stories", words, { limit: STORIES_SHOWN });
  const meta = [h("a", { href: "/entity" }, "Entities")];
  const unlisted = "No recent article has it in a list of names, so it has no neighbours.";
  const all = h("p.buttons", null, h("a.button", { href: address("/", words) }, "All of them"));
  return h(
    "div.narrow",
    null,
    stories.length
      ? heading(meta, name, unlisted)
      : heading(meta, ["No recent article names “", foreign(name), "”"]),
    lookUp(name),
    suggestions.length > 0 && section("Did you mean", entityTags(suggestions)),
    stories.length > 0 && section("Stories with these words", cards(stories), next && all),
  );
}

function neighbourTable({ articles, neighbours, gained, lost }) {
  const none = articles
    ? "Too few independent sources agree for any neighbour to be steady."
    : "No article names it in this period.";
  const rows = neighbours.map(({ name, closeness, steadiness }) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, entityLink(name), gained.includes(name) && h("mark", null, "new")),
      h("td", null, h("div", null, meter(closeness), closeness.toFixed(2))),
      h("td", null, percent(steadiness)),
    ),
  );
  const head = h(
    "tr",
    null,
    ["Name", "Closeness", "Steadiness"].map((text) => h("th", { scope: "col" }, text)),
  );
  return [
    rows.length
      ? h("table.neighbours", null, h("thead", null, head), h("tbody", null, rows))
      : h("p.note", null, none),
    lost.length > 0 && h("div.lost", null, h("span.note", null, "No longer"), entityTags(lost)),
  ];
}

function otherPeriod({ period, articles, neighbours }) {
  const names = neighbours.slice(0, EARLIER_SHOWN).map(({ name }) => name);
  const note = `${counted(articles, "article")}${articles && !names.length ? ", and no steady neighbour" : ""}`;
  return section(period, h("p.note", null, note), entityTags(names));
}

function profile({ name, periods, stories }) {
  // A period that has only just begun says little, so the last one that says anything leads.
  const lead =
    periods.find(({ neighbours }) => neighbours.length) ?? periods.find(({ articles }) => articles);
  const meta = [
    h("a", { href: "/entity" }, "Entities"),
    `in ${number(lead.articles)} of ${counted(lead.read, "article")} of ${lead.period}`,
  ];
  const all = h(
    "p.buttons",
    null,
    h("a.button", { href: address("/", { entity: name }) }, "All its stories"),
    h("a.button", { href: address("/feed.atom", { entity: name }) }, "Atom"),
  );
  const own = stories.length
    ? [cards(stories), all]
    : empty("No current story", "None in the window is about it.");
  const about =
    "Closeness is how much two names keep to the same articles. Steadiness is how often a neighbour stays when the sites are drawn again at random. Those under half are hidden.";
  return columns(
    [
      heading(meta, name),
      section(`Neighbours in ${lead.period}`, neighbourTable(lead)),
      section("Stories", own),
    ],
    [
      lookUp(),
      periods.filter((period) => period !== lead).map(otherPeriod),
      section(
        "Reading the table",
        h("p.note", null, about),
        jsonButton(address("/api/entities", { name })),
      ),
    ],
  );
}

export default async function render({ query }) {
  const name = query.get("name")?.trim();
  if (!name) return { title: "Entities", content: await start() };
  const entity = await get("/api/entities", { name });
  return { title: entity.name, content: entity.found ? profile(entity) : await unknown(entity) };
}
