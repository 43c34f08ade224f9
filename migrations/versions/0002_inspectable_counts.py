"""Counts as JSON that views can show, checksums, foreign keys, and one row for each target.

Saved results are carried over without their checksums, and counts in the old packed form are
left behind. The store recounts both before this transaction commits.
"""

import json
import os

from alembic import op

revision = "0002"
down_revision = "0001"

_VIEWS = "transaction_items analyses pairs itemsets itemset_items mfci changes checks"
_CARRIED = (
    "store_state batch_files batch_overlaps transactions saved_analyses fcv_tree saved_changes"
    " check_lists saved_checks"
)
_DROPPED = "counted_pairs pair_supports pair_correlations fcv_tree_levels"

_TABLES = """
CREATE TABLE store_state (
    n_transactions INTEGER NOT NULL,
    n_entries INTEGER NOT NULL,
    last_row INTEGER NOT NULL,
    data_version INTEGER NOT NULL,
    rewrite_version INTEGER NOT NULL,
    catalog_version INTEGER NOT NULL,
    reading TEXT NOT NULL,
    on_existing TEXT,
    keep_days INTEGER,
    expired_before INTEGER,
    entries_checksum INTEGER NOT NULL,
    basket_sizes TEXT NOT NULL,
    checksum INTEGER,
    n_item_ids INTEGER NOT NULL,
    names_checksum INTEGER NOT NULL,
    labels_checksum INTEGER NOT NULL,
    categories_checksum INTEGER NOT NULL,
    values_checksum INTEGER NOT NULL,
    saved_work TEXT NOT NULL
);
INSERT INTO store_state
SELECT *, 0, (
    SELECT json_group_object(CAST(size AS TEXT), n) FROM (
        SELECT json_array_length(items) AS size, count(*) AS n FROM old_transactions GROUP BY size)
), NULL, 0, 0, 0, 0, 0, '' FROM old_store_state;
UPDATE store_state SET reading = specification(reading);

DROP INDEX items_by_lower_name;
CREATE INDEX items_by_any_case ON items (name COLLATE "NOCASE") WHERE name <> lower(name);

ALTER TABLE batches ADD COLUMN checksum INTEGER;

CREATE TABLE categories (
    level TEXT NOT NULL,
    item TEXT NOT NULL,
    category TEXT NOT NULL,
    PRIMARY KEY (level, item)
) WITHOUT ROWID;

CREATE TABLE attribute_values (
    id INTEGER NOT NULL PRIMARY KEY,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    UNIQUE (key, value)
);

CREATE TABLE batch_files (
    file TEXT NOT NULL,
    folder TEXT NOT NULL,
    batch_id INTEGER NOT NULL REFERENCES batches (id),
    checksum INTEGER,
    UNIQUE (file, folder, batch_id)
);
REPLACE INTO batch_files
SELECT resolved(folder, file, 1), resolved(folder, file, 0), batch_id, NULL FROM old_batch_files;

CREATE TABLE batch_overlaps (
    batch_id INTEGER NOT NULL REFERENCES batches (id),
    earlier_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    checksum INTEGER,
    PRIMARY KEY (batch_id, earlier_id, kind)
) WITHOUT ROWID;
INSERT INTO batch_overlaps SELECT *, NULL FROM old_batch_overlaps;

CREATE TABLE transactions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    batch_id INTEGER NOT NULL REFERENCES batches (id),
    compact_id BLOB,
    date INTEGER,
    items TEXT NOT NULL,
    attributes TEXT,
    user_id TEXT GENERATED ALWAYS AS (compact_id)
);
INSERT INTO sqlite_sequence SELECT 'transactions', last_row FROM store_state;
INSERT INTO transactions SELECT *, NULL FROM old_transactions;
CREATE INDEX transactions_by_user_id ON transactions (user_id) WHERE user_id IS NOT NULL;
CREATE INDEX transactions_by_date ON transactions (date) WHERE date IS NOT NULL;

CREATE TABLE transaction_blocks (
    block INTEGER PRIMARY KEY,
    checksums BLOB NOT NULL,
    sizes BLOB NOT NULL,
    dates BLOB NOT NULL,
    attributes BLOB NOT NULL,
    checksum INTEGER NOT NULL
);

CREATE TABLE item_segments (
    first_row INTEGER PRIMARY KEY,
    last_row INTEGER NOT NULL,
    n_entries INTEGER NOT NULL,
    first_page INTEGER NOT NULL,
    first_items BLOB NOT NULL,
    checksum INTEGER NOT NULL
);

CREATE TABLE item_positions (
    id INTEGER PRIMARY KEY,
    positions BLOB NOT NULL,
    checksum INTEGER NOT NULL
);

CREATE TABLE pair_supports (
    item INTEGER PRIMARY KEY REFERENCES items (id),
    floor INTEGER NOT NULL,
    n_pairs INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    partners TEXT NOT NULL
);

CREATE TABLE saved_analyses (
    id INTEGER PRIMARY KEY,
    measure TEXT NOT NULL,
    kind TEXT NOT NULL,
    min_support BLOB NOT NULL,
    max_size INTEGER,
    without_items TEXT NOT NULL,
    max_itemsets INTEGER,
    target BLOB,
    threshold REAL NOT NULL,
    updated_at TEXT NOT NULL,
    rows_checksum INTEGER,
    checksum INTEGER,
    UNIQUE (measure, kind)
);
INSERT INTO saved_analyses
SELECT 3 * id - 2, measure, 'pairs', min_support, max_size, without_items, max_itemsets,
       pair_asked, pair_threshold, updated_at, NULL, NULL
FROM old_saved_analyses
UNION ALL
SELECT 3 * id - 1, measure, 'tree', min_support, max_size, without_items, max_itemsets,
       CASE WHEN complete_down_to < threshold THEN complete_down_to END, complete_down_to,
       updated_at, NULL, NULL
FROM old_saved_analyses WHERE complete_down_to IS NOT NULL
UNION ALL
SELECT 3 * id, measure, 'mfci', min_support, max_size, without_items, max_itemsets,
       coalesce(asked, threshold), threshold, updated_at, NULL, NULL
FROM old_saved_analyses WHERE threshold IS NOT NULL AND complete_down_to IS NOT NULL;

CREATE TABLE pair_correlations (
    analysis_id INTEGER NOT NULL REFERENCES saved_analyses (id),
    correlation REAL NOT NULL,
    item_a INTEGER NOT NULL REFERENCES items (id),
    item_b INTEGER NOT NULL REFERENCES items (id),
    support INTEGER NOT NULL,
    beyond_size INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (analysis_id, correlation, item_a, item_b)
) WITHOUT ROWID;
CREATE INDEX pair_correlations_by_item_a ON pair_correlations (item_a, item_b);
CREATE INDEX pair_correlations_by_item_b ON pair_correlations (item_b);

CREATE TABLE fcv_tree (
    id INTEGER PRIMARY KEY,
    analysis_id INTEGER NOT NULL REFERENCES saved_analyses (id),
    items TEXT NOT NULL,
    support INTEGER NOT NULL,
    correlation REAL NOT NULL,
    fcv REAL NOT NULL,
    superset_fcv REAL,
    beyond_fcv REAL,
    beyond_size INTEGER NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE INDEX fcv_tree_by_fcv ON fcv_tree (analysis_id, fcv DESC);
INSERT INTO fcv_tree
SELECT id, 3 * analysis_id - 1, items, support, correlation, fcv, superset_fcv, beyond_fcv, 0, 0
FROM old_fcv_tree;

CREATE TABLE fcv_tree_nodes (
    analysis_id INTEGER NOT NULL REFERENCES saved_analyses (id),
    checksum INTEGER NOT NULL,
    nodes TEXT NOT NULL
);

CREATE TABLE fcv_tree_kits (
    analysis_id INTEGER NOT NULL REFERENCES saved_analyses (id),
    representative INTEGER NOT NULL REFERENCES items (id),
    item INTEGER NOT NULL REFERENCES items (id),
    PRIMARY KEY (analysis_id, representative, item)
) WITHOUT ROWID;

CREATE TABLE saved_changes (
    analysis_id INTEGER NOT NULL REFERENCES saved_analyses (id),
    threshold REAL NOT NULL,
    items TEXT NOT NULL,
    change TEXT NOT NULL,
    support INTEGER NOT NULL,
    fcv REAL,
    previous_support INTEGER,
    previous_fcv REAL,
    related TEXT,
    notable INTEGER
);
INSERT INTO saved_changes
SELECT 3 * analysis_id, threshold, items, change, support, fcv, iif(change = 'new', NULL, support),
       iif(change = 'new', NULL, fcv), NULL, NULL
FROM old_saved_changes;

CREATE TABLE saved_groups (
    rank INTEGER PRIMARY KEY,
    items TEXT NOT NULL,
    related TEXT NOT NULL,
    support INTEGER NOT NULL,
    expected_support REAL NOT NULL
);

CREATE TABLE group_search (
    raised_to REAL,
    n_aside INTEGER NOT NULL,
    counted TEXT NOT NULL,
    checksum INTEGER NOT NULL
);

CREATE TABLE pair_shortlists (
    id INTEGER NOT NULL PRIMARY KEY,
    checksum INTEGER NOT NULL,
    arrays BLOB NOT NULL
);

CREATE TABLE check_lists (
    name TEXT NOT NULL PRIMARY KEY,
    alpha REAL NOT NULL,
    correction TEXT NOT NULL,
    adjust TEXT NOT NULL,
    checksum INTEGER
);
INSERT INTO check_lists SELECT *, 'size', NULL FROM old_check_lists;

CREATE TABLE saved_checks (
    name TEXT NOT NULL REFERENCES check_lists (name),
    position INTEGER NOT NULL,
    items TEXT NOT NULL,
    support INTEGER NOT NULL,
    expected_support REAL,
    lift REAL,
    leverage REAL,
    p_value REAL NOT NULL,
    log10_p REAL NOT NULL,
    alpha REAL NOT NULL,
    productive INTEGER NOT NULL,
    non_redundant INTEGER NOT NULL,
    weakest TEXT NOT NULL,
    subset_supports BLOB NOT NULL,
    adjusted_expected REAL,
    adjusted_log10_p REAL,
    adjusted_significant INTEGER NOT NULL,
    odds_ratio REAL,
    odds_ratio_low REAL,
    odds_ratio_high REAL,
    asked TEXT,
    PRIMARY KEY (name, position)
);
INSERT INTO saved_checks SELECT *, NULL, NULL, 0, NULL, NULL, NULL, NULL FROM old_saved_checks
"""

