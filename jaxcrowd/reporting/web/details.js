// The view of one item or one annotator, which opens over the page.

const dialog = document.querySelector("dialog");
const view = dialog.querySelector(".view");
// The views that led to this one, for the button Back.
const trail = [];

const annotatorRecords = once(() => {
  const rows = data.tables.annotators;
  return new Map(range(rows.size).map(rows.record).map((record) => [record.annotator, record]));
});

// An item's rows of the table of items: one for each subtask.
function labelRecords(item) {
  const size = job.usual.length;
  return data.tables.items ? range(size, item * size).map(data.tables.items.record) : [];
}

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

function drawLabels(item) {
  const records = labelRecords(item).filter((record) => record.source);
  if (!records.length) return;
  add(view, "h3", { textContent: "Final label" });
  const list = add(view, "ul", { className: "labels" });
  const shown = records.filter((record) => layout.isNotable(record) || record.source === "gold");
  for (const record of shown) {
    const line = add(list, "li");
    addName(add(line, "strong"), layout.labelText(record));
    const sure = record.confidence && record.source !== "gold" ? `, confidence ${percent(Number(record.confidence))}` : "";
    add(line, "span", { textContent: `${record.votes} of ${counted(Number(record.answers), "answer")}${sure}` });
    addMarks(line, record);
  }
  if (shown.length < records.length) add(view, "p", { className: "note", textContent: layout.rest });
}

function drawItem(name) {
  const item = itemCodes().get(name);
  drawOwnColumns(item);
  drawLabels(item);
  const answers = answersOn(item);
  add(view, "h3", { textContent: answers.length ? counted(answers.length, "answer") : "Nobody answered this item" });
  if (!answers.length) return;
  const rows = listedRows(["item", "annotator", "answer", "difference"], answers.length, (n) => {
    const annotator = data.annotatorNames[data.annotator[answers[n]]];
    const given = givenIn(answers[n]);
    const difference = layout.difference(given, labelsOf(item));
    return { ...annotatorRecords().get(annotator), reason: "", item: name, annotator, answer: layout.spell(given), difference };
  });
  drawTable(add(view, "div", { className: "table" }), rows, job.views.answers);
}

// [item, answer] wherever the annotator's answer is not the final label.
function disagreementsOf(annotator) {
  const found = [];
  const starts = answerStarts();
  let item = 0;
  for (let n = data.annotator.indexOf(annotator); n >= 0; n = data.annotator.indexOf(annotator, n + 1)) {
    while (starts[item + 1] <= n) item++;
    if (differs(givenIn(n), labelsOf(item))) found.push([item, n]);
  }
  return found;
}

function drawAnnotator(name) {
  const annotator = annotatorCodes().get(name);
  const record = annotatorRecords().get(name);
  if (!record) return add(view, "p", { textContent: "This annotator gave no answers." });
  const verdict = add(view, "p", { className: "standing" });
  CELLS.verdict.draw(verdict, record.verdict, { ...record, reason: "" });
  verdict.append(` ${record.reason}`);
  drawMatrix(view, cellsOf(annotator));
  const found = disagreementsOf(annotator);
  const heading = `${whole(found.length)} of their ${counted(Number(record.answers), "answer")}`;
  add(view, "h3", { textContent: `${heading} ${found.length === 1 ? "differs" : "differ"} from the final label` });
  if (!found.length) return;
  const rows = listedRows(["item", "annotator", "answer", "label", "source", "nobody_gave"], found.length, (n) => {
    const [item, answer] = found[n];
    const [given, labels] = [givenIn(answer), labelsOf(item)];
    // The marks are those of the labels that the answer differs from.
    const disputed = labelRecords(item).filter((_, k) => given[k] >= 0 && given[k] !== labels[k]);
    return {
      item: data.itemNames[item],
      annotator: name,
      answer: layout.spell(given),
      label: layout.spell(labels),
      source: disputed.some((label) => label.source === "gold") ? "gold" : "answers",
      nobody_gave: String(disputed.some((label) => label.nobody_gave === "true")),
    };
  });
  drawTable(add(view, "div", { className: "table" }), rows, job.views.disagreements);
}

function openView(what, name) {
  if (!dialog.open) trail.length = 0;
  trail.push([what, name]);
  dialog.querySelector(".kicker").textContent = what;
  dialog.querySelector("h2 bdi").textContent = name;
  dialog.querySelector(".back").hidden = trail.length < 2;
  view.replaceChildren();
  (what === "item" ? drawItem : drawAnnotator)(name);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  dialog.querySelector("h2").focus();
}

dialog.querySelector(".back").onclick = () => openView(...trail.splice(-2)[0]);
dialog.querySelector(".close").onclick = () => dialog.close();
// Only the backdrop belongs to the dialog itself. A selection that is dragged onto it is no click.
dialog.onpointerdown = (event) => event.target === dialog && event.offsetX < 0 && dialog.close();
