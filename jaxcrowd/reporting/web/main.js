// Brings the page to life. The summary above is whole without it.

async function loadTable(table) {
  const rows = csvRows(await unpack(table.name), table.decimalNames);
  data.tables[table.name] = rows;
  const box = document.getElementById(`${table.name}-table`);
  if (box) drawTable(box, rows, table);
}

async function load() {
  await loadData();
  globalThis.drawOverview?.();
  for (const table of job.tables) await loadTable(table);
  document.body.dataset.state = "ready";
}

const loaded = load().catch((error) => {
  document.body.dataset.state = "failed";
  throw error;
});

document.addEventListener("click", async (event) => {
  // In a notebook's frame, following a link to a section would load the notebook itself.
  const jump = event.target.closest("a[href^='#']");
  if (jump) {
    event.preventDefault();
    const section = document.getElementById(jump.getAttribute("href").slice(1));
    section.scrollIntoView();
    section.focus({ preventScroll: true });
  }
  const { opens, name, saves } = event.target.closest("[data-opens], [data-saves]")?.dataset ?? {};
  await loaded;
  if (opens) openView(opens, name);
  if (saves) download(saves, data.tables[saves]);
});

// With an item or an annotator open, that view is what gets printed.
function redrawTables(onPaper) {
  for (const box of (dialog.open ? dialog : document).querySelectorAll(".table")) redrawFns.get(box)?.(onPaper);
}
addEventListener("beforeprint", () => redrawTables(true));
addEventListener("afterprint", () => redrawTables(false));
