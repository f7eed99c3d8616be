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

export function failure(error) {
  const home = h("a", { href: "/" }, "See the current stories");
  if (error.status === 404) return empty("Nothing here", error.message, " ", home);
  const reason = error.status ? error.message : "The page has a fault. Reload it to try again.";
  return h(
    "div.empty.failed",
    null,
    h("h2", null, "This could not be loaded"),
    h("p", null, reason),
  );
}

/** Stand in for slow content, so that the rest of a page need not wait for it. */
export function later(promise, rows = 2) {
  const box = h("div", null, loading(rows));
  promise.catch(failure).then((content) => box.replaceChildren(...nodes(content)));
  return box;
}

/** A button that calls `load` for another page. It goes away when that returns no `next`. */
export function moreButton(label, load) {
  const button = h("button.more", { type: "button" }, label);
  let busy = false;
  button.addEventListener("click", async () => {
    if (busy) return;
    busy = true;
    try {
      button.hidden = (await load()) == null;
      button.textContent = label;
    } catch {
      button.textContent = "That failed. Try again";
    }
    busy = false;
  });
  return button;
}
