// The few numbers to read first.

import { h } from "./dom.js";
import { clock, count, percent, range, seconds, span } from "./format.js";
import { isCurrent } from "./state.js";

const NOTABLE_CHANCE = 0.2;

export const tile = (name, value, ...notes) =>
  h("div.tile", h("p.quiet", name), h("p.value", value), h("p.note", notes));

function stepTile(name, { latest, revision, so_far }) {
  const step = revision?.step ?? latest.steps[0];
  const start = seconds(latest.time);
  const chance = so_far > latest.spike_threshold ? h("b.bad", "already a spike")
    : h(step.spike_probability >= NOTABLE_CHANCE ? "b.warn" : "span", `spike ${percent(step.spike_probability)}`);
  return tile(`${name} forecast, ${clock(start)}–${clock(start + latest.step_s)}`,
    [count(step.mean), h("small", range(step))], `${count(so_far)} so far · `, chance);
}

/** They speak of the present, so a feed that is stale or lagging has none. */
export function tiles(overview, site) {
  const { horizon_s } = overview;
  const [views, traffic] = isCurrent(site.requests) ? [overview.views, overview.traffic] : [];
  const uploads = isCurrent(site.uploads) && overview.uploads;
  const before = views?.timeline.actual.findLast((value) => value != null);
  const [busiest] = Object.keys(views?.present.pages ?? {});
  return [
    views && tile("Visitors now", count(views.present.total), busiest ? `most on ${busiest}` : "nobody is here"),
    views && tile(`Views, next ${span(horizon_s)}`, [count(views.forecast.mean), h("small", range(views.forecast))],
      before != null && `${count(before)} in the last ${span(horizon_s)}`),
    traffic && stepTile("Requests", traffic),
    uploads && stepTile("Uploads", uploads),
  ];
}
