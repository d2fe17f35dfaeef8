// Ask for the status every second, and for a site's overview whenever its time has moved.
// Every age is measured on the server's clock.

import { elsewhere } from "./alerts.js";
import { Refusal, get, setToken, token } from "./api.js";
import { showBoard } from "./board.js";
import { showDetail } from "./detail.js";
import { $, fill, h } from "./dom.js";
import { seconds, zonedClock } from "./format.js";
import { input, warming } from "./quality.js";
import { go, pinSite, route } from "./route.js";
import { ago, judge, mainFeed, showState } from "./state.js";

const POLL_MS = 1000;
let shown; // what the cards were last drawn from
let heard; // of the last answer: how far the site had been read, and the server's clock less ours
let pressed = false; // a link that is replaced between press and release loses its click
let wake = () => {};

function showHeader(status, site) {
  const firing = status.sites.reduce((sum, each) => sum + each.firing, 0);
  document.title = `${firing ? `(${firing}) ` : ""}${site ? `${site.site} · ` : ""}pagecast`;
  fill($("#clock"), zonedClock(seconds(status.now)));
  fill($("#site"), status.sites.map((each) =>
    h("option", { value: each.site }, each.site, each !== site && each.firing > 0 && ` (${each.firing} firing)`)));
  $("#site").hidden = !status.sites.length;
  if ($("#site").value !== site?.site) $("#site").value = site?.site;
  fill($("#elsewhere"), elsewhere(status.sites.filter((each) => each !== site)));
}

async function refresh() {
  const status = await get("status");
  pinSite(status.sites);
  const { site: name, horizon, page } = route();
  const site = status.sites.find((each) => each.site === name);
  $("#login").hidden = true;
  showHeader(status, site);
  fill($("#input .body"), input(status));

  const version = JSON.stringify([site, location.hash]);
  if (version !== shown && !document.hidden && (await draw(status, site, horizon, page))) shown = version;
  // Only now, so that "Live" never stands above numbers that could not be brought up to date.
  showState(...judge(status, name));
  heard = { through: mainFeed(site)?.through, ahead: seconds(status.now) - Date.now() / 1000 };
}

/** Returns whether it drew. */
async function draw(status, site, horizon, page) {
  const overviewFor = (horizon_s) => get("overview", { site: site.site, horizon_s });
  const [overview, report] = await Promise.all([
    site && overviewFor(horizon).catch((error) => (error.status === 422 ? overviewFor() : Promise.reject(error))),
    get("warming").catch(() => undefined),
  ]);
  if (pressed) return false;
  showBoard(overview, site, seconds(status.now));
  fill($("#warming .body"), warming(report, site?.site, seconds(status.now)));
  await showDetail(page, overview);
  return true;
}

function showFailure(error) {
  if (error.status !== 401) {
    if (!(error instanceof Refusal)) reportError(error);
    const age = heard?.through ? ` These numbers are from ${ago(heard.through, Date.now() / 1000 + heard.ahead)}.` : "";
    return showState("offline", `Cannot read from pagecast: ${error.message}.${age} Trying again.`);
  }
  showState("waiting");
  $("#login").hidden = false;
  fill($("#login-hint"), token() ? "That token was refused." : "It is the value of web.token, and is kept until this tab closes.");
}

function redraw() {
  shown = null;
  wake();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("pagecast-theme") ?? (prefersDark.matches ? "dark" : "light");
  redraw();
}

$("#login").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken($("#token").value.trim());
  event.target.reset();
  redraw();
});
$("#site").addEventListener("change", ({ target }) => go({ site: target.value, page: null }));
$("#theme").addEventListener("click", () => {
  const dark = document.documentElement.dataset.theme !== "dark";
  if (dark === prefersDark.matches) localStorage.removeItem("pagecast-theme");
  else localStorage.setItem("pagecast-theme", dark ? "dark" : "light");
  applyTheme();
});
prefersDark.addEventListener("change", applyTheme);
addEventListener("hashchange", redraw);
document.addEventListener("visibilitychange", redraw);
for (const type of ["pointerdown", "pointerup", "pointermove", "pointercancel", "contextmenu"]) {
  addEventListener(type, (event) => (pressed = type.startsWith("pointer") && event.buttons === 1));
}

applyTheme();
for (;;) {
  const woken = new Promise((resolve) => (wake = resolve));
  await refresh().catch(showFailure);
  await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, POLL_MS))]);
}
