// Filters live in the address, under the same names that the API and the feeds take.

import { address } from "./api.js";
import { foreign, h } from "./dom.js";
import { countryCode, countryName, languageName, themeName } from "./names.js";
import { navigate } from "./router.js";

const same = (value) => value;

const FACETS = {
  entity: { label: "Entity", example: "A whole name", name: same },
  theme: { label: "Theme", example: "Election", name: themeName },
  source: { label: "Source", example: "example.com", name: same },
  country: { label: "Country", example: "Germany", name: countryName, code: countryCode },
  language: { label: "Language", example: "French", name: languageName },
  q: { label: "Words", example: "flood warning", name: same },
};

const facetOf = (parameter) => parameter.replace(/^not_/, "");
const isFilter = ([parameter, value]) => value && Object.hasOwn(FACETS, facetOf(parameter));

export const isFiltered = (query) => [...query].some(isFilter);

/** The API knows fictional countries by code alone, but an address may be typed with names. */
export const withCountryCodes = (query) =>
  new URLSearchParams(
    [...query].map(([name, value]) => {
      const isName = facetOf(name) === "country" && value.length > 2;
      return [name, isName ? countryCode(value) : value];
    }),
  );

function withFilter(path, query, parameter, value) {
  const next = new URLSearchParams(query);
  if (!next.has(parameter, value)) next.append(parameter, value);
  return address(path, next);
}

/** A link to the stories that have a value, within those of `query`. */
export const filterLink = (facet, value, query, label = FACETS[facet].name(value)) =>
  h("a", { href: withFilter("/", query, facet, value) }, foreign(label));

function chip(query, [parameter, value]) {
  const { label, name } = FACETS[facetOf(parameter)];
  const excluded = parameter.startsWith("not_");
  const rest = new URLSearchParams(query);
  rest.delete(parameter, value);
  return h(
    excluded ? "a.chip.excluded" : "a.chip",
    { href: address(location.pathname, rest), title: "Remove this filter" },
    h("span", null, excluded ? `${label} is not` : label),
    foreign(name(value)),
  );
}

function editor(query, facets, suggest) {
  const option = (value, label) => h("option", { value }, label);
  const facet = h(
    "select",
    { "aria-label": "Filter by" },
    facets.map((f) => option(f, FACETS[f].label)),
  );
  const mode = h(
    "select",
    { "aria-label": "Include or exclude" },
    option("", "is"),
    option("not_", "is not"),
  );
  const value = h("input", {
    "aria-label": "Value",
    list: "suggestions",
    dir: "auto",
    required: true,
  });
  const suggestions = h("datalist", { id: "suggestions" });
  const prepare = () => {
    const { example, name } = FACETS[facet.value];
    value.placeholder = example;
    mode.disabled = facet.value === "q";
    const names = [...new Set(suggest(facet.value))].map(name);
    suggestions.replaceChildren(...names.map((each) => option(each)));
  };
  const submit = (event) => {
    event.preventDefault();
    const { code = same } = FACETS[facet.value];
    const parameter = (mode.disabled ? "" : mode.value) + facet.value;
    navigate(withFilter(location.pathname, query, parameter, code(value.value.trim())));
  };
  facet.addEventListener("change", prepare);
  value.addEventListener("focus", prepare);
  const add = h("button.primary", null, "Add");
  return h("form.editor", { hidden: true, onsubmit: submit }, facet, mode, value, suggestions, add);
}

const STORY_FIELDS = { entity: "entities", country: "countries", language: "languages" };

/**
 * The parts of a filter bar: the `button` that opens it, and the `panel` that goes below.
 * Values are suggested from `stories()`. With `words: false`, `q` belongs to someone else.
 */
export function filterControls(query, stories, { words = true } = {}) {
  const facets = Object.keys(FACETS).filter((facet) => words || facet !== "q");
  const suggest = (facet) => stories().flatMap((story) => story[STORY_FIELDS[facet]] ?? []);
  const form = editor(query, facets, suggest);
  const button = h("button.add", { type: "button", "aria-expanded": "false" }, "Filter");
  button.addEventListener("click", () => {
    form.hidden = !form.hidden;
    button.setAttribute("aria-expanded", String(!form.hidden));
    form.querySelector("input").focus();
  });
  const active = [...query].filter(
    (entry) => isFilter(entry) && facets.includes(facetOf(entry[0])),
  );
  const chips =
    active.length > 0 &&
    h(
      "div.chips",
      null,
      active.map((entry) => chip(query, entry)),
    );
  return { button, panel: [form, chips] };
}
