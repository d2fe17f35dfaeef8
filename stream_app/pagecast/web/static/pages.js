// The table of rising and busy pages, and the flow between pages.

import { empty, h, svg, table } from "./dom.js";
import { count, range, span } from "./format.js";
import { pageLink } from "./route.js";

const ROWS = 8;
const MOST_RISING = 5;

function sparkline(values) {
  const most = Math.max(...values, 1);
  const path = values.map((value, i) => value == null ? "" : `${values[i - 1] == null ? "M" : "L"}${i} ${19 - (18 * value) / most}`);
  return svg("svg", { class: "spark", viewBox: `0 0 ${values.length - 1} 20`, preserveAspectRatio: "none" },
    svg("path", { d: path.join("") }));
}

function change({ forecast: { mean }, usual }) {
  if (usual < 0.05) return mean < 0.5 ? "" : "new";
  const ratio = mean / usual;
  return ratio >= 2 ? `×${count(ratio)}` : `${ratio < 1 ? "−" : "+"}${Math.round(100 * Math.abs(ratio - 1))}%`;
}

/** Rising pages first, then the busiest of the rest. */
export function pageTable({ rising, busiest }, horizon, stale) {
  if (!busiest.length) return empty("No page views yet.");
  if (stale) {
    return table(["Page", "Its last hour", "Views"], busiest.map(({ page, minutes }) =>
      [pageLink(page), sparkline(minutes), count(minutes.reduce((sum, views) => sum + views, 0))]));
  }
  const first = rising.slice(0, MOST_RISING);
  const rest = busiest.filter(({ page }) => !first.some((trend) => trend.page === page));
  return table(["Rising, then busiest", "Last hour", `Next ${span(horizon)}`, "Change"],
    [...first, ...rest].slice(0, ROWS).map((trend) => [
      pageLink(trend.page),
      sparkline(trend.minutes),
      h("span", { title: `90% range: ${range(trend.forecast)}` }, count(trend.forecast.mean)),
      h(first.includes(trend) ? "b.rise" : "span.quiet", { title: `Last hour's average: ${count(trend.usual)}` }, change(trend)),
    ]));
}

const GAP = 5;
const touch = matchMedia("(max-width: 700px), (pointer: coarse)"); // as in layout.css

/** One side's pages with their totals, largest first. */
function column(flows, side) {
  const totals = new Map();
  for (const flow of flows) totals.set(flow[side], (totals.get(flow[side]) ?? 0) + flow.per_minute);
  return [...totals].sort((a, b) => b[1] - a[1]);
}

export function flowDiagram(allFlows) {
  const [rows, HEIGHT, LABEL] = touch.matches ? [6, 340, 39] : [ROWS, 232, 15];
  const stackHeight = (nodes, scale) => nodes.reduce((sum, [, total]) => sum + Math.max(total * scale, LABEL) + GAP, -GAP);
  const fits = (flows) => ["source", "target"].every((side) => column(flows, side).length <= rows);
  const flows = allFlows.reduce((kept, flow) => (flow.per_minute > 0 && fits([...kept, flow]) ? [...kept, flow] : kept), []);
  if (!flows.length) return empty("No clicks from one page to another yet.");
  const columns = [column(flows, "source"), column(flows, "target")];
  let scale = HEIGHT / flows.reduce((sum, flow) => sum + flow.per_minute, 0);
  while (columns.some((nodes) => stackHeight(nodes, scale) > HEIGHT)) scale *= 0.95;

  const [from, to] = columns.map((nodes) => {
    let y = (HEIGHT - stackHeight(nodes, scale)) / 2;
    return new Map(nodes.map(([page, total], rank) => {
      const [height, room] = [total * scale, Math.max(total * scale, LABEL)];
      const top = y + (room - height) / 2;
      y += room + GAP;
      return [page, { top, height, rank, free: top }];
    }));
  });
  const place = (node, width) => (node.free += width) - width / 2;
  const order = (flow) => from.get(flow.source).rank * ROWS + to.get(flow.target).rank;
  const ribbons = flows.sort((a, b) => order(a) - order(b)).map(({ source, target, per_minute }) => {
    const width = per_minute * scale;
    const [y0, y1] = [place(from.get(source), width), place(to.get(target), width)].map((y) => y - width / 2);
    return svg("path", { d: `M0 ${y0}C50 ${y0} 50 ${y1} 100 ${y1}v${width}C50 ${y1 + width} 50 ${y0 + width} 0 ${y0 + width}z` },
      svg("title", {}, `${source} → ${target}: ${count(per_minute)} a minute`));
  });
  const labels = (nodes) => h("div", [...nodes].map(([page, { top, height }]) =>
    h("p", { style: { top: `${top}px`, height: `${Math.max(height, 1)}px` } }, pageLink(page), h("b", count(height / scale)))));
  return h("div.sankey", { style: { height: `${HEIGHT}px` } },
    labels(from), svg("svg", { viewBox: `0 0 100 ${HEIGHT}`, preserveAspectRatio: "none" }, ribbons), labels(to));
}
