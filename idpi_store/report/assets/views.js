// The views. Each fills some sections of page.html from the address, and returns those to show.

const groupTitle = (group) => link(groupAddress(group), { class: "title", style: hueOf(group) }, `Group ${group + 1}`);

function groupRow(group) {
  const [isAlone, related] = [state.view === "group", groups.columns.related[group]];
  const most = isAlone ? Infinity : undefined;
  const words = [
    !isAlone && groupTitle(group),
    html("p", { class: "names core" }, chips(groups.columns.items[group], { most })),
    sentence(groups, group),
    related.length > 0 && html("p", { class: "names related" }, html("span", { class: "muted" }, "Often with these: "), chips(related, { most: most ?? 3 })),
  ];
  return html("li", {}, html("div", {}, words), html("div", {}, bars(groups, group), !isAlone && sparkline(group)));
}

function matchRow(item) {
  const group = groupOf.get(item);
  const name = item in items.label && html("bdi", { class: "muted" }, ` ${items.name[item]}`);
  const whereabouts = report.left_out.includes(item) ? "Left out of this page." : group === undefined ? "In no group." : groupChip(group);
  return html("li", {}, html("p", { class: "names" }, chips([item]), name), html("p", {}, `In ${counted(items.support[item], noun, nouns)}. `, whereabouts));
}

const graphRow = (group) =>
  html("li", { style: hueOf(group) }, groupTitle(group), familyGraph(group), sentence(groups, group, html("b", {}, "The core: ")), neighbours(group));

/** In an item's view, a pair is told by its other item. */
function pairRow(table, row) {
  const members = table.columns.items[row];
  return findingRow(table, row, state.view === "item" ? members.filter((item) => items.name[item] !== setting("name")) : members);
}

const groupRecord = (group) => ({ group: group + 1, ...recordOf(groups, group) });
const itemRecord = (item) => ({ item: items.name[item], label: labelOf(item), support: items.support[item], group: groupOf.get(item) + 1 || null });
const plainList = (name) => tables[name] && new Listing(name, tables[name], 5, (row) => findingRow(tables[name], row));

const groupList = new Listing("groups", groups, 8, groupRow, groupRecord);
const graphList = new Listing("graph", groups, 12, graphRow, groupRecord);
const matchList = new Listing("matches", null, 8, matchRow, itemRecord);
const pairList = new Listing("pairs", pairs, 10, (row) => pairRow(pairs, row));
const apartList = new Listing("apart", tables.apart, 5, (row) => pairRow(tables.apart, row));
const differences = ["news", "by_tie", "by_share"].map(plainList).filter(Boolean);
const wobbleList = plainList("wobble");

const holding = (table, test) => rowsOf(table).filter((row) => test(membersOf(table, row)));

function subject(title, ...about) {
  put(byId("subject").firstElementChild, html("bdi", {}, title));
  put(byId("subject").lastElementChild, about);
  return byId("subject");
}

function findingsView() {
  const lists = [groupList, apartList, ...differences];
  const sections = lists.map((list) => list.show(search.filter(list.table)));
  if (search.terms.length) {
    matchList.show(search.ranked());
    pairList.show(search.filter(pairs));
    return [byId("finder"), [matchList, pairList, ...lists].filter((list) => list.rows.length).map((list) => list.section)];
  }
  const jump = ({ section, rows }) => {
    const { noun: unit, summary = "" } = section.dataset;
    return [button(`${counted(rows.length, unit)} ${summary}`.trim(), () => section.scrollIntoView()), " "];
  };
  const filled = lists.filter((list) => list.rows.length);
  put(byId("contents"), filled.length > 1 && filled.map(jump));
  return [byId("finder"), byId("contents"), sections];
}

function itemView() {
  const item = itemNamed(setting("name"));
  if (item < 0) return subject(setting("name"), html("p", {}, "There is no such item in this page."));
  if (report.left_out.includes(item)) return subject(labelOf(item), html("p", {}, "It was left out of this page."));
  const own = (list, empty) => list.show(holding(list.table, (members) => members.includes(item)), { narrowed: true, empty });
  const code = item in items.label && [" Its code is ", html("bdi", {}, items.name[item]), "."];
  const inItemsets = addressOf("itemsets", { search: `"${labelOf(item)}"` });
  return [
    subject(
      labelOf(item),
      html("p", {}, `In ${countText(items.support[item])} of ${counted(report.n_transactions, noun, nouns)}.`, code),
      html("p", {}, link(inItemsets, { class: "item" }, "Itemsets that hold it")),
    ),
    own(groupList, "It is in no group."),
    own(pairList, ""),
    own(apartList, "There is no clear evidence that it avoids anything."),
    differences.map((list) => own(list) && list.rows.length > 0 && list.section),
  ];
}

