// A table that shows one page of a long list, so that the list's length costs nothing.

class Pager {
  constructor(id, pageSize, draw) {
    this.table = byId(id);
    this.pageSize = pageSize;
    this.draw = draw;
    this.status = html("span", { class: "muted", role: "status" });
    [this.previous, this.next] = [["Previous", -1], ["Next", 1]].map(([text, step]) =>
      html("button", { type: "button", click: () => this.reveal(this.start + step * pageSize) }, text),
    );
    byId(`${id}-pager`).append(this.status, this.previous, this.next);
  }

  /** Show the first page of `entries`, or `emptyText` if there are none. */
  show(entries, emptyText) {
    this.entries = entries;
    this.start = null;
    this.table.hidden = !entries.length;
    this.previous.hidden = this.next.hidden = entries.length <= this.pageSize;
    this.status.textContent = emptyText;
    this.table.tBodies[0].replaceChildren();
    this.reveal(0);
  }

  /** Turn to the page that holds the entry at `place`, if there is one, and return its row. */
  reveal(place) {
    const total = this.entries.length;
    if (place < 0 || place >= total) return null;
    const start = this.start;
    this.start = place - (place % this.pageSize);
    const page = this.entries.slice(this.start, this.start + this.pageSize);
    const end = this.start + page.length;
    this.table.tBodies[0].replaceChildren(...page.map((entry) => this.draw(entry)));
    if (start !== this.start) this.table.parentElement.scrollTop = 0;
    this.status.textContent = `${countText(this.start + 1)}–${countText(end)} of ${countText(total)}`;
    // A disabled button would drop the keyboard's focus.
    this.previous.ariaDisabled = String(this.start === 0);
    this.next.ariaDisabled = String(end === total);
    return this.table.tBodies[0].rows[place - this.start];
  }
}
