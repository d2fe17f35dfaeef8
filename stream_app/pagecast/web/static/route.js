// What is being looked at lives in the address, so that a view can be shared and Back works.

import { h } from "./dom.js";

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function href(changes) {
  const entries = Object.entries({ ...route(), ...changes }).filter(([, value]) => value != null);
  return `#${new URLSearchParams(entries)}`;
}

export const go = (changes) => location.assign(href(changes));

export const pageLink = (page) => h("a.page", { href: href({ page }), title: page }, page);
