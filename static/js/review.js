// Single keys on the review page. Each presses the button whose data-key names it.

const keysSwitch = document.getElementById("keys-switch");
const box = keysSwitch.querySelector("input");
let isAnswered = false;

keysSwitch.hidden = false;
box.checked = localStorage.getItem("keys") !== "off";
box.addEventListener("change", () => localStorage.setItem("keys", box.checked ? "on" : "off"));

// A second press while the next message loads must not answer this one again.
document.addEventListener("submit", () => (isAnswered = true));
addEventListener("pageshow", () => (isAnswered = false));

document.addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey, repeat }) => {
  if (ctrlKey || metaKey || altKey || repeat || isAnswered || !box.checked) return;
  document.querySelector(`[data-key="${CSS.escape(key.toLowerCase())}"]`)?.click();
});
