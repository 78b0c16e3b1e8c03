// How each type of column is drawn. `reporting.columns` says which column has which type.
//
// `draw(cell, value, record, field)` fills a cell, and `width` is the column's share of the table.
// A `text` column is searched, and sorts as text. `value` replaces the record's own.

function addLink(parent, what, name, text = name) {
  const link = add(parent, "button", { type: "button", className: "link", title: name });
  Object.assign(link.dataset, { opens: what, name });
  addName(link, text);
  return link;
}

function marksOf(record) {
  if (record.source === "predicted") return [record.nobody_gave ? "predicted, nobody gave it" : "predicted"];
  return [record.source === "gold" && "gold", record.nobody_gave === "true" && "nobody gave it"].filter(Boolean);
}

function addMarks(parent, record) {
  for (const mark of marksOf(record)) addTag(parent, mark, mark === "gold" ? "gold" : "warn");
}

function addInterval(cell, value, record, field, formatFn, [start, end] = [0, 1]) {
  add(cell, "span", { textContent: formatFn(Number(value)) });
  const ends = ["low", "high"].map((name) => record[`${field}_${name}`] ?? record[name]);
  const [low, high] = ends.map((text) => Number(text || value));
  const bar = add(cell, "i");
  Object.entries({ low, value, high }).forEach(([name, at]) => bar.style.setProperty(`--${name}`, Math.max((at - start) / (end - start || 1), 0)));
  add(cell, "small", { textContent: ends.includes("") ? "" : `${formatFn(low)} to ${formatFn(high)}` });
}

const addTitled = (cell, value) => (addName(cell, value).title = value);
const decimal = (value) => value.toFixed(2).replace(/^-(0\.00)$/, "$1").replace("-", "−");
// Three digits of a scale of this span, whatever its size.
const onScale = (span) => (value) => {
  const digits = Math.min(Math.max(2 - Math.floor(Math.log10(span || 1)), 0), 12);
  return value.toFixed(digits).replace(/^-([0.]+)$/, "$1").replace("-", "−");
};
const spanOf = (field) => job.axes[field][1] - job.axes[field][0];
const numbers = (formatFn, width = 2) => ({ width, draw: (cell, value) => cell.append(formatFn(Number(value))) });
const words = (width, draw) => ({ width, draw, text: true });
// Room for the longest of some names, within reason.
const roomFor = (length) => Math.min(Math.max(2.4, length / 4), 5.5);

const CELLS = {
  count: numbers(whole),
  amount: numbers((value) => (value < 10 ? value.toFixed(1) : whole(Math.round(value)))),
  percent: numbers(percent, 2.5),
  decimal: numbers(decimal),
  number: numbers((value) => onScale(spanOf("score"))(value)),
  rank: {
    width: 3,
    draw(cell, value, record) {
      cell.append(`${whole(value)} `);
      if (record.rank_best !== record.rank_worst) add(cell, "small", { textContent: `${whole(record.rank_best)}–${whole(record.rank_worst)}` });
    },
  },
  name: words(roomFor(job.longest.class), addTitled),
  choice: {
    ...words(roomFor(job.longest.class), addTitled),
    value: (record, field) => (Object.hasOwn(job.spelled, record[field]) ? job.spelled[record[field]] : record[field]),
  },
  sentence: words(5, addName),
  item: words(roomFor(job.longest.item), (cell, value) => addLink(cell, "item", value)),
  annotator: words(roomFor(job.longest.annotator), (cell, value) => addLink(cell, "annotator", value)),
  // More of a text than one line holds would only slow the table down.
  preview: {
    ...words(7, (cell, value) => addName(cell, value.length > 160 ? `${value.slice(0, 160)}…` : value)),
    value: (record) => previewOf(record.item),
  },
  marks: {
    ...words(3.2, (cell, _, record) => addMarks(cell, record)),
    value: (record) => marksOf(record).join(" "),
    blank: "",
  },
  verdict: words(6.5, (cell, value, record) => {
    const tone = record.flagged === "true" ? "bad" : (job.tones[value] ?? "quiet");
    addTag(cell, value, tone);
    if (record.reason && !job.withheld) add(cell, "small", { textContent: record.reason });
  }),
  difference: { ...words(4, (cell, value) => addTag(cell, value, "bad")), blank: "" },
  votes: { width: 2.3, draw: (cell, value, record) => cell.append(`${value} of ${record.answers}`) },
  gold: {
    width: 2.6,
    draw(cell, value, record) {
      cell.append(`${percent(Number(value))} `);
      add(cell, "small", { textContent: `of ${whole(record.gold_answers)}` });
    },
  },
  percentInterval: { width: 6, draw: (...given) => addInterval(...given, percent) },
  decimalInterval: { width: 6, draw: (...given) => addInterval(...given, decimal) },
  axisInterval: {
    width: 6.5,
    draw: (cell, value, record, field) => addInterval(cell, value, record, field, onScale(spanOf(field)), job.axes[field]),
  },
  thumb: {
    width: 1.7,
    unsorted: true,
    draw(cell, name) {
      const link = addLink(cell, "annotator", name, "");
      // The name in the same row opens the same view, so one stop of the Tab key is enough.
      Object.assign(link, { tabIndex: -1, ariaLabel: `Matrix of ${name}` });
      drawThumbnail(link, cellsOf(annotatorCodes().get(name)));
    },
  },
};
