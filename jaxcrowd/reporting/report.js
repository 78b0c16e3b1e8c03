"use strict";
// Names enter the page through textContent and attributes only, never as markup.
const data = JSON.parse(document.getElementById("matrices").textContent);
const MAX_CLASSES = 12;
const THUMB_BINS = 16;

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function triples(flat) {
  return Array.from({ length: flat.length / 3 }, (_, n) => flat.slice(3 * n, 3 * n + 3));
}

const sum = (values) => values.reduce((a, b) => a + b, 0);
const zeros = (rows, columns) => Array.from({ length: rows }, () => Array(columns).fill(0));

// How a matrix's (row, column) cells are read. A row is always a class.
const layout = {
  // The columns are the classes that were given.
  square: {
    caption: "Rows are the consensus, columns the answer given, in percent of the row.",
    isRight: (row, column) => row === column,
    classesOf: ([row, column]) => [row, column],
    columns: (names, partial) => [...names, ...(partial ? ["(others)"] : [])],
    place: (column, shown) => (shown.includes(column) ? shown.indexOf(column) : shown.length),
    total: sum,
    thumbSize: Math.min(data.classes.length, THUMB_BINS),
    thumbCell: (cell, size) => cell.map((k) => Math.floor((k * size) / data.classes.length)),
  },
  // A column is 2 x present + ticked.
  ticks: {
    caption: "Percent of the answers where the class is absent, and where it is present.",
    isRight: (row, column) => column % 3 === 0,
    classesOf: ([row]) => [row],
    columns: () => ["absent, not ticked", "absent, ticked", "present, missed", "present, ticked"],
    place: (column) => column,
    total: (line, column) => line[column] + line[column ^ 1],
    thumbSize: 2,
    thumbCell: ([, column]) => [column >> 1, column & 1],
  },
}[data.layout];
const { isRight } = layout;

// With many classes, those of the commonest mistakes, then the commonest of the rest.
function chooseClasses(cells) {
  if (data.classes.length <= MAX_CLASSES) return data.classes.map((_, k) => k);
  const ranked = [...cells].sort((a, b) => isRight(...a) - isRight(...b) || b[2] - a[2]);
  const all = ranked.flatMap(layout.classesOf);
  return [...new Set(all)].slice(0, MAX_CLASSES);
}

function addShare(row, count, total, right, title) {
  const cell = add(row, "td", { title: `${title}: ${count} of ${total}` });
  if (!count) return cell.classList.add("zero");
  const share = count / total;
  const opacity = 0.06 + 0.94 * (right ? share : Math.min(1, 1.5 * share));
  cell.textContent = share < 0.005 ? "<1" : Math.round(100 * share);
  cell.style.background = `rgb(var(${right ? "--right" : "--wrong"}) / ${opacity})`;
  cell.classList.toggle("strong", opacity > 0.7);
}

// A long name keeps both ends, as names often differ only in one of them.
function addHeading(row, text, scope) {
  const letters = [...text];
  const short = letters.length > 20 ? [...letters.slice(0, 10), "…", ...letters.slice(-9)] : letters;
  add(add(row, "th", { scope, title: text }), "bdi", { textContent: short.join("") });
}

function drawMatrix(parent, flat) {
  const cells = triples(flat);
  const shown = chooseClasses(cells);
  const names = shown.map((k) => data.classes[k]);
  const partial = shown.length < data.classes.length;
  const columns = layout.columns(names, partial);
  const counts = zeros(shown.length, columns.length);
  for (const [row, column, count] of cells) {
    if (shown.includes(row)) counts[shown.indexOf(row)][layout.place(column, shown)] += count;
  }
  const table = add(parent, "table", { className: "matrix" });
  const roomy = columns.length <= 5;
  if (roomy) table.style.setProperty("--cell", "64px");
  add(table, "caption").textContent =
    layout.caption +
    (partial ? ` The ${shown.length} most confused of ${data.classes.length} classes.` : "");
  const upright = !roomy && names.some((name) => name.length > 3);
  const head = add(add(table, "thead", { className: upright ? "upright" : "" }), "tr");
  for (const text of ["", ...columns, "answers"]) addHeading(head, text, "col");
  const body = add(table, "tbody");
  counts.forEach((line, r) => {
    const row = add(body, "tr");
    addHeading(row, names[r], "row");
    line.forEach((count, c) => {
      const total = layout.total(line, c);
      addShare(row, count, total, isRight(r, c), `${names[r]} → ${columns[c]}`);
    });
    add(row, "td", { className: "total", textContent: sum(line).toLocaleString("en") });
  });
}

