// Filters live in the address, under the same names that the API and the feeds take.

import { address, get } from "./api.js";
import { foreign, h } from "./dom.js";
import { boundOfDay, boundText } from "./format.js";
import { countryCode, countryName, languageName, themeName } from "./names.js";
import { navigate } from "./router.js";
import { fieldHelp } from "./suggestions.js";

const REFUSED = 422;

const same = (value) => value;

// `name` shows a value, and `code` writes one that was typed. A filter with a `type` of field is a
// bound: it has one value, and no opposite.
const FACETS = {
  entity: { label: "Entity", example: "A whole name" },
  theme: { label: "Theme", example: "Election", name: themeName },
  source: { label: "Source", example: "example.com" },
  country: { label: "Country", example: "Germany", name: countryName, code: countryCode },
  language: { label: "Language", example: "French", name: languageName },
  q: { label: "Words", example: '"flood warning" OR evacuation' },
  since: { label: "Since", type: "date", name: boundText, code: (day) => boundOfDay(day, false) },
  until: { label: "Until", type: "date", name: boundText, code: (day) => boundOfDay(day, true) },
  min_sources: { label: "Sources, at least", type: "number", example: "3" },
};

const facetOf = (parameter) => parameter.replace(/^not_/, "");
const isFilter = ([parameter, value]) => value && Object.hasOwn(FACETS, facetOf(parameter));

/** A query's filters, without its order and its page. */
export const filtersOf = (query) => new URLSearchParams([...query].filter(isFilter));
export const isFiltered = (query) => filtersOf(query).size > 0;

/** The API knows fictional countries by code alone, but an address may be typed with names. */
export const withCountryCodes = (query) =>
  new URLSearchParams(
    [...query].map(([name, value]) => {
      const isName = facetOf(name) === "country" && value.length > 2;
      return [name, isName ? countryCode(value) : value];
    }),
  );

function withFilter(query, parameter, value) {
  const next = new URLSearchParams(query);
  if (FACETS[parameter]?.type) next.set(parameter, value);
  else if (!next.has(parameter, value)) next.append(parameter, value);
  return next;
}

const nameOf = (facet, value) => (FACETS[facet].name ?? same)(value);

/** A link to the stories that have a value, within those of `query`. */
export const filterLink = (facet, value, query, label = nameOf(facet, value)) =>
  h("a", { href: address("/", withFilter(query, facet, value)) }, foreign(label));

const check = (query) => get("/api/stories", query, { limit: 1 });

/**
 * Return `draw(query)`. If the server refuses some of the query, that leaves the address, and this
 * returns `draw(rest, mistake)`. The parameters named in `own` are the view's, and always stay.
 */
export async function withoutMistakes(typed, draw, own = []) {
  const query = withCountryCodes(typed);
  try {
    return await draw(query);
  } catch (error) {
    if (error.status !== REFUSED) throw error;
    let passed = [];
    let mistake;
    for (const entry of [...query].filter(([name]) => !own.includes(name))) {
      try {
        await check([...passed, entry]);
        passed = [...passed, entry];
      } catch ({ status, message }) {
        if (status !== REFUSED) throw error;
        mistake ??= { parameter: entry[0], value: entry[1], messages: [] };
        mistake.messages.push(message);
      }
    }
    if (!mistake) throw error;
    const rest = new URLSearchParams([...[...query].filter(([n]) => own.includes(n)), ...passed]);
    history.replaceState(history.state, "", address(location.pathname, rest));
    return draw(rest, mistake);
  }
}

function chip(query, [parameter, value]) {
  const { label } = FACETS[facetOf(parameter)];
  const excluded = parameter.startsWith("not_");
  const rest = new URLSearchParams(query);
  rest.delete(parameter, value);
  return h(
    excluded ? "a.chip.excluded" : "a.chip",
    { href: address(location.pathname, rest), title: "Remove this filter" },
    h("span", null, excluded ? `${label} is not` : label),
    foreign(nameOf(facetOf(parameter), value)),
  );
}

function editor(query, facets, mistake) {
  const option = (value, label) => h("option", { value }, label);
  const select = (label, options) => h("select", { "aria-label": label }, options);
  const facet = select(
    "Filter by",
    facets.map((each) => option(each, FACETS[each].label)),
  );
  const mode = select("Include or exclude", [option("", "is"), option("not_", "is not")]);
  const value = h("input", { "aria-label": "Value", dir: "auto", required: true });
  const help = fieldHelp(value, () => (mode.hidden || facet.value === "q" ? null : facet.value));

  function prepare() {
    const { example = "", type } = FACETS[facet.value];
    if (value.type !== (type ?? "text")) value.value = "";
    Object.assign(value, { type: type ?? "text", placeholder: example });
    mode.hidden = Boolean(type);
    help.complain("");
  }

  async function submit(event) {
    event.preventDefault();
    const { code = same } = FACETS[facet.value];
    const parameter = (mode.hidden ? "" : mode.value) + facet.value;
    const next = withFilter(query, parameter, code(value.value.trim()));
    try {
      await check([...filtersOf(next)].filter(([name]) => facets.includes(facetOf(name))));
      navigate(address(location.pathname, next));
    } catch (error) {
      help.complain(error.message);
      value.focus();
    }
  }

  const mistyped = mistake && facets.includes(facetOf(mistake.parameter));
  if (mistyped) facet.value = facetOf(mistake.parameter);
  prepare();
  if (mistyped) {
    mode.value = mistake.parameter.startsWith("not_") ? "not_" : "";
    value.value = mistake.value;
    help.suggest();
  }
  if (mistake) help.complain(`${mistake.messages.join(" ")} The list is shown without it.`);
  facet.addEventListener("change", () => {
    prepare();
    help.suggest();
  });
  const fields = [facet, mode, value, h("button.primary", null, "Add"), help.elements];
  const form = h("form.editor", { hidden: !mistake, onsubmit: submit }, fields);
  return { form, value, help };
}

/**
 * The parts of a filter bar: the `button` that opens it, and the `panel` that goes below.
 * With `words: false`, `q` belongs to someone else. With a `mistake`, it starts open.
 */
export function filterControls(query, { words = true, mistake } = {}) {
  const facets = Object.keys(FACETS).filter((facet) => words || facet !== "q");
  const { form, value, help } = editor(query, facets, mistake);
  const button = h("button.add", { type: "button", "aria-expanded": `${!form.hidden}` }, "Filter");
  button.addEventListener("click", () => {
    form.hidden = !form.hidden;
    button.setAttribute("aria-expanded", !form.hidden);
    if (form.hidden) return;
    value.focus();
    help.suggest();
  });
  const chips = [...filtersOf(query)]
    .filter(([parameter]) => words || parameter !== "q")
    .map((entry) => chip(query, entry));
  return { button, panel: [form, chips.length > 0 && h("div.chips", null, chips)] };
}
