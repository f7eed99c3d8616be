// What goes under a field: values that are offered while someone types, and what was wrong.

import { get } from "./api.js";
import { foreign, h } from "./dom.js";

const PAUSE_MS = 120;

/**
 * Help with the `input` of a form. `facet()` says whose values to offer, or null for none.
 * Return the `elements` that go in the form, `suggest`, and `complain`, which shows an error.
 */
export function fieldHelp(input, facet) {
  const error = h("p.problem", { role: "alert", id: `problem-${Math.random()}` });
  const list = h("div.suggestions", { role: "group", "aria-label": "Suggestions" });
  let timer, latest;

  function complain(message) {
    error.textContent = message;
    input.setAttribute("aria-invalid", Boolean(message));
  }

  function choose(text) {
    input.value = text;
    input.form.requestSubmit();
  }

  async function suggest() {
    const asked = (latest = { facet: facet(), text: input.value.trim() });
    // The field works without them, and the masthead reports a lost connection.
    const found = asked.facet && (await get("/api/suggestions", asked).catch(() => null));
    if (asked !== latest) return;
    const offer = (text) =>
      h("button", { type: "button", onclick: () => choose(text) }, foreign(text));
    list.replaceChildren(...(found?.values ?? []).map(offer));
  }

  function move(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || !list.childElementCount) return;
    event.preventDefault();
    const stops = [input, ...list.children];
    stops[stops.indexOf(event.target) + step]?.focus();
  }

  input.setAttribute("autocomplete", "off");
  input.setAttribute("aria-describedby", error.id);
  input.addEventListener("input", () => {
    complain("");
    clearTimeout(timer);
    timer = setTimeout(suggest, PAUSE_MS);
  });
  for (const element of [input, list]) element.addEventListener("keydown", move);
  return { elements: [error, list], suggest, complain };
}
