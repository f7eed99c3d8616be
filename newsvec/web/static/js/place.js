// The reader's place: what is on screen, what has the focus, and what was opened or loaded.
// It is plain data that names elements, so it outlasts a redrawing and a reload.

import { nodes } from "./dom.js";

const ITEM_KEYS = ["data-story", "data-article", "data-burst", "data-topic", "data-region"];
const ITEMS = ITEM_KEYS.map((key) => `[${key}]`).join();

const main = document.getElementById("view");
const all = (selector, within = main) => [...(within?.querySelectorAll(selector) ?? [])];

/** Name an element by the item that it is in, and by its order among its like there. */
function nameOf(element) {
  if (!element || element === main || !main.contains(element)) return null;
  const item = element.closest(ITEMS);
  const key = item && ITEM_KEYS.find((each) => item.hasAttribute(each));
  const scope = item && `${item.localName}[${key}="${CSS.escape(item.getAttribute(key))}"]`;
  if (item === element) return { selector: scope, index: all(scope).indexOf(element) };
  const href = element.getAttribute("href");
  const own = element.localName + (href ? `[href="${CSS.escape(href)}"]` : "");
  const selector = scope ? `${scope} ${own}` : own;
  return { selector, index: all(selector).indexOf(element) };
}

function find(name) {
  const like = name ? all(name.selector) : [];
  return like[name?.index] ?? like.at(-1);
}

/** The first of some elements that begins on screen, clear of the masthead. */
export function firstInSight(elements) {
  const top = Math.max(document.querySelector(".masthead").getBoundingClientRect().bottom, 0);
  return elements.find((element) => {
    const box = element.getBoundingClientRect();
    return box.height > 0 && box.top >= top && box.top < innerHeight;
  });
}

const itemsAbove = (button) => all(ITEMS, button.previousElementSibling).length;

export function currentPlace() {
  const anchor = scrollY > 0 && firstInSight(all(ITEMS));
  return {
    scroll: scrollY,
    anchor: nameOf(anchor),
    anchorTop: anchor && anchor.getBoundingClientRect().top,
    focus: nameOf(document.activeElement),
    opened: all("details[open]").map(nameOf),
    loaded: all("button.more").map(itemsAbove),
  };
}

/** Go back to a place. Where items have moved, the one that was on top stands where it did. */
export function returnTo({ scroll, anchor, anchorTop, focus, opened }) {
  for (const details of nodes(opened.map(find))) details.open = true;
  find(focus)?.focus({ preventScroll: true });
  const top = find(anchor)?.getBoundingClientRect().top;
  const wanted = top == null ? scroll : scrollY + top - anchorTop;
  if (Math.abs(wanted - scrollY) >= 1) scrollTo(0, wanted);
}

/** Make each list of a newly drawn view as long as it was. */
export async function loadAsFarAs({ loaded }) {
  for (const [at, button] of all("button.more").entries()) {
    while (!button.hidden && itemsAbove(button) < loaded[at] && (await button.loadMore()));
  }
}

/** Replace what an element holds, if that differs, and keep the reader's place. */
export function redraw(element, ...children) {
  const [before, after] = [element.childNodes, nodes(children)];
  const isSame = (node, at) => before[at].isEqualNode(node instanceof Node ? node : new Text(node));
  if (before.length === after.length && after.every(isSame)) return;
  const place = element.isConnected && currentPlace();
  element.replaceChildren(...after);
  if (place) returnTo(place);
}
