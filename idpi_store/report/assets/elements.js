// Makes elements. Strings enter the page only as text nodes and attribute values.

const byId = (id) => document.getElementById(id);

/** Children may be nested lists, and false or null stands for none. */
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

const put = (node, ...children) => node.replaceChildren(...present(children));

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    // The page's policy refuses a style attribute, though not its properties.
    else if (name === "style") Object.entries(value).forEach((each) => node.style.setProperty(...each));
    else node.setAttribute(name, value);
  }
  put(node, children);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(byId("plot").namespaceURI, tag), attributes, children);

const muted = (...children) => html("p", { class: "muted" }, children);
const button = (text, click) => html("button", { type: "button", click }, text);
/** A link that could be dragged would keep its text from being selected. */
const link = (href, attributes, ...children) =>
  html("a", { href, draggable: false, ...attributes }, children);

const range = (length) => Array.from({ length }, (_, at) => at);
const percent = (share) => `${100 * share}%`;
const countText = (count) => count.toLocaleString("en-US");
const counted = (count, one, many = `${one}s`) => `${countText(count)} ${count === 1 ? one : many}`;
const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part));
