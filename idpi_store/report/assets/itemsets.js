// The table of maximal itemsets: its order, its selection and its keys.

function verdictCell(row) {
  const productive = itemsets.productive[row];
  if (productive === null) return html("td", { class: "verdict muted" }, "not tested");
  const word = productive ? "productive" : "not productive";
  const caveat = [
    productive && !itemsets.adjusted_significant[row] ? "not beyond size" : "",
    itemsets.non_redundant[row] ? "" : "redundant",
  ].flatMap((text) => (text ? html("div", { class: "muted" }, text) : []));
  return html("td", { class: "verdict" }, html("div", { class: productive ? "good" : "bad" }, word), caveat);
}

class ItemsetTable {
  constructor() {
    this.pager = new Pager("itemsets", 15, (row) => this.drawRow(row));
    this.order = { field: "fcv", sign: -1 };
    this.sorters = [...this.pager.table.querySelectorAll("[data-sort]")];
    for (const button of this.sorters) {
      button.addEventListener("click", () => this.sortBy(button.dataset.sort));
    }
  }

  /** List the itemsets that are maximal at `threshold` and hold an item of each searched term. */
  show(threshold, flags) {
    Object.assign(this, { threshold, flags });
    const { field, sign } = this.order;
    const values = itemsets[field];
    const holds = (row) => flags.every((term) => itemsets.items[row].some((item) => term[item]));
    this.rows = maximalAt(threshold).filter(holds);
    this.rows.sort((a, b) => sign * (values[a] - values[b]));
    // A selection that the reader made outlasts a threshold that hides it.
    this.selected = this.rows.includes(this.chosen) ? this.chosen : this.rows[0];
    for (const button of this.sorters) {
      const direction = sign < 0 ? "descending" : "ascending";
      button.parentElement.ariaSort = button.dataset.sort === field ? direction : null;
    }
    const subject = flags.length ? "No itemset matches the search" : "No itemset qualifies";
    this.pager.show(this.rows, `${subject} at this threshold.`);
    drawDetail(this.selected, threshold);
  }

  sortBy(field) {
    this.order = { field, sign: field === this.order.field ? -this.order.sign : -1 };
    this.show(this.threshold, this.flags);
  }

  select(place) {
    const within = Math.min(Math.max(place, 0), this.rows.length - 1);
    this.selected = this.chosen = this.rows[within];
    this.pager.reveal(within).focus();
    drawDetail(this.selected, this.threshold);
  }

  press(event, row) {
    const [page, all] = [this.pager.pageSize, this.rows.length];
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -all, End: all };
    const step = { ...steps, Enter: 0, " ": 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    this.select(this.rows.indexOf(row) + step);
  }

  drawRow(row) {
    // The table is one tab stop: the selected row or, on a page without it, the first.
    const { start, pageSize } = this.pager;
    const page = this.rows.slice(start, start + pageSize);
    const attributes = {
      tabindex: row === (page.includes(this.selected) ? this.selected : page[0]) ? 0 : -1,
      "aria-current": row === this.selected,
      click: () => this.select(this.rows.indexOf(row)),
      keydown: (event) => this.press(event, row),
    };
    const mark = isTruncated(row, this.threshold) ? html("span", { class: "tag" }, "truncated") : [];
    return html(
      "tr",
      attributes,
      html("td", {}, chips(itemsets.items[row].map(labelOf)), mark),
      numberCell(countText(itemsets.size[row])),
      numberCell(countText(itemsets.support[row])),
      numberCell(numberText(itemsets.fcv[row])),
      verdictCell(row),
    );
  }
}
