// Say plainly whether the numbers can be trusted, and how old they are if not.

import { $, fill, h } from "./dom.js";
import { count, moment, seconds, span } from "./format.js";

const LOOKS = {
  ready: ["good", "Live"],
  learning: ["accent", "Learning"],
  incomplete: ["warn", "Incomplete"],
  delayed: ["warn", "Delayed"],
  lagging: ["warn", "Lagging"],
  stale: ["warn", "Stale"],
  maintenance: ["accent", "Maintenance"],
  waiting: ["quiet", "Waiting"],
  offline: ["bad", "Offline"],
};
const SOURCES_NAMED = 3;

export const isCurrent = (feed) => feed?.state === "ready" || feed?.state === "learning";
export const mainFeed = (site) => site?.requests ?? site?.uploads;

/** A time in the server's words, and how long before `now` it was. */
export const ago = (time, now) => `${moment(seconds(time), now)}, ${span(now - seconds(time))} ago`;

/** What to call the time at which a chart's counts end. */
export function untilLabel(feed, until) {
  if (isCurrent(feed) && !feed.overdue) return "now";
  return feed.state === "stale" && seconds(feed.last_event) === until ? "last event" : "read so far";
}

/** The sentence also goes into a page's detail, which covers the rest. */
export function showState(state, text) {
  const [tone, name] = LOOKS[state];
  $("#state").className = `pill ${tone}`;
  fill($("#state"), name);
  for (const place of document.querySelectorAll(".notices")) fill(place, text && h(`p.notice.${tone}`, text));
  document.body.dataset.state = state;
}

function awaited({ ready, lines, sites }, name) {
  if (!ready) return "Starting: the saved state is loading, or the input cannot be reached.";
  if (sites.length && !sites.some(({ site }) => site === name)) return `No site is called ${name}. Choose one above.`;
  const read = lines ? `${count(lines)} lines read so far.` : "No events yet.";
  return `${read} Forecasts begin when the first minute with a request or an upload has closed.`;
}

function silence(sources, now) {
  const named = sources.slice(0, SOURCES_NAMED).map(([name, since]) => `Nothing from ${name} since ${ago(since, now)}.`);
  if (sources.length > SOURCES_NAMED) named.push(`${sources.length - SOURCES_NAMED} more sources are silent.`);
  return `${named.join(" ")} Counts are too low until the missing requests come.`;
}

/** The state of a site's main feed, and a sentence on it if all is not well. */
export function judge(status, name) {
  const site = status.sites.find((each) => each.site === name);
  const [feed, events] = [mainFeed(site), site?.requests ? "requests" : "uploads"];
  if (!feed) return ["waiting", awaited(status, name)];
  const now = seconds(status.now);
  const [through, silent] = [seconds(feed.through), Object.entries(feed.silent_sources)];
  const unreachable = status.ready ? "" : "The input cannot be reached. ";
  if (feed.maintenance_until) {
    return ["maintenance", `Planned maintenance until ${moment(seconds(feed.maintenance_until), now)}: nothing is learned, and no alert fires.`];
  }
  if (feed.state === "lagging") {
    return ["lagging", `Working through a backlog: now at ${moment(through, now)}, ${span(now - through)} behind the clock.`];
  }
  if (feed.state === "stale") {
    return ["stale", `${unreachable}No ${events} since ${ago(feed.last_event ?? feed.through, now)}. This is how things stood then.`];
  }
  if (feed.overdue) return ["delayed", `${unreachable}Newer ${events} are overdue. These numbers are from ${ago(feed.through, now)}.`];
  if (silent.length) return ["incomplete", silence(silent, now)];
  return [feed.state, feed.state === "learning" && `Still learning this site's ${events}. Forecasts are rough until pagecast has seen more.`];
}
