// Pictures of a group: its trend, and the graph of its items.

const hueOf = (group) => ({ "--hue": (250 + 137.5 * group) % 360 });

const shareIn = (group, at) => (trends.sizes[at] ? trends.supports[group][at] / trends.sizes[at] : null);

function trendBars(group) {
  const [scale] = trends.scales[group];
  const column = (size, at) => {
    const title = `${trends.periods[at]}: ${countText(trends.supports[group][at])} of ${counted(size, noun, nouns)}`;
    return html("div", { title, class: !size ? "gap" : trends.telling[at] ? "" : "few" }, html("div", { style: { height: percent(Math.min(shareIn(group, at) / scale, 1)) } }));
  };
  return html("div", { class: "columns", role: "img", "aria-label": trends.says[group] }, trends.sizes.map(column));
}

const period = trends.key === "date" ? "day" : trends.key;

function sparkline(group) {
  if (!trends.periods) return null;
  const ends = [trends.periods[0], `share by ${period}`, trends.periods.at(-1)].map((text) => html("span", {}, text));
  return html("div", { class: "spark" }, trendBars(group), html("div", { class: "ends muted" }, ends));
}

/** Name every few periods, and on a narrow screen every third of those. */
function periodLabels() {
  const { length } = trends.periods;
  const step = Math.ceil(length / 9);
  const label = (value, at) =>
    html("span", { class: at % (3 * step) || at > 0.8 * length ? "minor" : "" }, at % step === 0 && at + step <= length && value);
  return html("div", { class: "periods muted" }, trends.periods.map(label));
}

function trendChart(group) {
  const { key, periods, sizes } = trends;
  const records = periods.map((value, at) => ({ [key]: value, support: trends.supports[group][at], n_transactions: sizes[at], share: shareIn(group, at) }));
  const cells = (tag, ...texts) => html("tr", {}, texts.map((text) => html(tag, {}, text)));
  const lines = records.map((each) => cells("td", each[key], countText(each.support), countText(each.n_transactions)));
  return [
    html("p", {}, trends.says[group]),
    muted(`Each bar is the share of one ${period}'s ${nouns} that hold the whole core.`, sizes.some((size, at) => size && !trends.telling[at]) && ` A grey one rests on few ${nouns}.`, sizes.includes(0) && ` A hatched one has no ${nouns} at all.`),
    html("div", { class: "trend" }, muted(trends.scales[group][1]), trendBars(group), periodLabels()),
    html("details", {}, html("summary", {}, "The figures"), html("table", {}, cells("th", key, `${nouns} with the core`, `all ${nouns}`), lines)),
    html("div", { class: "line pager" }, button("Download CSV", () => download("trend", records))),
  ];
}

/** For each group, the pairs that have an item of it. */
const pairsOfGroup = rowsOf(groups).map(() => []);
for (const pair of rowsOf(pairs)) {
  for (const group of new Set(pairs.columns.items[pair].map((item) => groupOf.get(item)))) pairsOfGroup[group]?.push(pair);
}

const LINES_EACH = 3;

/** Draw the members on an ellipse, each beside a row of its own for the label, so that none collide. */
function familyGraph(group) {
  const [all, core] = [membersOf(groups, group), groups.columns.items[group]];
  const members = all.filter((item, at) => at < groups.most_drawn || isSought(item)).slice(0, 2 * groups.most_drawn);
  const rows = Math.ceil(members.length / 2);
  const place = (item) => {
    const at = members.indexOf(item);
    const y = ((at >> 1) + 0.5) / rows;
    return [0.5 + (at % 2 ? 0.44 : -0.44) * Math.sqrt(1 - 3.6 * (y - 0.5) ** 2), y].map(percent);
  };
  const inner = pairsOfGroup[group].filter((pair) => pairs.columns.items[pair].every((item) => members.includes(item)));
  // In a close family everything is tied to everything, which would draw as a blot.
  const ties = [...new Set(members.flatMap((item) => inner.filter((pair) => pairs.columns.items[pair].includes(item)).slice(0, LINES_EACH)))];
  const strongest = Math.max(...ties.map((pair) => pairs.columns.lift[pair]));
  const line = (pair) => {
    const [[x1, y1], [x2, y2]] = pairs.columns.items[pair].map(place);
    const title = `${pairs.columns.items[pair].map(labelOf).join(" + ")}. ${textOf(pairs, "says", pair)}`;
    return svg("line", { x1, y1, x2, y2, "stroke-width": 0.6 + (2.6 * pairs.columns.lift[pair]) / strongest }, svg("title", {}, title));
  };
  const dot = (item) => {
    const [cx, cy] = place(item);
    return svg("circle", { cx, cy, r: 5.5, class: core.includes(item) ? "core" : "related" });
  };
  const label = (item, at) =>
    link(itemAddress(item), { class: at % 2 ? "right" : "left", style: { "grid-row": 1 + (at >> 1) } }, html("bdi", {}, search.marked(item)));
  const drawing = html("div", { class: "ties", style: { "grid-row": `1 / span ${rows}` } }, svg("svg", { "aria-hidden": true }, ties.map(line), members.map(dot)));
  return [
    html("div", { class: "family", style: hueOf(group) }, members.map(label), drawing),
    all.length > members.length && muted(`${members.length} of its ${all.length} items are drawn.`),
  ];
}

const groupChip = (group, more = "") =>
  link(groupAddress(group), { class: "item tinted", style: hueOf(group) }, html("span", {}, `Group ${group + 1}`, more));

/** Return links to the two groups with which this one has its clearest ties. */
function neighbours(group) {
  const ends = pairsOfGroup[group].flatMap((pair) => pairs.columns.items[pair]);
  const others = Map.groupBy(ends.filter((item) => (groupOf.get(item) ?? group) !== group), (item) => groupOf.get(item));
  const links = [...others].slice(0, 2).map(([other, [item]]) => [" ", groupChip(other, [": ", html("bdi", {}, labelOf(item))])]);
  return links.length > 0 && muted("Linked to", links);
}
