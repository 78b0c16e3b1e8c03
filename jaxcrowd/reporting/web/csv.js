// The rows behind a table: `size`, `record(n)` with text values, and `bytes()` to download.

// As in io/writing.py: text that a spreadsheet would run gets an apostrophe.
const FORMULA = /^'*[=+\-@\t\r]/;
const HARMLESS = /^([+-]+|[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?)$/;
const inert = (text) => (FORMULA.test(text) && !HARMLESS.test(text) ? `'${text}` : text);
const plain = (text) => (text[0] === "'" && FORMULA.test(text) ? text.slice(1) : text);

function splitLine(line) {
  if (!line.includes('"')) return line.split(",");
  const fields = `${line},`.matchAll(/(?:"([^"]*(?:""[^"]*)*)"|([^,]*)),/gy);
  return Array.from(fields, ([, quoted, bare]) => bare ?? quoted.replaceAll('""', '"'));
}

// A line break between quotes is part of a field.
function lineStarts(text) {
  const starts = [0];
  let quote = text.indexOf('"');
  let inside = false;
  for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", end + 1)) {
    for (; quote >= 0 && quote < end; quote = text.indexOf('"', quote + 1)) inside = !inside;
    if (!inside) starts.push(end + 1);
  }
  return starts;
}

// The very file that --tables writes. A row is parsed only when it is asked for.
function csvRows(buffer, decimalNames) {
  const text = decoder.decode(buffer);
  const starts = lineStarts(text);
  const line = (n) => splitLine(text.slice(starts[n], starts[n + 1] - 1));
  const fields = line(0);
  function record(n) {
    const values = line(n + 1);
    const found = {};
    fields.forEach((field, k) => (found[field] = plain(values[k])));
    for (const field of decimalNames) found[field] = found[field].replace(/\.0$/, "");
    return found;
  }
  return { size: starts.length - 2, record, bytes: () => buffer };
}

// Rows that the page works out itself.
function listedRows(fields, size, record) {
  const quoted = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const line = (values) => `${values.map((value) => quoted(inert(value))).join(",")}\n`;
  const lines = () => range(size).map(record).map((found) => line(fields.map((field) => found[field])));
  return { size, record, bytes: () => line(fields) + lines().join("") };
}

function download(name, rows) {
  const href = URL.createObjectURL(new Blob([rows.bytes()], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
