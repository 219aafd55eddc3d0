// The two messages at the top of a page, why it is stale and why an action was refused, and the requests that may cause them.

export const NO_ANSWER = "Ballast does not answer.";

export function tell(id, text) {
  const alert = document.getElementById(id);
  alert.hidden = !text;
  if (alert.textContent !== (text ?? "")) alert.textContent = text;
}

// The body is a problem from the API, a paragraph from the console, or empty when no reply came.
export function showRefusal(id, body, prefix = "") {
  const text = body.startsWith("{")
    ? JSON.parse(body).detail
    : new DOMParser().parseFromString(body, "text/html").body.textContent.trim();
  tell(id, prefix + (text || NO_ANSWER));
}

// A request that htmx does not make. It gives the reply, or says why there is none and gives null.
export async function ask(url, { method, body, type, signal, onRefusal = (text) => showRefusal("refusal", text) } = {}) {
  const headers = { "HX-Request": "true", "HX-Current-URL": location.href, ...(type && { "Content-Type": type }) };
  const send = () => fetch(url, { method, body, headers, signal }).catch(() => null);
  let reply = await send();
  // A plan that this page has just abandoned may take a moment to give up its place.
  for (let retries = 0; reply?.status === 429 && retries < 20; retries++) {
    await new Promise((resume) => setTimeout(resume, 1000));
    reply = await send();
  }
  const refusal = reply?.ok ? null : ((await reply?.text().catch(() => "")) ?? "");
  if (signal?.aborted) return null;
  const signIn = reply?.headers.get("HX-Redirect");
  if (signIn) location.assign(signIn);
  else if (refusal === null) tell("refusal", null);
  else onRefusal(refusal);
  if (!reply) clearOnceBack();
  return reply?.ok ? reply : null;
}

// A page that does not refresh would otherwise never learn that the outage is over.
let watch;
function clearOnceBack() {
  clearTimeout(watch);
  watch = setTimeout(async () => {
    const back = await fetch("/assets/icon.svg", { cache: "no-store" }).then(({ ok }) => ok, () => false);
    if (document.getElementById("refusal").textContent !== NO_ANSWER) return;
    if (back) tell("refusal", null);
    else clearOnceBack();
  }, 2000);
}

export function save(content, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}
