import { get } from "../js/api.js";
import { sparkline } from "../js/charts.js";
import { columns, h, nodes, section } from "../js/dom.js";
import { filterLink } from "../js/filters.js";
import { clock, counted, dayAndClock, fullTime, number } from "../js/format.js";
import { entityLink, heading, jsonButton, tags } from "../js/insights.js";
import { redraw } from "../js/place.js";
import { empty } from "../js/states.js";

const NAMES_SHOWN = 8;
const THEMES_SHOWN = 3;

function burstCard(burst, known) {
  const stories = [
    ...new Map(nodes(burst.stories.map((id) => known[id])).map((s) => [s.id, s])).values(),
  ];
  const [main] = stories;
  const title =
    burst.headline || burst.names.join(", ") || burst.theme_labels.map((t) => t.text).join(", ");
  const names = burst.name_labels
    .slice(0, NAMES_SHOWN)
    .map(({ value, text }) => entityLink(value, text));
  const themes = burst.theme_labels
    .slice(0, THEMES_SHOWN)
    .map(({ value, text }) => h("span", null, filterLink("theme", value, undefined, text)));
  const began = dayAndClock(burst.first_seen);
  const ended = burst.last_seen === burst.first_seen ? "" : ` to ${clock(burst.last_seen)}`;
  const when = burst.active ? `Since ${began}` : began + ended;
  const usual = burst.expected < 1 ? "under 1" : number(Math.round(burst.expected));
  const others = stories
    .slice(1)
    .map(({ id, headline }) => h("p.note", { dir: "auto" }, h("a", { href: `/story/${id}` }, headline)));
  return h(
    "article.card",
    { "data-burst": burst.id },
    h(
      "div.about",
      null,
      h(
        "p.meta",
        null,
        h("span.place", null, when),
        stories.length > 1 && h("span", null, counted(stories.length, "story", "stories")),
        themes,
      ),
      h(
        "h3.headline",
        { dir: "auto" },
        main ? h("a", { href: `/story/${main.id}` }, title) : title,
      ),
      others,
      tags(names),
    ),
    h(
      "div.figures",
      null,
      h(
        "p",
        { title: "Sites that ran an article of their own, in up to three hours to the burst’s peak" },
        h("span", null, h("b", null, number(burst.sources)), " sources at its peak"),
        h("span", null, `${usual} expected`),
      ),
      main && sparkline(main),
    ),
  );
}

function lists({ has_history, bursts, stories }) {
  if (!has_history) {
    return empty(
      "No history yet",
      "Bursts are told from what came before, which takes over an hour of news.",
    );
  }
  if (!bursts.length)
    return empty(
      "Nothing is bursting",
      "No story has gained sources unusually fast in the last day.",
    );
  const part = (title, active) => {
    const cards = bursts
      .filter((burst) => burst.active === active)
      .map((burst) => burstCard(burst, stories));
    return cards.length > 0 && section(title, h("div", null, cards));
  };
  return [part("Bursting now", true), part("Earlier in the day", false)];
}

export default async function render() {
  const main = h("div");
  async function update() {
    const trends = await get("/api/trends");
    const meta = [trends.as_of && `As of ${fullTime(trends.as_of)}`];
    redraw(main, heading(meta, "Trends"), lists(trends));
  }
  await update();
  const about = section(
    "What makes a burst",
    h(
      "p.note",
      null,
      "A story gains sources far faster than its own past and the amount of news make likely. Only the dozen or so most striking of a day count.",
    ),
    h("p.note.gap", null, "Reprints do not count, so one wire story on many sites is no burst."),
    jsonButton("/api/trends"),
  );
  return { title: "Trends", content: columns(main, about), update };
}
