// A story's articles, and why each is there.

import { get } from "./api.js";
import { foreign, h, outLink } from "./dom.js";
import { counted, percent, timeOf } from "./format.js";
import { languageName } from "./names.js";
import { moreButton } from "./states.js";

const PAGE = 25;
const EVIDENCE_SHOWN = 5;

export const titleOf = (article) => outLink(article.url, article.title || article.url);

export const likeLink = (article) => h("a", { href: `/search?like=${article.id}` }, "More like this");

function why({ score, kind, evidence: { names, words, events } }) {
  const shared = [...new Set([...names, ...words])].slice(0, EVIDENCE_SHOWN);
  return h(
    "p.why",
    null,
    h("b", null, `${percent(score)} ${kind === "reprint" ? "the same text" : "the same event"}`),
    shared.length || events.length ? "Shares" : "Close in meaning",
    shared.map((term) => h("mark", null, foreign(term))),
    events.length > 0 && h("mark", null, counted(events.length, "GDELT event")),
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
      copies.map((copy) => h("li", null, outLink(copy.url, foreign(copy.source)), timeOf(copy.time))),
    ),
  );

const report = (article) =>
  h(
    "li.report",
    { "data-article": article.id },
    h(
      "p.meta",
      null,
      h("span.place", null, foreign(article.source)),
      timeOf(article.time),
      !["", "eng"].includes(article.language) && h("span", null, languageName(article.language)),
      article.reprint && h("span", null, "reprint"),
      h("span", null, likeLink(article)),
    ),
    h("h3.headline", { dir: "auto" }, titleOf(article)),
    article.match && why(article.match),
    article.reprints.length > 0 && reprints(article.reprints),
  );

/** The articles of a story, earliest first. New ones wait behind the button at the end. */
export async function reportList(storyId) {
  const list = h("ol.reports");
  const more = moreButton("Later articles", load);
  const fetchFrom = (offset, limit) => get(`/api/stories/${storyId}/articles`, { offset, limit });
  const shown = new Set();
  let offset = 0;

  async function load() {
    const page = await fetchFrom(offset, PAGE);
    offset += page.articles.length;
    list.append(...page.articles.filter(({ id }) => !shown.has(id) && shown.add(id)).map(report));
    return page.next;
  }

  async function update() {
    const { total } = await fetchFrom(0, 1);
    more.hidden = total <= shown.size;
  }

  more.hidden = (await load()) == null;
  return { element: [list, more], update };
}
