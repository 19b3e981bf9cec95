// Follows an import, and opens the next step when it is ready.

const card = document.getElementById("import");

async function follow() {
  const response = await fetch(card.dataset.progressUrl, { headers: { "X-Background": "1" } });
  if (response.status >= 500) return;
  const job = response.ok ? await response.json() : {};
  if (job.status !== card.dataset.status) {
    location.reload();
  } else if (job.status === "importing") {
    card.querySelector("progress").value = job.rows_done;
    document.getElementById("rows-done").textContent = job.rows_done.toLocaleString("en-GB");
  }
}

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 700));
  await follow().catch(() => {}); // The header already says when the connection is down.
}
