// Follows a rebuild until the new model is serving.

import { parse } from "./patch.js";
import { BACKGROUND } from "./server.js";

const panel = document.getElementById("rebuild");
const bar = panel.querySelector("progress");
const status = panel.querySelector("[role=status]");

/** Resolves to whether the rebuild is over. */
async function follow() {
  const response = await fetch(panel.dataset.progressUrl, { headers: BACKGROUND });
  const { rebuild_percent: percent, version } = await response.json();
  const isDone = percent === null;
  const words = isDone
    ? `Rebuilt. Version ${version} is serving.`
    : `Rebuilding: ${percent}% done.`;
  bar.value = percent ?? 100;
  if (status.textContent !== words) status.textContent = words;
  return isDone;
}

// A failed look is simply repeated: the header already says when the connection is down.
while (!(await follow().catch(() => false))) {
  await new Promise((resolve) => setTimeout(resolve, 700));
}

// The heading still gives the old version, and says that it is being rebuilt.
const page = parse(await (await fetch(location.href, { headers: BACKGROUND })).text());
document.querySelector(".page-head").replaceWith(page.querySelector(".page-head"));
