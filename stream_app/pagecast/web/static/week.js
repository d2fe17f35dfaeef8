// The week ahead: each hour's busiest minute against capacity, and what is planned.

import { Chart } from "./chart.js";
import { $, fill, h } from "./dom.js";
import { clock, count, percent, weekday } from "./format.js";

const PLANNED_NAMED = 3;
const chart = new Chart($("#week .chart"));

function verdict({ time, forecast, capacity }) {
  const highs = forecast.map(([, , high]) => high);
  const most = Math.max(...highs);
  const peak = `Up to ${count(most)} requests a minute, on ${weekday(time[highs.indexOf(most)])}`;
  if (capacity == null) return [peak, h("span.quiet", ". Set alerts.traffic.capacity to compare.")];
  return [`${peak}: `, h(most > capacity ? "b.bad" : "b", `${percent(most / capacity)} of capacity`), "."];
}

export function showWeek(week, key) {
  $("#week").hidden = !week;
  if (!week) return;
  const { ready, time, forecast, capacity, planned } = week;
  const next = planned.slice(0, PLANNED_NAMED).map(({ kind, start }) => `${kind} on ${weekday(start)}`);
  fill($("#week .head p"), `each hour's busiest minute, as forecast at ${clock(time[0])}`, !ready && h("span.pill.accent", "learning"));
  fill($("#week .body"), h("p", verdict(week)), next.length > 0 && h("p.quiet", `Planned: ${next.join(", ")}.`));
  chart.show({ time, forecast, actual: time.map(() => null) }, {
    key,
    limits: capacity ? [{ name: "capacity", value: capacity, always: true }] : [],
    spans: planned.map(({ start, end }) => ({ from: start, to: end, kind: "good" })),
  });
}
