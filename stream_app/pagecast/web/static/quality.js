// How well it is all going: accuracy, warming and the input.

import { bars, empty, h, table } from "./dom.js";
import { clock, count, percent, span } from "./format.js";

const ENOUGH_SCORED = 10;
const VERDICTS = { working: "good", not_working: "bad", unknown: "warn", refilling: "accent" };
const words = (name) => name.replaceAll("_", " ");
const largestFirst = (counts) =>
  Object.entries(counts).filter(([, value]) => value).sort((a, b) => b[1] - a[1]).map(([name, value]) => [words(name), value]);

function gain({ measure, error, baseline, baseline_error, scored }) {
  const title = `${measure} ${error.toPrecision(3)} against ${baseline_error.toPrecision(3)} for ${words(baseline)}; ${count(scored)} scored`;
  if (scored < ENOUGH_SCORED) return h("span.quiet", { title }, "too early to say");
  if (error === baseline_error) return h("span", { title }, "the same");
  if (error < baseline_error) return h("b.good", { title }, `${percent(1 - error / baseline_error)} lower`);
  return h("b.warn", { title }, baseline_error ? `${percent(error / baseline_error - 1)} higher` : "higher");
}

export const accuracy = (scores) => scores.length
  ? table(["Forecast", "Error", "In 90% range"],
    scores.map((score) => [`${score.forecast}, ${span(score.horizon_s)}`, gain(score), percent(score.coverage)]))
  : empty("Scores appear once learning is over and the first forecasts have come due.");

/** What visitors gained and what the origin paid, against no warming at all. */
function effect({ misses_spared, unwarmed_misses, renders_added, unwarmed_renders, status_logged }) {
  if (!unwarmed_misses || !unwarmed_renders) return null;
  return h("p",
    h("b", count(misses_spared)), ` misses spared (${percent(misses_spared / unwarmed_misses)}), for `,
    h("b", count(renders_added)), ` renders added (${percent(renders_added / unwarmed_renders)}). `,
    h("span.quiet", status_logged ? "From the log's cache status." : "Inferred from views."));
}

export function warming(report, site, now) {
  if (report === undefined) return empty("The report cannot be read at the moment.");
  if (!report) return empty("Off. Set warming.target to fetch pages into your cache before visitors ask.");
  if (report.site && report.site !== site) return empty(`Only ${report.site} is warmed.`);
  const checks = report.checks_hit + report.checks_missed;
  return [
    h("p", h(`span.pill.${VERDICTS[report.verdict] ?? "quiet"}`, words(report.verdict)), " ", report.detail),
    report.paused_until > now && h("p.warn", `The origin is overloaded: paused until ${clock(report.paused_until)}.`),
    effect(report),
    bars(largestFirst({ ...report.requests, outdated: report.dropped }), count),
    checks > 0 && h("p.quiet", `${count(report.checks_hit)} of ${count(checks)} spot checks found the page in the cache.`),
  ];
}

export function input({ lines, skipped }) {
  if (!lines) return empty("None yet.");
  const accepted = Object.values(skipped).reduce((left, some) => left - some, lines);
  return bars([["accepted", accepted], ...largestFirst(skipped).map(([reason, some]) => [`skipped: ${reason}`, some])], count);
}
