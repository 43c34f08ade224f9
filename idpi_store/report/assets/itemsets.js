// The list of maximal itemsets: its order, its selection and its keys.

const SORT_KEYS = new Map([
  ["fcv", itemsets.fcv],
  ["support", itemsets.columns.support],
  ["size", itemsets.columns.items.map((members) => members.length)],
]);

/** Return the field to sort by, and whether its lowest values come first. */
const sortOrder = () => [SORT_KEYS.has(setting("sort")) ? setting("sort") : "fcv", setting("order") === "rising"];

const namesOf = (row) => itemsets.columns.items[row].map((item) => items.name[item]);
const scoreOf = (row) => textOf(itemsets, "fcv", row);

function selectedRow() {
  const wanted = state.settings.selected?.map(itemNamed) ?? [];
  const isIt = (members) => members.length === wanted.length && members.every((item) => wanted.includes(item));
  return itemsets.columns.items.findIndex(isIt);
}

/** A search for a score finds its rows. */
function itemsetsListed(threshold) {
  const [field, rises] = sortOrder();
  const [values, maximal] = [SORT_KEYS.get(field), maximalAt(threshold)];
  const scored = /^\s*[\d.]+\s*$/.test(search.text) ? maximal.filter((row) => scoreOf(row) === search.text.trim()) : [];
  const rows = scored.length ? scored : search.filter(itemsets, maximal);
  return rows.sort((a, b) => (rises ? 1 : -1) * (values[a] - values[b]));
}

const pageOf = (place) => ({ "itemsets-page": place < itemsetList.pageSize ? null : 1 + Math.floor(place / itemsetList.pageSize) });

function select(row, how = "step") {
  const place = itemsetList.rows.indexOf(row);
  change({ selected: namesOf(row), ...(place >= 0 && pageOf(place)) }, how, true);
  itemsetList.section.querySelector('[aria-expanded="true"]').focus({ preventScroll: true });
  itemsetList.section.querySelector(".selected").scrollIntoView({ block: "nearest" });
}

function toggle(row) {
  if (row !== selected) return select(row);
  change({ selected: null }, "step", true);
  itemsetList.section.querySelector(`[data-row="${row}"]`)?.focus();
}

function press(event, row) {
  const { rows, pageSize: page } = itemsetList;
  const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -rows.length, End: rows.length }[event.key];
  if (step === undefined || !rows.length) return;
  event.preventDefault();
  select(rows[Math.min(Math.max(rows.indexOf(row) + step, 0), rows.length - 1)], "amend");
}

const explanation = (row) =>
  html("div", { class: "explanation" }, sentence(itemsets, row), bars(itemsets, row), html("div", { class: "muted" }, byId("terms").content.cloneNode(true)));

function itemsetRow(row) {
  const [isOpen, threshold, score] = [row === selected, thresholdNow(), scoreOf(row)];
  const verdict = textOf(itemsets, "verdict", row) + (isTruncated(row, threshold) ? ", truncated" : "");
  const opener = {
    type: "button",
    "data-row": row,
    "aria-expanded": isOpen,
    keydown: (event) => press(event, row),
  };
  const click = (event) => {
    const isOpener = event.target.closest("button");
    if (isOpener || (!isOpen && getSelection().isCollapsed)) toggle(row);
  };
  const figures = [
    html("span", {}, "Support ", html("b", {}, countText(itemsets.columns.support[row]))),
    html("span", {}, "FCV ", html(Number(score) === threshold ? "mark" : "b", { class: "score" }, score)),
    html("span", { class: itemsets.columns.adjusted_significant[row] ? "good" : "bad" }, verdict),
    html("button", opener, isOpen ? "Close" : "Why?"),
  ];
  return html(
    "li",
    { class: isOpen ? "selected" : "", click },
    html("p", { class: "names" }, chips(itemsets.columns.items[row], { linked: isOpen, most: isOpen ? Infinity : MOST_CHIPS })),
    html("p", { class: "figures" }, figures.map((each) => [each, " "])),
    isOpen && explanation(row),
  );
}

let selected = -1;
const itemsetRecord = (row) => ({ ...recordOf(itemsets, row), fcv: itemsets.fcv[row], truncated: isTruncated(row, thresholdNow()) });
const itemsetList = new Listing("itemsets", itemsets, 15, itemsetRow, itemsetRecord);
const sorters = [...byId("sorters").querySelectorAll("button")];

/** Say why the selected itemset is not in the list below it. */
function absence(threshold) {
  if (itemsets.fcv[selected] < threshold) return "its score is below this threshold";
  if (supersetFcv[selected] >= threshold) return "it is part of a larger itemset at this threshold";
  return itemsetList.rows.includes(selected) ? "it is on another page" : "it does not match the search";
}

function showItemsets() {
  const [threshold, [field, rises]] = [thresholdNow(), sortOrder()];
  selected = selectedRow();
  itemsetList.show(itemsetsListed(threshold), { empty: search.terms.length > 0 && "No itemset at this threshold matches." });
  const isAbsent = selected >= 0 && !itemsetList.list.querySelector(".selected");
  put(byId("pinned"), isAbsent && [muted(`Still selected, though ${absence(threshold)}:`), html("ol", {}, itemsetRow(selected))]);
  for (const sorter of sorters) {
    sorter.ariaPressed = String(sorter.dataset.sort === field);
    sorter.dataset.arrow = rises ? "↑" : "↓";
  }
  byId("controls").hidden = false;
  drawControls(threshold);
  return [byId("controls"), itemsetList.section];
}

for (const sorter of sorters) {
  sorter.addEventListener("click", () => {
    const [field, rises] = sortOrder();
    change({ sort: sorter.dataset.sort, order: field === sorter.dataset.sort && !rises ? "rising" : null });
  });
}

whenTyped(box, (how) => {
  const threshold = box.valueAsNumber;
  if (!(threshold >= lowest)) return false;
  // A score typed as it is shown turns to its row.
  change({ threshold, ...pageOf(itemsetsListed(threshold).findIndex((row) => scoreOf(row) === box.value)) }, how);
});
