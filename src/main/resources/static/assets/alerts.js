// The two messages at the top of a page: why it is stale, and why an action was refused.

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
