// Elements are built, never parsed, so a page's name cannot become markup.

export const $ = (selector) => document.querySelector(selector);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** `h("p.quiet", {title}, "text", child)`; the attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return build(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace an element's content if it differs, and keep the keyboard's place in it. */
export function fill(element, ...children) {
  const fresh = build(element.cloneNode(), {}, children);
  if (fresh.isEqualNode(element)) return;
  const focused = element.contains(document.activeElement) && document.activeElement.getAttribute("href");
  element.replaceChildren(...fresh.childNodes);
  [...element.querySelectorAll("a")].find((a) => a.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

export const empty = (text) => h("p.empty", text);

export const table = (headings, rows) =>
  h("table", h("thead", h("tr", headings.map((text) => h("th", text)))),
    h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))))));

/** Rows of [label, value], each with a bar for its share of the largest. */
export function bars(rows, format) {
  const most = Math.max(...rows.map(([, value]) => value), 1e-9);
  return h("ul.bars", rows.map(([label, value]) =>
    h("li", h("i", { style: { width: `${(100 * value) / most}%` } }), h("span", label), h("b", format(value)))));
}
