// Put one site's overview into the cards.

import { firing, recent, spans } from "./alerts.js";
import { Chart } from "./chart.js";
import { $, bars, empty, fill, h } from "./dom.js";
import { clock, count, span } from "./format.js";
import { flowDiagram, pageTable } from "./pages.js";
import { accuracy } from "./quality.js";
import { href, pageLink } from "./route.js";
import { isCurrent, untilLabel } from "./state.js";
import { tiles } from "./tiles.js";
import { showWeek } from "./week.js";

// The subjects of the alerts that each chart marks.
const MARKED = { views: ["page", "traffic"], traffic: ["traffic", "drop"], errors: ["errors"], uploads: ["uploads"] };
const charts = Object.fromEntries(Object.keys(MARKED).map((id) => [id, new Chart($(`#${id} .chart`))]));

/** Where the forecast is highest, if that is a spike. */
function crest({ timeline: { time, forecast, until }, threshold }) {
  const means = forecast.map((band, i) => (time[i] > until && band?.[0]) || 0);
  const most = Math.max(...means);
  return most > threshold && h("b.bad", `highest ahead: ${count(most)} at ${clock(time[means.indexOf(most)])}`);
}

function showChart(id, panel, feed, overview) {
  $(`#${id}`).hidden = !panel;
  if (!panel) return;
  const { timeline, threshold, capacity, start } = panel;
  const state = (isCurrent(feed) && panel.state) || feed.state;
  fill($(`#${id} .head p`),
    isCurrent(feed) && crest(panel),
    `in the ${span(timeline.period_s)} up to each time`,
    state !== "ready" && h(`span.pill.${state === "learning" ? "accent" : "warn"}`, state));
  charts[id].show(timeline, {
    key: overview.site,
    label: untilLabel(feed, timeline.until),
    limits: Object.entries({ spike: threshold, capacity }).map(([name, value]) => ({ name, value }))
      .filter(({ value }) => value && start <= timeline.until),
    spans: [
      ...timeline.outages.map(([from, to]) => ({ from, to, kind: "quiet" })),
      ...spans(overview.alerts, timeline.until, (alert) => MARKED[id].includes(alert.subject)),
    ],
  });
}

export function showBoard(overview, site, now) {
  const { views, traffic, uploads, errors, week, alerts = [], scores = [], horizon_s, horizons_s } = overview ?? {};
  fill($("#horizons"), views && horizons_s.map((option) =>
    h("a", { href: href({ horizon: option }), "aria-current": String(option === horizon_s) }, span(option))));
  fill($("#firing"), firing(alerts, now));
  fill($("#tiles"), overview && tiles(overview, site));
  showChart("views", views, site?.requests, overview);
  showChart("traffic", traffic, site?.requests, overview);
  showChart("errors", errors?.actual.some(Boolean) && { timeline: errors }, site?.requests, overview);
  showChart("uploads", uploads, site?.uploads, overview);
  showWeek(week, overview?.site);
  for (const id of ["pages", "flow", "warming"]) $(`#${id}`).hidden = !views;
  $("#present").hidden = !views || !isCurrent(site.requests);
  for (const id of ["alerts", "accuracy"]) $(`#${id}`).hidden = !overview;
  $("#cards").hidden = false;
  fill($("#alerts .body"), recent(alerts, now));
  fill($("#accuracy .body"), accuracy(scores));
  if (!views) return;

  const present = Object.entries(views.present.pages).filter(([, visitors]) => visitors >= 0.05);
  fill($("#pages > .body"), pageTable(views, horizon_s, !isCurrent(site.requests)));
  fill($("#flow .head p"), `clicks a minute, weighted to the last ${span(views.flows_half_life_s)}`);
  fill($("#flow .body"), flowDiagram(views.flows));
  fill($("#present .body"),
    present.length ? bars(present.map(([page, visitors]) => [pageLink(page), visitors]), count) : empty("Nobody."));
}
