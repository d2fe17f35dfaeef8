// What is being looked at lives in the address, so that a view can be shared and Back works.

import { h } from "./dom.js";
import { pageName } from "./format.js";

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function href(changes) {
  const entries = Object.entries({ ...route(), ...changes }).filter(([, value]) => value != null);
  return `#${new URLSearchParams(entries)}`;
}

export const go = (changes) => location.assign(href(changes));

/** Put a site into the address if it has none, so that no later site can take its place. */
export function pinSite(sites) {
  if (route().site != null || !sites.length) return;
  const [busiest] = sites.toSorted((a, b) => b.requests_per_minute - a.requests_per_minute);
  history.replaceState(null, "", href({ site: busiest.site }));
}

export const pageLink = (page) => h("a.page", { href: href({ page }), title: page }, pageName(page));
