// What the last update changed. It was found at one threshold, so the slider does not alter it.

const CHANGE_KINDS = {
  notable: "these are real changes: the transactions that came or went differ clearly from the rest.",
  new: "these became maximal with no clear sign of a real change, or are what is left of a larger itemset.",
  lost: "these ceased to be maximal, with no clear sign of a real change.",
  absorbed: "these became part of a new itemset.",
};

function changeRow(change) {
  const moved = (field, text) =>
    numberCell([change[`previous_${field}`], change[field]].map((x) => (x === null ? "–" : text(x))).join(" → "));
  return html(
    "tr",
    {},
    html("td", {}, chips(change.labels ?? change.items)),
    html("td", {}, change.change),
    moved("support", countText),
    moved("fcv", numberText),
  );
}

function drawChanges() {
  const { counts, rows, note } = report.changes;
  const pager = new Pager("changes", 8, changeRow);
  if (!rows.length) {
    pager.show([], note);
    return;
  }
  const kinds = Object.keys(CHANGE_KINDS);
  const choose = (kind) => {
    buttons.forEach((button, at) => (button.ariaPressed = String(kinds[at] === kind)));
    const summary = `At threshold ${rows.at(-1).threshold}, ${CHANGE_KINDS[kind]}`;
    byId("changes-summary").textContent = counts[kind] ? summary : "";
    pager.show(rows.filter((row) => row.kind === kind), `No change is ${kind}.`);
  };
  const buttons = kinds.map((kind) =>
    html("button", { type: "button", click: () => choose(kind) }, `${countText(counts[kind] ?? 0)} ${kind}`),
  );
  byId("change-kinds").append(...buttons);
  choose("notable");
}
