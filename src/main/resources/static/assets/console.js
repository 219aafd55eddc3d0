// Keeps a page live, and says so when it is not.
import { NO_ANSWER, ask, save, showRefusal, tell } from "./alerts.js";
import { drawChart, forgetChart } from "./charts.js";
import { drawHeatMap } from "./heatmap.js";
import { watchPlanForm } from "./plan.js";

// What the server last sent for each part. Drawing changes a part, so the part itself cannot be compared.
const sent = new Map();
const scrolled = new Map();
const unfolded = new Set();
let heldBack = false;
const versionOf = (part) => part.dataset.version ?? part.outerHTML.replaceAll(' hx-swap-oob="true"', "");
const parts = (root, selector) => [...(root.matches(selector) ? [root] : []), ...root.querySelectorAll(selector)];

// On a phone a row folds into lines, and each cell is shown with its column's name.
function nameCells(table) {
  const names = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  for (const cell of table.querySelectorAll("td")) {
    cell.dataset.column = names[cell.cellIndex];
    cell.classList.toggle("blank", ["", "–"].includes(cell.textContent.trim()));
  }
}

function draw(root) {
  parts(root, "table.folds").forEach(nameCells);
  parts(root, "[data-chart]").forEach(drawChart);
  parts(root, "[data-heatmap]").forEach(drawHeatMap);
}

document.querySelectorAll("[hx-swap-oob]").forEach((part) => sent.set(part.id, versionOf(part)));
draw(document.body);
watchPlanForm(draw);
// A button leads here with no #change, as a browser would not load a page again whose address differs only in that.
if (new URLSearchParams(location.search).has("change") && !location.hash) document.getElementById("change")?.scrollIntoView();
addEventListener("resize", () => draw(document.body));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw(document.body));

document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  const { target, fragment } = detail;
  const version = versionOf(fragment.firstElementChild);
  const selection = getSelection();
  const beingCopied = !selection.isCollapsed && target.contains(selection.anchorNode);
  const changed = version !== sent.get(target.id);
  heldBack ||= changed && beingCopied;
  detail.shouldSwap = changed && !beingCopied;
  if (detail.shouldSwap) {
    sent.set(target.id, version);
    scrolled.set(target.id, target.scrollLeft);
    parts(target, "details").forEach(({ id, open }) => (open ? unfolded.add(id) : unfolded.delete(id)));
    parts(target, "[data-chart]").forEach(forgetChart);
  }
});

document.addEventListener("htmx:oobAfterSwap", ({ target }) => {
  target.scrollLeft = scrolled.get(target.id) ?? 0;
  parts(target, "details").forEach((details) => (details.open = unfolded.has(details.id)));
  draw(target);
});

document.addEventListener("htmx:beforeRequest", (event) => {
  if (event.target.id !== "refresh") return;
  heldBack = false;
  if (document.hidden) event.preventDefault();
});

// The second half of a double click would undo the first, on a button that has just changed from Pause to Resume.
for (const type of ["mousedown", "click"]) {
  document.addEventListener(type, (event) => {
    if (event.detail < 2 || !event.target.closest("button, .actions") || event.target.closest("input")) return;
    event.preventDefault();
    event.stopPropagation();
  }, true);
}

// A plain link would save a refusal as a broken file, and never show its reason.
document.addEventListener("click", async (event) => {
  const link = event.target.closest('a[download][href^="/api/"]');
  if (!link) return;
  event.preventDefault();
  const reply = await ask(link.href);
  if (reply) save(await reply.blob(), /filename="(.*)"/.exec(reply.headers.get("Content-Disposition"))[1]);
});

document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr, successful } }) => {
  if (elt.id === "refresh") {
    if (successful) {
      tell("stale", heldBack ? "A part of this page stands still while its text is selected." : null);
      if (document.getElementById("refusal").textContent === NO_ANSWER) tell("refusal", null);
    } else {
      showRefusal("stale", xhr.responseText, "This page is out of date. ");
    }
  } else if (successful) {
    tell("refusal", null);
    htmx.trigger(document.body, "acted");
  } else {
    showRefusal("refusal", xhr.responseText);
  }
});
