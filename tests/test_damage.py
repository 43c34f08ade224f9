"""Damaged saved work is recounted or refused, and `verify` finds it."""

import random
import shutil
import sqlite3
import struct

import pytest
from samples import execute, near_kit, random_baskets, store_of

from idpi_store import Store, StoreError

NIGHT = [["a", "b", "c"], ["tea", "milk"]] * 9


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "s.db"
    with store_of(random_baskets(5, n=400) + near_kit(4, 300), path) as store:
        store.mine(2)
        store.check_many([["a", "b", "c"], ["a", "d"]], save="watch")
        store.add([["p", "q"]] * 20)
    return path


def answers(path):
    """Return what each use of a store gives, or None where it is refused."""

    def night(store):
        store.add(NIGHT)
        views = ("mfci", "pairs", "checks", "changes")
        return [sorted(map(repr, store.sql(f"SELECT * FROM {view}"))) for view in views]

    found = []
    for use in (
        Store.mine,
        Store.changes,
        lambda store: store.mine(9),
        lambda store: store.pairs(3),
        lambda store: store.mine(1, max_size=3),
        lambda store: store.pairs(1, measure="chi-square"),
        lambda store: store.check_many([["a", "b"], ["tea", "milk"]]),
        night,
    ):
        try:
            with Store(shutil.copy(path, path.with_name("used.db"))) as store:
                found.append(list(use(store)))
        except StoreError as error:
            assert "damaged" in str(error)  # noqa: PT017
            found.append(None)
    return found


def flipped(value, rng):
    if isinstance(value, int):
        return value ^ 1 << rng.choice([0, 1, 5, 30, 62])
    data = struct.pack("d", value) if isinstance(value, float) else value
    data = bytearray(data.encode() if isinstance(data, str) else data)
    data[rng.randrange(len(data))] ^= 1 << rng.randrange(7)
    if isinstance(value, float):
        return struct.unpack("d", data)[0]
    return data.decode() if isinstance(value, str) else bytes(data)


COLUMNS = {
    "store_state": "n_transactions n_entries last_row reading entries_checksum",
    "items": "support",
    "pair_supports": "item floor n_pairs partners partners partners",
    "pair_correlations": "item_a item_b support correlation",
    "saved_analyses": "min_support without_items threshold measure",
    "fcv_tree": "items support fcv correlation",
    "fcv_tree_nodes": "nodes nodes nodes",
    "saved_changes": "items support",
    "check_lists": "alpha correction",
    "saved_checks": "items subset_supports",
}


@pytest.mark.parametrize("table", COLUMNS)
def test_a_flipped_bit_never_gives_a_wrong_answer(sound, tmp_path, table):
    rng, right = random.Random(table), answers(shutil.copy(sound, tmp_path / "s.db"))
    assert None not in right
    for column in COLUMNS[table].split():
        path = shutil.copy(sound, tmp_path / "s.db")
        with sqlite3.connect(path) as connection:
            (value,) = rng.choice(connection.execute(f"SELECT {column} FROM {table}").fetchall())
            change = f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?"
            connection.execute(change, [flipped(value, rng), value])
        connection.close()
        for found, expected in zip(answers(path), right, strict=True):
            assert found in (expected, None), column
        with pytest.raises(StoreError), Store(path) as store:
            store.verify()


def test_damaged_counts_are_recounted_by_the_next_update(sound, tmp_path):
    path = shutil.copy(sound, tmp_path / "s.db")
    right = answers(path)
    execute(path, "UPDATE pair_supports SET partners = replace(partners, '1', '9') WHERE item % 2")
    execute(path, "UPDATE fcv_tree_nodes SET nodes = replace(nodes, '1', '9')")
    assert answers(path) == right
    with Store(path) as store:
        store.add(NIGHT)
        assert store.verify().ok


@pytest.mark.parametrize("table", ["saved_analyses", "fcv_tree", "saved_checks"])
def test_forgetting_what_is_damaged_lets_updates_go_on(sound, tmp_path, table):
    path = shutil.copy(sound, tmp_path / "s.db")
    column = {"saved_analyses": "without_items"}.get(table, "items")
    execute(path, f"UPDATE {table} SET {column} = '['")
    with Store(path) as store:
        with pytest.raises(StoreError, match=r"`forget\((measure|check)=") as caught:
            store.add(NIGHT)
        store.forget(
            **{"check": "watch"}
            if "watch" in str(caught.value)
            else {"measure": "likelihood-ratio"}
        )
        assert store.add(NIGHT).added == len(NIGHT)
        assert store.verify().ok


@pytest.mark.parametrize(
    ("tampering", "named"),
    [
        ("UPDATE pair_supports SET partners = '{}' WHERE item % 2", "pair_supports"),
        ("UPDATE pair_correlations SET correlation = correlation * 1.001", "pair_correlations"),
        ("DELETE FROM pair_correlations WHERE item_a % 2", "pair_correlations"),
        ("UPDATE fcv_tree SET superset_fcv = fcv WHERE id % 2", "fcv_tree"),
        ("DELETE FROM fcv_tree WHERE id % 5 = 0", "fcv_tree"),
        ("DELETE FROM fcv_tree_nodes", "fcv_tree_nodes"),
        ("DELETE FROM fcv_tree_kits", "fcv_tree_kits"),
        ("DELETE FROM saved_analyses WHERE kind = 'tree'", "fcv_tree"),
        ("UPDATE saved_checks SET support = 0, productive = NOT productive", "watch"),
        ("DELETE FROM saved_checks WHERE position = 1", "watch"),
        ("DELETE FROM saved_checks", "watch"),
        ("DELETE FROM check_lists", "saved_checks"),
        ("UPDATE saved_changes SET change = 'lost'", "saved_changes"),
        ("INSERT INTO saved_changes SELECT * FROM saved_changes", "saved_changes"),
        ("DELETE FROM saved_changes", "saved_changes"),
        ("UPDATE store_state SET reading = '{'", "store_state"),
        ("UPDATE items SET support = support + 1 WHERE name = 'a'", 'item "a"'),
        ("UPDATE transactions SET items = '[]' WHERE id < 9", "totals"),
        ("UPDATE transactions SET items = '[777]' WHERE id = 1", "damaged"),
        ("UPDATE transactions SET items = 'oops' WHERE id = 1", "JSON"),
        ("DELETE FROM transactions WHERE id = 5", "batch"),
    ],
)
def test_verify_catches_a_tampered_row(sound, tmp_path, tampering, named):
    path = shutil.copy(sound, tmp_path / "s.db")
    with Store(path) as store:
        assert store.verify().ok
        execute(path, tampering)
        with pytest.raises(StoreError, match=named):
            store.verify()
