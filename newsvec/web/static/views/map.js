import { get } from "../js/api.js";
import { brief, headlineOf } from "../js/card.js";
import { columns, foreign, h, nodes, section, svg } from "../js/dom.js";
import { counted, fullTime, number } from "../js/format.js";
import { heading } from "../js/insights.js";
import { middleOf, nearest, projection, roomBeside, separate } from "../js/plane.js";
import { empty, moreButton } from "../js/states.js";
import { zoomable } from "../js/zoom.js";

const FULL_WIDTH = 800; // at which dots have their full size
const STORIES_A_PAGE = 10;
const REACH_PX = { mouse: 6, touch: 24 };
const HINT = "Point at a dot to read it, or tap it.";

const colourOf = (region) => {
  const hue = Math.round(region?.topic * 137.5); // The golden angle keeps near ids far apart.
  return region ? `light-dark(oklch(0.6 0.13 ${hue}), oklch(0.75 0.12 ${hue}))` : "var(--edge)";
};

const titleOf = (story) => `${headlineOf(story)} (${counted(story.sources, "source")})`;

function dotOf(story, regions) {
  const circle = svg("circle", { style: { color: colourOf(regions[story.region]) } });
  // The list of regions leads to the stories by keyboard, without a thousand stops.
  const link = { href: `/story/${story.id}`, tabindex: -1, "aria-label": titleOf(story) };
  return { story, region: story.region, circle, link: svg("a", link, circle) };
}

/** Give each dot its `home`: its place and radius at this size, before any zoom. */
function layOut(dots, { width, height }) {
  const stories = dots.map(({ story }) => story);
  const scale = Math.sqrt((width * height) / FULL_WIDTH ** 2);
  const project = projection(stories, width, height, 14 + 26 * scale);
  const widest = Math.max(stories[0].sources, 20);
  for (const dot of dots) {
    const r = 0.6 + scale * (2 + 9 * Math.sqrt((dot.story.sources - 1) / widest));
    dot.home = { ...project(dot.story), r };
  }
  separate(dots.map(({ home }) => home));
}

/** Name the regions in sight: in full if there is room, or else by their first term, or not. */
function labels(regions, dots, { width, height }, font) {
  const pen = Object.assign(new OffscreenCanvas(1, 1).getContext("2d"), { font });
  const seen = dots.filter(({ x, y, r }) => x > -r && x < width + r && y > -r && y < height + r);
  const scene = { dots: seen, taken: [], frame: { w: width, h: height } };
  return regions.map((region) => {
    const own = seen.filter((dot) => dot.region === region.number);
    const terms = region.label.split(", ");
    for (let count = own.length && terms.length; count > 0; count--) {
      const text = terms.slice(0, count).join(", ");
      const box = roomBeside(own, { w: pen.measureText(text).width / 2 + 3, h: 8 }, scene);
      if (!box) continue;
      scene.taken.push(box);
      return svg("text", { x: box.x, y: box.y, style: { color: colourOf(region) } }, text);
    }
  });
}

/** Return the map's `element`, and `highlight`, which picks out one region or none. */
function drawing({ stories, regions }, bySize) {
  const dots = stories.map((story) => dotOf(story, regions));
  const names = svg("g");
  const frame = { role: "group", "aria-label": "Stories, with like beside like" };
  const plane = svg("svg", frame, [dots.map(({ link }) => link), names]);
  const caption = h("figcaption", { dir: "auto" }, HINT);
  let size, chosen, picked, request, pointer;
  const subject = () => size && chosen && middleOf(dots.filter((d) => d.region === chosen.number));
  const { view, buttons, pointOf, follow } = zoomable(plane, drawSoon, subject);

  function draw() {
    for (const dot of dots) {
      const { x, y, r } = dot.home;
      Object.assign(dot, { x: x * view.k + view.x, y: y * view.k + view.y, r: r * view.k ** 0.6 });
      for (const [name, value] of Object.entries({ cx: dot.x, cy: dot.y, r: dot.r })) {
        dot.circle.setAttribute(name, value.toFixed(2));
      }
      dot.link.classList.toggle("faded", Boolean(chosen) && dot.region !== chosen.number);
    }
    const { fontWeight, fontSize, fontFamily } = getComputedStyle(plane);
    const font = `${fontWeight} ${fontSize} ${fontFamily}`;
    names.replaceChildren(...nodes(labels(chosen ? [chosen] : bySize, dots, size, font)));
  }

  function drawSoon() {
    cancelAnimationFrame(request);
    request = requestAnimationFrame(() => size && draw());
  }

  function pick(event) {
    const dot = nearest(dots, pointOf(event), REACH_PX[pointer] ?? REACH_PX.mouse);
    picked?.link.classList.remove("picked");
    dot?.link.classList.add("picked");
    const link = dot && h("a", { href: `/story/${dot.story.id}` }, titleOf(dot.story));
    caption.replaceChildren(link || HINT);
    return (picked = dot);
  }

  plane.addEventListener("pointerdown", (event) => (pointer = event.pointerType));
  plane.addEventListener("pointermove", (event) => event.pointerType === "mouse" && pick(event));
  // A finger is wider than a dot, so one tap shows the headline, and a second opens the story.
  plane.addEventListener("click", (event) => {
    if (!event.isTrusted) return;
    const before = picked;
    const opens = !view.dragged && pick(event) && (pointer !== "touch" || picked === before);
    if (opens && picked.link.contains(event.target)) return; // as any link does
    event.preventDefault();
    event.stopPropagation();
    if (opens) caption.querySelector("a").click();
  });
  new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width) return; // It is off the page, and kept for Back.
    layOut(dots, (size = contentRect));
    draw();
  }).observe(plane);

  const foot = h("div.foot", null, caption, h("div.zoom", null, buttons));
  function highlight(region) {
    chosen = region;
    if (plane.isConnected) follow();
  }
  return { element: h("figure.map", null, plane, foot), highlight };
}

function regionItem(region, stories, ontoggle) {
  const own = stories.filter((story) => story.region === region.number);
  const list = h("ul.briefs");
  const load = () => {
    const from = list.childElementCount;
    list.append(...own.slice(from, from + STORIES_A_PAGE).map(brief));
    return list.childElementCount < own.length ? list.childElementCount : null;
  };
  const more = moreButton("More stories", load);
  more.hidden = load() == null;
  const topic = h("a.button", { href: `/topics/${region.topic}` }, "Open the topic");
  return h(
    "details",
    { name: "region", "data-region": region.topic, ontoggle },
    h(
      "summary",
      null,
      h("i", { style: { color: colourOf(region) } }),
      foreign(region.label),
      h("b", null, number(region.stories)),
    ),
    h("div", null, list, more, h("p.buttons", null, topic)),
  );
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
  const { element, highlight } = drawing(map, bySize);
  const toggled = () => highlight(bySize[items.findIndex((item) => item.open)]);
  const items = bySize.map((region) => regionItem(region, map.stories, toggled));
  const meta = [`As of ${fullTime(map.as_of)}`, `${number(map.stories.length)} leading stories`];
  const about =
    "Like stories lie together. A colour is a topic, and a larger dot has more sources. Zoom in for more names.";
  const side = items.length > 0 && section("Regions", h("div.regions", null, items));
  return {
    title: "Map",
    content: columns([heading(meta, "Map of the news", about), element], side),
  };
}
