import { sparkline } from "./charts.js";
import { foreign, h } from "./dom.js";
import { filterLink } from "./filters.js";
import { ageOf, counted, number, plural, toneOf } from "./format.js";

const ENTITIES_SHOWN = 4;

/** The two-letter code of a language, where it has one: "fra" and "fr-CA" are both "fr". */
function languageOf(tag) {
  try {
    return new Intl.Locale(tag).language;
  } catch {
    return null;
  }
}

/** The headline in the first of the reader's languages that the story has, or else its main one. */
export function headlineOf({ headline, headlines = {}, entities = [] }) {
  const own = new Map(Object.entries(headlines).map(([code, text]) => [languageOf(code), text]));
  const preferred = navigator.languages.map((tag) => own.get(languageOf(tag))).find(Boolean);
  return preferred || headline || entities.join(", ") || "Untitled story";
}

export const headline = (story) =>
  h("h3.headline", { dir: "auto" }, h("a", { href: `/story/${story.id}` }, headlineOf(story)));

export const sagaLink = ({ saga, saga_stories: count }) =>
  count > 1 &&
  h("span", null, h("a", { href: `/saga/${saga}` }, `Saga of ${number(count)} stories`));

export const placeOf = ({ place }, query) =>
  place && h("span.place", null, filterLink("entity", place.value, query, place.text));

export const entitiesOf = (names, query) =>
  h(
    "ul.entities",
    null,
    names.map((name) => h("li", null, filterLink("entity", name, query))),
  );

/** The part of a card that changes as its story grows. Its size is fixed, so nothing moves. */
export const figures = (story) =>
  h(
    "div.figures",
    null,
    h(
      "p",
      { title: "Independent sources are publishers that ran an article of their own" },
      h("span", null, h("b", null, number(story.sources)), " ", plural(story.sources, "source")),
      h("span", null, story.reprints > 0 && counted(story.reprints, "reprint")),
    ),
    sparkline(story),
  );

/** One story in a list. Its links narrow `query`, and `more` goes at its foot. */
export const card = (story, query, ...more) =>
  h(
    "article.card",
    { "data-story": story.id },
    h(
      "div.about",
      null,
      h(
        "p.meta",
        null,
        placeOf(story, query),
        ageOf(story.last_seen),
        toneOf(story.tone),
        story.languages.length > 1 && h("span", null, counted(story.languages.length, "language")),
        sagaLink(story),
      ),
      headline(story),
      entitiesOf(story.entities.slice(0, ENTITIES_SHOWN), query),
      more,
    ),
    figures(story),
  );

/** A story in a narrow column, as an item of `ul.briefs`. */
export const brief = (story) =>
  h(
    "li",
    { "data-story": story.id },
    h("a", { href: `/story/${story.id}`, dir: "auto" }, headlineOf(story)),
    h("p.meta", null, foreign(counted(story.sources, "source")), ageOf(story.last_seen)),
  );
