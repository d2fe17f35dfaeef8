// Say plainly whether the numbers can be trusted.

import { $, fill, h } from "./dom.js";
import { count, moment, seconds, span } from "./format.js";

const LOOKS = {
  ready: ["good", "Live"],
  learning: ["accent", "Learning"],
  lagging: ["warn", "Lagging"],
  stale: ["warn", "Stale"],
  waiting: ["quiet", "Waiting"],
  offline: ["bad", "Offline"],
};

export const isCurrent = (feed) => feed?.state === "ready" || feed?.state === "learning";

export function showState(state, text) {
  const [tone, name] = LOOKS[state];
  $("#state").className = `pill ${tone}`;
  fill($("#state"), name);
  fill($("#notices"), text && h(`p.notice.${tone}`, text));
  document.body.dataset.state = state;
}

/** The state of a site's main feed, and a sentence on it if all is not well. */
export function judge(status, site) {
  const [feed, events] = site?.requests ? [site.requests, "requests"] : [site?.uploads, "uploads"];
  if (!feed) {
    if (!status.ready) return ["waiting", "Starting: the saved state is loading, or the input cannot be reached."];
    const read = status.lines ? `${count(status.lines)} lines read so far.` : "No events yet.";
    return ["waiting", `${read} Forecasts begin when the first minute with a request or an upload has closed.`];
  }
  const [now, through, last] = [status.now, feed.through, feed.last_event ?? feed.through].map(seconds);
  const texts = {
    learning: `Still learning this site's ${events}. Forecasts are rough until pagecast has seen more.`,
    lagging: `Working through a backlog: now at ${moment(through, now)}, ${span(now - through)} behind the clock.`,
    stale: `${status.ready ? "" : "The input cannot be reached. "}No ${events} since ${moment(last, now)}, ` +
      `${span(now - last)} ago. This is how things stood then.`,
  };
  return [feed.state, texts[feed.state]];
}
