// One page: its forecast, who is coming and from where, and where its visitors go.

import { spans } from "./alerts.js";
import { get } from "./api.js";
import { Chart } from "./chart.js";
import { $, bars, empty, fill, h } from "./dom.js";
import { matchTable } from "./finder.js";
import { count, pageName, percent, range, span } from "./format.js";
import { go, pageLink, route } from "./route.js";
import { isCurrent, untilLabel } from "./state.js";
import { tile } from "./tiles.js";

const TOP = 6;
const dialog = $("#detail");
const chart = new Chart($("#detail .chart"));

dialog.addEventListener("close", () => route().page != null && go({ page: null }));
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());

/** Views in each minute, then the forecast's average for a minute of the horizon. */
function timeline({ until, views }, outlook) {
  const minutes = (outlook?.horizon_s ?? 0) / 60;
  const time = Array.from({ length: views.length + minutes }, (_, i) => until + 60 * (i + 1 - views.length));
  const band = outlook ? ["mean", "low", "high"].map((part) => outlook.views[part] / minutes) : null;
  return { until, time, actual: time.map((_, i) => views[i] ?? null), forecast: time.map((t) => (t >= until ? band : null)) };
}

function sourceBars({ sources, views }) {
  if (!sources || !views.mean) return empty("No views are expected.");
  const rows = [
    ["Arriving on the site", sources.arrivals],
    ...Object.entries(sources.pages).map(([page, share]) => [pageLink(page), share]),
    ["Other pages", sources.elsewhere],
  ];
  return bars(rows.filter(([, some]) => some > views.mean / 1000), (some) => percent(some / views.mean));
}

const nextBars = ({ exit_probability, candidates }) =>
  bars([["Leaving the site", exit_probability], ...candidates.map(({ page, probability }) => [pageLink(page), probability])], percent);

function showUnknown(pages = []) {
  fill($("#detail .summary"));
  fill($("#detail .body"), empty("No page has exactly this name, or none has had for a long time."),
    pages.length > 0 && [h("h3", "Pages like it"), matchTable(pages)]);
}

/** Forecasts speak of the present, so a feed that is stale or lagging has none. */
function showKnown({ site, page, feed, forecasts, recent, referrers }, next, { horizon_s, alerts }) {
  const chosen = isCurrent(feed) ? forecasts.find((outlook) => outlook.horizon_s === horizon_s) : null;
  const own = alerts.filter(({ alert }) => alert.page === page);
  const open = own.find((episode) => !episode.resolved_at);
  const referred = open?.alert.referrers ?? referrers; // an easing alert keeps the causes of its rise
  fill($("#detail .summary"),
    chosen && h("div.tiles", forecasts.map(({ horizon_s, views }) => tile(`Next ${span(horizon_s)}`, count(views.mean), range(views)))),
    h("h3", "Views a minute", chosen && h("span.quiet", `ahead: the average over ${span(horizon_s)}`)));
  chart.show(timeline(recent, chosen),
    { key: `${site} ${page}`, label: untilLabel(feed, recent.until), spans: spans(own, recent.until, () => true) });
  fill($("#detail .body"),
    referred.length > 0 && [h("h3", "Its rise was referred by"), bars(referred.map(({ host, share }) => [host, share]), percent)],
    chosen && [h("h3", "Its views will come from"), sourceBars(chosen)],
    h("h3", "Its visitors go next to", h("span.quiet", `after about ${span(next.wait_s.median)}`)), nextBars(next));
}

export async function showDetail(page, overview) {
  if (page == null || !overview) return dialog.close();
  const query = { site: overview.site, page, top: TOP };
  const unknown = (error) => (error.status === 404 || error.status === 422 ? [] : Promise.reject(error));
  const [detail, next] = await Promise.all([get("page", query), get("next", query)]).catch(unknown);
  const similar = detail ? null : await get("pages", { ...query, page: null, find: page }).catch(unknown);
  if (route().page !== page) return;
  if (!dialog.open) dialog.showModal();
  fill($("#detail-page"), pageName(detail?.page ?? page));
  $("#detail .chart").hidden = !detail;
  if (detail) showKnown(detail, next, overview);
  else showUnknown(similar.pages);
}
