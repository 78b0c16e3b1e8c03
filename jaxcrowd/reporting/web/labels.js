// Labels: the answers and matrices that `reporting.label_page` packed, and the views of them.

function startsOf(sizes) {
  const starts = new Uint32Array(sizes.length + 1);
  sizes.forEach((size, n) => (starts[n + 1] = starts[n] + size));
  return starts;
}

const answerStarts = once(() => startsOf(data.answersOfItem));
const exceptionStarts = once(() => startsOf(data.exceptionsOfAnswer));
const cellStarts = once(() => startsOf(data.cellsOfMatrix));

// What answer `n` says in each subtask, or -1 where it says nothing.
function givenIn(n) {
  const given = [...job.usual];
  for (let e = exceptionStarts()[n]; e < exceptionStarts()[n + 1]; e++) {
    given[data.exceptionSubtask[e]] = data.exceptionValue[e] - 1;
  }
  return given;
}

const labelsOf = (item) => data.consensus.subarray(item * job.usual.length, (item + 1) * job.usual.length);
const differs = (given, labels) => given.some((value, k) => value >= 0 && value !== labels[k]);
const answersOn = (item) => range(data.answersOfItem[item], answerStarts()[item]);

// [row, column, answers] for each cell. The matrix after the last annotator's is everybody's.
function cellsOf(matrix) {
  const cells = range(data.cellsOfMatrix[matrix], cellStarts()[matrix]);
  return cells.map((n) => [data.cellRow[n], data.cellColumn[n], data.cellAnswers[n]]);
}

// An item's rows of the table of items: one for each subtask.
function labelRecords(item) {
  const size = job.usual.length;
  return data.tables.items ? range(size, item * size).map(data.tables.items.record) : [];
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

function drawAnnotator(name, record) {
  const annotator = annotatorCodes().get(name);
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

function drawOverview() {
  const pooled = document.getElementById("pooled");
  if (pooled) drawMatrix(pooled, cellsOf(data.annotatorNames.length));
}
