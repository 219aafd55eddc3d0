// The page that plans from files. They go as a raw body, once for the picture and once for each download.
import { ask, save, tell } from "./alerts.js";
import { bodyOf, droppedFiles, namesOf } from "./files.js";

const byId = (id) => document.getElementById(id);

export function watchPlanForm(draw) {
  const form = byId("plan-form");
  if (!form) return;
  const result = byId("planned");
  let files = [];
  // What the result on the page answers. A reply to any other question is dropped.
  let question = null;

  function forget() {
    question = null;
    result.replaceChildren();
    tell("refusal", null);
    byId("routing-fields").hidden = byId("routing-fields").disabled = !form.elements.routing.value;
    form.elements.experts.required = Boolean(form.elements.routing.value);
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
    const reply = await post("/console/plan/model", await bodyOf([file]), []);
    if (!reply) throw new Error(`${file.name}: ${byId("refusal").textContent}`);
    const model = await reply.json();
    for (const field of form.querySelectorAll("#model-fields [name]")) field.value = model[field.name] ?? "";
    byId("model-name").textContent = file.name;
    forget();
  }

  async function plan() {
    if (!files.length) throw new Error("Choose a file of loads or routing first.");
    const asked = (question = { options: optionsOf(form) });
    result.textContent = "Planning…";
    let page = "";
    try {
      asked.body = await bodyOf(files);
      const reply = await post("/console/plan", asked.body, [...asked.options, ["spareSlotCurve", "true"]], () => question === asked);
      page = reply ? await reply.text() : "";
    } finally {
      // The server's template has escaped all text in it.
      if (question === asked) result.innerHTML = page;
    }
    if (question !== asked || !page) return;
    byId("planned-from").textContent = `From ${namesOf(files)}`;
    draw(result);
  }

  async function download({ format, file, note }) {
    const asked = question;
    const reply = await post("/api/v1/plans", asked.body, [...asked.options, ["format", format]], () => question === asked);
    const content = await reply?.blob();
    if (!content || question !== asked) return;
    // Each note is a header, and the browser joins them with commas.
    const notes = (reply.headers.get("Ballast-Note") ?? "").split(/(?<=\.), /);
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
  form.oninput = forget;
  byId("file").onchange = ({ target }) => telling(choose(take(target)));
  byId("model").onchange = ({ target }) => take(target).forEach((file) => telling(readModel(file)));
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

function post(path, body, options, isWanted) {
  return ask(`${path}?${new URLSearchParams(options)}`, { method: "POST", body, type: "application/octet-stream" }, isWanted);
}
