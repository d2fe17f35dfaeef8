// The few numbers to read first.

import { h } from "./dom.js";
import { clock, count, pageName, percent, range, span } from "./format.js";
import { isCurrent } from "./state.js";

export const tile = (name, value, ...notes) =>
  h("div.tile", h("p.quiet", name), h("p.value", value), h("p.note", notes));

const expected = (forecast) => [count(forecast.mean), h("small", { title: "90% range" }, range(forecast))];
const spikeAbove = ({ threshold }) => ` · a spike is over ${count(threshold)}`;

function errorsTile(errors, { last: requests, timeline: { period_s } }) {
  const failed = errors.actual.slice(-period_s / errors.period_s).reduce((sum, some) => sum + some, 0);
  return failed > 0 && tile(`Server errors, last ${span(period_s)}`, count(failed), `${percent(failed / Math.max(requests, failed))} of requests`);
}

/** They speak of the present, so a feed that is stale or lagging has none. */
export function tiles(overview, site) {
  const { views, traffic, errors } = isCurrent(site.requests) ? overview : {};
  const uploads = isCurrent(site.uploads) && overview.uploads;
  const [horizon, step] = [span(overview.horizon_s), traffic && span(traffic.timeline.period_s)];
  const [busiest] = Object.keys(views?.present.pages ?? {});
  return [
    views && tile("Visitors now", count(views.present.total), busiest ? `most on ${pageName(busiest)}` : "nobody is here"),
    views && tile(`Views, next ${horizon}`, expected(views.forecast), `${count(views.last)} in the last ${horizon}`),
    traffic && tile(`Requests, next ${step}`, expected(traffic.forecast), `${count(traffic.last)} in the last ${step}`, spikeAbove(traffic)),
    traffic && errorsTile(errors, traffic),
    uploads && tile(`Uploads, ${clock(uploads.start)}–${clock(uploads.start + uploads.timeline.period_s)}`,
      expected(uploads.forecast), `${count(uploads.so_far)} so far`, spikeAbove(uploads)),
  ];
}
