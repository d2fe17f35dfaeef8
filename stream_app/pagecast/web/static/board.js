// Put one site's overview into the cards.

import { firing, recent, spans } from "./alerts.js";
import { Chart } from "./chart.js";
import { $, bars, empty, fill, h } from "./dom.js";
import { count, seconds, span } from "./format.js";
import { flowDiagram, pageTable } from "./pages.js";
import { accuracy } from "./quality.js";
import { href, pageLink } from "./route.js";
import { isCurrent } from "./state.js";
import { tiles } from "./tiles.js";

const charts = Object.fromEntries(["views", "traffic", "uploads"].map((id) => [id, new Chart($(`#${id} .chart`))]));

/** What to call the time at which a chart's counts end. */
export function untilLabel(feed, until) {
  if (isCurrent(feed)) return "now";
  return feed.state === "stale" && seconds(feed.last_event) === until ? "last event" : "read so far";
}

function showChart(id, panel, feed, episodes, subjects) {
  $(`#${id}`).hidden = !panel;
  if (!panel) return;
  const { timeline, latest } = panel;
  const state = (isCurrent(feed) && latest?.state) || feed.state;
  fill($(`#${id} .head p`),
    id === "views" ? `in the ${span(timeline.period_s)} up to each time` : `per ${span(timeline.period_s)}`,
    state !== "ready" && h(`span.pill.${state === "learning" ? "accent" : "warn"}`, state));
  charts[id].show(timeline, {
    label: untilLabel(feed, timeline.until),
    threshold: latest && seconds(latest.time) <= timeline.until ? latest.spike_threshold : undefined,
    spans: [
      ...timeline.outages.map(([from, to]) => ({ from, to, kind: "quiet" })),
      ...spans(episodes, timeline.until, (alert) => subjects.includes(alert.subject)),
    ],
  });
}

export function showBoard(overview, site, now) {
  const { views, traffic, uploads, alerts = [], scores = [], horizon_s, horizons_s } = overview ?? {};
  fill($("#horizons"), views && horizons_s.map((option) =>
    h("a", { href: href({ horizon: option }), "aria-current": String(option === horizon_s) }, span(option))));
  fill($("#firing"), firing(alerts, now));
  fill($("#tiles"), overview && tiles(overview, site));
  showChart("views", views, site?.requests, alerts, ["page", "traffic"]);
  showChart("traffic", traffic, site?.requests, alerts, ["traffic"]);
  showChart("uploads", uploads, site?.uploads, alerts, ["uploads"]);
  for (const id of ["pages", "flow", "warming"]) $(`#${id}`).hidden = !views;
  $("#present").hidden = !isCurrent(site?.requests);
  for (const id of ["alerts", "accuracy"]) $(`#${id}`).hidden = !overview;
  $("#cards").hidden = false;
  fill($("#alerts .body"), recent(alerts, now));
  fill($("#accuracy .body"), accuracy(scores));
  if (!views) return;

  const present = Object.entries(views.present.pages).filter(([, visitors]) => visitors >= 0.05);
  fill($("#pages .body"), pageTable(views, horizon_s, !isCurrent(site.requests)));
  fill($("#flow .body"), flowDiagram(views.flows));
  fill($("#present .body"),
    present.length ? bars(present.map(([page, visitors]) => [pageLink(page), visitors]), count) : empty("Nobody."));
}
