// The report's data, as report/packing.py packs it. Every table comes best first.

const report = JSON.parse(byId("data").textContent);
const { items, noun, nouns, tables } = report;
const { groups, itemsets, pairs, trends } = tables;

const labelOf = (item) => items.label[item] ?? items.name[item];
const itemNamed = (name) => items.name.indexOf(name);
const rowsOf = (table) => range(table?.columns?.items.length ?? 0);

/** Return the items of a row: for a group, its core and then those related. */
const membersOf = (table, row) =>
  table === groups ? [...groups.columns.items[row], ...groups.columns.related[row]] : table.columns.items[row];

/** Return a row's text in pieces, each a string or the number of an item. */
function piecesOf(table, name, row) {
  const [wording, ...figures] = table.texts[name].rows[row].split(" ");
  // A set of one item needs no braces.
  const piece = (figure = "") => (figure.includes("\ue000") ? Number(figure.match(/\d+/)) : figure);
  return table.texts[name].wordings[wording].flatMap((words, at) => [words, piece(figures[at])]);
}

const textOf = (table, name, row) => piecesOf(table, name, row).join("");

const groupOf = new Map(
  rowsOf(groups).flatMap((group) => membersOf(groups, group).map((item) => [item, group])),
);

/** Return how many of the falling `values` are at least `threshold`. */
function reaching(values, threshold) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] >= threshold) low = middle + 1;
    else high = middle;
  }
  return low;
}

const supersetFcv = Float64Array.from(itemsets.superset_fcv, (fcv) => fcv ?? -Infinity);
const fallingSupersetFcv = supersetFcv.slice().sort().reverse();
const pairTotals = [0];
for (const count of itemsets.pair_counts) pairTotals.push(pairTotals.at(-1) + count);

const countPairs = (threshold) => pairTotals[reaching(itemsets.pair_levels, threshold)];

// A superset's FCV never exceeds the itemset's own, so the second count is part of the first.
const countMaximal = (threshold) =>
  reaching(itemsets.fcv, threshold) - reaching(fallingSupersetFcv, threshold);

/** Return the rows whose interval (superset FCV, FCV] holds `threshold`. */
const maximalAt = (threshold) =>
  range(reaching(itemsets.fcv, threshold)).filter((row) => supersetFcv[row] < threshold);

const isTruncated = (row, threshold) => (itemsets.beyond_fcv[row] ?? -Infinity) >= threshold;
