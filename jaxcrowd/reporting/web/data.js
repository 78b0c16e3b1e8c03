// The data that `reporting.payload` packed into the page.

const job = JSON.parse(document.getElementById("job").textContent);
// Filled by `loadData`: the names, the answers, the matrices, and each table by its name.
const data = { tables: {} };
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

async function unpack(name) {
  const block = document.getElementById(`data-${name}`);
  const text = atob(block.textContent);
  block.remove();
  const bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

async function loadData() {
  const types = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array };
  const arrays = Object.entries(job.arrays).map(async ([name, width]) => {
    data[name] = new types[width](await unpack(name));
  });
  const lists = job.lists.map(async (name) => {
    data[name] = JSON.parse(decoder.decode(await unpack(name)));
  });
  await Promise.all([...arrays, ...lists]);
}

const codesOf = (names) => new Map(names.map((name, code) => [name, code]));
const itemCodes = once(() => codesOf(data.itemNames));
const annotatorCodes = once(() => codesOf(data.annotatorNames));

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

// The item's own column that says most about it, such as its text.
function previewOf(name) {
  return job.preview === null ? "" : (data.itemColumns[job.preview][itemCodes().get(name)] ?? "");
}
