// One page: its forecast, where its views come from, and where its visitors go.

import { spans } from "./alerts.js";
import { get } from "./api.js";
import { Chart } from "./chart.js";
import { $, bars, empty, fill, h } from "./dom.js";
import { count, percent, range, span } from "./format.js";
import { go, pageLink, route } from "./route.js";
import { tile } from "./tiles.js";

const TOP = 6;
const dialog = $("#detail");
const chart = new Chart($("#detail .chart"));

dialog.addEventListener("close", () => route().page != null && go({ page: null }));
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());

/** Views in each minute, then the forecast's average for a minute of the horizon. */
function timeline({ until, views }, { horizon_s, views: { mean, low, high } }) {
  const minutes = horizon_s / 60;
  const time = Array.from({ length: views.length + minutes }, (_, i) => until + 60 * (i + 1 - views.length));
  const band = [mean, low, high].map((value) => value / minutes);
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

export async function showDetail(page, overview, label) {
  if (page == null || !overview) return dialog.close();
  const query = { site: overview.site, page, top: TOP };
  const unknown = (error) => (error.status === 404 || error.status === 422 ? [] : Promise.reject(error));
  const [detail, next] = await Promise.all([get("page", query), get("next", query)]).catch(unknown);
  if (route().page !== page) return;
  if (!dialog.open) dialog.showModal();
  fill($("#detail-page"), detail?.page ?? page);
  $("#detail .chart").hidden = !detail;
  if (!detail) {
    fill($("#detail .summary"));
    return fill($("#detail .body"), empty("This page has not been seen, or not for a long time."));
  }
  const chosen = detail.forecasts.find(({ horizon_s }) => horizon_s === overview.horizon_s);
  fill($("#detail .summary"),
    h("div.tiles", detail.forecasts.map(({ horizon_s, views }) => tile(`Next ${span(horizon_s)}`, count(views.mean), range(views)))),
    h("h3", "Views a minute", h("span.quiet", `ahead: the average over ${span(chosen.horizon_s)}`)));
  chart.show(timeline(detail.recent, chosen),
    { label, spans: spans(overview.alerts, detail.recent.until, (alert) => alert.page === detail.page) });
  fill($("#detail .body"),
    h("h3", "Its views will come from"), sourceBars(chosen),
    h("h3", "Its visitors go next to", h("span.quiet", `after about ${span(next.wait_s.median)}`)), nextBars(next));
}
