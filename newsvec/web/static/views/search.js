import { address, get } from "../js/api.js";
import { card, headlineOf } from "../js/card.js";
import { coverageChart } from "../js/coverage.js";
import { foreign, h, outLink, section } from "../js/dom.js";
import { filterControls, withoutMistakes } from "../js/filters.js";
import { percent, timeOf } from "../js/format.js";
import { storyList } from "../js/list.js";
import { likeLink, titleOf } from "../js/reports.js";
import { empty, later, moreButton } from "../js/states.js";

const WORD_PAGE = 6;
const CLOSE_PAGE = 10;
const ARTICLES_SHOWN = 2;
const MAX_WORDS_CHARS = 300;

function hit(article, story) {
  const title = article.title !== headlineOf(story) && [foreign(titleOf(article)), " "];
  const source = outLink(article.url, foreign(article.publisher));
  return h(
    "li",
    null,
    h("b", { title: "Closeness" }, percent(article.score)),
    h("span", null, title, h("small", null, source, " · ", likeLink(article))),
  );
}

/** The closest few articles of a story, leaving out those that repeat a headline. */
function hits({ story, articles }) {
  const distinct = articles.filter((a, i) => articles.findIndex((b) => b.title === a.title) === i);
  return h(
    "ul.hits",
    null,
    distinct.slice(0, ARTICLES_SHOWN).map((article) => hit(article, story)),
  );
}

/** Draw the closest stories from `first`, the first page. */
function closest(query, first, none) {
  const seen = new Set();
  const list = h("div.cards");
  let next;
  const add = (page) => {
    for (const result of page.stories.filter(({ id }) => !seen.has(id))) {
      seen.add(result.id);
      list.append(card(result.story, null, hits(result)));
    }
    return (next = page.next);
  };
  const more = moreButton("More stories", async () => add(await search(query, next)));
  more.hidden = add(first) == null;
  if (list.childElementCount || next != null) return [list, more];
  return h("p.note.gap", null, none);
}

const search = (query, offset) => get("/api/search", query, { limit: CLOSE_PAGE, offset });

function page(kicker, title, filters, ...content) {
  const text = h("div", null, h("p.label", null, kicker), title);
  return h(
    "div.narrow",
    null,
    h("header.toolbar.titled", null, text, filters.button),
    filters.panel,
    content,
  );
}

async function byArticle(query, mistake) {
  const found = await search(query);
  const { article } = found;
  const filters = filterControls(query, { words: false, mistake });
  const story = h("span", null, h("a", { href: `/story/${article.story}` }, "Open its story"));
  const title = [
    h("h1", { dir: "auto" }, titleOf(article)),
    h(
      "p.meta",
      null,
      h("span.place", null, foreign(article.publisher)),
      timeOf(article.time),
      story,
    ),
  ];
  const results = section("Closest articles", closest(query, found, "No article is close."));
  return { title: "More like this", content: page("More like this", title, filters, results) };
}

async function byWords(query, words, mistake) {
  const none = () => h("p.note.gap", null, "No story has all of these words.");
  const largest = new URLSearchParams(query);
  largest.set("sort", "largest");
  largest.set("q", words.slice(0, MAX_WORDS_CHARS));
  const [list, coverage] = await Promise.all([
    storyList(largest, WORD_PAGE, none),
    coverageChart(query, largest),
  ]);
  const others = new URLSearchParams([...query, ["not_q", largest.get("q")]]);
  const close = async () => closest(others, await search(others), "No other story is close.");
  const filters = filterControls(query, { words: false, mistake });
  const watch = h("a", { href: address("/", largest, { sort: null }) }, "Watch these words live");
  const title = [h("h1", { dir: "auto" }, words), h("p.meta", null, watch)];
  const content = page(
    "Search",
    title,
    filters,
    coverage.element,
    section("With all these words", list.element),
    section("Close in meaning", later(close)),
  );
  return { title: words, content };
}

function draw(query, mistake) {
  const words = query.get("q")?.trim() ?? "";
  if (query.has("like") || /^(https?:\/\/|www\.[^/\s]+\/)\S+$/i.test(words))
    return byArticle(query, mistake);
  if (words) return byWords(query, words, mistake);
  return {
    title: "Search",
    content: empty("Search the news", "Type words above, or paste an article’s URL."),
  };
}

export default ({ query }) => withoutMistakes(query, draw, ["q", "like"]);
