// Single keys. Each presses, or moves to, the element whose data-key names it.

import { neighbour } from "./rows.js";

const STEPS = { j: 1, k: -1 };
const TYPING = "textarea, select, input:not([type=checkbox])";
const areKeysOn = () => localStorage.getItem("keys") !== "off";

/** The switch is part of the pane, which comes and goes. */
function showSwitch() {
  const box = document.getElementById("use-keys");
  if (box) box.checked = areKeysOn();
}

document.addEventListener("change", ({ target }) => {
  if (target.id === "use-keys") localStorage.setItem("keys", target.checked ? "on" : "off");
});
new MutationObserver(showSwitch).observe(document.getElementById("pane"), { childList: true });
showSwitch();

document.addEventListener("keydown", (event) => {
  const { target, ctrlKey, metaKey, altKey, shiftKey } = event;
  if (event.key === "Enter" && (ctrlKey || metaKey) && target.closest(".composer")) {
    event.preventDefault();
    return document.getElementById("send").click();
  }
  if (target.matches(TYPING)) {
    if (event.key === "Escape") document.getElementById("pane-title").focus({ preventScroll: true });
    return;
  }
  if (ctrlKey || metaKey || altKey || event.repeat || !areKeysOn()) return;

  // Caps Lock must not turn "close" into a change of topic.
  const key = shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
  const element = STEPS[key]
    ? neighbour(STEPS[key])
    : document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!element) return;
  event.preventDefault();
  element.focus();
  if (!element.matches(TYPING)) element.click();
});
