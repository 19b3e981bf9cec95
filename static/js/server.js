// Talking to the server, and telling the nurse when that stops working.

export class SignedOut extends Error {}
export class Gone extends Error {}

/** A background request does not count as activity, so an unattended screen still signs out. */
export async function request(url, { body, background = false } = {}) {
  const headers = { "X-Pane": "1" };
  if (background) headers["X-Background"] = "1";
  if (body) {
    // From the cookie, because signing in again in another tab outdates the page's own token.
    headers["X-CSRFToken"] = document.cookie.match(/\bcsrftoken=([^;]+)/)?.[1] ?? "";
    body.delete("csrfmiddlewaretoken");
  }
  const response = await fetch(url, {
    method: body ? "POST" : "GET",
    body,
    headers,
    signal: AbortSignal.timeout(background ? 5000 : 30000),
  });
  const isSignIn = new URL(response.url).pathname.startsWith("/accounts/");
  if (isSignIn || response.status === 401) throw new SignedOut();
  if (response.status === 404) throw new Gone();
  if (!response.ok && ![400, 409].includes(response.status)) throw new Error(response.status);
  return response;
}

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** Makes a change to the page, then puts the focus back on the element with the same id. */
export function keepingFocus(change) {
  const focused = document.activeElement;
  change();
  if (!focused.isConnected) document.getElementById(focused.id)?.focus({ preventScroll: true });
}

export function announce(text) {
  document.getElementById("announcer").textContent = text;
}
