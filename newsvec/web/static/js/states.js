// What stands in for content: while it loads, when there is none, and when it cannot be had.

import { h, nodes } from "./dom.js";

export const loading = (rows = 6) =>
  h(
    "div.loading",
    { role: "progressbar", "aria-label": "Loading" },
    Array.from({ length: rows }, () => h("div", null, h("i"), h("i"), h("i"))),
  );

export const empty = (title, ...advice) =>
  h("div.empty", null, h("h2", null, title), h("p", null, advice));

/** Say why something is missing. If it may yet come, a button calls `retry`. */
export function failure(error, retry) {
  const home = h("a", { href: "/" }, "See the current stories");
  if (error.status === 404) return empty("Nothing here", error.message, " ", home);
  const reason = error.status ? error.message : "The page has a fault.";
  const again = h("button", { type: "button", onclick: () => retry() }, "Try again");
  return h(
    "div.empty.failed",
    null,
    h("h2", null, "This could not be loaded"),
    h("p", null, reason),
    h("p.buttons", null, error.status === 422 ? home : again),
  );
}

const awaited = new Set();

/** Resolve once all the content of `later` has come. */
export const settled = () => Promise.all(awaited);

/** Stand in for what `load` returns, so that the rest of a page need not wait for it. */
export function later(load, rows = 2) {
  const box = h("div");
  function fill() {
    box.replaceChildren(loading(rows));
    const filled = load()
      .catch((error) => failure(error, fill))
      .then((content) => {
        box.replaceChildren(...nodes(content));
        awaited.delete(filled);
      });
    awaited.add(filled);
  }
  fill();
  return box;
}

/**
 * A button under a list, which calls `load` for another page and goes away when that returns no
 * `next`. Its `loadMore` does the same, and says whether that worked.
 */
export function moreButton(label, load) {
  const button = h("button.more", { type: "button", onclick: loadMore }, label);
  let busy = false;
  async function loadMore() {
    if (busy) return false;
    busy = true;
    const [list, hadFocus] = [button.previousElementSibling, button.matches(":focus")];
    const links = () => list.querySelectorAll(".headline a, .briefs a");
    const before = links().length;
    try {
      button.hidden = (await load()) == null;
      button.textContent = label;
      if (hadFocus) links()[before]?.focus({ preventScroll: true }); // where reading goes on
      return true;
    } catch {
      button.textContent = "That failed. Try again";
      return false;
    } finally {
      busy = false;
    }
  }
  return Object.assign(button, { loadMore });
}
