import { get, refusal } from "../js/api.js";
import { foreign, h, section } from "../js/dom.js";
import { counted, timeOf } from "../js/format.js";
import { entityLink, entityTags, heading, ranking } from "../js/insights.js";
import { likeLink, titleOf } from "../js/reports.js";

function suggestions(suggested) {
  if (!suggested.length) return h("p.note", null, "The articles close to it name nothing more.");
  const rows = suggested.map(({ name, score, sources }) => ({
    label: entityLink(name),
    share: score,
    figure: counted(sources, "source"),
  }));
  return [
    h("p.note.gap", null, "The articles closest to it name these, and it does not."),
    ranking(rows),
  ];
}

export default async function render({ path: [id = ""] }) {
  if (!/^[0-9a-f]{16}$/.test(id)) throw refusal("There is no such article.", 404);
  const path = `/api/articles/${id}`;
  const [article, { named, suggested }] = await Promise.all([get(path), get(`${path}/entities`)]);
  const meta = [
    foreign(article.publisher),
    timeOf(article.time),
    h("a", { href: `/story/${article.story}` }, "Its story"),
    likeLink(article),
  ];
  const content = h(
    "div.narrow",
    null,
    heading(meta, titleOf(article)),
    section(
      "It names",
      named.length ? entityTags(named) : h("p.note", null, "No entity was found in it."),
    ),
    section("It probably also concerns", suggestions(suggested)),
  );
  return { title: article.title || article.url, content };
}
