import { h, svg } from "./dom.js";
import { DAY, HOUR, SLOT, counted, dayAndClock, number, span } from "./format.js";
import { streamTime } from "./live.js";

const SPARK_BARS = 24;
const SPARK_SPANS = [6 * HOUR, 12 * HOUR, DAY, 3 * DAY, 7 * DAY];

/**
 * Draw `bars`, each `{ value, kind, title, href }`. The kind "missing" is a gap, drawn full height.
 * `floor` is the least value that reaches the top, so that one article does not look like many.
 * `stub` is the height of an empty bar, in percent.
 */
export function barChart(bars, label, { floor = 1, stub = 2 }) {
  const top = Math.max(floor, ...bars.map(({ value }) => value));
  const rects = bars.map(({ value, kind, title, href }, x) => {
    const height =
      kind === "missing" ? 100 : Math.max((100 * value) / top, stub * (value ? 2.5 : 1));
    const shape = { x: x + 0.14, width: 0.72, y: 100 - height, height };
    const look = { "data-kind": kind ?? (value ? "complete" : "unread") };
    const [bar, tip] = [svg("rect", { ...shape, ...look }), title && svg("title", null, title)];
    if (!href) return svg("g", null, tip, bar);
    const column = svg("path", { d: `M${x} 0h1v100h-1z` }); // so that a low bar can be clicked
    return svg("a", { href, tabindex: -1 }, tip, column, bar);
  });
  const frame = { viewBox: `0 0 ${bars.length} 100`, preserveAspectRatio: "none" };
  return svg("svg.bars", { ...frame, role: "img", "aria-label": label }, rects);
}

/** Add up a story's articles in `count` bins of `width`, the last of which holds `end`. */
function binned(coverage, end, width, count) {
  const first = Math.floor(end / SLOT) * SLOT + SLOT - width * count;
  const bins = Array.from({ length: count }, (_, i) => ({ time: first + i * width, value: 0 }));
  coverage?.counts.forEach((articles, i) => {
    const bin = bins[Math.floor((Date.parse(coverage.start) + i * SLOT - first) / width)];
    if (bin) bin.value += articles;
  });
  return bins;
}

/** A story's coverage up to now, over the shortest of a few spans that holds it. */
export function sparkline(story) {
  const now = Math.max(streamTime(), Date.parse(story.last_seen));
  const age = now - Date.parse(story.first_seen);
  const length = SPARK_SPANS.find((each) => each > age) ?? SPARK_SPANS.at(-1);
  const bins = binned(story.coverage, now, length / SPARK_BARS, SPARK_BARS);
  const chart = barChart(bins, `Articles over the last ${span(length)}`, { floor: 4, stub: 6 });
  return h("div.spark", null, chart, h("span", { "aria-hidden": true }, span(length)));
}

/** A chart of `bars` that each have a `time`, with a caption and an axis. */
export function timeChart(bars, label, floor, format = number) {
  const peak = Math.max(...bars.map(({ value }) => value));
  const ticks = [bars[0], bars[bars.length >> 1], bars.at(-1)];
  return h(
    "figure.chart",
    null,
    h("figcaption", null, h("span", null, label), h("span", null, `Peak ${format(peak)}`)),
    barChart(bars, label, { floor }),
    h(
      "div.axis",
      null,
      ticks.map(({ time }) => h("span", null, dayAndClock(time))),
    ),
  );
}

/** A story's whole life. */
export function timeline(story) {
  const slots = story.coverage?.counts.length ?? 1;
  const width = [SLOT, HOUR, 3 * HOUR].find((each) => slots * SLOT <= each * 72);
  const count = Math.max(Math.ceil((slots * SLOT) / width), 36);
  const bars = binned(story.coverage, Date.parse(story.last_seen), width, count).map((bin) => ({
    ...bin,
    title: `${dayAndClock(bin.time)}: ${counted(bin.value, "article")}`,
  }));
  return timeChart(bars, `Articles every ${span(width)}`, 3);
}

const SLOT_NOTES = { missing: "missing", partial: "one feed missing", unread: "not read" };

/** Articles in each of the last `count` slots, with gaps as gaps. */
export function slotChart(slots, count) {
  const last = Date.parse(slots.at(-1).slot);
  const bars = Array.from({ length: count }, (_, i) => {
    const time = last - (count - 1 - i) * SLOT;
    const { articles = 0, status = "unread" } = slots[slots.length - count + i] ?? {};
    const notes = [articles && counted(articles, "article"), SLOT_NOTES[status]].filter(Boolean);
    const title = `${dayAndClock(time)}: ${notes.join(", ") || "no articles"}`;
    return { time, value: articles, kind: status, title };
  });
  return timeChart(bars, "Articles a slot");
}

/** Rows of `{ label, value }`, each with a bar for its share of `total`. */
export const shares = (rows, total) =>
  h(
    "ul.shares",
    null,
    rows.map(({ label, value }) => {
      const bar = h("i", { style: { width: `${Math.min((100 * value) / total, 100)}%` } });
      return h("li", null, label, h("span.meter", null, bar), h("b", null, number(value)));
    }),
  );
