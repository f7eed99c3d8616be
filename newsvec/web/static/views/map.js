import { get } from "../js/api.js";
import { briefs, headlineOf } from "../js/card.js";
import { columns, foreign, h, nodes, section, svg } from "../js/dom.js";
import { counted, fullTime, number } from "../js/format.js";
import { heading } from "../js/insights.js";
import { empty } from "../js/states.js";

const [WIDTH, HEIGHT, MARGIN] = [800, 640, 36];
const STORIES_SHOWN = 8;

/** Return the function that takes a place on the map to one in the drawing. */
function projection(points) {
  const scale = (values, size) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return (value) => MARGIN + ((value - low) / (high - low || 1)) * (size - 2 * MARGIN);
  };
  const across = scale(
    points.map(({ x }) => x),
    WIDTH,
  );
  const down = scale(
    points.map(({ y }) => y),
    HEIGHT,
  );
  return ({ x, y }) => [across(x), down(y)];
}

// A region's colour follows from where it lies, so that it is as steady as the map.
function colourOf({ x, y }) {
  const hue = Math.round((Math.atan2(y, x) * 360) / Math.PI + Math.hypot(x, y) * 4);
  return `light-dark(oklch(0.62 0.12 ${hue}), oklch(0.74 0.11 ${hue}))`;
}

function dot(story, [cx, cy], colour, widest) {
  const r = 2.8 + 9 * Math.sqrt((story.sources - 1) / Math.max(widest, 20));
  const title = `${headlineOf(story)} (${counted(story.sources, "source")})`;
  // The list of regions leads to the stories by keyboard, without a thousand stops.
  const link = {
    href: `/story/${story.id}`,
    tabindex: -1,
    "aria-label": title,
    "data-region": story.region,
  };
  return svg("a", link, svg("circle", { cx, cy, r, style: { color: colour } }));
}

/** Name the regions, largest first, above, below or over their stories, wherever there is room. */
function labels(regions, stories, project) {
  const size = matchMedia("(max-width: 40rem)").matches ? 22 : 12.5;
  const taken = [];
  return regions.map((region) => {
    const half = region.label.length * size * 0.28;
    const [middle, centre] = project(region);
    const x = Math.min(Math.max(middle, half + 4), WIDTH - half - 4);
    const own = stories.filter((story) => story.region === region.number);
    const heights = own.map((story) => project(story)[1]).sort((a, b) => a - b);
    const strays = Math.floor(own.length / 20);
    const isFree = (y) =>
      taken.every((t) => Math.abs(t.x - x) > t.half + half || Math.abs(t.y - y) > 1.3 * size);
    const y = [heights[strays] - size, heights.at(-1 - strays) + size, centre].find(isFree);
    if (y == null) return null;
    taken.push({ x, y, half });
    return svg("text", { x, y, "font-size": size, "data-region": region.number }, region.label);
  });
}

function drawing({ stories, regions }, bySize) {
  const project = projection(stories);
  const colour = ({ region }) => (region == null ? "var(--edge)" : colourOf(regions[region]));
  const dots = stories.map((story) =>
    dot(story, project(story), colour(story), stories[0].sources),
  );
  const frame = {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    role: "group",
    "aria-label": "Stories, with like beside like",
  };
  const hint = "Point at a story, and click to open it.";
  const caption = h("figcaption", { dir: "auto" }, hint);
  const onpointerover = ({ target }) =>
    (caption.textContent = target.closest("a")?.getAttribute("aria-label") ?? hint);
  return h(
    "figure.map",
    { onpointerover },
    svg("svg", frame, dots, labels(bySize, stories, project)),
    caption,
  );
}

function regionList(bySize, stories, figure) {
  const list = h("div.regions");
  const highlight = () => {
    const chosen = list.querySelector("[open]")?.dataset.region;
    for (const mark of figure.querySelectorAll("a, text")) {
      mark.classList.toggle("faded", chosen != null && mark.dataset.region !== chosen);
    }
  };
  const item = (region) => {
    const own = stories.filter((story) => story.region === region.number).slice(0, STORIES_SHOWN);
    return h(
      "details",
      { name: "region", "data-region": region.number, ontoggle: highlight },
      h(
        "summary",
        null,
        h("i", { style: { color: colourOf(region) } }),
        foreign(region.label),
        h("b", null, number(region.stories)),
      ),
      briefs(own.map((story) => ({ entities: [], ...story }))),
    );
  };
  list.append(...bySize.map(item));
  return list;
}

export default async function render() {
  const map = await get("/api/map");
  if (!map.stories.length) {
    return {
      title: "Map",
      content: empty("No map yet", "It will appear here once there are enough stories."),
    };
  }
  const bySize = map.regions
    .map((region, i) => ({ ...region, number: i }))
    .sort((a, b) => b.stories - a.stories);
  const figure = drawing(map, bySize);
  const meta = [`As of ${fullTime(map.as_of)}`, `${number(map.stories.length)} leading stories`];
  const about =
    "Like stories lie together, and a larger dot has more sources. The axes mean nothing.";
  const side = nodes(
    bySize.length > 0 && section("Regions", regionList(bySize, map.stories, figure)),
  );
  return {
    title: "Map",
    content: columns([heading(meta, "Map of the news", about), figure], side),
  };
}
