// The strongest pairs as an arc diagram. Each item has a line to itself, so labels never collide.

const GRAPH = { items: 22, pairs: 45, rowHeight: 21, gap: 9, margin: 6 };

/** Return the best pairs at `threshold` that touch a searched item, until the graph is full. */
function strongestPairs(threshold, flags) {
  const searched = (item) => !flags.length || flags.some((term) => term[item]);
  const [chosen, members] = [[], new Set()];
  const end = reaching(pairs.correlation, threshold);
  for (let pair = 0; pair < end && chosen.length < GRAPH.pairs; pair++) {
    const ends = [pairs.item_a[pair], pairs.item_b[pair]];
    if (!ends.some(searched)) continue;
    if (new Set([...members, ...ends]).size > GRAPH.items) break;
    for (const item of ends) members.add(item);
    chosen.push({ ends, correlation: pairs.correlation[pair], support: pairs.support[pair] });
  }
  return chosen;
}

/** Return the connected groups of items, joined so that the strongest links span the fewest rows. */
function chains(links) {
  const chainOf = new Map(links.flatMap(({ ends }) => ends.map((item) => [item, [item]])));
  for (const { ends: [a, b] } of links) {
    const [first, second] = [chainOf.get(a), chainOf.get(b)];
    if (first === second) continue;
    if (2 * first.indexOf(a) < first.length - 1) first.reverse();
    if (2 * second.indexOf(b) > second.length - 1) second.reverse();
    first.push(...second);
    for (const item of second) chainOf.set(item, first);
  }
  return [...new Set(chainOf.values())];
}

function graphCaption(links, isSearch) {
  const scope = isSearch ? " with a searched item" : "";
  if (!links.length) return `No pair${scope} to draw at this threshold.`;
  const [best, least] = [links[0], links.at(-1)].map((link) => numberText(link.correlation));
  if (links.length === 1) return `The strongest pair${scope}, at ${best}.`;
  const range = best === least ? `all at ${best}` : `from ${best} (thickest) down to ${least}`;
  return `The ${links.length} strongest pairs${scope}, ${range}. Choose an item to search for it.`;
}

function drawGraph(threshold, flags, choose) {
  const links = strongestPairs(threshold, flags);
  const groups = chains(links);
  const heights = new Map();
  groups.forEach((group, gaps) => {
    for (const item of group) {
      heights.set(item, (heights.size + 0.5) * GRAPH.rowHeight + gaps * GRAPH.gap);
    }
  });
  const spans = links.map(({ ends }) => ends.map((item) => heights.get(item)).sort((a, b) => a - b));
  const longest = Math.max(0, ...spans.map(([top, bottom]) => bottom - top));
  // Short labels leave room for wide arcs, which are easier to tell apart.
  const letters = Math.max(0, ...[...heights.keys()].map((item) => labelOf(item).length));
  const widest = Math.min(longest, Math.max(70, 300 - 6 * letters));
  const arcs = links.map(({ ends, correlation, support }, at) => {
    const [top, bottom] = spans[at];
    const reach = widest * ((bottom - top) / longest) ** 0.85;
    const title = `${ends.map(labelOf).join(" + ")}: ${numberText(correlation)}, in ${counted(support, "transaction")}`;
    const attributes = {
      d: `M${GRAPH.margin},${top}A${reach},${(bottom - top) / 2} 0 0 1 ${GRAPH.margin},${bottom}`,
      "stroke-width": 0.75 + 4 * (correlation / links[0].correlation || 0) ** 2,
    };
    return svg("path", attributes, svg("title", {}, title));
  });
  const light = (item) => () =>
    arcs.forEach((arc, at) => arc.classList.toggle("lit", links[at].ends.includes(item)));
  const label = (item) => {
    const partners = links.filter(({ ends }) => ends.includes(item)).flatMap(({ ends }) => ends);
    const others = partners.filter((other) => other !== item).map(labelOf);
    const attributes = {
      type: "button",
      title: `${labelOf(item)}\ngoes with ${others.join("; ")}`,
      click: () => choose(item),
      focus: light(item),
      mouseenter: light(item),
      blur: light(null),
      mouseleave: light(null),
    };
    return html("button", attributes, html("bdi", {}, labelOf(item)));
  };
  byId("graph-caption").textContent = graphCaption(links, flags.length > 0);
  byId("graph").style.setProperty("--row", `${GRAPH.rowHeight}px`);
  byId("graph").style.setProperty("--gap", `${GRAPH.gap}px`);
  byId("graph-labels").replaceChildren(...groups.map((group) => html("div", {}, group.map(label))));
  byId("graph-arcs").replaceChildren();
  fill(
    byId("graph-arcs"),
    { width: widest + 2 * GRAPH.margin, height: Math.max(0, ...heights.values()) + GRAPH.rowHeight / 2 },
    [arcs, [...heights.values()].map((cy) => svg("circle", { cx: GRAPH.margin, cy, r: 3.5 }))],
  );
}
