// Suggest pages as a name is typed, and list them all.

import { get } from "./api.js";
import { $, empty, fill, h, table } from "./dom.js";
import { count } from "./format.js";
import { go, pageLink, route } from "./route.js";

const LISTED = 50;
const TYPING_MS = 200; // a search of a large site is too much work for every key
const [input, toggle, results] = [$("#find input"), $("#all"), $("#matches")];
let typing;
let asked = null; // {site, find, skip}, or null while the card shows the rising pages

export const matchTable = (pages) =>
  table(["Page", "Recent views"], pages.map(({ page, views }) => [pageLink(page), count(views)]));

function list({ total, pages }, { find, skip }) {
  if (!total) return empty(find ? `No page has “${find}” in its name.` : "No page views yet.");
  const turn = (name, to) => h("button", { "data-skip": to, "aria-disabled": String(to < 0 || to >= total) }, name);
  return [
    h("div.scroll", matchTable(pages)),
    h("p.pager", h("span.quiet", `${skip + 1}–${skip + pages.length} of ${count(total)}`),
      total > LISTED && [turn("Previous", skip - LISTED), turn("Next", skip + LISTED)]),
  ];
}

/** Show the pages whose names hold `find`, or stop if it is null. Returns what was found. */
async function search(find, skip = 0) {
  clearTimeout(typing);
  const query = (asked = find == null ? null : { site: route().site, find, skip, top: LISTED });
  const found = query && (await get("pages", query).catch((error) => ({ error, pages: [] })));
  if (query !== asked) return found;
  [results.hidden, $("#pages > .body").hidden] = [!query, !!query];
  fill(toggle, query ? "Rising" : "All pages");
  fill(results, query && (found.error ? empty(`Cannot search: ${found.error.message}.`) : list(found, query)));
  results.firstChild?.scrollTo(0, 0);
  return found;
}

function restart(find) {
  input.value = "";
  search(find);
}

input.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => search(input.value.trim() || null), TYPING_MS);
});
toggle.addEventListener("click", () => restart(asked ? null : ""));
addEventListener("hashchange", () => asked && asked.site !== route().site && restart(null));
results.addEventListener("click", ({ target }) => target.ariaDisabled === "false" && search(asked.find, Number(target.dataset.skip)));
$("#find").addEventListener("submit", async (event) => {
  event.preventDefault();
  const { total, pages: [first] } = await search(input.value.trim());
  if (first?.exact || total === 1) go({ page: first.page });
});
