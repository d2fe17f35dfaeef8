// Counts against their forecast band, with alerts, outages and the present marked.

import { fill, h } from "./dom.js";
import { clock, compact, count, day, range } from "./format.js";

const FONT = "system-ui, sans-serif";
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const paint = (name) => () => colour(name);
const SPANS = { bad: "alert", quiet: "no data", good: "planned" };
const timeLabel = (time) => (clock(time) === "00:00" ? day(time) : clock(time));

export class Chart {
  #plot;
  #marks = { spans: [], limits: [] };
  #reset = h("button.reset", { type: "button", hidden: "" }, "Reset zoom"); // shown while zoomed
  #legend = h("p.legend");

  constructor(element) {
    const box = h("div.plot", { title: "Drag to zoom, double-click to go back" });
    element.append(box, this.#reset, this.#legend);
    const axis = { stroke: paint("quiet"), font: `11px ${FONT}`, ticks: { show: false } };
    const line = { points: { show: false }, spanGaps: true };
    this.#plot = new uPlot({
      width: 300,
      height: 150,
      padding: [14, 18, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false } },
      scales: { y: { range: (_, __, most) => [0, Math.max(1.08 * (most ?? 0), 1.08 * this.#limitInSight(most), 4)] } },
      axes: [
        { ...axis, size: 26, space: 70, grid: { show: false }, values: (_, times) => times.map(timeLabel) },
        { ...axis, size: 44, grid: { stroke: paint("line"), width: 1 }, values: (_, ticks) => ticks.map(compact) },
      ],
      series: [
        {},
        { ...line, stroke: "transparent" },
        { ...line, stroke: "transparent" },
        { ...line, stroke: paint("accent"), width: 1.5 },
        { stroke: paint("text"), width: 1.5, points: { show: false, size: 4, fill: paint("text"), filter: loners } },
      ],
      bands: [{ series: [1, 2], fill: paint("band") }],
      hooks: {
        drawClear: [() => this.#drawBehind()],
        setCursor: [() => this.#describe()],
        setSelect: [({ select }) => select.width > 0 && (this.#reset.hidden = false)],
      },
    }, [[], [], [], [], []], box);
    box.addEventListener("dblclick", () => this.#unzoom());
    this.#reset.addEventListener("click", () => this.#unzoom());
    new ResizeObserver(([{ contentRect: { width, height } }]) => width && this.#plot.setSize({ width, height })).observe(box);
  }

  /**
   * `marks`: {key, spans: [{from, to, kind}], limits: [{name, value, always}], label}.
   * `label` names the line at `until`. A zoom lasts until the `key` of what is shown changes.
   */
  show({ time, actual, forecast, until }, marks) {
    if (marks.key !== this.#marks.key) this.#reset.hidden = true;
    this.#marks = { limits: [], ...marks, until };
    const bound = (index) => forecast.map((band) => band?.[index] ?? null);
    this.#plot.setData([time, bound(2), bound(1), bound(0), actual], this.#reset.hidden);
    if (!this.#reset.hidden) this.#plot.redraw();
    this.#describe();
  }

  #unzoom() {
    this.#reset.hidden = true;
    this.#plot.setData(this.#plot.data);
  }

  /** A limit far above the data would flatten it. */
  #limitInSight(most) {
    return Math.max(0, ...this.#marks.limits.filter(({ value, always }) => always || value < 2 * most).map(({ value }) => value));
  }

  #drawBehind() {
    const plot = this.#plot;
    if (!plot?.data[0].length) return;
    const { ctx, bbox: { left, top, width, height } } = plot;
    const { spans, limits, until, label } = this.#marks;
    const [x, px] = [(time) => plot.valToPos(time, "x", true), uPlot.pxRatio];
    const rule = (name, ...ends) => {
      ctx.strokeStyle = ctx.fillStyle = colour(name);
      ctx.stroke(new Path2D(`M${ends.join(" ")}`));
    };
    ctx.save();
    ctx.clip(new Path2D(`M${left} 0h${width}v${top + height}h${-width}z`));
    for (const { from, to, kind } of spans) {
      const length = Math.max(x(to) - x(from), 2 * px);
      ctx.fillStyle = colour(kind);
      ctx.globalAlpha = 0.11;
      ctx.fillRect(x(from), top, length, height);
      ctx.globalAlpha = 1;
      ctx.fillRect(x(from), top, length, 2 * px);
    }
    Object.assign(ctx, { font: `${10 * px}px ${FONT}`, lineWidth: px, textAlign: "right", textBaseline: "bottom" });
    ctx.setLineDash([3 * px, 3 * px]);
    if (label) {
      rule("quiet", x(until), top, x(until), top + height);
      ctx.fillText(label, x(until), top - 2 * px);
    }
    for (const [i, { name, value }] of limits.entries()) {
      if (value > plot.scales.y.max) continue;
      const y = plot.valToPos(value, "y", true);
      rule("warn", left, y, left + width, y);
      ctx.textAlign = i ? "center" : "left"; // so that two near each other can be read
      ctx.fillText(name, left + (i ? width / 2 : 4 * px), y - 2 * px);
    }
    ctx.restore();
  }

  #describe() {
    const index = this.#plot?.cursor.idx;
    const [time, high, low, mean, actual] = index == null ? [] : this.#plot.data.map((series) => series[index]);
    const entry = (kind, name, value) => h("span", h(`i.${kind}`), name, value && h("b", value));
    const kinds = new Set(this.#marks.spans.filter(({ to }) => to >= this.#plot.data[0][0]).map(({ kind }) => kind));
    const [hasForecast, hasActual] = (this.#plot?.data ?? []).slice(-2).map((series) => series.some((value) => value != null));
    fill(this.#legend,
      hasActual && entry("actual", "actual", actual != null && count(actual)),
      hasForecast && entry("forecast", "forecast", mean != null && count(mean)),
      hasForecast && entry("band", "90% range", mean != null && range({ low, high })),
      time == null ? [...kinds].map((kind) => entry(kind, SPANS[kind])) : h("span", `${day(time)} ${clock(time)}`));
  }
}

/** Counts with no neighbour, which a line would not show. */
function loners({ data }, series) {
  const values = data[series];
  return [...values.keys()].filter((i) => values[i] != null && values[i - 1] == null && values[i + 1] == null);
}
