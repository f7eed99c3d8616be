// Builds elements. Strings only ever become text nodes and attributes, never markup.

function fill(element, classes, attributes, children) {
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style")
      Object.assign(element.style, value); // The CSP forbids the attribute.
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

/** Flatten children, and drop those that a condition left out. */
export const nodes = (...children) => children.flat(Infinity).filter(Boolean);

/** `h("p.note", {title: "…"}, "text", [more])` */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, attributes, children);
}

/** The same, for SVG. */
export function svg(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(element, classes, attributes, children);
}

/** A stranger's words within a line, kept from reordering what stands around them. */
export const foreign = (text) => h("bdi", null, text);

/** A link to a stranger's URL. Anything but http and https stays text. */
export function outLink(url, ...children) {
  if (!/^https?:\/\//i.test(url)) return h("span", null, children);
  return h("a", { href: url, target: "_blank", rel: "noopener noreferrer nofollow" }, children);
}

/** A part of a page, under a small heading. */
export const section = (title, ...children) =>
  h("section.section", { "aria-label": title }, h("h2.label", null, title), children);

/** A main column, with a narrow one beside it. */
export const columns = (main, side) =>
  h("div.columns", null, h("div", null, main), h("aside", null, side));

/** Terms and their values, from an object. */
export const facts = (entries) =>
  h(
    "dl.facts",
    null,
    Object.entries(entries).map(([term, value]) =>
      h("div", null, h("dt", null, term), h("dd", null, value)),
    ),
  );
