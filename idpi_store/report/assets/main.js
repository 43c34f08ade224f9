// The heading and the controls, which redraw the rest.

function drawHeading() {
  const { min_support: minSupport, max_size: maxSize, without } = report.settings;
  const support = minSupport < 1 ? `${numberText(100 * minSupport)}%` : countText(minSupport);
  const facts = [
    `${counted(report.n_transactions, "transaction")} of ${counted(report.n_items, "item")}`,
    report.measure,
    `minimum support ${support}`,
    maxSize && `at most ${maxSize} items`,
    without.length && `without ${without.join(", ")}`,
    `saved ${report.updated_at.slice(0, 16).replace("T", " ")} UTC`,
  ];
  document.title = `${report.store}: items that go together`;
  byId("store").textContent = report.store;
  byId("about").textContent = facts.filter(Boolean).join(" · ");
  for (const omission of report.omissions) {
    const parts = omission.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part));
    byId("omissions").append(html("p", { class: "notice" }, parts));
  }
}

const [slider, box, search, reset] = ["slider", "threshold", "search", "reset"].map(byId);
const table = new ItemsetTable();
const start = Math.max(report.saved ?? lowest, lowest);
const view = { threshold: start, flags: [] };

function drawResults() {
  table.show(view.threshold, view.flags);
  drawGraph(view.threshold, view.flags, (item) => {
    search.value = exactTerm(item);
    search.focus();
    applySearch();
  });
}

function applySearch() {
  view.flags = searchFlags(search.value);
  drawResults();
}

/** Move to `threshold`. The control `source` is left as the reader has it. */
function setThreshold(threshold, source) {
  view.threshold = threshold;
  if (source !== box) box.value = threshold;
  if (source !== slider) slider.value = Math.round(shareOf(threshold) * STEPS);
  slider.ariaValueText = String(threshold);
  byId("threshold-fault").textContent = "";
  const nouns = { pairs: "correlated pair", itemsets: "maximal itemset" };
  for (const { name, count } of series) {
    byId(`n-${name}`).textContent = countText(count(threshold));
    byId(`${name}-noun`).textContent = plural(count(threshold), nouns[name]);
  }
  drawPlot(threshold);
  drawResults();
}

slider.max = STEPS;
slider.addEventListener("input", () => setThreshold(stops[slider.value], slider));
box.addEventListener("input", () => box.valueAsNumber >= lowest && setThreshold(box.valueAsNumber, box));
// A number that is too low may be the start of a longer one, so it is refused only when finished.
box.addEventListener("change", () => {
  if (box.valueAsNumber >= lowest) return;
  setThreshold(box.value ? lowest : view.threshold);
  byId("threshold-fault").textContent = `This report starts at ${lowest}.`;
});
reset.textContent = `${start === report.saved ? "Saved" : "Lowest"}: ${start}`;
reset.addEventListener("click", () => setThreshold(start));
search.addEventListener("input", applySearch);
new ResizeObserver(() => drawPlot(view.threshold)).observe(byId("chart"));

drawHeading();
drawChanges();
setThreshold(start);
