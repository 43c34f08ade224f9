// Finds items by words in any order, whatever the spacing, punctuation, case, accents or a plural.

const bare = (text) => text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
const wordsOf = (text) => text.split(/[^\p{L}\p{N}\p{M}'’]+/u).map(bare).filter(Boolean);

/** What is searched of an item: its label and then, if that is another text, its name. */
const searchedText = (item) => (item in items.label ? `${labelOf(item)} ${items.name[item]}` : labelOf(item));
let bareTexts;

/** Return where each bare letter of `text` stands in it, and the letters at which words begin. */
function lettersOf(text) {
  const [places, breaks] = [[], new Set([0])];
  for (const { 0: character, index } of text.matchAll(/\P{M}\p{M}*/gu)) {
    const { length } = bare(character);
    if (!length) breaks.add(places.length);
    places.push(...Array(length).fill([index, index + character.length]));
  }
  return { places, breaks: breaks.add(places.length) };
}

const NUMBER_ENDINGS = [
  [/ies$/, "y"], [/y$/, "ies"], [/ves$/, "f"], [/ves$/, "fe"], [/fe?$/, "ves"], [/es$/, ""], [/s$/, ""],
];

/** Return a word and, after it, what its singular or plural may be. */
function formsOf(word) {
  const others = NUMBER_ENDINGS.map(([ending, other]) => word.replace(ending, other));
  return [word, ...others.filter((form) => form !== word && form.length > 2)];
}

/**
 * Return the spans of an item's text that the words match, or null if one is missing.
 * Unless `anywhere`, a word begins where one of the item's does, or where another match ends.
 */
function spansIn(item, words, anywhere) {
  const text = bareTexts[item];
  if (!words.every((forms) => forms.some((form) => text.includes(form)))) return null;
  const { places, breaks } = lettersOf(searchedText(item));
  const hits = words.map((forms) =>
    forms.flatMap((form, nth) =>
      range(text.length)
        .filter((at) => text.startsWith(form, at) && (nth === 0 || breaks.has(at + form.length)))
        .map((at) => [at, at + form.length]),
    ),
  );
  const starts = new Set(breaks);
  for (const [start, end] of hits.flat().sort(([a], [b]) => a - b)) if (starts.has(start)) starts.add(end);
  const chosen = hits.map((each) => each.find(([start]) => anywhere || starts.has(start)));
  return chosen.every(Boolean) ? chosen.map(([start, end]) => [places[start][0], places[end - 1][1]]) : null;
}

/** Return the items that match a term, with their spans. In double quotes, a whole label wins. */
function itemsMatching(term) {
  const quoted = term.trim().match(/^"(.+)"$/)?.[1].toLowerCase();
  const isNamed = (item) => [labelOf(item), items.name[item]].some((text) => text.toLowerCase() === quoted);
  const words = wordsOf(term).map(formsOf);
  const attempts = [
    (item) => quoted && isNamed(item) && [[0, labelOf(item).length]],
    ...(words.length
      ? [(item) => spansIn(item, words, false), (item) => spansIn(item, words, true)]
      : [(item) => labelOf(item).includes(term.trim()) && []]),
  ];
  const found = new Map();
  for (const attempt of attempts) {
    items.name.forEach((_, item) => {
      const spans = attempt(item);
      if (spans) found.set(item, spans);
    });
    if (found.size) break;
  }
  return found;
}

/** Words that no one item has are taken as several items: those between commas, or else one each. */
function termsOf(text) {
  bareTexts ??= items.name.map((_, item) => bare(searchedText(item)));
  for (const parts of [[text], text.split(","), wordsOf(text)]) {
    const terms = parts.filter((part) => part.trim()).map(itemsMatching);
    if (terms.length && terms.every((term) => term.size)) return terms;
  }
  return [new Map()];
}

class Search {
  constructor(text) {
    this.text = text;
    this.terms = text.trim() ? termsOf(text) : [];
    this.spans = new Map(this.terms.flatMap((term) => [...term]));
  }

  /** Return those of `rows` that hold an item for every term. */
  filter(table, rows = rowsOf(table)) {
    return rows.filter((row) => this.terms.every((term) => membersOf(table, row).some((item) => term.has(item))));
  }

  /** Return an item's label with the matches marked. */
  marked(item) {
    const [label, pieces] = [labelOf(item), []];
    let done = 0;
    for (const [start, end] of (this.spans.get(item) ?? []).toSorted(([a], [b]) => a - b)) {
      if (end <= done) continue;
      // A match beyond the label is one of the name.
      if (start > label.length) return html("mark", {}, label);
      pieces.push(label.slice(done, start), html("mark", {}, label.slice(Math.max(start, done), end)));
      done = end;
    }
    return [pieces, label.slice(done)];
  }
}

let search = new Search("");
