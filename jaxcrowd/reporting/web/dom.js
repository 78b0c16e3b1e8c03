// Building elements. Users' text enters through text nodes and attributes only, never as markup.

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// Isolated, so that a right-to-left name does not reorder what stands beside it.
const addName = (parent, text) => add(parent, "bdi", { textContent: text });
const addTag = (parent, text, tone) => add(parent, "span", { textContent: text, className: `tag ${tone}` });

const range = (size, start = 0) => Array.from({ length: size }, (_, n) => start + n);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const whole = new Intl.NumberFormat("en").format;
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

// Rounding never makes "all" or "none" of a share that is neither.
function percent(share) {
  const rounded = Math.round(100 * share);
  if (rounded === 100 && share < 1) return ">99%";
  return rounded === 0 && share > 0 ? "<1%" : `${rounded}%`;
}

function once(makeFn) {
  let made;
  return () => (made ??= makeFn());
}
