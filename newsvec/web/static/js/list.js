// A list of stories that stays current, and holds its order while someone is reading it.

import { get } from "./api.js";
import { card, figures } from "./card.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { redraw } from "./place.js";
import { moreButton } from "./states.js";

const READING_MS = 30_000;
const MAX_PAGE = 100;

let lastTouched = Date.now();
for (const type of ["pointermove", "pointerdown", "keydown", "scroll", "navigated"]) {
  addEventListener(type, () => (lastTouched = Date.now()), { passive: true });
}

/**
 * Fetch the stories of `query`, `size` at a time, and at most `perSaga` of a saga if that is given.
 * `whenEmpty` draws what stands in for none.
 */
export async function storyList(query, size, whenEmpty, perSaga) {
  const fetchPage = (changes) => get("/api/stories", query, { per_saga: perSaga, ...changes });
  const list = h("div.cards");
  const offer = h("button.offer", { type: "button", hidden: true, onclick: accept });
  const more = moreButton("More stories", loadMore);
  const element = h("div.list", null, h("div.float", { "aria-live": "polite" }, offer), list, more);
  let stories, next, waiting, timer;

  function draw(page) {
    ({ stories, next } = page);
    waiting = null;
    offer.hidden = true;
    more.hidden = next == null;
    const cards = stories.map((story) => card(story, query));
    redraw(list, cards.length ? cards : whenEmpty());
  }

  function accept() {
    draw(waiting);
    scrollTo(0, 0);
    list.querySelector(".headline a")?.focus({ preventScroll: true });
  }

  async function loadMore() {
    const page = await fetchPage({ limit: size, after: next });
    const added = page.stories.filter(({ id }) => !stories.some((story) => story.id === id));
    stories.push(...added);
    list.append(...added.map((story) => card(story, query)));
    return (next = page.next);
  }

  const isBeingRead = () =>
    Date.now() - lastTouched < READING_MS || scrollY > 0 || !getSelection().isCollapsed;

  function drawWhenUnread() {
    clearTimeout(timer);
    if (!waiting || !element.isConnected) return;
    if (isBeingRead() || list.matches(":has(:focus-visible)"))
      timer = setTimeout(drawWhenUnread, 2000);
    else draw(waiting);
  }

  function refreshInPlace(story) {
    const shown = list.querySelector(`[data-story="${CSS.escape(story.id)}"]`);
    shown?.querySelector(".figures").replaceWith(figures(story));
    shown?.querySelector("time").setAttribute("datetime", story.last_seen);
    return shown;
  }

  async function update() {
    const limit = Math.min(Math.max(stories.length, size), MAX_PAGE);
    const page = await fetchPage({ limit });
    if (!stories.length) return draw(page);
    const added = page.stories.filter((story) => !refreshInPlace(story)).length;
    const same = page.stories.every(({ id }, i) => id === stories[i]?.id);
    waiting = same && page.stories.length >= Math.min(stories.length, limit) ? null : page;
    offer.hidden = !waiting;
    offer.textContent = added
      ? `Show ${counted(added, "new story", "new stories")}`
      : "Show the new order";
    drawWhenUnread();
  }

  draw(await fetchPage({ limit: size }));
  return { element, update };
}
