"""Updates beyond memory, with the limits made small: they store just what others do."""

import gzip
import json
import random
import sqlite3
import tempfile

import pytest
from reading import delimited
from samples import execute, random_baskets
from test_large_stores import rows_of, sparse_baskets
from test_selections import COLUMNS, frame, random_orders
from typer.testing import CliRunner

from idpi_store import BudgetError, InputError, Store, StoreError
from idpi_store.base import memory, spool
from idpi_store.cli.main import app
from idpi_store.datasets import batch
from idpi_store.readers.cells import Values
from idpi_store.readers.formats import streams
from idpi_store.readers.formats.tokens import Vocabulary
from idpi_store.storage import item_positions

LONG = {"transaction": "id", "item": "item"}
TABLES = {
    "transactions": "*",
    "transaction_blocks": "*",
    "items": "*",
    "attribute_values": "*",
    "item_positions": "*",
    "batch_overlaps": "*",
    "batches": "id, name, digest, n_read, n_transactions, first_row, last_row",
    "store_state": "n_transactions, n_entries, basket_sizes, data_version, entries_checksum",
}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(item_positions, "SEGMENT", 300)
    monkeypatch.setattr(memory, "SMALLEST_PART", 400)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 3000)


class Twins:
    """A store with ample memory and one with none, which must never differ."""

    def __init__(self, folder):
        self.ample, self.tight = Store(folder / "ample.db"), Store(folder / "tight.db", memory=1)

    def both(self, method, *arguments, **options):
        expected = self._outcome(self.ample, method, arguments, options)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(spool, "PIECE", 70)
            assert self._outcome(self.tight, method, arguments, options) == expected
        for table, columns in TABLES.items():
            sql = f"SELECT {columns} FROM {table}"
            assert execute(self.tight.path, sql) == execute(self.ample.path, sql)
        assert self.tight.verify().ok
        return expected

    @staticmethod
    def _outcome(store, method, arguments, options):
        try:
            return getattr(store, method)(*arguments, **options)
        except InputError as error:
            return str(error)


@pytest.fixture
def twins(tmp_path):
    stores = Twins(tmp_path)
    with stores.ample, stores.tight:
        yield stores


def held(store):
    listed = execute(store.path, "SELECT user_id, items FROM transactions ORDER BY id")
    names = dict(execute(store.path, "SELECT id, name FROM items"))
    return [(key, {names[item] for item in json.loads(items)}) for key, items in listed]


