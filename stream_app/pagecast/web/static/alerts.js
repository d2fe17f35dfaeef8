// Alerts: those firing, those past, and their places on the charts. The server words them.

import { empty, h } from "./dom.js";
import { moment, seconds } from "./format.js";
import { href } from "./route.js";

const STAGES = {
  under_way: ["bad", "Under way"],
  predicted: ["warn", "Predicted"],
  easing: ["accent", "Easing"],
  resolved: ["quiet", "Resolved"],
};
const SHOWN = 4;
const FIGURE = /(?<= |\()(\d+(?:,\d{3})*%?)(?=[ ),]|\.(?: |$))(?! min)/;

const emphasised = (text) => text.split(FIGURE).map((part, i) => (i % 2 ? h("b", part) : part));

function title({ alert: { page }, summary }) {
  const text = summary[0].toUpperCase() + summary.slice(1);
  return page == null ? h("span", text) : h("a.page", { href: href({ page }), title: page }, text);
}

export function firing(episodes, now) {
  const open = episodes.filter((episode) => !episode.resolved_at);
  return [
    open.slice(0, SHOWN).map((episode) => {
      const [tone, name] = STAGES[episode.stage];
      return h(`div.alarm.${tone}`, { "data-subject": episode.alert.subject },
        h("span.stage", name),
        h("p.title", title(episode)),
        h("time", `fired at ${moment(seconds(episode.alert.since), now)}`),
        h("p.detail", emphasised(episode.detail)));
    }),
    open.length > SHOWN && h("p.notice.bad", `${open.length - SHOWN} more are firing; see Recent alerts.`),
  ];
}

/** A link to each of the sites that has an alert firing. */
export function elsewhere(sites) {
  const alerted = sites.filter((site) => site.firing);
  return [
    alerted.slice(0, SHOWN).map(({ site, headlines: [first, ...others] }) =>
      h("a.notice.bad", { href: href({ site, page: null }) },
        h("b", "On another site"), " · ", first, others.length > 0 && `, and ${others.length} more`)),
    alerted.length > SHOWN && h("p.notice.bad", `${alerted.length - SHOWN} more sites have alerts; see the list of sites.`),
  ];
}

export function recent(episodes, now) {
  if (!episodes.length) return empty("None.");
  return h("ul.episodes", { tabindex: 0, "aria-label": "Recent alerts" }, episodes.map((episode) => {
    const [tone, name] = STAGES[episode.stage];
    return h("li",
      h("p", title(episode), h(`span.pill.${tone}`, name)),
      h("p.quiet", `${moment(seconds(episode.alert.since), now)} · ${episode.detail}`));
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
