// Draws a console.HeatMap on a canvas, which stays quick where 20,000 elements would not.
import { colour } from "./charts.js";

const MARGIN = { left: 34, bottom: 22 };
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

// The cell being read in each map, kept across refreshes.
const cursors = new Map();

export function drawHeatMap(figure) {
  const { layers, percent, hottest } = JSON.parse(figure.dataset.heatmap);
  const canvas = figure.querySelector("canvas");
  const readout = figure.querySelector("output");
  const resting = (readout.dataset.resting ??= readout.textContent);
  const [rows, ranks] = [percent.length, percent[0].length];
  const box = { width: figure.clientWidth - MARGIN.left, height: Math.min(rows * 40, Math.max(232, rows * 4)) };
  const cell = { width: box.width / ranks, height: box.height / rows };
  const picture = paintCells(percent);

  function paint() {
    canvas.style.height = `${box.height + MARGIN.bottom}px`;
    canvas.width = figure.clientWidth * devicePixelRatio;
    canvas.height = (box.height + MARGIN.bottom) * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(picture, MARGIN.left, 0, box.width, box.height);
    paintGaps(pen, rows, ranks, box, cell);
    paintAxes(pen, layers, ranks, box, cell);
    const cursor = cursors.get(figure.id);
    const reading = cursor && cursor[0] < rows && cursor[1] < ranks;
    const [row, rank] = reading ? cursor : hottest;
    readout.textContent = reading ? `Layer ${layers[row]}, rank ${rank}: ${percent[row][rank]}% of the mean` : resting;
    pen.strokeStyle = colour("text");
    const [left, top] = [rank * cell.width - 1, Math.max(1, row * cell.height - 1)];
    const [right, bottom] = [Math.min(box.width - 1, (rank + 1) * cell.width + 1), (row + 1) * cell.height + 1];
    pen.lineWidth = 2;
    pen.strokeRect(MARGIN.left + left, top, right - left, bottom - top);
  }

  function read(row, rank) {
    const within = (value, count) => Math.max(0, Math.min(count - 1, Math.floor(value)));
    cursors.set(figure.id, [within(row, rows), within(rank, ranks)]);
    paint();
  }

  canvas.onpointermove = canvas.onpointerdown = (event) =>
    read(event.offsetY / cell.height, (event.offsetX - MARGIN.left) / cell.width);
  // A finger leaves as soon as it has tapped.
  canvas.onpointerleave = (event) => event.pointerType === "mouse" && cursors.delete(figure.id) && paint();
  canvas.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    if (!arrow) return;
    event.preventDefault();
    const [row, rank] = cursors.get(figure.id) ?? [0, 0];
    const stride = event.shiftKey ? 10 : 1;
    read(row + stride * arrow[0], rank + stride * arrow[1]);
  };
  paint();
}

// One pixel a cell. The scale is logarithmic, so that half the mean is as blue as twice the mean is red.
function paintCells(percent) {
  const [cold, even, hot] = ["cold", "even", "hot"].map((name) => colour(name).match(/\w\w/g).map((hex) => parseInt(hex, 16)));
  const image = new ImageData(percent[0].length, percent.length);
  percent.flat().forEach((value, at) => {
    const heat = Math.max(-1, Math.min(1, Math.log2(value / 100)));
    const end = heat < 0 ? cold : hot;
    image.data.set([...even.map((part, channel) => part + Math.abs(heat) * (end[channel] - part)), 255], 4 * at);
  });
  const picture = new OffscreenCanvas(image.width, image.height);
  picture.getContext("2d").putImageData(image, 0, 0);
  return picture;
}

// Without gaps between its cells, a perfectly balanced map would look blank.
function paintGaps(pen, rows, ranks, box, cell) {
  for (let row = 1; row < rows && cell.height >= 7; row++) {
    pen.clearRect(MARGIN.left, Math.round(row * cell.height), box.width, 1);
  }
  for (let rank = 1; rank < ranks && cell.width >= 7; rank++) {
    pen.clearRect(MARGIN.left + Math.round(rank * cell.width), 0, 1, box.height);
  }
}

function paintAxes(pen, layers, ranks, box, cell) {
  const stride = (size, room) => 2 ** Math.max(0, Math.ceil(Math.log2(room / size)));
  pen.fillStyle = colour("muted");
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "top";
  for (let row = 0; row < layers.length; row += stride(cell.height, 24)) {
    pen.fillText(`L${layers[row]}`, 0, row * cell.height + Math.max(0, cell.height / 2 - 5));
  }
  for (let rank = 0; rank < ranks; rank += stride(cell.width, 48)) {
    pen.fillText(rank === 0 ? "rank 0" : rank, MARGIN.left + rank * cell.width, box.height + 6);
  }
}
