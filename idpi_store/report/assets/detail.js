// One itemset: its items, observed against expected support, and its verdict with the reason.

/** Return the labels of the items that are in `side`, and those of the others. */
const sides = (row, side) =>
  [true, false].map((wanted) =>
    itemsets.items[row].filter((item) => side.includes(item) === wanted).map(labelOf),
  );

function splitText(row) {
  const [few, rest] = sides(row, itemsets.weakest[row]).sort((a, b) => a.length - b.length);
  return [
    itemsets.size[row] === 2 ? "If " : "Its weakest split: if ",
    chips(few),
    rest.length > 2 ? `and the other ${rest.length} items ` : ["and ", ...chips(rest)],
    `were independent, they would meet ${numberText(itemsets.weakest_expected[row])} times. `,
    `They meet in ${counted(itemsets.support[row], "transaction")}, which gives `,
  ];
}

function memberTable(row) {
  const member = (item) => {
    const isLabelled = labelOf(item) !== items.name[item];
    const name = isLabelled ? [" ", html("bdi", { class: "muted" }, items.name[item])] : [];
    const cell = html("td", {}, html("bdi", {}, labelOf(item)), name);
    return html("tr", {}, cell, numberCell(countText(items.support[item])));
  };
  const head = html("tr", {}, html("th", {}, "Item"), html("th", { class: "number" }, "Own support"));
  const body = html("tbody", {}, itemsets.items[row].map(member));
  return html("div", { class: "members" }, html("table", {}, html("thead", {}, head), body));
}

function supportBars(row) {
  const [observed, bySplit] = [itemsets.support[row], itemsets.expected_support[row]];
  const n = report.n_transactions;
  const log10Independent = itemsets.items[row].reduce(
    (sum, item) => sum + Math.log10(items.support[item] / n),
    Math.log10(n),
  );
  const isPair = itemsets.size[row] === 2;
  const bars = [["observed", "Observed support", observed, countText(observed)]];
  if (bySplit !== null) {
    const title = isPair ? "Expected by chance" : "Expected if two parts were independent, at most";
    bars.push(["expected", title, bySplit, numberText(bySplit)]);
  }
  if (!isPair) {
    const title = "Expected if all items were independent";
    bars.push(["independent", title, 10 ** log10Independent, powerText(log10Independent)]);
  }
  const longest = Math.max(...bars.map((bar) => bar[2]));
  return bars.map(([kind, title, value, text]) => {
    const bar = html("div");
    bar.style.width = `${(100 * value) / longest}%`;
    return html("div", { class: `bar ${kind}` }, html("span", {}, title), html("strong", {}, text), bar);
  });
}

const finding = (passed, title, ...reason) =>
  html("p", {}, html("strong", { class: passed ? "good" : "bad" }, `${title}. `), ...reason);

function productivity(row) {
  const [size, productive, weakest] = ["size", "productive", "weakest"].map((f) => itemsets[f][row]);
  const split = weakest.length ? splitText(row) : ["Its weakest split gives "];
  return finding(
    productive,
    productive ? "Productive" : "Not productive",
    ...split,
    `p\u00a0=\u00a0${powerText(itemsets.log10_p[row])}, ${productive ? "within" : "above"} the level of `,
    `${powerText(itemsets.log10_alpha[size])} (${report.alpha}, corrected for a search among `,
    `itemsets of ${countText(size)} items).`,
  );
}

function adjustment(row) {
  if (!itemsets.productive[row]) return [];
  const holds = itemsets.adjusted_significant[row];
  return finding(
    holds,
    holds ? "Holds beyond basket size" : "Basket size may explain it",
    `With baskets of these sizes, chance gives ${numberText(itemsets.adjusted_expected[row])} `,
    `(p\u00a0=\u00a0${powerText(itemsets.adjusted_log10_p[row])}).`,
  );
}

function redundancy(row) {
  if (itemsets.non_redundant[row]) return finding(true, "Non-redundant", "Every subset occurs more often.");
  const subset = itemsets.same_support[row];
  if (!subset.length) return finding(false, "Redundant", "A subset has the same support.");
  return finding(false, "Redundant", "Leaving out ", chips(sides(row, subset)[1]), "gives the same support.");
}

function drawDetail(row, threshold) {
  if (row === undefined) {
    byId("detail").replaceChildren(html("p", { class: "muted" }, "There is no itemset to select."));
    return;
  }
  const above = supersetFcv[row];
  const span = above >= lowest ? `above ${numberText(above)}` : `from ${numberText(lowest)}`;
  const correlation = itemsets.correlation[row];
  let scores = `Correlation ${correlation === null ? "beyond 1e308" : numberText(correlation)}. `;
  scores += `Maximal ${span} up to ${numberText(itemsets.fcv[row])}.`;
  if (isTruncated(row, threshold)) {
    scores += ` Truncated: a fully-correlated superset lies beyond the limit of ${report.settings.max_size} items.`;
  }
  const verdict =
    itemsets.productive[row] === null
      ? [html("p", {}, "Not tested: it has too many items to try every split.")]
      : [productivity(row), adjustment(row), redundancy(row)].flat();
  byId("detail").replaceChildren(
    memberTable(row),
    ...supportBars(row),
    ...verdict,
    html("p", { class: "muted" }, scores),
  );
}
