import { get } from "../js/api.js";
import { slotChart } from "../js/charts.js";
import { columns, facts, foreign, h, section } from "../js/dom.js";
import { SLOT, ago, counted, dayAndClock, fullTime, number } from "../js/format.js";
import { live } from "../js/live.js";
import { redraw } from "../js/place.js";
import { later } from "../js/states.js";
import { verdict } from "../js/verdict.js";

const SLOTS_SHOWN = 96;
const REVISED = { stories: "story updates", bursts: "burst updates" };
// A slot that is `unread` is no gap: replayed files and posts are not due every quarter of an hour.
const GAP_WORDS = { missing: "never came", partial: "one feed missing" };
const OVERDUE_WORDS = { missing: "overdue", partial: "one feed overdue" };

const lack = ({ status, overdue }) => (overdue ? OVERDUE_WORDS : GAP_WORDS)[status];

/** Join neighbouring slots that lack the same thing. */
function gapsIn(slots) {
  const gaps = [];
  slots.forEach((slot, i) => {
    if (!lack(slot)) return;
    if (i && lack(slots[i - 1]) === lack(slot)) gaps.at(-1).count += 1;
    else gaps.push({ start: Date.parse(slot.slot), count: 1, words: lack(slot) });
  });
  return gaps.reverse();
}

function gapList(slots) {
  const rows = gapsIn(slots).map(({ start, count, words }) =>
    h(
      "li",
      null,
      `${dayAndClock(start)} to ${dayAndClock(start + count * SLOT)}`,
      h("span", null, `${counted(count, "slot")}, ${words}`),
    ),
  );
  if (rows.length) return h("ul.rows", null, rows);
  return h("p.note", null, `None: no slot is missing up to ${dayAndClock(slots.at(-1).slot)}.`);
}

const legend = () =>
  h(
    "p.legend",
    null,
    Object.entries({ complete: "Complete", partial: "One feed missing", missing: "Missing" }).map(
      ([kind, label]) => h("span", { "data-kind": kind }, label),
    ),
  );

const model = ({ model: version, learning }) =>
  facts({
    Version: h("code", null, version),
    ...(learning && { Period: learning.period, "Names and themes": number(learning.vocabulary) }),
  });

function rssFeeds({ rss }) {
  const finding = ({ state, cause, failing_since: since, read_at: read, items }) => {
    if (state === "failing") return `Failing since ${dayAndClock(since)}: ${cause}`;
    return read ? `${counted(items, "item")} at ${dayAndClock(read)}` : "Not read yet";
  };
  const label = ({ name, title }) => (title ? `${name} (${title})` : name);
  const row = (feed) =>
    h("li", null, h("div.rss", null, foreign(label(feed)), h("p.note", null, finding(feed))));
  const failingFirst = rss.toSorted((a, b) => (b.state === "failing") - (a.state === "failing"));
  return rss.length > 0 && section("RSS feeds", h("ul.rows", null, failingFirst.map(row)));
}

async function roles() {
  const { roles: all, advice } = await get("/api/backlog");
  const rows = all.map(({ role, workers, waiting }) => {
    const state = `${counted(workers, "worker")}, ${counted(waiting, "message")} waiting`;
    return h("li", null, role, h("span", null, state));
  });
  return rows.length > 0 && section("Roles", h("p.note", null, advice), h("ul.rows", null, rows));
}

async function report(heading, age) {
  const [status, { slots }] = await Promise.all([
    get("/api/status"),
    get("/api/slots", { limit: SLOTS_SHOWN }),
  ]);
  if (!status.last_slot || !slots.length) {
    const advice = "No slot has been read yet. More will show here once one has.";
    return [
      h("header.lead", null, heading, h("p.note", null, advice)),
      h("div.section", null, later(roles, 0)),
      rssFeeds(status),
      slots.length > 0 && section("Gaps in the last 24 hours of the feed", gapList(slots)),
    ];
  }
  const totals = facts({
    "Last slot": dayAndClock(status.last_slot),
    "Its age": age,
    "Articles in it": number(slots.findLast(({ articles }) => articles)?.articles ?? 0),
    "Articles in window": number(status.window),
  });
  totals.classList.add("large");
  const counts = Object.entries(status.counts).map(([topic, count]) => [REVISED[topic] ?? topic, number(count)]);
  return columns(
    [
      h(
        "header.lead",
        null,
        h("p.meta", null, `As of ${fullTime(status.last_slot)}`),
        heading,
      ),
      h("div.overview", null, totals, slotChart(slots, SLOTS_SHOWN), legend()),
      h("div.section", null, later(roles, 0)),
      rssFeeds(status),
      // RSS feeds have no slot that could be missed.
      (!status.rss.length || status.feeds.length > 1) &&
        section("Gaps in the last 24 hours of the feed", gapList(slots)),
    ],
    [
      status.feeds.length > 0 &&
        section("Followed", facts(Object.fromEntries(status.feeds.map((f) => [f.feed, f.state])))),
      section("Model", model(status)),
      section("Records published", facts(Object.fromEntries(counts))),
      section(
        "For monitoring",
        h(
          "p.buttons",
          null,
          h("a.button", { href: "/metrics" }, "Metrics"),
          h("a.button", { href: "/api/status" }, "JSON"),
        ),
      ),
    ],
  );
}

export default async function render() {
  const [content, heading, age] = [h("div"), h("h1"), h("span")];
  // These two change with no new record, and so follow the same status as the masthead.
  const drawState = () => {
    const { generated, lag_seconds: lag } = live.status ?? {};
    heading.textContent = verdict(live).title;
    age.textContent = generated ? "Simulated" : ago((lag ?? 0) * 1000);
  };
  live.addEventListener("change", drawState);
  drawState();
  const update = async () => redraw(content, await report(heading, age));
  await update();
  return { title: "Feed health", content, update };
}
