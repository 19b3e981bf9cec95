// The nurse's screen.

import { hasUnsavedDraft, saveDraftNow } from "./composer.js";
import "./keys.js";
import { listener, show, showTrouble } from "./live.js";
import { openConversation, refresh } from "./pane.js";
import { showRows } from "./rows.js";

const filters = document.getElementById("rows").dataset.query || "?";

listener.query = () => `${filters}&list&open=${openConversation()?.dataset.id ?? ""}`;
listener.hasUnsavedWork = hasUnsavedDraft;
listener.receive = (state) => {
  show("counts", state.counts);
  show("pages", state.pages);
  showRows(state.rows);
  refresh(state.revision).catch(showTrouble);
  saveDraftNow().catch(showTrouble); // One that could not be saved while the desk was away.
};

// Arrow keys change a closed menu at each step, so by keyboard a filter waits for "Find".
let isByPointer = false;
const filterForm = document.querySelector(".filters");
filterForm.addEventListener("pointerdown", () => (isByPointer = true));
filterForm.addEventListener("keydown", () => (isByPointer = false));
filterForm.addEventListener("change", ({ target }) => {
  if (isByPointer && target.matches("select")) filterForm.requestSubmit();
});
