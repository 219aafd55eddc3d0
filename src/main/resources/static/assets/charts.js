// Draws a console.Chart with uPlot.

const HEIGHT = 250;
const plots = new WeakMap();

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

export function forgetChart(figure) {
  plots.get(figure)?.destroy();
}

export function drawChart(figure) {
  forgetChart(figure);
  const chart = JSON.parse(figure.dataset.chart);
  const bars = chart.series.some((series) => series.bars);
  const axis = { stroke: colour("muted"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };
  const wholeSteps = { incrs: [0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power)) };
  const options = {
    width: figure.clientWidth,
    height: HEIGHT,
    padding: [18, 14, 0, 0],
    cursor: { drag: { x: false }, y: false },
    scales: {
      x: { time: chart.xLabel === null, ...(bars && { range: (_, low, high) => [low - 0.6, high + 0.6] }) },
      y: bars ? { range: (_, low, high) => [0, high] } : {},
    },
    axes: [{ ...axis, ...(chart.xLabel && wholeSteps) }, { ...axis, ...(bars && wholeSteps) }],
    series: [{ label: chart.xLabel ?? "Time" }, ...chart.series.map(style)],
    hooks: { draw: [(plot) => drawMarks(plot, chart.marks)] },
  };
  plots.set(figure, new uPlot(options, [chart.x, ...chart.series.map((series) => series.values)], figure));
}

function style(series, index) {
  const stroke = colour(index === 0 ? "accent" : "second");
  const shape = series.bars
    ? { paths: uPlot.paths.bars({ size: [0.8, 48] }), fill: stroke, points: { show: false } }
    : { width: 2, spanGaps: true };
  return { label: series.label, stroke, ...shape };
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
