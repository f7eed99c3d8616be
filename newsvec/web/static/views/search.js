import { address, get } from "../js/api.js";
import { card, headlineOf } from "../js/card.js";
import { foreign, h, outLink, section } from "../js/dom.js";
import { filterControls, withCountryCodes } from "../js/filters.js";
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

/** Draw the closest stories from `first`, the first page, but for those in `seen`. */
function closest(query, first, seen) {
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
  return h("p.note.gap", null, seen.size ? "No other story is close." : "No article is close.");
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

async function byArticle(query) {
  const found = await search(query);
  const { article } = found;
  const filters = filterControls(query, () => found.stories.map((r) => r.story), { words: false });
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
  const results = section("Closest articles", closest(query, found, new Set()));
  return { title: "More like this", content: page("More like this", title, filters, results) };
}

async function byWords(query, words) {
  const none = () => h("p.note.gap", null, "No story has all of these words.");
  const largest = new URLSearchParams(query);
  largest.set("sort", "largest");
  largest.set("q", words.slice(0, MAX_WORDS_CHARS));
  const list = await storyList(largest, WORD_PAGE, none);
  const seen = new Set(list.stories().map(({ id }) => id));
  const filters = filterControls(query, list.stories, { words: false });
  const watch = h("a", { href: address("/", largest, { sort: null }) }, "Watch these words live");
  const title = [h("h1", { dir: "auto" }, words), h("p.meta", null, watch)];
  const content = page(
    "Search",
    title,
    filters,
    section("With all these words", list.element),
    section("Close in meaning", later(search(query).then((first) => closest(query, first, seen)))),
  );
  return { title: words, content };
}

export default function render({ query: typed }) {
  const query = withCountryCodes(typed);
  const words = query.get("q")?.trim() ?? "";
  if (query.has("like") || /^(https?:\/\/|www\.[^/\s]+\/)\S+$/i.test(words))
    return byArticle(query);
  if (words) return byWords(query, words);
  return {
    title: "Search",
    content: empty("Search the news", "Type words above, or paste an article’s URL."),
  };
}
