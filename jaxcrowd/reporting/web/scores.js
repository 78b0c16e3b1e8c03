// Scores: the answers that `reporting.score_page` packed, and the views of them.

const itemRecords = once(() => {
  const rows = data.tables.items ?? { size: 0 };
  return new Map(range(rows.size).map((n) => rows.record(n)).map((record) => [record.item, record]));
});

function answersWhere(keepFn) {
  const found = [];
  for (let n = 0; n < data.annotator.length; n++) if (keepFn(n)) found.push(n);
  return found;
}

function drawAnswers(answers, shown) {
  const fields = ["annotator", "item", ...(data.answerOther ? ["other"] : []), "answer"];
  const rows = listedRows(fields, answers.length, (place) => {
    const n = answers[place];
    const [annotator, item] = [data.annotatorNames[data.annotator[n]], data.itemNames[data.answerItem[n]]];
    const { verdict, flagged } = annotatorRecords().get(annotator);
    const [other, answer] = [data.itemNames[data.answerOther?.[n]], data.answerTexts[data.answerText[n]]];
    return { annotator, item, other, answer, verdict, flagged, score: itemRecords().get(item)?.score ?? "" };
  });
  add(view, "h3", { textContent: counted(answers.length, "answer") });
  if (answers.length) drawTable(add(view, "div", { className: "table" }), rows, shown);
}

function drawItem(name) {
  const item = itemCodes().get(name);
  drawOwnColumns(item);
  const record = itemRecords().get(name);
  if (record?.score) {
    const [score, low, high] = [record.score, record.low, record.high].map(Number).map(onScale(spanOf("score")));
    add(view, "h3", { textContent: "Score" });
    const line = add(add(view, "ul", { className: "labels" }), "li");
    add(line, "strong", { textContent: score });
    if (low !== high) add(line, "span", { textContent: `${low} to ${high}` });
    addMarks(line, record);
  }
  drawAnswers(answersWhere((n) => data.answerItem[n] === item || data.answerOther?.[n] === item), job.views.answers);
}

function drawAnnotator(name) {
  const annotator = annotatorCodes().get(name);
  drawAnswers(answersWhere((n) => data.annotator[n] === annotator), job.views.given);
}
