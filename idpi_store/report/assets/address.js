// The address is the page's whole state, as in #itemsets?threshold=5.5&search=gin.

const READABLE = /%(2C|2F|3A|40|3D|[89A-F][0-9A-F](%[89A-F][0-9A-F])+)/g;

/** Return the address of a view. A setting is a value, a list of them, or null for none. */
function addressOf(view, settings = {}) {
  const given = Object.entries(settings).flatMap(([key, value]) => present([value]).map((each) => [key, each]));
  const query = String(new URLSearchParams(given)).replace(READABLE, decodeURIComponent);
  return `#${view}${query && "?"}${query}`;
}

function parsed(address) {
  const [, view, query] = address.match(/^#?([^?]*)\??(.*)/s);
  const found = new URLSearchParams(query);
  return { view, settings: Object.fromEntries([...found.keys()].map((key) => [key, found.getAll(key)])) };
}

let state = parsed(location.hash);
const setting = (key) => state.settings[key]?.[0] ?? "";

/** Go to an address. With `how` "amend" it is no new step for Back, and with "preview" is only shown. */
function go(address, how = "step") {
  state = parsed(address);
  if (how !== "preview" && new URL(address, location).href !== location.href) {
    history[how === "step" ? "pushState" : "replaceState"](null, "", address);
  }
  dispatchEvent(new Event("moved"));
}

/** Change some settings of the view. Unless `changes` names pages, its lists start over. */
function change(changes, how, keepsPages = false) {
  const kept = Object.entries(state.settings).filter(([key]) => keepsPages || !key.endsWith("-page"));
  go(addressOf(state.view || "findings", { ...Object.fromEntries(kept), ...changes }), how);
}

/** Make all that is typed into a field at one go a single step. */
function whenTyped(field, act) {
  let how = "step";
  field.addEventListener("input", () => act(how) !== false && (how = "amend"));
  for (const end of ["change", "blur"]) field.addEventListener(end, () => (how = "step"));
  addEventListener("popstate", () => (how = "step"));
}

addEventListener("popstate", () => go(location.hash || "#", "preview"));

const itemAddress = (item) => addressOf("item", { name: items.name[item] });
/** A group goes by an item, since its rank may differ in tomorrow's report. */
const groupAddress = (group) => addressOf("group", { of: items.name[groups.columns.items[group][0]] });