// A matrix at a glance: a diagonal is good work, a column one answer to everything, fog guessing.
function drawThumbnail(parent, flat) {
  const size = layout.thumbSize;
  const counts = zeros(size, size);
  for (const [row, column, count] of triples(flat)) {
    const [r, c] = layout.thumbCell([row, column], size);
    counts[r][c] += count;
  }
  const pen = add(parent, "canvas", { width: size, height: size }).getContext("2d");
  const colours = getComputedStyle(document.documentElement);
  counts.forEach((line, r) =>
    line.forEach((count, c) => {
      const colour = colours.getPropertyValue(r === c ? "--right" : "--wrong");
      pen.fillStyle = `rgb(${colour} / ${(count / (sum(line) || 1)) ** 0.75})`;
      pen.fillRect(c, r, 1, 1);
    }),
  );
}

function attachMatrix(row, flat) {
  if (row.querySelector(".thumb")) return;
  const cell = add(row, "td", { className: "thumb" });
  if (!flat) return add(cell, "small", { textContent: "in confusion.csv" });
  drawThumbnail(add(cell, "button", { ariaLabel: "Confusion matrix" }), flat);
  row.classList.add("opens");
  row.onclick = () => {
    const open = row.ariaExpanded === "true";
    row.ariaExpanded = String(!open);
    if (open) return row.nextSibling.remove();
    const detail = Object.assign(document.createElement("tr"), { className: "detail" });
    drawMatrix(add(detail, "td", { colSpan: row.cells.length }), flat);
    row.after(detail);
  };
}

const collator = new Intl.Collator("en", { numeric: true });

// Cells without a value sort last, in either direction.
function sorted(rows, column, sign) {
  const keyed = rows.map((row) => {
    const cell = row.cells[column];
    return { row, value: cell.dataset.v, text: cell.textContent };
  });
  keyed.sort((a, b) =>
    a.value === undefined
      ? sign * collator.compare(a.text, b.text)
      : (a.value === "") - (b.value === "") || sign * (a.value - b.value),
  );
  return keyed.map(({ row }) => row);
}

// Sorting, search and pages. Only the rows of the current page stay in the document.
function enliven(box, onShow) {
  const body = box.querySelector("tbody");
  const all = [...body.rows];
  const position = new Map(all.map((row, n) => [row, n]));
  const size = Number(box.dataset.page);
  const controls = add(box, "div", { className: "controls" });
  const search = add(controls, "input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
  const status = add(controls, "span", { role: "status" });
  const back = add(controls, "button", { textContent: "Previous" });
  const next = add(controls, "button", { textContent: "Next" });
  if (all.length <= size) controls.remove();
  let ordered = all;
  let found = all;
  let start = 0;

  function show(from) {
    start = from;
    const page = found.slice(start, start + size);
    for (const row of page) {
      Object.assign(row, { hidden: false, ariaExpanded: null });
      for (const name of row.querySelectorAll("bdi")) name.title = name.textContent;
      onShow?.(row, position.get(row));
    }
    body.replaceChildren(...page);
    const total = found.length.toLocaleString("en");
    status.textContent = page.length ? `${start + 1}–${start + page.length} of ${total}` : "No match";
    back.disabled = start === 0;
    next.disabled = start + size >= found.length;
  }

  function filter() {
    const text = search.value.trim().toLowerCase();
    const matches = (cell) => cell.className === "name" && cell.textContent.toLowerCase().includes(text);
    found = text ? ordered.filter((row) => [...row.cells].some(matches)) : ordered;
    show(0);
  }

  const heads = [...box.querySelectorAll("th")].filter((head) => head.querySelector("button"));
  heads.forEach((head, column) => {
    head.onclick = () => {
      const ascending = head.ariaSort !== "ascending";
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = ascending ? "ascending" : "descending";
      ordered = sorted(all, column, ascending ? 1 : -1);
      filter();
    };
  });
  search.oninput = filter;
  back.onclick = () => show(start - size);
  next.onclick = () => show(start + size);
  show(0);
}

for (const box of document.querySelectorAll(".table")) {
  if (box.id === "annotators-table") {
    add(add(box.querySelector("thead tr"), "th"), "span", { textContent: "Matrix" });
    enliven(box, (row, n) => attachMatrix(row, data.annotators[n]));
  } else enliven(box);
}
drawMatrix(document.getElementById("pooled"), data.pooled);
