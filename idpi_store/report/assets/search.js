// Finds items by words in any order, whatever the spacing, punctuation, case, accents or a plural.

const bare = (text) => text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
const wordsOf = (text) => text.split(/[^\p{L}\p{N}\p{M}'’]+/u).map(bare).filter(Boolean);

/** What is searched of an item: its label and then, if that is another text, its name. */
const searchedText = (item) => (item in items.label ? `${labelOf(item)} ${items.name[item]}` : labelOf(item));
let itemWords, bareTexts;

function prepareSearch() {
  itemWords ??= items.name.map((_, item) => wordsOf(searchedText(item)));
  bareTexts ??= itemWords.map((words) => words.join(""));
}

const NUMBER_ENDINGS = [
  [/ies$/, "y"], [/y$/, "ies"], [/ves$/, "f"], [/ves$/, "fe"], [/fe?$/, "ves"], [/es$/, ""], [/s$/, ""],
];
const ROMAN = { 2: "ii", 3: "iii", 4: "iv", 5: "v", 6: "vi", 7: "vii", 8: "viii", 9: "ix" };
const ARTICLES = ["the", "a", "an"];

/** Return the ways to find a word: itself, its singular or plural, and whether each must end one. */
function formsOf(word, _, words) {
  const others = NUMBER_ENDINGS.map(([ending, other]) => word.replace(ending, other)).filter((form) => form !== word && form.length > 2);
  // Beside other words, 2 is a number and not the start of a year.
  const isNumber = /^\d+$/.test(word) && words.length > 1;
  return [[word, isNumber], ...present([others, isNumber && ROMAN[word]]).map((form) => [form, true])];
}

/**
 * Return the spans of an item's bare text that the words match, or null if one is missing.
 * Unless `anywhere`, a word begins where one of the item's does, or where another match ends.
 */
function hitsIn(item, words, anywhere) {
  const text = bareTexts[item];
  if (!words.every((forms) => forms.some(([form]) => text.includes(form)))) return null;
  const breaks = [0];
  for (const { length } of itemWords[item]) breaks.push(breaks.at(-1) + length);
  const hits = words.map((forms) =>
    forms.flatMap(([form, mustEnd]) => {
      const spans = [];
      for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + 1)) {
        if (!mustEnd || breaks.includes(at + form.length)) spans.push([at, at + form.length, anywhere && !mustEnd]);
      }
      return spans;
    }),
  );
  for (const [start, end] of hits.flat().sort(([a], [b]) => a - b)) if (breaks.includes(start)) breaks.push(end);
  const chosen = hits.map((each) => each.find(([start, , isLoose]) => isLoose || breaks.includes(start)));
  return chosen.every(Boolean) ? chosen : null;
}

/** Return the items that match a term, with their hits. In double quotes, a whole label wins. */
function itemsMatching(term) {
  const quoted = term.trim().match(/^"(.+)"$/)?.[1].toLowerCase();
  const isNamed = (item) => [labelOf(item), items.name[item]].some((text) => text.toLowerCase() === quoted);
  const typed = wordsOf(term);
  const words = (typed.every((word) => ARTICLES.includes(word)) ? typed : typed.filter((word) => !ARTICLES.includes(word))).map(formsOf);
  const attempts = [
    (item) => quoted && isNamed(item) && [[0, bare(labelOf(item)).length]],
    ...(words.length
      ? [(item) => hitsIn(item, words, false), (item) => hitsIn(item, words, true)]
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
  prepareSearch();
  const words = wordsOf(text).filter((word) => !ARTICLES.includes(word));
  // A number beside words belongs to a name, as in Frozen 2. Alone it would match many codes.
  const isMixed = new Set(words.map((word) => /^\d+$/.test(word))).size > 1;
  for (const parts of [[text], text.split(","), isMixed ? [] : words]) {
    const terms = parts.filter((part) => part.trim()).map(itemsMatching);
    if (terms.length && terms.every((term) => term.size)) return terms;
  }
  return [new Map()];
}

class Search {
  constructor(text) {
    this.text = text;
    this.terms = text.trim() ? termsOf(text) : [];
    this.hits = new Map(this.terms.flatMap((term) => [...term]));
  }

  /** Return those of `rows` that hold an item for every term. */
  filter(table, rows = rowsOf(table)) {
    return rows.filter((row) => this.terms.every((term) => membersOf(table, row).some((item) => term.has(item))));
  }

  /** Return the items that match: those matched in full, and then the commonest. */
  ranked() {
    const letters = (item) => this.hits.get(item).reduce((sum, [start, end]) => sum + end - start, 0);
    const isWhole = (item) => bareTexts[item].length === letters(item) || (item in items.label && bare(labelOf(item)).length === letters(item));
    const all = [...this.hits.keys()].sort((a, b) => a - b);
    return [...new Set([...all.slice(0, 2000).filter(isWhole), ...all])];
  }

  /** Return an item's label with the matches marked. */
  marked(item) {
    const [label, pieces, hits] = [labelOf(item), [], this.hits.get(item) ?? []];
    if (!hits.length) return label;
    const places = [...label.matchAll(/\P{M}\p{M}*/gu)].flatMap(({ 0: character, index }) =>
      Array(bare(character).length).fill([index, index + character.length]),
    );
    let done = 0;
    for (const [first, last] of hits.toSorted(([a], [b]) => a - b)) {
      // A match beyond the label is one of the name.
      if (last > places.length) return html("mark", {}, label);
      const [start, end] = [Math.max(places[first][0], done), places[last - 1][1]];
      if (end > start) pieces.push(label.slice(done, start), html("mark", {}, label.slice(start, end)));
      done = Math.max(done, end);
    }
    return [pieces, label.slice(done)];
  }
}

let search = new Search("");
