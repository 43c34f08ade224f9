// What the last update changed. It was found at one threshold, so the slider does not alter it.

const CHANGE_KINDS = {
  new: "these became maximal.",
  lost: "these ceased to be maximal. Their last support and FCV are shown.",
  absorbed: "these became part of a new itemset. Their last support and FCV are shown.",
};

function changeRow(change) {
  return html(
    "tr",
    {},
    html("td", {}, chips(change.labels ?? change.items)),
    numberCell(countText(change.support)),
    numberCell(numberText(change.fcv)),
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
    const summary = `At threshold ${rows[0].threshold}, ${CHANGE_KINDS[kind]}`;
    byId("changes-summary").textContent = counts[kind] ? summary : "";
    pager.show(rows.filter((row) => row.change === kind), `No itemset is ${kind}.`);
  };
  const buttons = kinds.map((kind) =>
    html("button", { type: "button", click: () => choose(kind) }, `${countText(counts[kind] ?? 0)} ${kind}`),
  );
  byId("change-kinds").append(...buttons);
  choose(rows[0].change);
}
