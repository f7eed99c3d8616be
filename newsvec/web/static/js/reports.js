// A story's articles, and why each is there.

import { get } from "./api.js";
import { foreign, h, outLink } from "./dom.js";
import { counted, percent, timeOf } from "./format.js";
import { languageName } from "./names.js";
import { moreButton } from "./states.js";

const PAGE = 25;
const EVIDENCE_SHOWN = 5;

export const titleOf = (article) => outLink(article.url, article.title || article.url);

export const likeLink = (article) =>
  h("a", { href: `/search?like=${article.id}` }, "More like this");

function why({ match, matched }, isAlone) {
  if (!match) return !isAlone && h("p.why", null, "Close to the story as a whole.");
  const { names, words, events } = match.evidence;
  const shared = [...new Set([...names, ...words])].slice(0, EVIDENCE_SHOWN).map(foreign);
  if (events.length) shared.push(counted(events.length, "GDELT event"));
  const title = "How likely it is that these two articles report one event";
  const other = outLink(matched.url, foreign(matched.title || matched.url));
  return h(
    "p.why",
    null,
    h("b", { title }, match.kind === "reprint" ? "Same text" : `${percent(match.score)} match`),
    shared.length
      ? shared.map((term, i) => [i ? ", " : "Shares ", term])
      : "Close in meaning, with no names or words in common",
    h("span.matched", null, "with ", foreign(matched.publisher), ": ", other),
  );
}

const reprints = (copies) =>
  h(
    "details.reprints",
    null,
    h("summary", null, counted(copies.length, "reprint")),
    h(
      "ul",
      null,
      copies.map((copy) =>
        h("li", null, outLink(copy.url, foreign(copy.publisher)), timeOf(copy.time)),
      ),
    ),
  );

const report = (article, isAlone) =>
  h(
    "li.report",
    { "data-article": article.id },
    h(
      "p.meta",
      null,
      h("span.place", null, foreign(article.publisher)),
      timeOf(article.time),
      article.updated && h("span", null, "updated ", timeOf(article.updated)),
      !["", "eng"].includes(article.language) && h("span", null, languageName(article.language)),
      article.reprint && h("span", null, "reprint"),
      h("span", null, likeLink(article)),
      h("span", null, h("a", { href: `/article/${article.id}` }, "Entities")),
    ),
    h("h3.headline", { dir: "auto" }, titleOf(article)),
    why(article, isAlone),
    article.reprints.length > 0 && reprints(article.reprints),
  );

/** The articles of a story, earliest first. New ones wait behind the button at the end. */
export async function reportList(storyId) {
  const list = h("ol.reports");
  const more = moreButton("Later articles", load);
  const fetchFrom = (offset, limit) => get(`/api/stories/${storyId}/articles`, { offset, limit });
  const shown = new Set();
  let offset = 0;
  let known = 0;

  async function load() {
    const page = await fetchFrom(offset, PAGE);
    if (page.total < known) return restart();
    known = page.total;
    offset += page.articles.length;
    const added = page.articles.filter(({ id }) => !shown.has(id) && shown.add(id));
    list.append(...added.map((article) => report(article, page.total === 1)));
    if (page.next != null || shown.size >= page.total) return page.next;
    return restart(); // A merge has put articles among those already shown.
  }

  function restart() {
    offset = known = 0;
    shown.clear();
    list.replaceChildren();
    return load();
  }

  /** `id` is the story that the page now shows. A merge, or its undoing, can change that. */
  async function update(id) {
    const moved = id !== storyId;
    storyId = id;
    const { total } = await fetchFrom(0, 1);
    if (moved || total < known) await restart();
    else known = total;
    more.hidden = known <= shown.size;
  }

  more.hidden = (await load()) == null;
  return { element: [list, more], update };
}
