// Draws a console.Chart with uPlot.

const HEIGHT = 250;
// uPlot's own format keeps three decimals, which would show a small loss as 0.
const digits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 6 }).format;
const plots = new WeakMap();

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

export function forgetChart(figure) {
  plots.get(figure)?.destroy();
}

export function drawChart(figure) {
  forgetChart(figure);
  const chart = JSON.parse(figure.dataset.chart);
  const bars = chart.series.some((series) => series.style === "BARS");
  const bounds = chart.series.flatMap((series, index) => (series.style === "BOUND" ? [index + 1] : []));
  const axis = { stroke: colour("muted"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };
  const wholeSteps = { incrs: [0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power)) };
  const options = {
    width: figure.clientWidth,
    height: HEIGHT,
    padding: [18, 26, 0, 0],
    cursor: { drag: { x: false }, y: false },
    scales: {
      x: { time: chart.xLabel === null, ...(bars && { range: (_, low, high) => [low - 0.6, high + 0.6] }) },
      y: { range: bars ? (_, low, high) => [0, high] : paddedRange },
    },
    axes: [
      { ...axis, size: 30, ...(chart.xLabel ? wholeSteps : { space: 95, values: clockTimes }) },
      { ...axis, size: roomForLabels, values: (_, ticks) => ticks.map(digits), ...(bars && wholeSteps) },
    ],
    series: [{ label: chart.xLabel ?? "Time" }, ...chart.series.map(style)],
    bands: bounds.length ? [{ series: bounds, fill: `${colour("accent")}2e` }] : [],
    hooks: { draw: [(plot) => drawMarks(plot, chart.marks)] },
  };
  plots.set(figure, new uPlot(options, [chart.x, ...chart.series.map((series) => series.values)], figure));
}

function style(series, index) {
  const stroke = colour({ BOUND: "accent", LEVEL: "muted" }[series.style] ?? ["accent", "second", "muted"][index]);
  const shape = {
    BARS: { paths: uPlot.paths.bars({ size: [0.8, 48] }), fill: stroke, points: { show: false } },
    DOTS: { paths: () => null, points: { show: true, size: 7, fill: stroke } },
    STEPS: { width: 2, spanGaps: true, paths: uPlot.paths.stepped({ align: -1 }) },
    LINE: { width: 2, spanGaps: true },
    BOUND: { width: 0.5, points: { show: false } },
    LEVEL: { width: 1, dash: [4, 4], points: { show: false } },
  }[series.style];
  return { label: series.label, stroke, value: (_, value) => (value === null ? "--" : digits(value)), ...shape };
}

// A balance or an accuracy never passes 1, and neither should its axis.
function paddedRange(_, low, high) {
  const [from, to] = uPlot.rangeNum(low, high, 0.1, true);
  return [from, high <= 1 ? Math.min(to, 1) : to];
}

function clockTimes(_, ticks) {
  const days = ticks.at(-1) - ticks[0] > 20 * 3600;
  const parts = days ? { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" } : { timeStyle: "medium" };
  return ticks.map((tick) => new Date(1000 * tick).toLocaleString(undefined, { ...parts, hourCycle: "h23" }));
}

function roomForLabels(_, labels) {
  return 14 + 8 * Math.max(3, ...(labels ?? []).map((label) => label.length));
}

function drawMarks(plot, marks) {
  const { ctx, bbox } = plot;
  let labelled = -Infinity;
  ctx.save();
  ctx.strokeStyle = ctx.fillStyle = colour("second");
  ctx.lineWidth = devicePixelRatio;
  ctx.setLineDash([3 * devicePixelRatio, 3 * devicePixelRatio]);
  ctx.textBaseline = "bottom";
  for (const mark of marks.toSorted((a, b) => a.x - b.x)) {
    const x = plot.valToPos(mark.x, "x", true);
    ctx.beginPath();
    ctx.moveTo(x, bbox.top);
    ctx.lineTo(x, bbox.top + bbox.height);
    ctx.stroke();
    if (x - labelled > 44 * devicePixelRatio) {
      ctx.textAlign = x > bbox.left + 0.9 * bbox.width ? "right" : "center";
      ctx.fillText(mark.label, x, bbox.top - 2);
      labelled = x;
    }
  }
  ctx.restore();
}
