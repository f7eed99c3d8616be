import { get } from "../js/api.js";
import { slotChart } from "../js/charts.js";
import { columns, facts, h, nodes, section } from "../js/dom.js";
import { SLOT, ago, counted, dayAndClock, fullTime, number } from "../js/format.js";
import { empty, later } from "../js/states.js";

const SLOTS_SHOWN = 96;
const REVISED = { stories: "story updates", bursts: "burst updates" };
const GAP_WORDS = { missing: "never came", partial: "one feed missing", unread: "not read" };

/** Join neighbouring slots that lack the same thing. */
function gapsIn(slots) {
  const gaps = [];
  slots.forEach(({ slot, status }, i) => {
    if (status === "complete") return;
    if (slots[i - 1]?.status === status) gaps.at(-1).count += 1;
    else gaps.push({ start: Date.parse(slot), count: 1, status });
  });
  return gaps.reverse();
}

function gapList(slots) {
  const rows = gapsIn(slots).map(({ start, count, status }) =>
    h(
      "li",
      null,
      `${dayAndClock(start)} to ${dayAndClock(start + count * SLOT)}`,
      h("span", null, `${counted(count, "slot")}, ${GAP_WORDS[status]}`),
    ),
  );
  return rows.length ? h("ul.rows", null, rows) : h("p.note", null, "None: every slot came.");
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

async function roles() {
  const { roles: all, advice } = await get("/api/backlog");
  const rows = all.map(({ role, workers, waiting }) => {
    const state = `${counted(workers, "worker")}, ${counted(waiting, "message")} waiting`;
    return h("li", null, role, h("span", null, state));
  });
  return rows.length > 0 && section("Roles", h("p.note", null, advice), h("ul.rows", null, rows));
}

async function report() {
  const [status, { slots }] = await Promise.all([
    get("/api/status"),
    get("/api/slots", { limit: SLOTS_SHOWN }),
  ]);
  if (!status.last_slot || !slots.length) {
    const advice = "The feed’s health will show here once one has.";
    return [empty("No slot has been read yet", advice), h("div.section", null, later(roles(), 0))];
  }
  const totals = facts({
    "Last slot": dayAndClock(status.last_slot),
    "Its age": status.generated ? "Simulated" : ago(status.lag_seconds * 1000),
    "Articles in it": number(slots.findLast(({ articles }) => articles)?.articles ?? 0),
    "Articles in window": number(status.window),
  });
  totals.classList.add("large");
  const counts = Object.entries(status.counts).map(([topic, count]) => [REVISED[topic] ?? topic, number(count)]);
  const verdict = status.stale ? "The news is behind" : "The news is live";
  return columns(
    [
      h(
        "header.lead",
        null,
        h("p.meta", null, `As of ${fullTime(status.last_slot)}`),
        h("h1", null, verdict),
      ),
      h("div.overview", null, totals, slotChart(slots, SLOTS_SHOWN), legend()),
      h("div.section", null, later(roles(), 0)),
      section("Gaps in the last 24 hours of the feed", gapList(slots)),
    ],
    [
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
  const content = h("div");
  const update = async () => content.replaceChildren(...nodes(await report()));
  await update();
  return { title: "Feed health", content, update };
}