@pytest.mark.parametrize("order", ["rising", "falling", "shuffled", "shuffled at the end"])
@pytest.mark.parametrize("kind", ["csv", "gzip", "database"])
def test_long_rows_in_any_order(order, kind, twins, tmp_path):
    baskets = random_baskets(1, 600)
    rows = [(str(key), item) for key, basket in enumerate(baskets) for item in basket]
    rows += [("600", f"rare {at}") for at in range(900)]
    cut = {"shuffled": 0, "shuffled at the end": len(rows) // 2}.get(order, len(rows))
    rows[cut:] = random.Random(1).sample(rows[cut:], len(rows) - cut)
    rows = rows[:: -1 if order == "falling" else 1]
    text, file = delimited([("id", "item"), *rows]).encode(), tmp_path / "orders"
    sources, options = [file], LONG
    if kind == "database":
        with sqlite3.connect(file) as connection:
            connection.execute("CREATE TABLE lines (id, item)")
            connection.executemany("INSERT INTO lines VALUES (?, ?)", rows)
        connection.close()
        sources, options = (
            [],
            LONG | {"database": f"sqlite:///{file}", "query": "SELECT * FROM lines"},
        )
    else:
        file.write_bytes(gzip.compress(text) if kind == "gzip" else text)
    twins.both("add", *sources, **options)
    expected = {}
    for key, item in rows:
        expected.setdefault(key, set()).add(item)
    assert held(twins.tight) == list(expected.items())
    assert "same content" in twins.both("add", *sources, **options).notes[-1]


def test_a_file_of_baskets_that_grows_even_within_a_line(twins, tmp_path):
    baskets = [{f"item{item}" for item in basket} for basket in sparse_baskets(1, 900) if basket]
    text, file = delimited(map(sorted, baskets)), tmp_path / "log.csv"
    for length in text.index("\n", 5000) + 1, text.index("\n", 9000) - 1, len(text):
        file.write_text(text[:length])
        update = twins.both("add", file, layout="baskets")
    assert update.replaced == 1
    assert held(twins.tight) == [(None, basket) for basket in baskets]


def test_standard_input_and_a_dry_run(tmp_path):
    baskets, path = [each for each in random_baskets(2, 500) if each], tmp_path / "shop.db"
    words = ["add", str(path), "-", "--layout", "baskets", "--memory", "1MB"]
    tried = CliRunner().invoke(app, [*words, "--dry-run"], input=delimited(baskets))
    assert f"Would add {len(baskets)} " in tried.output
    assert not path.exists()
    CliRunner().invoke(app, words, input=delimited(baskets))
    with Store(path) as store:
        assert held(store) == [(None, set(basket)) for basket in baskets]


def test_objects_in_pieces(twins):
    baskets = sparse_baskets(3, 300)
    twins.both("add", baskets, ignore_item="0")
    twins.both("add", flags := [[at % 2 == 0, at % 3 == 0, True] for at in range(200)])
    assert [items for _, items in held(twins.tight)] == [
        *({str(item) for item in basket if item} for basket in baskets),
        *({str(at) for at in (1, 2) if row[at]} for row in flags),
    ]


@pytest.mark.parametrize("mode", ["refuse", "merge", "replace", "new"])
def test_returning_ids_windows_and_drops(mode, twins):
    first, later = random_orders(1, 300), random_orders(2, 400, 20)
    clashing = frame(later)
    later |= {key: later[key]._replace(shop=None, age=old.age) for key, old in first.items()}
    twins.both("add", frame(first), **COLUMNS, on_existing=mode)
    twins.both("add", frame(first).reverse())
    update = twins.both("add", frame(later).sample(fraction=1, shuffle=True, seed=1), keep_days=50)
    assert "such ids in all" in update if mode == "refuse" else update.removed
    twins.both("add", clashing)
    twins.both("add", frame(random_orders(3, 200, 30, prefix="p")), batch="last")
    assert twins.both("drop", batch="last").removed > 100
    assert twins.both("drop", before="2021-02-05").removed > 50


def test_saved_work_follows_batches_beyond_memory(twins, monkeypatch):
    baskets, spilled, build = sparse_baskets(5, 2400), [], batch.Spilled
    monkeypatch.setattr(batch, "Spilled", lambda *given: spilled.append(1) or build(*given))
    twins.both("add", baskets[:800])
    for store in twins.ample, twins.tight:
        store.mine(8)
        store.groups()
        store.check([30, 31], save="pair")
    for method, arguments, name in (
        ("add", [baskets[800:2350]], "huge"),
        ("add", [baskets[2350:]], "small"),
        ("drop", [], "huge"),
    ):
        twins.both(method, *arguments, batch=name)
        for question in Store.mine, Store.groups, Store.changes:
            assert rows_of(question(twins.tight)) == rows_of(question(twins.ample))
    assert len(spilled) == 2


def test_a_vocabulary_keeps_its_numbers_as_it_grows():
    rng, vocabulary, expected = random.Random(1), Vocabulary(), {}
    for length in 0, 1, 5, 300, 2, 0, 4000, 50:
        values = [
            rng.choice(["", "é", '"a,', "a long name "]) * rng.randrange(3)
            + str(rng.randrange(length))[1:]
            for _ in range(length)
        ]
        numbers = [expected.setdefault(value, len(expected)) for value in values]
        assert vocabulary.numbers(Values.of(values))[0].tolist() == numbers


def test_what_cannot_be_streamed_is_refused_and_changes_nothing(tmp_path, monkeypatch):
    baskets, document = random_baskets(1, 3000), tmp_path / "baskets.json"
    document.write_text(json.dumps([sorted(each) for each in baskets[:1000]]))
    with Store(tmp_path / "shop.db", memory="100MB") as store:
        store.add(baskets, batch="all")
        monkeypatch.setattr(memory, "LEAST_ROOM", 60_000)
        for refused, what in (
            (lambda: store.add(frame(random_orders(1, 3000)), **COLUMNS), "transactions alone"),
            (lambda: store.add(document), "unlike JSON Lines"),
            (lambda: store.drop(batch="all"), "3,000 transactions that change"),
        ):
            with pytest.raises(BudgetError, match=rf"{what}.*limit is 100MB\. Give memory='500MB'"):
                refused()
        assert store.info().n_transactions == 3000


def test_only_a_large_source_needs_the_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with Store(memory=1) as store:
        store.add(random_baskets(1, 20))
        with pytest.raises(StoreError, match=r"cannot be kept in .*missing.*Set TMPDIR"):
            store.add(random_baskets(1, 2000))
        assert store.info().n_transactions == 20
