// Loads the pane in place for links and forms marked data-pane. Without this they load pages.

import { saveDraftNow } from "./composer.js";
import { poll, showTrouble } from "./live.js";
import { markOpen } from "./rows.js";
import { Gone, keepingFocus, parse, request } from "./server.js";

const pane = document.getElementById("pane");
const isPhone = matchMedia("(max-width: 56rem)");
let latestLoad = 0;
let isPosting = false;

export const openConversation = () => pane.querySelector(".conversation");

async function load(url, { form, body, remember = true } = {}) {
  const mine = ++latestLoad;
  pane.ariaBusy = "true";
  try {
    await saveDraftNow();
    const response = await request(url, { body });
    const content = parse(await response.text());
    if (mine !== latestLoad) return;
    replacePane(content, form);
    if (remember && response.ok && response.url !== location.href) {
      history.pushState(null, "", response.url);
    }
    poll();
  } catch (error) {
    if (error instanceof Gone) location.assign(body ? location.href : url);
    else showTrouble(error);
  } finally {
    if (mine === latestLoad) pane.ariaBusy = "false";
  }
}

function replacePane(content, sentForm) {
  const id = content.querySelector(".conversation")?.dataset.id;
  const isSame = id !== undefined && id === openConversation()?.dataset.id;
  if (isSame) carryOver(content, sentForm);
  keepingFocus(() => pane.replaceChildren(content));
  markOpen(id);

  const wantsFocus = pane.querySelector("[autofocus]");
  if (!isSame && isPhone.matches) scrollTo(0, 0);
  if (wantsFocus) wantsFocus.focus();
  else if (document.activeElement === document.body || (!isSame && id)) {
    document.getElementById("pane-title").focus({ preventScroll: true });
  }
}

/** Changing a label must not wipe what she is halfway through typing elsewhere in the pane. */
function carryOver(content, sentForm) {
  for (const details of pane.querySelectorAll("details[open]")) {
    const fresh = content.getElementById(details.id);
    if (fresh && !details.contains(sentForm)) fresh.open = true;
  }
  for (const field of pane.querySelectorAll(":is(input, select, textarea)[id]")) {
    const fresh = content.getElementById(field.id);
    if (!fresh || field.form === sentForm || field.type === "hidden") continue;
    if (field.id === "reply-text" && !sentForm) continue; // The link may have inserted text.
    if (field.type === "checkbox") fresh.checked = field.checked;
    else if (field.value !== field.defaultValue) fresh.value = field.value;
  }
  const answer = pane.querySelector("[name=saved_answer]").value;
  content.querySelector("[name=saved_answer]").value ||= answer;
}

/**
 * Shows what has changed in the open conversation. If she has written again, only the thread is
 * updated: the labels, and what a reply counts as having seen, wait until the nurse says so.
 */
export async function refresh(revision) {
  const open = openConversation();
  if (!open || !(revision > Number(open.dataset.revision)) || pane.ariaBusy === "true") return;
  const url = new URL(open.dataset.url, location);
  for (const [name, value] of new URLSearchParams(location.search)) url.searchParams.set(name, value);
  const fresh = parse(await (await request(url, { background: true })).text()).firstElementChild;
  if (open !== openConversation()) return;

  const hasWritten = fresh.dataset.seen !== open.dataset.seen;
  open.dataset.revision = fresh.dataset.revision;
  document.getElementById("written-again").hidden = !hasWritten;
  keepingFocus(() => {
    for (const part of open.querySelectorAll(hasWritten ? "[data-live=always]" : "[data-live]")) {
      const freshPart = fresh.querySelector(`#${part.id}`);
      if (withoutTokens(part) !== withoutTokens(freshPart)) {
        part.replaceChildren(...freshPart.childNodes);
      }
    }
  });
}

// Django masks its token afresh in every response.
const withoutTokens = (part) => part.innerHTML.replace(/csrfmiddlewaretoken" value="\w+/g, "");

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-pane]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  load(link.href);
});

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!form.matches("[data-pane]")) return;
  event.preventDefault();
  if (isPosting) return;
  isPosting = true;
  const url = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  await load(url, { form, body: new URLSearchParams(new FormData(form, submitter)) });
  isPosting = false;
});

addEventListener("popstate", () => load(location.href, { remember: false }));
markOpen(openConversation()?.dataset.id);
