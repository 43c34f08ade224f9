"""The tables. The migrations create them and the views, and docs/sql.md describes both.

Foreign keys are checked by `verify` and not on each write: enforcing them makes SQLite scan
all transactions to drop a batch, and delete saved rows one by one.
"""

from typing import Any

from sqlalchemy import (
    REAL,
    Column,
    Computed,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.types import UserDefinedType

metadata = MetaData()


class _AsGiven(UserDefinedType[Any]):
    """SQLite's BLOB affinity, under which the count 1 and the share 1.0 stay apart."""

    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return "BLOB"


def _required(name: str, kind: Any, *more: Any, default: str | None = None) -> Column[Any]:
    value = None if default is None else text(default)
    return Column(name, kind, *more, nullable=False, server_default=value)


def _key(name: str, kind: Any, *more: Any) -> Column[Any]:
    return Column(name, kind, *more, primary_key=True)


store_state = Table(
    "store_state",
    metadata,
    _required("n_transactions", Integer),
    _required("n_entries", Integer),
    _required("last_row", Integer),
    _required("data_version", Integer),
    _required("rewrite_version", Integer),
    _required("catalog_version", Integer),
    _required("reading", Text),
    Column("on_existing", Text),
    Column("keep_days", Integer),
    Column("expired_before", Integer),
    _required("entries_checksum", Integer),
    _required("basket_sizes", Text),
    Column("checksum", Integer),
    # These vouch for other tables and are tested against them, so the checksum leaves them out.
    _required("n_item_ids", Integer),
    _required("names_checksum", Integer),
    _required("labels_checksum", Integer),
    _required("categories_checksum", Integer),
    _required("values_checksum", Integer),
    _required("saved_work", Text),
)

items = Table(
    "items",
    metadata,
    _key("id", Integer),
    _required("name", Text),
    _required("support", Integer, default="0"),
    Column("label", Text),
    Index("items_by_name", "name", unique=True),
    Index("items_by_label", "label", sqlite_where=text("label IS NOT NULL")),
)
Index("items_by_any_case", items.c.name.collate("NOCASE"), sqlite_where=text("name <> lower(name)"))

# Labels and categories go by name, since they may be given for items that are yet to come.
item_labels = Table(
    "item_labels",
    metadata,
    _key("item", Text),
    _key("label", Text),
    _required("uses", Integer, default="0"),
    _required("listed", Integer, default="0"),
    sqlite_with_rowid=False,
)

categories = Table(
    "categories",
    metadata,
    _key("level", Text),
    _key("item", Text),
    _required("category", Text),
    sqlite_with_rowid=False,
)

attribute_values = Table(
    "attribute_values",
    metadata,
    _key("id", Integer),
    _required("key", Text),
    _required("value", Text),
    UniqueConstraint("key", "value"),
)

batches = Table(
    "batches",
    metadata,
    _key("id", Integer),
    _required("name", Text),
    Column("file", Text),
    _required("digest", Text),
    _required("has_ids", Integer),
    _required("n_read", Integer),
    _required("n_transactions", Integer),
    _required("first_row", Integer),
    _required("last_row", Integer),
    _required("added_at", Text),
    Column("checksum", Integer),
    Index("batches_by_name", "name"),
    Index("batches_by_digest", "digest"),
    sqlite_autoincrement=True,
)

batch_files = Table(
    "batch_files",
    metadata,
    _required("file", Text),
    _required("folder", Text),
    _required("batch_id", Integer, ForeignKey("batches.id")),
    Column("checksum", Integer),
    UniqueConstraint("file", "folder", "batch_id"),
)

batch_overlaps = Table(
    "batch_overlaps",
    metadata,
    _key("batch_id", Integer, ForeignKey("batches.id")),
    # The earlier batch may since have been dropped.
    _key("earlier_id", Integer),
    _key("kind", Text),
    Column("checksum", Integer),
    sqlite_with_rowid=False,
)

transactions = Table(
    "transactions",
    metadata,
    _key("id", Integer),
    _required("batch_id", Integer, ForeignKey("batches.id")),
    # The user's id, as an integer where that spells the same in half the bytes.
    Column("compact_id", _AsGiven),
    Column("date", Integer),
    _required("items", Text),
    Column("attributes", Text),
    Column("user_id", Text, Computed("compact_id")),
    Index("transactions_by_user_id", "user_id", sqlite_where=text("user_id IS NOT NULL")),
    Index("transactions_by_date", "date", sqlite_where=text("date IS NOT NULL")),
    sqlite_autoincrement=True,
)

transaction_blocks = Table(
    "transaction_blocks",
    metadata,
    _key("block", Integer),
    _required("checksums", LargeBinary),
    _required("sizes", LargeBinary),
    _required("dates", LargeBinary),
    _required("attributes", LargeBinary),
    _required("checksum", Integer),
)

item_segments = Table(
    "item_segments",
    metadata,
    _key("first_row", Integer),
    _required("last_row", Integer),
    _required("n_entries", Integer),
    _required("first_page", Integer),
    _required("first_items", LargeBinary),
    _required("checksum", Integer),
)

item_positions = Table(
    "item_positions",
    metadata,
    _key("id", Integer),
    _required("positions", LargeBinary),
    _required("checksum", Integer),
)

pair_supports = Table(
    "pair_supports",
    metadata,
    _key("item", Integer, ForeignKey("items.id")),
    _required("floor", Integer),
    _required("n_pairs", Integer),
    _required("checksum", Integer),
    _required("partners", Text),
)

saved_analyses = Table(
    "saved_analyses",
    metadata,
    _key("id", Integer),
    _required("measure", Text),
    _required("kind", Text),
    _required("min_support", _AsGiven),
    Column("max_size", Integer),
    _required("without_items", Text),
    Column("max_itemsets", Integer),
    Column("target", _AsGiven),
    _required("threshold", REAL),
    _required("updated_at", Text),
    Column("rows_checksum", Integer),
    Column("checksum", Integer),
    UniqueConstraint("measure", "kind"),
)

pair_correlations = Table(
    "pair_correlations",
    metadata,
    _key("analysis_id", Integer, ForeignKey("saved_analyses.id")),
    _key("correlation", REAL),
    _key("item_a", Integer, ForeignKey("items.id")),
    _key("item_b", Integer, ForeignKey("items.id")),
    _required("support", Integer),
    _required("beyond_size", Integer),
    _required("checksum", Integer),
    Index("pair_correlations_by_item_a", "item_a", "item_b"),
    Index("pair_correlations_by_item_b", "item_b"),
    sqlite_with_rowid=False,
)

fcv_tree = Table(
    "fcv_tree",
    metadata,
    _key("id", Integer),
    _required("analysis_id", Integer, ForeignKey("saved_analyses.id")),
    _required("items", Text),
    _required("support", Integer),
    _required("correlation", REAL),
    _required("fcv", REAL),
    Column("superset_fcv", REAL),
    Column("beyond_fcv", REAL),
    _required("beyond_size", Integer),
    _required("checksum", Integer),
    Index("fcv_tree_by_fcv", "analysis_id", text("fcv DESC")),
)

fcv_tree_nodes = Table(
    "fcv_tree_nodes",
    metadata,
    _required("analysis_id", Integer, ForeignKey("saved_analyses.id")),
    _required("checksum", Integer),
    _required("nodes", Text),
)

fcv_tree_kits = Table(
    "fcv_tree_kits",
    metadata,
    _key("analysis_id", Integer, ForeignKey("saved_analyses.id")),
    _key("representative", Integer, ForeignKey("items.id")),
    _key("item", Integer, ForeignKey("items.id")),
    sqlite_with_rowid=False,
)

saved_changes = Table(
    "saved_changes",
    metadata,
    _required("analysis_id", Integer, ForeignKey("saved_analyses.id")),
    _required("threshold", REAL),
    _required("items", Text),
    _required("change", Text),
    _required("support", Integer),
    Column("fcv", REAL),
    Column("previous_support", Integer),
    Column("previous_fcv", REAL),
    Column("related", Text),
    Column("notable", Integer),
)

saved_groups = Table(
    "saved_groups",
    metadata,
    _key("rank", Integer),
    _required("items", Text),
    _required("related", Text),
    _required("support", Integer),
    _required("expected_support", REAL),
)

group_search = Table(
    "group_search",
    metadata,
    Column("raised_to", REAL),
    _required("n_aside", Integer),
    _required("counted", Text),
    _required("checksum", Integer),
)

pair_shortlists = Table(
    "pair_shortlists",
    metadata,
    _key("id", Integer),
    _required("checksum", Integer),
    _required("arrays", LargeBinary),
)

check_lists = Table(
    "check_lists",
    metadata,
    _key("name", Text),
    _required("alpha", REAL),
    _required("correction", Text),
    _required("adjust", Text),
    Column("checksum", Integer),
)

saved_checks = Table(
    "saved_checks",
    metadata,
    _key("name", Text, ForeignKey("check_lists.name")),
    _key("position", Integer),
    _required("items", Text),
    _required("support", Integer),
    Column("expected_support", REAL),
    Column("lift", REAL),
    Column("leverage", REAL),
    _required("p_value", REAL),
    _required("log10_p", REAL),
    _required("alpha", REAL),
    _required("productive", Integer),
    _required("non_redundant", Integer),
    _required("weakest", Text),
    _required("subset_supports", LargeBinary),
    Column("adjusted_expected", REAL),
    Column("adjusted_log10_p", REAL),
    _required("adjusted_significant", Integer),
    Column("odds_ratio", REAL),
    Column("odds_ratio_low", REAL),
    Column("odds_ratio_high", REAL),
    Column("asked", Text),
)
