"""The first format. docs/sql.md describes every table and view."""

from alembic import op

revision = "0001"
down_revision = None

_SCHEMA = """
CREATE TABLE store_state (
    n_transactions INTEGER NOT NULL DEFAULT 0,
    n_entries INTEGER NOT NULL DEFAULT 0,
    last_row INTEGER NOT NULL DEFAULT 0,
    data_version INTEGER NOT NULL DEFAULT 0,
    rewrite_version INTEGER NOT NULL DEFAULT 0,
    catalog_version INTEGER NOT NULL DEFAULT 0,
    reading TEXT NOT NULL DEFAULT '{}',
    on_existing TEXT,
    keep_days INTEGER,
    expired_before INTEGER
);
INSERT INTO store_state DEFAULT VALUES;

CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    support INTEGER NOT NULL DEFAULT 0,
    label TEXT
);
CREATE UNIQUE INDEX items_by_name ON items (name);
CREATE INDEX items_by_label ON items (label) WHERE label IS NOT NULL;
CREATE INDEX items_by_lower_name ON items (lower(name)) WHERE name <> lower(name);

CREATE TABLE item_labels (
    item TEXT NOT NULL,
    label TEXT NOT NULL,
    uses INTEGER NOT NULL DEFAULT 0,
    listed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (item, label)
) WITHOUT ROWID;

CREATE TABLE batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    file TEXT,
    digest TEXT NOT NULL,
    has_ids INTEGER NOT NULL,
    n_read INTEGER NOT NULL,
    n_transactions INTEGER NOT NULL,
    first_row INTEGER NOT NULL,
    last_row INTEGER NOT NULL,
    added_at TEXT NOT NULL
);
CREATE INDEX batches_by_name ON batches (name);
CREATE INDEX batches_by_digest ON batches (digest);

CREATE TABLE batch_files (
    file TEXT NOT NULL,
    folder TEXT NOT NULL,
    batch_id INTEGER NOT NULL,
    UNIQUE (file, folder, batch_id)
);

CREATE TABLE batch_overlaps (
    batch_id INTEGER NOT NULL,
    earlier_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    PRIMARY KEY (batch_id, earlier_id, kind)
) WITHOUT ROWID;

CREATE TABLE transactions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    batch_id INTEGER NOT NULL,
    user_id TEXT,
    date INTEGER,
    items TEXT NOT NULL
);
CREATE INDEX transactions_by_user_id ON transactions (user_id) WHERE user_id IS NOT NULL;
CREATE INDEX transactions_by_date ON transactions (date) WHERE date IS NOT NULL;

CREATE TABLE saved_analyses (
    measure TEXT PRIMARY KEY,
    min_support NOT NULL,
    max_size INTEGER,
    without_items TEXT NOT NULL,
    max_itemsets INTEGER,
    asked,
    threshold REAL,
    complete_down_to REAL,
    pair_asked REAL,
    pair_threshold REAL NOT NULL,
    n_transactions INTEGER NOT NULL,
    updated_at TEXT NOT NULL,
    id INTEGER NOT NULL UNIQUE
);

CREATE TABLE counted_pairs (
    items BLOB NOT NULL,
    partners BLOB NOT NULL,
    supports BLOB NOT NULL,
    floors BLOB NOT NULL
);

CREATE TABLE pair_supports (
    item_a INTEGER NOT NULL,
    item_b INTEGER NOT NULL,
    support INTEGER NOT NULL,
    PRIMARY KEY (item_a, item_b)
) WITHOUT ROWID;
CREATE INDEX pair_supports_by_item_b ON pair_supports (item_b);

CREATE TABLE pair_correlations (
    analysis_id INTEGER NOT NULL,
    item_a INTEGER NOT NULL,
    item_b INTEGER NOT NULL,
    correlation REAL NOT NULL,
    PRIMARY KEY (item_a, item_b, analysis_id)
) WITHOUT ROWID;
CREATE INDEX pair_correlations_by_value ON pair_correlations (analysis_id, correlation);

CREATE TABLE fcv_tree (
    id INTEGER PRIMARY KEY,
    analysis_id INTEGER NOT NULL,
    items TEXT NOT NULL,
    support INTEGER NOT NULL,
    correlation REAL NOT NULL,
    fcv REAL NOT NULL,
    superset_fcv REAL,
    beyond_fcv REAL
);
CREATE INDEX fcv_tree_by_fcv ON fcv_tree (analysis_id, fcv DESC);

CREATE TABLE fcv_tree_levels (
    analysis_id INTEGER NOT NULL,
    size INTEGER NOT NULL,
    parents BLOB NOT NULL,
    items BLOB NOT NULL,
    supports BLOB NOT NULL,
    PRIMARY KEY (analysis_id, size)
);

CREATE TABLE saved_changes (
    analysis_id INTEGER NOT NULL,
    threshold REAL NOT NULL,
    items TEXT NOT NULL,
    change TEXT NOT NULL,
    support INTEGER NOT NULL,
    fcv REAL NOT NULL
);

CREATE TABLE check_lists (
    name TEXT PRIMARY KEY,
    alpha REAL NOT NULL,
    correction TEXT NOT NULL
);

CREATE TABLE saved_checks (
    name TEXT NOT NULL,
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
    PRIMARY KEY (name, position)
);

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

CREATE VIEW analyses AS
SELECT measure, threshold, asked, complete_down_to, pair_threshold, min_support, max_size,
       without_items, max_itemsets, n_transactions, updated_at
FROM saved_analyses;

CREATE VIEW pairs AS
SELECT a.measure, one.name AS item_a, other.name AS item_b, s.support, c.correlation,
       one.label AS label_a, other.label AS label_b
FROM pair_correlations c
JOIN saved_analyses a ON a.id = c.analysis_id
JOIN pair_supports s ON s.item_a = c.item_a AND s.item_b = c.item_b
JOIN items one ON one.id = s.item_a
JOIN items other ON other.id = s.item_b;

CREATE VIEW itemsets AS
SELECT a.measure, t.id AS itemset_id, t.items, json_array_length(t.items) AS size, t.support,
       t.correlation, t.fcv, t.superset_fcv,
       coalesce(t.beyond_fcv >= a.threshold OR (t.fcv < a.threshold AND t.beyond_fcv IS NOT NULL),
                t.beyond_fcv IS NOT NULL) AS truncated,
       t.beyond_fcv
FROM saved_analyses a JOIN fcv_tree t ON t.analysis_id = a.id;

CREATE VIEW itemset_items AS
SELECT t.id AS itemset_id, e.value AS item FROM fcv_tree t, json_each(t.items) e;

CREATE VIEW mfci AS
SELECT i.* FROM saved_analyses a CROSS JOIN itemsets i ON i.measure = a.measure
WHERE i.fcv >= a.threshold AND (i.superset_fcv IS NULL OR i.superset_fcv < a.threshold);

CREATE VIEW changes AS
SELECT a.measure, c.items, c.change, c.support, c.fcv, c.threshold
FROM saved_changes c JOIN saved_analyses a ON a.id = c.analysis_id;

CREATE VIEW checks AS
SELECT name, items, support, expected_support, lift, leverage, p_value, log10_p, alpha,
       productive, non_redundant, weakest, position
FROM saved_checks
"""


def upgrade() -> None:
    connection = op.get_bind()
    # "IDPI" in ASCII marks the file as ours.
    connection.exec_driver_sql("PRAGMA application_id = 1229213769")
    for statement in _SCHEMA.split(";"):
        connection.exec_driver_sql(statement)
