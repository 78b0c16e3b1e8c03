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

// The item's own column that says most about it, such as its text.
function previewOf(name) {
  return job.preview === null ? "" : (data.itemColumns[job.preview][itemCodes().get(name)] ?? "");
}
