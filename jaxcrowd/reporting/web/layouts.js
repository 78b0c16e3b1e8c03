// How answers and matrices are read, by the name in the kind's `sections.matrix`.

const THUMB_BINS = 16;
const classesWhere = (keepFn) => job.classes.filter((_, k) => keepFn(k)).join(", ");

const layout = {
  // One subtask, whose values are classes. A matrix's columns are the classes that were given.
  square: {
    spell: ([value]) => job.classes[value],
    difference: (given, labels) => (differs(given, labels) ? "differs" : ""),
    labelText: (record) => record.label,
    isNotable: () => true,
    rowTitle: "Final label",
    columnTitle: "Answer given",
    unit: "Each figure is a percentage of its row's answers.",
    isRight: (row, column) => row === column,
    classesOf: ([row, column]) => [row, column],
    columns: (names, partial) => [...names, ...(partial ? ["(others)"] : [])],
    place: (column, shown) => (shown.includes(column) ? shown.indexOf(column) : shown.length),
    total: sum,
    thumbSize: Math.min(job.classes.length, THUMB_BINS),
    thumbCell: (cell, size) => cell.map((k) => Math.floor((k * size) / job.classes.length)),
  },
  // A subtask for each class, in which 1 is a tick. A matrix's column is 2 x present + ticked.
  ticks: {
    spell: (values) => classesWhere((k) => values[k] === 1) || "(nothing ticked)",
    difference(given, labels) {
      const missed = classesWhere((k) => given[k] === 0 && labels[k] === 1);
      const extra = classesWhere((k) => given[k] === 1 && labels[k] === 0);
      return [missed && `missed ${missed}`, extra && `extra ${extra}`].filter(Boolean).join("; ");
    },
    labelText: (record) => `${record.label}: ${job.spelled[record.present]}`,
    isNotable: (record) => record.present === "1" || record.votes !== record.answers,
    rest: "Every other tag is absent, and nobody ticked it.",
    rowTitle: "Tag",
    columnTitle: "Final label, and answer given",
    unit: "Each figure is a percentage of the answers where the tag is absent, or where it is present.",
    isRight: (row, column) => column % 3 === 0,
    classesOf: ([row]) => [row],
    columns: () => ["absent, not ticked", "absent, ticked", "present, missed", "present, ticked"],
    place: (column) => column,
    total: (line, column) => line[column] + line[column ^ 1],
    thumbSize: 2,
    thumbCell: ([, column]) => [column >> 1, column & 1],
  },
}[job.layout];
