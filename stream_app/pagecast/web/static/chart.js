// Counts against their forecast band, with alerts, outages and the present marked.

import { fill, h } from "./dom.js";
import { clock, compact, count, day, range } from "./format.js";

const FONT = "system-ui, sans-serif";
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const paint = (name) => () => colour(name);
const timeLabel = (time) => (clock(time) === "00:00" ? day(time) : clock(time));

export class Chart {
  #plot;
  #marks = { spans: [] };
  #zoomed = false;
  #legend = h("p.legend");

  constructor(element) {
    const box = h("div.plot", { title: "Drag to zoom, double-click to go back" });
    element.append(box, this.#legend);
    const axis = { stroke: paint("quiet"), font: `11px ${FONT}`, ticks: { show: false } };
    const line = { points: { show: false }, spanGaps: true };
    this.#plot = new uPlot({
      width: 300,
      height: 150,
      padding: [14, 14, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false } },
      scales: { y: { range: (_, __, most) => [0, Math.max(1.08 * (most ?? 0), this.#nearThreshold(most), 4)] } },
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
        setSelect: [() => (this.#zoomed = true)],
      },
    }, [[], [], [], [], []], box);
    box.addEventListener("dblclick", () => (this.#zoomed = false));
    new ResizeObserver(([{ contentRect: { width, height } }]) => width && this.#plot.setSize({ width, height })).observe(box);
  }

  /** `marks`: {spans: [{from, to, kind}], threshold, label}; `label` names the line at `until`. */
  show({ time, actual, forecast, until }, marks) {
    this.#marks = { ...marks, until };
    const bound = (index) => forecast.map((band) => band?.[index] ?? null);
    this.#plot.setData([time, bound(2), bound(1), bound(0), actual], !this.#zoomed);
    if (this.#zoomed) this.#plot.redraw();
    this.#describe();
  }

  /** A threshold far above the data would flatten it. */
  #nearThreshold(most) {
    return this.#marks.threshold < 2 * most ? 1.08 * this.#marks.threshold : 0;
  }

  #drawBehind() {
    const plot = this.#plot;
    if (!plot?.data[0].length) return;
    const { ctx, bbox: { left, top, width, height } } = plot;
    const { spans, threshold, until, label } = this.#marks;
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
    rule("quiet", x(until), top, x(until), top + height);
    ctx.fillText(label, x(until), top - 2 * px);
    if (threshold <= plot.scales.y.max) {
      const y = plot.valToPos(threshold, "y", true);
      rule("warn", left, y, left + width, y);
      ctx.fillText("spike", left + width, y - 2 * px);
    }
    ctx.restore();
  }

  #describe() {
    const index = this.#plot?.cursor.idx;
    const [time, high, low, mean, actual] = index == null ? [] : this.#plot.data.map((series) => series[index]);
    const entry = (kind, name, value) => h("span", h(`i.${kind}`), name, value && h("b", value));
    const kinds = new Set(this.#marks.spans.filter(({ to }) => to >= this.#plot.data[0][0]).map(({ kind }) => kind));
    fill(this.#legend,
      entry("actual", "actual", actual != null && count(actual)),
      entry("forecast", "forecast", mean != null && count(mean)),
      entry("band", "90% range", mean != null && range({ low, high })),
      time == null ? [kinds.has("bad") && entry("bad", "alert"), kinds.has("quiet") && entry("quiet", "no data")]
        : h("span", `${day(time)} ${clock(time)}`));
  }
}

/** Counts with no neighbour, which a line would not show. */
function loners({ data }, series) {
  const values = data[series];
  return [...values.keys()].filter((i) => values[i] != null && values[i - 1] == null && values[i + 1] == null);
}
