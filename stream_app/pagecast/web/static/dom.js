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

/** Make a node's children like those of `fresh`. Nodes that stay keep their focus and scrolling. */
function patch(node, fresh) {
  const [olds, news] = [[...node.childNodes], [...fresh.childNodes]];
  for (const extra of olds.slice(news.length)) extra.remove();
  for (const [i, wanted] of news.entries()) {
    const old = olds[i];
    if (!old) node.append(wanted);
    else if (old.isEqualNode(wanted)) continue;
    else if (old.nodeName !== wanted.nodeName || !old.attributes) old.replaceWith(wanted);
    else {
      for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of wanted.attributes) {
        if (name === "style") old.style.cssText = value; // the content security policy forbids the attribute
        else old.setAttribute(name, value);
      }
      patch(old, wanted);
    }
  }
}

/** Replace an element's content. The keyboard's focus follows its link, or else keeps its place. */
export function fill(element, ...children) {
  const links = () => [...element.querySelectorAll("a")];
  const [place, target] = [links().indexOf(document.activeElement), document.activeElement?.href];
  patch(element, build(element.cloneNode(), {}, children));
  if (place < 0 || document.activeElement.href === target) return;
  const left = links();
  const distance = (link) => Math.abs(left.indexOf(link) - place) + (link.href === target ? 0 : left.length);
  left.toSorted((a, b) => distance(a) - distance(b))[0]?.focus({ preventScroll: true });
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
