// What the views of trends, topics, entities and the map share.

import { address } from "./api.js";
import { foreign, h } from "./dom.js";
import { percent } from "./format.js";

export const entityLink = (name, label = name) =>
  h("a", { href: address("/entity", { name }) }, foreign(label));

export const tags = (links) =>
  h(
    "ul.entities",
    null,
    links.map((link) => h("li", null, link)),
  );

export const entityTags = (names) => tags(names.map((name) => entityLink(name)));

/** A view's title, under a line of `meta` and over a sentence that says what is shown. */
export const heading = (meta, title, about) =>
  h(
    "header.lead.insight",
    null,
    h(
      "p.meta",
      null,
      meta.filter(Boolean).map((part) => h("span", null, part)),
    ),
    h("h1", { dir: "auto" }, title),
    about && h("p.note", null, about),
  );

export const meter = (share) =>
  h("span.meter", null, h("i", { style: { width: percent(Math.min(share, 1)) } }));

/** Rows of a link, a bar and a figure, with room for a longer link than `shares` has. */
export const ranking = (rows) =>
  h(
    "ol.ranking",
    null,
    rows.map(({ label, share, figure }) =>
      h("li", null, label, meter(share), h("b", null, figure)),
    ),
  );

export const jsonButton = (href) => h("p.buttons", null, h("a.button", { href }, "JSON"));