function groupView() {
  const group = groupOf.get(itemNamed(setting("of")));
  if (group === undefined) return subject(setting("of"), html("p", {}, "It is in no group of this page."));
  const members = new Set(membersOf(groups, group));
  put(byId("family").lastElementChild, muted(byId("legend").textContent), familyGraph(group), neighbours(group));
  put(byId("trend").lastElementChild, trends.periods ? trendChart(group) : (trends.cuts ?? []).map(muted));
  return [
    subject(`Group ${group + 1}`),
    groupList.show([group]),
    (trends.periods || trends.cuts) && byId("trend"),
    byId("family"),
    pairList.show(holding(pairs, (ends) => ends.every((item) => members.has(item)))),
  ];
}

const VIEWS = new Map([
  ["findings", findingsView],
  ["graph", () => [byId("finder"), graphList.show(search.filter(groups))]],
  ["itemsets", () => [byId("finder"), showItemsets(), wobbleList?.show(search.filter(tables.wobble))]],
  ["item", itemView],
  ["group", groupView],
]);

/** Tell an item that does not exist from one that is in no group. */
function outcome(view) {
  const { size } = search.hits;
  if (!search.terms.length || (view === "itemsets" && itemsetList.rows.length)) return "";
  if (!size) {
    const known = Math.min(items.name.length, report.n_items);
    const among = known < report.n_items ? `the ${countText(known)} commonest` : `the ${counted(known, "item")} here`;
    return `No such item: none of ${among} matches “${search.text.trim()}”.`;
  }
  const isSplit = search.terms.length > 1;
  const matched = isSplit ? `No one item matches, so this is taken as ${search.terms.length} items` : `${counted(size, "item")} ${size === 1 ? "matches" : "match"}`;
  const [nGroups, nPairs] = [groups, pairs].map((table) => search.filter(table).length);
  const inGroups = `in ${nGroups ? counted(nGroups, "group") : "no group"}${isSplit ? " together" : ""}`;
  const inPairs = nPairs ? `, ${nGroups ? "and" : "but"} in ${counted(nPairs, "pair")} that ${nPairs === 1 ? "goes" : "go"} together` : "";
  return `${matched}: ${inGroups}${inPairs}.`;
}

const [field, tabs] = [byId("search"), [...document.querySelectorAll("nav a")]];

function draw() {
  const view = VIEWS.has(state.view) ? state.view : "findings";
  if (search.text !== setting("search")) search = new Search(setting("search"));
  if (field.value !== search.text) field.value = search.text;
  const shown = present([VIEWS.get(view)()]);
  document.body.className = `${view}-view`;
  for (const part of document.querySelectorAll("[data-in]")) part.hidden = part.dataset.in !== view;
  for (const section of document.querySelector("main").children) section.hidden = !shown.includes(section);
  byId("outcome").textContent = outcome(view);
  for (const tab of tabs) {
    tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
    tab.href = addressOf(tab.dataset.view, { ...remembered[tab.dataset.view], search: search.text });
  }
  remembered[view] = Object.fromEntries(Object.entries(state.settings).filter(([key]) => !key.endsWith("-page")));
  const heading = !byId("subject").hidden && byId("subject").firstElementChild.textContent;
  document.title = `${heading ? `${heading} · ` : ""}${report.store}: what goes together`;
}

/** The settings with which each view was left, so that its tab returns to them. */
const remembered = {};

document.addEventListener("click", (event) => {
  const target = event.target.closest('a[href^="#"]');
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // Letting go after selecting a name is no request to open it.
  if (!getSelection().isCollapsed && target.contains(getSelection().focusNode)) return;
  go(target.getAttribute("href"));
  scrollTo(0, 0);
  byId("subject").firstElementChild.focus();
});
whenTyped(field, (how) => change({ search: field.value }, how));
field.addEventListener("focus", () => setTimeout(prepareSearch));
addEventListener("moved", draw);
// Whoever names both sides wants their differences first.
if (report.is_comparison) byId("list-groups").before(byId("list-by_tie"), byId("list-by_share"));
byId("store").textContent = report.store;
put(byId("facts"), report.facts.map((fact) => [html("span", {}, fact), " "]));
byId("allowance").textContent = report.allowance && ` and for ${report.allowance}`;
draw();
document.querySelector("#list-itemsets .selected")?.scrollIntoView({ block: "nearest" });