_BRANCHES = """
FROM items own CROSS JOIN pair_supports b ON b.item = own.id
CROSS JOIN json_each(b.partners) s CROSS JOIN json_each(s.value) p
JOIN items other ON other.id = p.value"""

_NAMES = """(SELECT json_group_array(name) FROM (
    SELECT i.name FROM json_each(n.ids) e
    LEFT JOIN fcv_tree_kits k ON k.analysis_id = n.analysis_id AND k.representative = e.value
    CROSS JOIN items i ON i.id = coalesce(k.item, e.value) {} ORDER BY i.name))"""

_NEW_VIEWS = f"""
-- Two halves, so that looking up a user's own id can use its index.
CREATE VIEW transaction_items AS
SELECT t.user_id AS transaction_id, i.name AS item, i.label, datetime(t.date, 'unixepoch') AS date,
       (SELECT name FROM batches WHERE id = t.batch_id) AS batch, t.id AS row_id
FROM transactions t CROSS JOIN json_each(t.items) e CROSS JOIN items i ON i.id = e.value
WHERE t.user_id IS NOT NULL
UNION ALL
SELECT CAST(t.id AS TEXT), i.name, i.label, datetime(t.date, 'unixepoch'), b.name, t.id
FROM batches b CROSS JOIN transactions t ON t.id BETWEEN b.first_row AND b.last_row
CROSS JOIN json_each(t.items) e CROSS JOIN items i ON i.id = e.value
WHERE NOT b.has_ids;

CREATE VIEW transaction_attributes AS
SELECT CAST(coalesce(t.user_id, t.id) AS TEXT) AS transaction_id, v.key, v.value, t.id AS row_id
FROM transactions t CROSS JOIN json_each(t.attributes) e
CROSS JOIN attribute_values v ON v.id = e.value;

CREATE VIEW item_categories AS SELECT item, level, category FROM categories;

CREATE VIEW analyses AS
SELECT p.measure, m.threshold, m.target AS asked, t.threshold AS complete_down_to,
       p.threshold AS pair_threshold, p.min_support, p.max_size, p.without_items, m.max_itemsets,
       (SELECT n_transactions FROM store_state) AS n_transactions, p.updated_at
FROM saved_analyses p
LEFT JOIN saved_analyses t ON t.measure = p.measure AND t.kind = 'tree'
LEFT JOIN saved_analyses m ON m.measure = p.measure AND m.kind = 'mfci'
WHERE p.kind = 'pairs';

CREATE VIEW pairs AS
SELECT a.measure, one.name AS item_a, other.name AS item_b, c.support, c.correlation,
       one.label AS label_a, other.label AS label_b, c.beyond_size
FROM pair_correlations c
JOIN saved_analyses a ON a.id = c.analysis_id
JOIN items one ON one.id = c.item_a
JOIN items other ON other.id = c.item_b;

-- Either item of a pair may own its branch, and a correlated pair may have found no room there.
CREATE VIEW pair_counts AS
SELECT own.name AS item_a, other.name AS item_b, CAST(s.key AS INTEGER) AS support {_BRANCHES}
WHERE own.name < other.name
UNION ALL
SELECT other.name, own.name, CAST(s.key AS INTEGER) {_BRANCHES}
WHERE own.name > other.name
UNION ALL
SELECT one.name, other.name, c.support
FROM pair_correlations c JOIN items one ON one.id = c.item_a JOIN items other ON other.id = c.item_b
WHERE NOT EXISTS (
    SELECT 1 FROM pair_supports b
    WHERE b.item = iif((one.support, other.id) < (other.support, one.id), one.id, other.id)
      AND (c.support >= b.floor OR one.id + other.id - b.item IN (
          SELECT value FROM json_each(b.partners, '$."' || c.support || '"')))
) AND NOT EXISTS (
    SELECT 1 FROM pair_correlations d
    WHERE d.item_a = c.item_a AND d.item_b = c.item_b AND +d.analysis_id < c.analysis_id
);

CREATE VIEW itemsets AS
SELECT a.measure, t.id AS itemset_id, t.items, json_array_length(t.items) AS size, t.support,
       t.correlation, t.fcv, t.superset_fcv,
       coalesce(t.beyond_fcv >= m.threshold OR (t.fcv < m.threshold AND t.beyond_fcv IS NOT NULL),
                t.beyond_fcv IS NOT NULL) AS truncated,
       t.beyond_fcv, t.beyond_size
FROM saved_analyses a JOIN fcv_tree t ON t.analysis_id = a.id
LEFT JOIN saved_analyses m ON m.measure = a.measure AND m.kind = 'mfci';

CREATE VIEW itemset_items AS
SELECT t.id AS itemset_id, e.value AS item FROM fcv_tree t, json_each(t.items) e;

CREATE VIEW mfci AS
SELECT i.* FROM saved_analyses a CROSS JOIN itemsets i ON i.measure = a.measure
WHERE a.kind = 'mfci' AND i.fcv >= a.threshold
  AND (i.superset_fcv IS NULL OR i.superset_fcv < a.threshold);

-- A node's path in the JSON is its items. It names the row of fcv_tree that has its FCV.
CREATE VIEW tree_nodes AS
SELECT n.measure, {_NAMES.format("")} AS items,
       nullif({_NAMES.format("WHERE e.key < json_array_length(n.ids) - 1")}, '[]') AS parent,
       n.support, f.fcv
FROM (
    SELECT a.measure, a.id AS analysis_id, json_extract(j.value, '$[0]') AS support,
           '[' || replace(replace(substr(j.fullkey, 3), '"', ''), '[2].', ',') || ']' AS ids,
           nullif(json_extract(j.value, '$[1]'), 0) - 1
           + (SELECT id FROM fcv_tree WHERE analysis_id = a.id ORDER BY fcv DESC, id) AS itemset_id
    FROM saved_analyses a CROSS JOIN fcv_tree_nodes s ON s.analysis_id = a.id
    CROSS JOIN json_tree(s.nodes) j WHERE j.type = 'array'
) n CROSS JOIN fcv_tree f ON f.id = n.itemset_id;

CREATE VIEW changes AS
SELECT a.measure, c.items, c.change, c.support, c.fcv, c.threshold, c.previous_support,
       c.previous_fcv, c.related, c.notable
FROM saved_changes c JOIN saved_analyses a ON a.id = c.analysis_id;

CREATE VIEW item_groups AS
SELECT items, related, support, expected_support, support / expected_support AS lift, rank
FROM saved_groups;

CREATE VIEW checks AS
SELECT name, items, support, expected_support, lift, leverage, p_value, log10_p, alpha,
       productive, non_redundant, weakest, position, adjusted_expected, adjusted_log10_p,
       adjusted_significant, odds_ratio, odds_ratio_low, odds_ratio_high
FROM saved_checks
"""


