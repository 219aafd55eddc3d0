// The page that plans from files. They go as a raw body, once for the picture and once for each download.
import { ask, save, showRefusal, tell } from "./alerts.js";
import { bodyOf, droppedFiles, namesOf } from "./files.js";

const byId = (id) => document.getElementById(id);

export function watchPlanForm(draw) {
  const form = byId("plan-form");
  if (!form) return;
  const result = byId("planned");
  let files = [];
  // What the result on the page answers. Any other question is aborted, which ends its plan on the server.
  let question = null;

  function forget() {
    question?.controller.abort();
    question = null;
    result.replaceChildren();
    showProgress("");
    tell("refusal", null);
    const { routing, hardware, backend, experts, batch } = form.elements;
    experts.required = Boolean(routing.value);
    batch.required = Boolean(routing.value || hardware.value || backend.value);
    for (const field of form.querySelectorAll("[data-list]")) {
      field.setCustomValidity(numbersIn(field.value) ? "" : "List numbers and rising ranges, such as 0-2, 7.");
    }
  }

  async function choose(chosen) {
    const model = chosen.find(({ name }) => name === "config.json");
    const others = chosen.filter((file) => file !== model);
    if (others.length || !model) files = others;
    byId("chosen").textContent = namesOf(files);
    forget();
    if (model) await readModel(model);
  }

  async function readModel(file) {
    const reply = await post("/console/plan/model", [], { body: await bodyOf([file]) });
    if (!reply) throw new Error(`${file.name}: ${inFormWords(form, byId("refusal").textContent)}`);
    setModel(file.name, await reply.json());
  }

  function setModel(name, facts) {
    for (const field of form.querySelectorAll("#model-fields [name]")) field.value = facts[field.name] ?? "";
    byId("model-name").textContent = name ?? "Choose a file";
    byId("remove-model").hidden = !name;
    forget();
  }

  async function plan(maySwitch = true) {
    if (!files.length) throw new Error("Choose a file of loads or routing first.");
    forget();
    const controller = new AbortController();
    const { signal } = controller;
    const asked = (question = { options: optionsOf(form), controller });
    let holds;
    const onRefusal = (text) => {
      holds = /data-holds="(\w+)"/.exec(text)?.[1];
      explain(text);
    };
    showProgress("Planning…");
    let page = "";
    try {
      asked.body = await bodyOf(files);
      const reply = await post("/console/plan", [...asked.options, ["spareSlotCurve", "true"]], { body: asked.body, signal, onRefusal });
      page = reply ? await readWithProgress(reply) : "";
    } catch (failure) {
      if (!signal.aborted) throw failure;
    } finally {
      if (!signal.aborted) showProgress("");
    }
    if (signal.aborted) return;
    if (holds && maySwitch) return planAs(holds);
    // The server's template has escaped all text in it.
    result.innerHTML = page;
    for (const note of result.querySelectorAll(".note")) note.textContent = inFormWords(form, note.textContent);
    byId("planned-from")?.append(`From ${namesOf(files)}`);
    draw(result);
  }

  // The file is not of the kind that the form says.
  async function planAs(holds) {
    form.elements.routing.value = holds === "routing" ? "true" : "";
    forget();
    if (form.reportValidity()) await plan(false);
    else tell("refusal", "This file holds routing, so give the experts in a layer and the tokens in a step too.");
  }

  function explain(refusal) {
    showRefusal("refusal", refusal);
    tell("refusal", inFormWords(form, byId("refusal").textContent));
  }

  async function download({ format, file, note }) {
    const { body, options, controller: { signal } } = question;
    const reply = await post("/api/v1/plans", [...options, ["format", format]], { body, signal, onRefusal: explain });
    const content = await reply?.blob().catch(() => null);
    if (!content || signal.aborted) return;
    // Each note is a header, and the browser joins them with commas.
    const notes = (reply.headers.get("Ballast-Note") ?? "").split(/(?<=\.), /).map((each) => inFormWords(form, each));
    const shown = [...result.querySelectorAll(".note")].map((line) => line.textContent);
    tell("export-note", [note, ...notes.filter((each) => !shown.includes(each))].join(" ").trim());
    save(content, file);
  }

  const telling = (work) => work.catch(({ message }) => tell("refusal", message));
  // An input that keeps its files would not report the same ones being chosen again.
  const take = (input) => {
    const chosen = [...input.files];
    input.value = "";
    return chosen;
  };

  forget();
  form.oninput = byId("stop").onclick = forget;
  byId("remove-model").onclick = () => setModel(null, {});
  byId("file").onchange = ({ target }) => telling(choose(take(target)));
  byId("model").onchange = ({ target }) => take(target).forEach((file) => telling(readModel(file)));
  // A file may have been chosen before this script arrived.
  for (const input of [byId("file"), byId("model")]) if (input.files.length) input.onchange({ target: input });
  byId("drop").ondragover = (event) => event.preventDefault();
  byId("drop").ondrop = (event) => {
    event.preventDefault();
    telling(droppedFiles(event.dataTransfer).then(choose).then(() => form.requestSubmit()));
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    telling(plan());
  };
  result.onclick = ({ target: { dataset } }) => dataset.format && telling(download(dataset));
}

function optionsOf(form) {
  return [...new FormData(form)]
    .filter(([, value]) => value.trim())
    .map(([name, value]) => [name, "list" in form.elements[name].dataset ? numbersIn(value).join() : value]);
}

// "0-2, 7" is 0, 1, 2 and 7. It is null for text that is no such list.
function numbersIn(text) {
  if (["", "none"].includes(text.trim())) return [];
  const ranges = text.split(",").map((part) => /^(\d{1,3})(?:\s*-\s*(\d{1,3}))?$/.exec(part.trim()));
  if (ranges.some((range) => !range || Number(range[2]) < Number(range[1]))) return null;
  return ranges.flatMap(([, first, last = first]) => Array.from({ length: last - first + 1 }, (_, at) => Number(first) + at));
}

function post(path, options, request) {
  return ask(`${path}?${new URLSearchParams(options)}`, { method: "POST", type: "application/octet-stream", ...request });
}

function showProgress(text) {
  byId("planning").textContent = text;
  byId("stop").hidden = !text;
}

// Until the page itself comes, the reply holds comments such as <!--3 of 58-->.
async function readWithProgress(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let page = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    page += chunk.value;
    const [, done, total] = /<!--(\d+) of (\d+)-->$/.exec(chunk.value) ?? [];
    if (total) showProgress(`Planning… ${Math.floor((100 * done) / total)}%`);
  }
  return page;
}

// The server's messages are also the command's, so they name flags where this page has fields.
function inFormWords(form, message) {
  return message.replace(/ \((ballast plan|in JSON:) [^)]*\)/g, "").replace(/--([a-z-]+)(=false)?/g, (flag, name, off) => {
    const field = form.elements.namedItem(name.replace(/-(.)/g, (_, letter) => letter.toUpperCase()));
    const label = field?.labels?.[0]?.firstChild.textContent.replace(/\(.*/, "").trim();
    return label ? `“${label}${off ? ": No" : ""}”` : flag;
  });
}
