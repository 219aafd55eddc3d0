// Keeps a page live, and says so when it is not.
import { showRefusal, tell } from "./alerts.js";
import { drawChart, forgetChart } from "./charts.js";
import { drawHeatMap } from "./heatmap.js";
import { watchPlanForm } from "./plan.js";

// What the server last sent for each part. Drawing changes a part, so the part itself cannot be compared.
const sent = new Map();
const versionOf = (part) => part.dataset.version ?? part.outerHTML.replaceAll(' hx-swap-oob="true"', "");
const parts = (root, selector) => [...(root.matches(selector) ? [root] : []), ...root.querySelectorAll(selector)];

function draw(root) {
  parts(root, "[data-chart]").forEach(drawChart);
  parts(root, "[data-heatmap]").forEach(drawHeatMap);
}

document.querySelectorAll("[hx-swap-oob]").forEach((part) => sent.set(part.id, versionOf(part)));
draw(document.body);
watchPlanForm(draw);
addEventListener("resize", () => draw(document.body));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw(document.body));

document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  const { target, fragment } = detail;
  const version = versionOf(fragment.firstElementChild);
  const selection = getSelection();
  const beingCopied = !selection.isCollapsed && target.contains(selection.anchorNode);
  detail.shouldSwap = version !== sent.get(target.id) && !beingCopied;
  if (detail.shouldSwap) {
    sent.set(target.id, version);
    parts(target, "[data-chart]").forEach(forgetChart);
  }
});

document.addEventListener("htmx:oobAfterSwap", ({ target }) => draw(target));

document.addEventListener("htmx:beforeRequest", (event) => {
  if (event.target.id === "refresh" && document.hidden) event.preventDefault();
});

document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr, successful } }) => {
  if (elt.id === "refresh") {
    if (successful) tell("stale", null);
    else showRefusal("stale", xhr.responseText, "This page is out of date. ");
  } else if (successful) {
    tell("refusal", null);
    htmx.trigger(document.body, "acted");
  } else {
    showRefusal("refusal", xhr.responseText);
  }
});
