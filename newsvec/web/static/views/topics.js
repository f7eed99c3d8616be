import { get, refusal } from "../js/api.js";
import { card, headlineOf } from "../js/card.js";
import { barChart, timeChart } from "../js/charts.js";
import { columns, foreign, h, section } from "../js/dom.js";
import { MINUTE, counted, dayAndClock, fullTime, percent, span } from "../js/format.js";
import { entityLink, entityTags, heading, ranking } from "../js/insights.js";
import { empty, moreButton } from "../js/states.js";

const STORIES_SHOWN = 2;
const ENTITIES_SHOWN = 3;
const PAGE = 20;
const FEWEST_STEPS = 3;

const topicLink = (topic) => h("a", { href: `/topics/${topic.id}` }, foreign(topic.label));

const barsOf = ({ shares }, { start, step_minutes }) =>
  shares.map((share, i) => {
    const time = Date.parse(start) + i * step_minutes * MINUTE;
    const title = `${dayAndClock(time)}: ${share == null ? "too few articles" : percent(share)}`;
    return { time, value: share ?? 0, title };
  });

function shareChart(topic, list) {
  if (topic.shares.length < FEWEST_STEPS) return null;
  return barChart(barsOf(topic, list), "Share of articles over time", { floor: 0.01 });
}

const tile = (topic, list) =>
  h(
    "article.topic",
    { "data-topic": topic.id },
    h(
      "header",
      null,
      h("h2.headline", null, topicLink(topic)),
      h("b", { title: "Share of articles" }, percent(topic.share)),
    ),
    h(
      "div",
      null,
      shareChart(topic, list),
      h(
        "ul.lines",
        null,
        topic.stories
          .slice(0, STORIES_SHOWN)
          .map((story) =>
            h("li", null, h("a", { href: `/story/${story.id}`, dir: "auto" }, headlineOf(story))),
          ),
      ),
    ),
    entityTags(topic.entities.slice(0, ENTITIES_SHOWN)),
  );

function overview(list) {
  const meta = [
    `As of ${fullTime(list.as_of)}`,
    `from a sample of ${counted(list.sampled, "article")}`,
  ];
  const timed = list.topics[0].shares.length >= FEWEST_STEPS;
  const bars = `Bars show each topic’s share since ${dayAndClock(list.start)}, on its own scale.`;
  const tiles = list.topics.map((topic) => tile(topic, list));
  return [heading(meta, "Topics", timed && bars), h("div.topics", null, tiles)];
}

function history(topic, list) {
  if (topic.shares.length < FEWEST_STEPS) return null;
  const label = `Share of articles every ${span(list.step_minutes * MINUTE)}`;
  return h("div.overview", null, timeChart(barsOf(topic, list), label, 0.01, percent));
}

function storiesOf(topic) {
  if (!topic.story_count) return h("p.note", null, "None of the larger stories is in this topic.");
  const [list, shown] = [h("div"), new Set()];
  const add = (stories) =>
    list.append(...stories.filter(({ id }) => !shown.has(id) && shown.add(id)).map((s) => card(s)));
  add(topic.stories);
  let offset = topic.stories.length;
  const more = moreButton("More stories", async () => {
    const page = await get(`/api/topics/${topic.id}/stories`, { offset, limit: PAGE });
    add(page.stories);
    return (offset = page.next);
  });
  more.hidden = offset >= topic.story_count;
  return [list, more];
}

function detail(topic, list) {
  const meta = [
    h("a", { href: "/topics" }, "Topics"),
    `${percent(topic.share)} of articles`,
    counted(topic.story_count, "leading story", "leading stories"),
  ];
  const others = list.topics.map((each) => ({
    label: topicLink(each),
    share: each.share / list.topics[0].share,
    figure: percent(each.share),
  }));
  const entities = topic.entities.map((name) => h("li", null, entityLink(name)));
  return columns(
    [
      heading(meta, topic.label, topic.terms.join(" · ")),
      history(topic, list),
      section("Leading stories", storiesOf(topic)),
    ],
    [
      entities.length > 0 && section("Leading entities", h("ul.entities", null, entities)),
      section("All topics", ranking(others)),
    ],
  );
}

export default async function render({ path: [id] }) {
  const list = await get("/api/topics");
  if (!id) {
    const none = empty("No topics yet", "They will appear here once there are enough articles.");
    return { title: "Topics", content: list.topics.length ? overview(list) : none };
  }
  const topic = list.topics.find((each) => String(each.id) === id);
  if (!topic) throw refusal("That topic has left the news.", 404);
  return { title: topic.label, content: detail(topic, list) };
}