def _resolved(folder: str, file: str, part: int) -> str:
    """Return the folder (0) or the name (1) of the file that a path leads to."""
    path = os.path.realpath(os.path.join(folder, file))
    known = os.path.split(path) if os.path.isabs(folder) else (folder, file)
    return known[part].encode(errors="replace").decode()


def _specification(reading: str) -> str:
    """Return what format 0001 remembered of its files, under the names that it has now."""
    old = json.loads(reading)
    new = {key: value for key, value in old.items() if key not in ("within", "spaced_names")}
    if old.get("layout") == "baskets" and "within" in old:
        new["item_separator"] = old["within"]
    if old.get("spaced_names") and not old.get("spmf"):
        new.setdefault("separator", ",")
    new |= {key: "none" for key in ("separator", "item_separator") if new.get(key) == "\x1f"}
    return json.dumps(new)


def upgrade() -> None:
    connection = op.get_bind().connection
    connection.create_function("resolved", 3, _resolved)
    connection.create_function("specification", 1, _specification)
    # Tables wait outside the file, so that their new form can take the pages of the old.
    statements = [
        *(f"DROP VIEW {view}" for view in _VIEWS.split()),
        *(f"CREATE TEMP TABLE old_{table} AS SELECT * FROM {table}" for table in _CARRIED.split()),
        *(f"DROP TABLE {table}" for table in f"{_CARRIED} {_DROPPED}".split()),
        *_TABLES.split(";"),
        *(f"DROP TABLE old_{table}" for table in _CARRIED.split()),
        *_NEW_VIEWS.split(";"),
    ]
    for statement in statements:
        connection.execute(statement)
