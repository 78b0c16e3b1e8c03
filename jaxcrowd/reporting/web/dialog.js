// The view of one item or one annotator, which opens over the page.
// The style's own script has `drawItem(name)` and `drawAnnotator(name, record)`.

const dialog = document.querySelector("dialog");
const view = dialog.querySelector(".view");
// The views that led to this one, for the button Back.
const trail = [];

const annotatorRecords = once(() => {
  const rows = data.tables.annotators;
  return new Map(range(rows.size).map(rows.record).map((record) => [record.annotator, record]));
});

function drawOwnColumns(item) {
  const list = add(view, "dl", { className: "own" });
  job.itemColumns.forEach((heading, k) => {
    const value = data.itemColumns[k][item];
    if (!value) return;
    addName(add(list, "dt"), heading);
    add(list, "dd", { textContent: value, dir: "auto" });
  });
  if (!job.itemColumns.length) add(view, "p", { className: "note", textContent: job.noItemColumns });
}

function drawStanding(name) {
  const record = annotatorRecords().get(name);
  if (!record) return add(view, "p", { textContent: "This annotator gave no answers." });
  const verdict = add(view, "p", { className: "standing" });
  CELLS.verdict.draw(verdict, record.verdict, { ...record, reason: "" });
  verdict.append(` ${record.reason}`);
  drawAnnotator(name, record);
}

function openView(what, name) {
  if (!dialog.open) trail.length = 0;
  trail.push([what, name]);
  dialog.querySelector(".kicker").textContent = what;
  dialog.querySelector("h2 bdi").textContent = name;
  dialog.querySelector(".back").hidden = trail.length < 2;
  view.replaceChildren();
  (what === "item" ? drawItem : drawStanding)(name);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  dialog.querySelector("h2").focus();
}

dialog.querySelector(".back").onclick = () => openView(...trail.splice(-2)[0]);
dialog.querySelector(".close").onclick = () => dialog.close();
// Only the backdrop belongs to the dialog itself. A selection that is dragged onto it is no click.
dialog.onpointerdown = (event) => event.target === dialog && event.offsetX < 0 && dialog.close();
