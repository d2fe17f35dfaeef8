// Alerts: those firing, those past, and their places on the charts.

import { empty, h } from "./dom.js";
import { count, moment, percent, seconds, span } from "./format.js";
import { pageLink } from "./route.js";

const SUBJECTS = { traffic: "All requests", uploads: "Uploads", feed: "The input went quiet",
  drop: "Requests", errors: "Server errors", capacity: "Capacity" };
const UNITS = { page: "views", traffic: "requests", uploads: "uploads", drop: "requests", errors: "errors" };
const FAULTS = { feed: "No data", drop: "Drop", errors: "Failing", capacity: "Will be passed" };
const SHOWN = 4;

const subject = (alert) => (alert.page == null ? SUBJECTS[alert.subject] : pageLink(alert.page));
const tone = (alert) => (alert.phase === "predicted" ? "warn" : "bad");
const phase = (alert) => (alert.easing ? "Easing" : FAULTS[alert.subject]) ?? (alert.phase === "predicted" ? "Spike predicted" : "Spike under way");

function size({ subject, current, forecast, usual, threshold, window_s }) {
  if (subject === "capacity") return `about ${count(forecast)} requests a minute, against ${count(threshold)}`;
  if (subject === "feed") return `usually ${count(usual)} requests in ${span(window_s)}`;
  const amount = subject === "uploads" ? `about ${count(forecast)}` : `a rate of ${count(current)}`;
  return `${amount} ${UNITS[subject]} in ${span(window_s)}, usually ${count(usual)}`;
}

export function firing(episodes, now) {
  const open = episodes.filter((episode) => !episode.resolved_at);
  return [
    open.slice(0, SHOWN).map(({ alert }) => h(`p.notice.alarm.${tone(alert)}`,
      h(`span.pill.${tone(alert)}`, phase(alert)), h("b", subject(alert)), h("span", size(alert)),
      h("span.quiet", alert.phase === "predicted" && !alert.easing
        ? `expected at ${moment(seconds(alert.expected_at), now)} · ${percent(alert.probability)} likely`
        : `fired at ${moment(seconds(alert.since), now)}`))),
    open.length > SHOWN && h("p.notice.bad", `${open.length - SHOWN} more are firing; see Recent alerts.`),
  ];
}

export function recent(episodes, now) {
  if (!episodes.length) return empty("None.");
  return h("ul.episodes", episodes.map(({ alert, resolved_at }) => {
    const since = seconds(alert.since);
    return h("li",
      h("p", subject(alert), resolved_at ? h("span.pill.quiet", "Resolved") : h(`span.pill.${tone(alert)}`, "Firing")),
      h("p.quiet", `${moment(since, now)}, for ${span((resolved_at ? seconds(resolved_at) : now) - since)} · ${size(alert)}`));
  }));
}

/** The stretches of time in which any alert that passes `test` was firing. */
export function spans(episodes, until, test) {
  const merged = [];
  const all = episodes.filter(({ alert }) => test(alert))
    .map(({ alert, resolved_at }) => ({ from: seconds(alert.since), to: resolved_at ? seconds(resolved_at) : until, kind: "bad" }));
  for (const next of all.sort((a, b) => a.from - b.from)) {
    const last = merged.at(-1);
    if (last && next.from <= last.to) last.to = Math.max(last.to, next.to);
    else merged.push(next);
  }
  return merged;
}
