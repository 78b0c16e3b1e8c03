// A table that sorts, searches, turns pages, downloads and prints. It draws only the rows in view.

const collator = new Intl.Collator("en", { numeric: true });
const valueOf = (column, record) => CELLS[column.cell].value?.(record, column.field) ?? record[column.field];
// Each table's element, and its function that draws it for paper or for the screen.
const redrawFns = new WeakMap();

// The roles keep this a table for screen readers where a phone lays it out as cards.
function drawRow(columns, record) {
  const row = Object.assign(document.createElement("tr"), { role: "row" });
  for (const column of columns) {
    const type = CELLS[column.cell];
    const cell = add(row, "td", { role: "cell", className: `${column.cell}${type.text ? " text" : ""}` });
    cell.dataset.heading = column.heading;
    const value = valueOf(column, record);
    if (value !== "") type.draw(cell, value, record, column.field);
    else cell.append(type.blank ?? "–");
    cell.classList.toggle("broad", type.width > 2.5);
    cell.classList.toggle("none", value === "");
  }
  return row;
}

// Cells without a value come last, in either direction.
function sortedRows(rows, column, sign) {
  const { text } = CELLS[column.cell];
  const all = range(rows.size);
  const values = all.map((n) => valueOf(column, rows.record(n)));
  const keys = text ? values : values.map(Number);
  const compareFn = text ? collator.compare : (a, b) => a - b;
  const filled = all.filter((n) => values[n] !== "").sort((a, b) => sign * compareFn(keys[a], keys[b]));
  return filled.concat(all.filter((n) => values[n] === ""));
}

// The page shows a line break as a space, so that is what a reader types.
const folded = (text) => text.replace(/\s+/g, " ").toLowerCase();

// The rows that hold `query`. Those that are named exactly so come first: item 7 before item 17.
function foundRows(rows, order, columns, query) {
  const searched = columns.filter((column) => CELLS[column.cell].text);
  const [exact, others] = [[], []];
  for (const n of order) {
    const record = rows.record(n);
    const texts = searched.map((column) => folded(valueOf(column, record)));
    if (texts.some((text) => text.includes(query))) (texts[0] === query ? exact : others).push(n);
  }
  return exact.concat(others);
}

function drawHead(table, columns, onSort) {
  const row = add(add(table, "thead", { role: "rowgroup" }), "tr", { role: "row" });
  const width = sum(columns.map((column) => CELLS[column.cell].width));
  for (const column of columns) {
    const type = CELLS[column.cell];
    const head = add(row, "th", { scope: "col", role: "columnheader", title: column.help ?? "" });
    head.className = `${column.cell}${type.text ? " text" : ""}`;
    head.dataset.heading = column.heading;
    head.style.width = `${(100 * type.width) / width}%`;
    add(head, type.unsorted ? "span" : "button", { textContent: column.heading });
    if (type.unsorted) continue;
    head.onclick = () => {
      const ascending = head.ariaSort !== "ascending";
      for (const other of row.cells) other.ariaSort = null;
      head.ariaSort = ascending ? "ascending" : "descending";
      onSort(column, ascending ? 1 : -1);
    };
  }
}

// Tooltips reach neither a phone nor paper.
function drawLegend(box, columns) {
  const explained = columns.filter((column) => column.help);
  if (!explained.length) return null;
  const legend = add(box, "details", { className: "legend" });
  add(legend, "summary", { textContent: "What the columns mean" });
  const list = add(legend, "dl");
  for (const { heading, help } of explained) {
    add(list, "dt", { textContent: heading });
    add(list, "dd", { textContent: help });
  }
  return legend;
}

function drawTable(box, rows, { name, title, columns, pageSize }) {
  box.replaceChildren();
  box.classList.toggle("wide", columns.length > 4 || columns.some((column) => CELLS[column.cell].width > 4));
  const controls = add(box, "div", { className: "controls" });
  const search = add(controls, "input", { type: "search", placeholder: "Search", ariaLabel: `Search ${title}` });
  const save = add(controls, "button", { className: "save", textContent: "Download CSV" });
  save.title = `All ${counted(rows.size, "row")}, as ${name}.csv`;
  const pager = add(controls, "div", { className: "pager" });
  const status = add(pager, "span", { role: "status" });
  const back = add(pager, "button", { textContent: "Previous" });
  const next = add(pager, "button", { textContent: "Next" });
  const frame = add(box, "div", { className: "frame" });
  const table = add(frame, "table", { role: "table", ariaLabel: title });
  const cut = add(box, "p", { className: "note" });
  const legend = drawLegend(box, columns);
  if (rows.size <= pageSize) for (const control of [search, pager]) control.remove();
  if (rows.size > job.maxPrinted) {
    cut.textContent =
      `On paper this table stops after ${whole(job.maxPrinted)} of its ${whole(rows.size)} rows. ` +
      "The download has them all.";
  }
  let ordered = range(rows.size);
  let found = ordered;
  let start = 0;
  drawHead(table, columns, (column, sign) => {
    ordered = sortedRows(rows, column, sign);
    filter();
  });
  const body = add(table, "tbody", { role: "rowgroup" });

  function fill(numbers) {
    body.replaceChildren();
    for (const n of numbers) body.append(drawRow(columns, rows.record(n)));
  }

  function show(from) {
    start = from;
    const page = found.slice(start, start + pageSize);
    fill(page);
    const span = `${whole(start + 1)}–${whole(start + page.length)} of ${whole(found.length)}`;
    status.textContent = page.length ? span : "No match";
    // A button that is truly disabled would drop the keyboard's focus.
    back.ariaDisabled = String(start === 0);
    next.ariaDisabled = String(start + pageSize >= found.length);
  }

  // The frame keeps its height while rows come and go, so nothing else on the page moves.
  function filter() {
    const query = folded(search.value.trim());
    if (!query) frame.style.height = "";
    else frame.style.height ||= `${frame.getBoundingClientRect().height}px`;
    found = query ? foundRows(rows, ordered, columns, query) : ordered;
    show(0);
  }

  function turn(button, step) {
    if (button.ariaDisabled === "true") return;
    frame.style.minHeight = `${frame.getBoundingClientRect().height}px`;
    show(start + step);
  }

  // A long table waits for a pause in the typing.
  let timer;
  search.oninput = () => {
    clearTimeout(timer);
    if (rows.size < 20_000) filter();
    else timer = setTimeout(filter, 250);
  };
  back.onclick = () => turn(back, -pageSize);
  next.onclick = () => turn(next, pageSize);
  save.onclick = () => download(name, rows);
  redrawFns.set(box, (onPaper) => {
    if (legend) legend.open = onPaper;
    if (onPaper) fill(ordered.slice(0, job.maxPrinted));
    else show(start);
  });
  show(0);
}
