// The report's data and the questions that the page asks of it. Itemsets and pairs come best first.

const report = JSON.parse(byId("data").textContent);
const { items, itemsets, pairs } = report;
itemsets.size = itemsets.items.map((members) => members.length);

const labelOf = (item) => items.label[item] ?? items.name[item];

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
for (const count of report.pair_levels.count) pairTotals.push(pairTotals.at(-1) + count);

const countPairs = (threshold) => pairTotals[reaching(report.pair_levels.correlation, threshold)];

// A superset's FCV never exceeds the itemset's own, so the second count is part of the first.
const countMaximal = (threshold) =>
  reaching(itemsets.fcv, threshold) - reaching(fallingSupersetFcv, threshold);

/** Return the rows whose interval (superset FCV, FCV] holds `threshold`. */
function maximalAt(threshold) {
  const rows = [];
  for (let row = 0, end = reaching(itemsets.fcv, threshold); row < end; row++) {
    if (supersetFcv[row] < threshold) rows.push(row);
  }
  return rows;
}

const isTruncated = (row, threshold) => (itemsets.beyond_fcv[row] ?? -Infinity) >= threshold;

const folded = (text) => text.normalize("NFC").toLowerCase();
const spellings = items.name.map((name, item) => [folded(name), folded(labelOf(item))]);

/**
 * Return, for each comma-separated term, a flag per item: does its name or label contain the term?
 * A term in double quotes must be the whole name or label.
 */
function searchFlags(text) {
  const terms = [...folded(text).matchAll(/"((?:[^"]|"")+)"|[^,\s][^,]*/g)];
  return terms.map(([term, quoted]) => {
    const wanted = quoted?.replaceAll('""', '"') ?? term.trim().replace(/^"/, "");
    const matches = quoted ? (each) => each === wanted : (each) => each.includes(wanted);
    return spellings.map((both) => both.some(matches));
  });
}

const exactTerm = (item) => `"${labelOf(item).replaceAll('"', '""')}"`;
