// Zooming and panning by buttons, wheel, drag and pinch. A plain wheel still scrolls the page.

import { h } from "./dom.js";

const MOST = 12;
const STEP = 1.8;
const DRAG_PX = 6;

/**
 * Make `element` zoomable. A point `p` of it is then seen at `p * view.k + view.x` (and `y`), and
 * `changed` is called when that changes. Return the `view`, the `buttons`, `pointOf` an event, and
 * `follow`, which like the buttons brings the point that `subject` returns to the middle.
 */
export function zoomable(element, changed, subject) {
  const view = { k: 1, x: 0, y: 0, dragged: false };
  const pointers = new Map();
  let travelled = 0;

  function pointOf({ clientX, clientY }) {
    const { left, top } = element.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  /** Zoom by `factor`, and bring what was at `from` to `to`. Each is the middle by default. */
  function move(factor, from, to) {
    const { width, height } = element.getBoundingClientRect();
    [from, to] = [from, to].map((point) => point ?? { x: width / 2, y: height / 2 });
    const k = Math.min(Math.max(view.k * factor, 1), MOST);
    const shift = (axis, size) =>
      Math.min(Math.max(to[axis] - ((from[axis] - view[axis]) * k) / view.k, size * (1 - k)), 0);
    Object.assign(view, { x: shift("x", width), y: shift("y", height), k });
    element.classList.toggle("zoomed", k > 1);
    changed();
  }

  function grip() {
    const [a, b = a] = pointers.values();
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, span: Math.hypot(a.x - b.x, a.y - b.y) || 1 };
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, pointOf(event));
    [travelled, view.dragged] = [0, !event.isPrimary];
  });
  element.addEventListener("pointermove", (event) => {
    if (!event.buttons || !pointers.has(event.pointerId)) return;
    const before = grip();
    pointers.set(event.pointerId, pointOf(event));
    const after = grip();
    travelled += Math.hypot(after.x - before.x, after.y - before.y);
    view.dragged ||= travelled > DRAG_PX;
    if (!view.dragged) return;
    element.setPointerCapture(event.pointerId);
    move(after.span / before.span, before, after);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    element.addEventListener(type, (event) => pointers.delete(event.pointerId));
  }
  element.addEventListener("dragstart", (event) => event.preventDefault());
  element.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // A touchpad's pinch comes with ctrlKey too.
    event.preventDefault();
    const at = pointOf(event);
    move(Math.min(Math.max(Math.exp(-event.deltaY / 100), 1 / STEP), STEP), at, at);
  });

  const button = (label, text, factor) =>
    h(
      "button",
      { type: "button", "aria-label": label, onclick: () => move(factor, subject()) },
      text,
    );
  const buttons = [
    button("Zoom in", "+", STEP),
    button("Zoom out", "−", 1 / STEP),
    button("Show the whole map", "All", 0),
  ];
  return { view, buttons, pointOf, follow: () => move(1, subject()) };
}
