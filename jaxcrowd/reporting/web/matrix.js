// Confusion matrices, in full and at a glance.

const MAX_CLASSES = 12;
const zeros = (rows, columns) => range(rows).map(() => Array(columns).fill(0));

// With many classes, those of the commonest mistakes, then the commonest of the rest.
function chooseClasses(cells) {
  if (job.classes.length <= MAX_CLASSES) return range(job.classes.length);
  const ranked = [...cells].sort((a, b) => layout.isRight(...a) - layout.isRight(...b) || b[2] - a[2]);
  return [...new Set(ranked.flatMap(layout.classesOf))].slice(0, MAX_CLASSES);
}

function addShare(row, count, total, right, title) {
  const cell = add(row, "td", { title: `${title}: ${whole(count)} of ${counted(total, "answer")}` });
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
  addName(add(row, "th", { scope, title: text }), short.join(""));
}

function drawMatrix(parent, cells) {
  const shown = chooseClasses(cells);
  const names = shown.map((k) => job.classes[k]);
  const partial = shown.length < job.classes.length;
  const columns = layout.columns(names, partial);
  const counts = zeros(shown.length, columns.length);
  for (const [row, column, count] of cells) {
    if (shown.includes(row)) counts[shown.indexOf(row)][layout.place(column, shown)] += count;
  }
  const roomy = columns.length <= 5;
  const figure = add(parent, "figure", { className: roomy ? "matrix roomy" : "matrix" });
  add(figure, "div", { className: "axis across", textContent: `${layout.columnTitle} (%)` });
  add(figure, "div", { className: "axis down", textContent: layout.rowTitle });
  const table = add(add(figure, "div", { className: "grid" }), "table");
  const upright = !roomy && names.some((name) => name.length > 3);
  const head = add(add(table, "thead", { className: upright ? "upright" : "" }), "tr");
  add(head, "td");
  for (const text of [...columns, "answers"]) addHeading(head, text, "col");
  const body = add(table, "tbody");
  counts.forEach((line, r) => {
    const row = add(body, "tr");
    addHeading(row, names[r], "row");
    line.forEach((count, c) => {
      addShare(row, count, layout.total(line, c), layout.isRight(r, c), `${names[r]} → ${columns[c]}`);
    });
    add(row, "td", { className: "total", textContent: whole(sum(line)) });
  });
  const cut = ` Only the ${shown.length} most confused of ${whole(job.classes.length)} classes are drawn.`;
  const key = "Blue agrees with the final label, and orange does not.";
  add(figure, "figcaption").textContent = `${layout.unit} ${key}${partial ? cut : ""}`;
}

// A diagonal is good work, a column one answer to everything, and fog is guessing.
function drawThumbnail(parent, cells) {
  const size = layout.thumbSize;
  const counts = zeros(size, size);
  for (const [row, column, count] of cells) {
    const [r, c] = layout.thumbCell([row, column], size);
    counts[r][c] += count;
  }
  const pen = add(parent, "canvas", { width: size, height: size }).getContext("2d");
  const [right, wrong] = thumbColours();
  counts.forEach((line, r) =>
    line.forEach((count, c) => {
      pen.fillStyle = `rgb(${r === c ? right : wrong} / ${(count / (sum(line) || 1)) ** 0.75})`;
      pen.fillRect(c, r, 1, 1);
    }),
  );
}

const thumbColours = once(() => {
  const style = getComputedStyle(document.documentElement);
  return ["--right", "--wrong"].map((name) => style.getPropertyValue(name));
});
