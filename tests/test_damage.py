"""Damaged saved work is recounted or refused, and `verify` finds it."""

import random
import shutil
import sqlite3
import struct

import pytest
from samples import execute, near_kit, random_baskets, store_of

from idpi_store import Store, StoreError, UsageError

NIGHT = [["a", "b", "c"], ["tea", "milk"]] * 9


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "s.db"
    with store_of(random_baskets(5, n=400) + near_kit(4, 300), path) as store:
        store.mine(2)
        store.check_many([["a", "b", "c"], ["a", "d"]], save="watch")
        store.add([["p", "q"]] * 20)
    return path


def tampered(sound, folder, statements):
    path = shutil.copy(sound, folder / "s.db")
    for statement in statements.split(";"):
        execute(path, statement)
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
    "items": "support name",
    "pair_supports": "item floor n_pairs partners partners partners",
    "pair_correlations": "item_a item_b support correlation",
    "saved_analyses": "min_support without_items threshold measure",
    "fcv_tree": "items support fcv correlation",
    "fcv_tree_nodes": "nodes nodes nodes",
    "saved_changes": "items support",
    "check_lists": "name alpha correction",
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


@pytest.mark.parametrize(
    ("tampering", "n_analyses", "n_checks"),
    [
        ("UPDATE saved_analyses SET without_items = '['", 0, 1),
        ("UPDATE saved_analyses SET measure = 'likelihood-ratim' WHERE kind = 'tree'", 0, 1),
        ("UPDATE saved_analyses SET id = id + 64 WHERE kind = 'pairs'", 0, 1),
        ("DELETE FROM saved_analyses WHERE kind = 'mfci'; DELETE FROM saved_changes", 0, 1),
        ("UPDATE fcv_tree SET items = '['", 0, 1),
        ("UPDATE saved_checks SET items = '['", 1, 0),
        ("UPDATE check_lists SET name = 'watci'", 1, 0),
        ("DELETE FROM saved_checks; DELETE FROM check_lists", 1, 0),
        ("UPDATE store_state SET saved_work = replace(saved_work, 'watch', 'watci')", 1, 1),
    ],
)
def test_the_advised_forget_removes_just_what_is_damaged(
    sound, tmp_path, tampering, n_analyses, n_checks
):
    with Store(tampered(sound, tmp_path, tampering)) as store:
        for use in (lambda: store.add(NIGHT), store.verify):
            with pytest.raises(StoreError, match=r"`forget\(\)` with no options"):
                use()
        store.forget()
        assert (len(store.info().analyses), len(store.info().checks)) == (n_analyses, n_checks)
        assert store.add(NIGHT).added == len(NIGHT)
        assert store.verify().ok
        with pytest.raises(UsageError, match="No saved work is damaged"):
            store.forget()


def test_lost_groups_are_noticed_and_found_again(sound, tmp_path):
    with Store(path := shutil.copy(sound, tmp_path / "s.db")) as store:
        store.groups()
        execute(path, "DELETE FROM group_search")
        with pytest.raises(StoreError, match="groups"):
            store.verify()
        store.add(NIGHT)
        assert store.verify().ok
        assert store.info().n_groups is not None


def orders(path, rows):
    path.write_text(
        "id,item,title,day\n"
        + "".join(f"{i},{x},{x.upper()}!,2024-01-{d:02}\n" for i, x, d in rows)
    )
    return path


@pytest.fixture
def shop(tmp_path):
    rows = [(f"t{i}", item, 1 + i) for i in range(20) for item in ("milk", f"tea{i % 3}")]
    with Store(tmp_path / "shop.db") as store:
        file = orders(tmp_path / "a.csv", rows)
        store.add(file, transaction="id", item="item", label="title", date="day")
        yield store


@pytest.mark.parametrize(
    "change", ["items = '[0,3]'", "date = date + 1", "compact_id = 't3'", "batch_id = 2"]
)
def test_no_damaged_transaction_is_removed_merged_or_listed(shop, tmp_path, change):
    execute(shop.path, f"UPDATE transactions SET {change} WHERE user_id = 't4'")
    name = "t3" if "compact_id" in change else "t4"
    night = orders(tmp_path / "b.csv", [(name, "jam", 21)])
    uses = [
        lambda: shop.drop(batch="a.csv"),
        lambda: shop.drop(before="2024-01-09"),
        lambda: shop.add(night, on_existing="merge"),
        lambda: shop.add(night, on_existing="replace"),
        lambda: shop.add(night, on_existing="new", keep_days=3),
        lambda: shop.transactions(["milk"]),
        shop.verify,
    ]
    for use in uses:
        with pytest.raises(StoreError, match=r"damaged|failed verification"):
            use()
    assert shop.drop(transaction="t9").removed == 1


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE items SET name = 'zzz' WHERE name = 'tea1'",
        "UPDATE items SET label = 'zzz' WHERE name = 'tea1'",
        "UPDATE items SET label = NULL WHERE name = 'tea1'",
    ],
)
def test_a_changed_name_or_label_is_refused(shop, tampering):
    execute(shop.path, tampering)
    for use in (shop.items, shop.verify):
        with pytest.raises(StoreError, match="damaged"):
            use()


def test_a_flipped_bit_in_the_index_of_names_never_makes_a_second_item(tmp_path):
    names, path = [f"item{i:03}" for i in range(40)], tmp_path / "s.db"
    store_of([names], path).close()
    ((page,),) = execute(path, "SELECT rootpage FROM sqlite_master WHERE name = 'items_by_name'")
    whole, rng = path.read_bytes(), random.Random(1)
    for name in names[2:]:
        data = bytearray(whole)
        # The name is followed by the item's id.
        at = data.index(name.encode(), (page - 1) * 32768) + rng.randrange(len(name) + 1)
        data[at] ^= 1 << rng.randrange(8)
        path.write_bytes(data)
        with Store(path) as store:
            for use in (store.items, lambda name=name: store.add([[name]])):
                with pytest.raises(StoreError, match="damaged"):
                    use()


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE batches SET digest = 'x'",
        "UPDATE batches SET has_ids = 0",
        "UPDATE batches SET first_row = 0",
        "UPDATE batch_files SET file = 'b.csv'",
        "UPDATE item_labels SET label = 'x' WHERE item = 'milk'",
    ],
)
def test_verify_catches_a_changed_record_of_what_was_added(shop, tampering):
    execute(shop.path, tampering)
    with pytest.raises(StoreError, match="damaged"):
        shop.verify()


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


def test_a_batch_of_most_items_is_checked_against_all_names(tmp_path):
    names = [f"item{i}" for i in range(300)]
    with store_of([names], tmp_path / "s.db") as store:
        assert store.add([["new", *names]]).new_items == 1
        execute(store.path, "UPDATE items SET name = 'zzz' WHERE name = 'item7'")
        with pytest.raises(StoreError, match="names"):
            store.add([names])
