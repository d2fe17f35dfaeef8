// Numbers and times as people read them. Times are epoch seconds, shown in the browser's zone.

const numbers = (options) => new Intl.NumberFormat("en", options).format;
const [whole, small] = [numbers({ maximumFractionDigits: 0 }), numbers({ maximumFractionDigits: 1 })];
const dates = (options) => {
  const { format } = new Intl.DateTimeFormat("en-GB", options);
  return (time) => format(time * 1000);
};
const HOUR_AND_MINUTE = { hour: "2-digit", minute: "2-digit" };

export const compact = numbers({ notation: "compact", maximumSignificantDigits: 3 });
export const count = (value) => (value >= 1e7 ? compact : value < 10 ? small : whole)(value);
export const range = ({ low, high }) => `${count(Math.floor(low))}–${count(Math.ceil(high))}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

/** A page as a browser's address bar shows it: `/café`, with invisible characters still escaped. */
export function pageName(page) {
  try {
    return decodeURI(page).replace(/[\p{C}\p{Z}]/gu, encodeURI);
  } catch {
    return page;
  }
}

export const seconds = (text) => Date.parse(text) / 1000;
export const clock = dates(HOUR_AND_MINUTE);
export const day = dates({ day: "numeric", month: "short" });
export const date = dates({ day: "numeric", month: "short", year: "numeric" });
export const weekday = dates({ weekday: "short", ...HOUR_AND_MINUTE });
export const zonedClock = dates({ ...HOUR_AND_MINUTE, second: "2-digit", timeZoneName: "short" });
export const moment = (time, now) => (date(time) === date(now) ? clock(time) : `${date(time)} ${clock(time)}`);

export function span(length) {
  if (length < 59.5) return `${Math.round(Math.max(length, 0))} s`;
  if (length < 3570) return `${Math.round(length / 60)} min`;
  if (length < 2 * 86400) return `${small(length / 3600)} h`;
  if (length < 730 * 86400) return `${whole(length / 86400)} days`;
  return `${whole(length / 86400 / 365.25)} years`;
}
