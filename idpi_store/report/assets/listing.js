// Lists of findings, a page at a time, and what their rows are made of.

const MOST_CHIPS = 12;

const isSought = (item) => search.hits.has(item) || (state.view === "item" && items.name[item] === setting("name"));

/** Return items as chips, among them any that the reader is looking for. */
function chips(members, { most = MOST_CHIPS, linked = true } = {}) {
  const matching = new Set(members.filter(isSought).slice(0, most));
  const shown = members.filter((item, at) => at < most || matching.has(item));
  const chip = (item) => {
    const label = html("bdi", {}, search.marked(item));
    return linked ? link(itemAddress(item), { class: "item" }, label) : html("span", { class: "item" }, label);
  };
  const hidden = members.length - shown.length;
  // The commas are for text that is copied or read aloud.
  const listed = shown.map((item, at) => [at > 0 && html("span", { class: "comma" }, ", "), chip(item)]);
  return [listed, hidden > 0 && html("span", { class: "muted" }, ` and ${countText(hidden)} more`)];
}

const sentence = (table, row, subject = "") =>
  html(
    "p",
    { class: "says" },
    subject,
    piecesOf(table, "says", row).map((piece) => (typeof piece === "number" ? html("bdi", {}, labelOf(piece)) : piece)),
  );

/** Return a row's bars. An infinite one is twice the others. */
function bars(table, row) {
  const drawn = (table.bars ?? [])
    .map((field, at) => [table.columns[field][row], textOf(table, ["first", "second", "third"][at], row)])
    .filter(([, caption]) => caption);
  const finite = Math.max(1e-9, ...drawn.map(([value]) => Number(value) || 0));
  const longest = finite * (drawn.some(([value]) => value === "inf") ? 2 : 1);
  const bar = ([value, caption]) => {
    const width = percent(value === "inf" ? 1 : value / longest);
    return html("div", {}, html("span", {}, caption), html("div", { style: { width } }));
  };
  return drawn.length > 0 && html("div", { class: "bars" }, drawn.map(bar));
}

const findingRow = (table, row, members = table.columns.items[row]) =>
  html("li", {}, html("div", {}, html("p", { class: "names" }, chips(members)), sentence(table, row)), bars(table, row));

/** A section of page.html that lists rows. Its page is in the address. */
class Listing {
  constructor(name, table, pageSize, draw, record = (row) => recordOf(table, row)) {
    Object.assign(this, { name, table, pageSize, draw, section: byId(`list-${name}`) });
    const turn = (step) => {
      const page = this.page + step;
      if (page < 1 || page > this.pages) return;
      change({ [`${name}-page`]: page > 1 ? page : null }, "step", true);
      if (this.list.getBoundingClientRect().top < 0) this.section.scrollIntoView();
    };
    this.list = html("ol");
    this.status = html("span", { class: "muted", role: "status" });
    this.turners = [button("Previous", () => turn(-1)), button("Next", () => turn(1))];
    this.saver = button("Download CSV", () => download(name, this.rows.map(record)));
    this.remarks = html("div", {}, table?.lead && html("p", {}, table.lead));
    const notes = (table?.notes ?? []).map((note) => muted(withCode(note)));
    this.section.append(
      ...present([
        (table?.cuts ?? []).map((cut) => html("p", { class: "notice" }, withCode(cut))),
        this.remarks,
        this.list,
        html("div", { class: "line pager" }, this.status, this.turners, this.saver),
        notes.length > 0 && html("details", {}, html("summary", {}, "How this was worked out"), notes),
      ]),
    );
  }

  /** Show `rows`, which are `narrowed` if they are not the whole table. Return the section. */
  show(rows, { narrowed = search.terms.length > 0, empty = narrowed && "Nothing here matches." } = {}) {
    const { noun: unit, empty: none = "" } = this.section.dataset;
    this.rows = rows;
    this.pages = Math.max(1, Math.ceil(rows.length / this.pageSize));
    this.page = Math.min(Math.max(parseInt(setting(`${this.name}-page`)) || 1, 1), this.pages);
    const start = (this.page - 1) * this.pageSize;
    const shown = rows.slice(start, start + this.pageSize);
    put(this.list, shown.map((row) => this.draw(row)));
    const part = this.pages > 1 ? `${countText(start + 1)}–${countText(start + shown.length)} of ` : "";
    const nothing = this.table && !this.table.columns ? "" : empty || none;
    this.status.textContent = rows.length ? part + counted(rows.length, unit) : nothing;
    this.turners.forEach((turner, at) => {
      turner.hidden = this.pages === 1;
      // A disabled button would drop the keyboard's focus.
      turner.ariaDisabled = String(this.page === (at ? this.pages : 1));
    });
    this.saver.hidden = !rows.length;
    this.remarks.hidden = narrowed;
    return this.section;
  }
}
