// The page that plans from a file. The file goes as a raw body, once for the picture and once for each download.
import { showRefusal, tell } from "./alerts.js";

export function watchPlanForm(draw) {
  const form = document.getElementById("plan-form");
  if (!form) return;
  const [drop, input, result] = ["drop", "file", "planned"].map((id) => document.getElementById(id));
  let planned;

  const routingFields = document.getElementById("routing-fields");
  form.onchange = () => (routingFields.hidden = routingFields.disabled = !form.elements.routing.value);
  form.onchange();

  document.getElementById("model").onchange = async ({ target: { files } }) => {
    const reply = files.length && (await post("/console/plan/model", { file: files[0], options: [] }));
    const model = reply ? await reply.json() : {};
    for (const field of form.querySelectorAll("#model-fields [name]")) field.value = model[field.name] ?? "";
  };

  drop.ondragover = (event) => event.preventDefault();
  drop.ondrop = (event) => {
    event.preventDefault();
    input.files = event.dataTransfer.files;
    form.requestSubmit();
  };

  form.onsubmit = async (event) => {
    event.preventDefault();
    const question = { file: input.files[0], options: [...new FormData(form)].filter(([, value]) => value) };
    result.textContent = "Planning…";
    const reply = await post("/console/plan", question, ["spareSlotCurve", "true"]);
    planned = question;
    // The server's template has escaped all text in it.
    result.innerHTML = reply ? await reply.text() : "";
    draw(result);
  };

  result.onclick = async ({ target: { dataset } }) => {
    const reply = dataset.format && (await post("/api/v1/plans", planned, ["format", dataset.format]));
    if (!reply) return;
    tell("export-note", reply.headers.get("Ballast-Note"));
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(await reply.blob()), download: dataset.file });
    link.click();
    URL.revokeObjectURL(link.href);
  };
}

async function post(path, { file, options }, ...extra) {
  const headers = { "Content-Type": "application/octet-stream", "HX-Request": "true" };
  const reply = await fetch(`${path}?${new URLSearchParams([...options, ...extra])}`, { method: "POST", headers, body: file }).catch(() => null);
  if (reply?.ok) {
    tell("refusal", null);
    return reply;
  }
  showRefusal("refusal", reply ? await reply.text() : "");
  return null;
}
