// The chart of a list's articles over time. A bar leads to the stories of its own span.

import { address, get } from "./api.js";
import { timeChart } from "./charts.js";
import { h } from "./dom.js";
import { filtersOf } from "./filters.js";
import { MINUTE, counted, dayAndClock, span } from "./format.js";
import { redraw } from "./place.js";

const FEWEST_BARS = 4;

const stamp = (time) => new Date(time).toISOString().replace(".000", "");

function chart(query, { start, step_minutes: minutes, articles }) {
  if (articles.length < FEWEST_BARS || !articles.some(Boolean)) return null;
  const step = minutes * MINUTE;
  const bars = articles.map((value, i) => {
    const time = Date.parse(start) + i * step;
    const narrowed = { since: stamp(time), until: stamp(time + step) };
    const title = `${dayAndClock(time)}: ${counted(value, "article")}`;
    return { time, value, title, href: value ? address(location.pathname, query, narrowed) : null };
  });
  return timeChart(bars, `Articles every ${span(step)}`);
}

/** Draw the coverage of the stories that pass `filters`. The bars' links narrow `query`. */
export async function coverageChart(query, filters = query) {
  const element = h("div.coverage");
  const update = async () =>
    redraw(element, chart(query, await get("/api/coverage", filtersOf(filters))));
  await update();
  return { element, update };
}
