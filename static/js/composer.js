// The reply box: its draft, which is kept on the server, and saved answers.

import { showTrouble } from "./live.js";
import { Gone, parse, request } from "./server.js";

const PAUSE_MS = 500;
const GONE = "Not saved: this conversation was erased or joined to another.";
const byId = (id) => document.getElementById(id);
let draftTimer;
let unsaved = null;
let saving = Promise.resolve();
let searching = Promise.resolve();

export const hasUnsavedDraft = () => unsaved !== null;

/** Saves run one after another, so that an old draft can never land after the reply. */
export function saveDraftNow() {
  clearTimeout(draftTimer);
  saving = saving.catch(() => {}).then(async () => {
    const draft = unsaved;
    if (!draft) return;
    const body = new URLSearchParams({ text: draft.box.value });
    const count = await request(draft.url, { body }).then(
      (response) => response.text(),
      (error) => (error instanceof Gone ? GONE : Promise.reject(error)),
    );
    if (unsaved === draft) unsaved = null;
    if (draft.box.isConnected) byId("sms").replaceChildren(parse(count));
  });
  return saving;
}

function draftChanged() {
  const box = byId("reply-text");
  if (!box.value) box.form.elements.saved_answer.value = "";
  unsaved = { box, url: box.form.dataset.draftUrl };
  clearTimeout(draftTimer);
  draftTimer = setTimeout(() => saveDraftNow().catch(showTrouble), PAUSE_MS);
}

function insertAnswer(link) {
  const box = byId("reply-text");
  box.value = [box.value.trim(), link.title].filter(Boolean).join("\n");
  box.form.elements.saved_answer.value = link.dataset.answer;
  box.focus();
  draftChanged();
}

async function searchAnswers(box) {
  const words = box.value;
  const response = await request(`${box.form.dataset.url}?${new URLSearchParams({ find: words })}`);
  const found = parse(await response.text());
  if (box.isConnected && box.value === words) byId("answers").replaceChildren(found);
}

document.addEventListener("input", ({ target }) => {
  if (target.id === "reply-text") draftChanged();
  if (target.id === "find-answer") searching = searchAnswers(target).catch(showTrouble);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-answer]");
  if (!link) return;
  event.preventDefault();
  insertAnswer(link);
});

document.addEventListener("submit", async (event) => {
  if (!event.target.matches(".answer-search")) return;
  event.preventDefault();
  await searching;
  byId("answers").querySelector("a")?.click();
});

addEventListener("beforeunload", (event) => {
  if (!unsaved) return;
  saveDraftNow();
  event.preventDefault();
});
