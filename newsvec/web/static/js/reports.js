// A story's articles, and why each is there.

import { get } from "./api.js";
import { foreign, h, outLink } from "./dom.js";
import { counted, percent, timeOf } from "./format.js";
import { languageName } from "./names.js";
import { redraw } from "./place.js";
import { moreButton } from "./states.js";

const PAGE = 25;
const MAX_PAGE = 100;
const EVIDENCE_SHOWN = 5;

export const titleOf = (article) => outLink(article.url, article.title || article.url);

export const likeLink = (article) =>
  h("a", { href: `/search?like=${article.id}` }, "More like this");

function why({ match, matched }, needsNoReason) {
  if (!match) return !needsNoReason && h("p.why", null, "Close to the story as a whole.");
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

const report = (article, needsNoReason) =>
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
    why(article, needsNoReason),
    article.reprints.length > 0 && reprints(article.reprints),
  );

/** The articles of a story, earliest first, with a button for more. */
export async function reportList({ id: storyId, archived }) {
  const list = h("ol.reports");
  const more = moreButton("Later articles", () => draw(list.childElementCount + PAGE));
  let latest;

  /** Draw the first `count` afresh: any may have a new reprint, or a merge may come between. */
  async function draw(count) {
    const [articles, own] = [new Map(), (latest = Symbol())];
    let page = { next: 0 };
    while (page.next != null && page.next < count) {
      const query = { offset: page.next, limit: Math.min(count - page.next, MAX_PAGE) };
      page = await get(`/api/stories/${storyId}/articles`, query);
      for (const article of page.articles) articles.set(article.id, article);
    }
    if (own !== latest) return page.next;
    const needsNoReason = archived || page.total === 1; // the archive keeps no matches
    const reports = [...articles.values()].map((article) => report(article, needsNoReason));
    redraw(list, reports);
    more.hidden = page.next == null;
    return page.next;
  }

  /** `id` is the story that the page now shows. A merge, or its undoing, can change that. */
  function update(id) {
    storyId = id;
    return draw(list.childElementCount + (more.hidden ? PAGE : 0));
  }

  await draw(PAGE);
  return { element: [list, more], update };
}
