// Numbers as text, and elements. Strings enter the page only as text nodes and attribute values.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat());
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(byId("plot").namespaceURI, tag), attributes, children);

const countText = (count) => count.toLocaleString("en-US");
const plural = (count, noun) => (count === 1 ? noun : `${noun}s`);
const counted = (count, noun) => `${countText(count)} ${plural(count, noun)}`;

function numberText(value) {
  if (value !== 0 && (value < 1e-3 || value >= 1e9)) return value.toExponential(2);
  return value >= 1000 ? countText(Math.round(value)) : String(Number(value.toPrecision(4)));
}

/** Write a number from its logarithm, since p-values go far below the smallest double. */
function powerText(log10) {
  if (log10 > -3) return numberText(Number((10 ** log10).toPrecision(3)));
  const power = Math.floor(log10);
  const [digits, carry] = (10 ** (log10 - power)).toExponential(1).split("e");
  return `${digits}e${power + Number(carry)}`;
}

const MOST_CHIPS = 12;

function chips(texts) {
  const shown = texts.slice(0, MOST_CHIPS).map((text) => html("bdi", { class: "item" }, text));
  const hidden = texts.length - shown.length;
  if (hidden) shown.push(html("span", { class: "muted" }, `and ${countText(hidden)} more`));
  return shown.flatMap((chip) => [chip, " "]);
}

const numberCell = (text) => html("td", { class: "number" }, text);
