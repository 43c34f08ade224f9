// Downloads rows as CSV. results/spreadsheets.py has made the users' texts harmless.

const harmless = new Map(items.harmless);

function cellOf(value) {
  const text = [value ?? ""].flat().map((each) => harmless.get(each) ?? each).join(" | ");
  return /[",;\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Save records, whose values are numbers, texts or lists of texts. */
function download(name, records) {
  const lines = [Object.keys(records[0]), ...records.map(Object.values)];
  // Without a byte order mark, Excel does not take the file for UTF-8.
  const file = new Blob(["\ufeff", ...lines.map((cells) => `${cells.map(cellOf).join(",")}\r\n`)], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  html("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const isLabelled = Object.keys(items.label).length > 0;

/** Return a row's fields. Lists of items get their labels too, if there are any. */
function recordOf(table, row) {
  const fields = Object.entries(table.columns).flatMap(([field, { [row]: value }]) => {
    if (!Array.isArray(value)) return [[field, value]];
    const labels = [field === "items" ? "labels" : `${field}_labels`, value.map(labelOf)];
    return [[field, value.map((item) => items.name[item])], ...(isLabelled ? [labels] : [])];
  });
  return Object.fromEntries(fields);
}
