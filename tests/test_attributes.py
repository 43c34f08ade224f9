"""Attributes, categories and queries, from a source into the store."""

import sqlite3

import polars as pl
import pytest
from samples import SHARED, needs_real_data
from typer.testing import CliRunner

from idpi_store import InputError, Store, StoreError, UsageError
from idpi_store.cli.main import app

COLUMNS = {"transaction": "order", "item": "sku", "attribute": ["country", "till"]}


def orders(*rows):
    schema = dict.fromkeys(["order", "sku", "country", "till"], pl.String)
    return pl.DataFrame([row.split(",") for row in rows], schema, orient="row")


def attributes(store):
    rows = store.sql("SELECT transaction_id, key, value FROM transaction_attributes")
    return sorted(tuple(record.values()) for record in rows.records())


def test_attributes_are_kept_merged_and_replaced():
    store = Store()
    store.add(orders("1,tea,UK,", "1,jam,UK,", "2,tea,FR,b", "3,tea,,"), **COLUMNS)
    expected = [("1", "country", "UK"), ("2", "country", "FR"), ("2", "till", "b")]
    assert attributes(store) == expected
    store.add(orders("1,bun,,a", "2,tea,FR,", "4,jam,UK,"), on_existing="merge")
    assert attributes(store) == sorted([*expected, ("1", "till", "a"), ("4", "country", "UK")])
    with pytest.raises(InputError, match=r'transaction "2" has the country "DE", but .* "FR"'):
        store.add(orders("5,tea,UK,", "2,tea,DE,b"))
    store.add(orders("2,tea,DE,"), on_existing="replace")
    assert [row for row in attributes(store) if row[0] in "25"] == [("2", "country", "DE")]
    assert store.verify().ok


def test_files_that_differ_only_in_an_attribute_are_no_retries(tmp_path):
    store = Store()
    for name, shop in ("a", "north"), ("b", "south"), ("c", "north"):
        (path := tmp_path / f"{name}.csv").write_text(f"shop,tea,jam\n{shop},1,1\n{shop},0,1\n")
        store.add(path, layout="onehot", attribute="shop")
    assert [value for *_, value in attributes(store)] == ["north"] * 2 + ["south"] * 2


def test_a_dropped_transaction_takes_its_attributes_out_of_the_file(tmp_path):
    with Store(path := tmp_path / "shop.db") as store:
        store.add(orders("1,tea,Ruritania,", "2,tea,UK,"), **COLUMNS)
        store.drop(transaction=1)
        store.vacuum()
        assert attributes(store) == [("2", "country", "UK")]
    assert b"Ruritania" not in path.read_bytes()


def test_a_damaged_attribute_fails_verification(tmp_path):
    with Store(path := tmp_path / "shop.db") as store:
        store.add(orders("1,tea,FR,", "2,tea,UK,"), **COLUMNS)
    with sqlite3.connect(path) as file:
        file.execute("UPDATE transactions SET attributes = '[1]'")
    file.close()
    with Store(path) as store, pytest.raises(StoreError, match="checksum"):
        store.verify()


def test_an_attribute_that_comes_later_is_never_dropped_unsaid():
    store = Store()
    store.add(orders("1,tea,,"), **COLUMNS)
    with pytest.raises(InputError, match="fewer attributes"):
        store.add(orders("1,tea,DE,"))
    assert store.add(orders("1,tea,DE,"), on_existing="merge").merged == 1
    update = store.add(pl.DataFrame({"order": [1], "event": ["rash"]}), item="event")
    assert 'lacks the column "country"' in update.notes[0]
    store.add(orders("2,tea,FR,"), item="sku")
    assert attributes(store) == [("1", "country", "DE"), ("2", "country", "FR")]


def test_swapped_categories_and_a_url_as_the_store_are_refused():
    store = Store()
    store.add([["tea"]])
    with pytest.raises(InputError, match="Put the item first"):
        store.add(categories={"item": {"drinks": "tea"}})
    with pytest.raises(UsageError) as refusal:
        Store("sqlite://me:secret@/orders.db")
    assert "secret" not in str(refusal.value)


def test_a_key_of_the_store_itself_is_no_attribute():
    frame = orders("1,tea,UK,big").rename({"till": "Size"})
    with pytest.raises(UsageError, match='"Size" cannot be'):
        Store().add(frame, transaction="order", item="sku", attribute="size")


def test_categories_need_no_data_and_later_ones_win(tmp_path):
    store = Store()
    (path := tmp_path / "aisles.csv").write_text("item,Aisle,floor\ntea,drinks,1\njam,spreads,1\n")
    store.add([["tea", "bun"]])
    assert "1 of the 2 items with a category" in store.add(categories=path).notes[0]
    store.add(categories={"aisle": {"tea": "hot drinks"}})
    rows = store.sql("SELECT category FROM item_categories WHERE level = 'Aisle' ORDER BY item")
    assert rows["category"] == ["spreads", "hot drinks"]


def test_a_query_is_retried_and_overlaps_as_a_file_does(tmp_path):
    source, store = sqlite3.connect(tmp_path / "orders.db", isolation_level=None), Store()
    source.execute("CREATE TABLE lines AS SELECT 1 AS id, 'tea' AS sku UNION SELECT 1, 'jam'")
    options = {"database": f"sqlite:///{tmp_path}/orders.db", "query": "SELECT * FROM lines"}
    assert store.add(**options, transaction="id", item="sku").added == 1
    assert "same content" in store.add(**options).notes[-1]
    source.execute("INSERT INTO lines VALUES (2, 'tea')")
    source.close()
    update = store.add(**options)
    assert (update.added, update.skipped) == (1, {"transactions already stored": 1})
    with pytest.raises(UsageError, match="go together"):
        store.add(query="SELECT 1")


def test_only_a_first_add_shows_its_reading(tmp_path):
    outputs = []
    for night in "12":
        (path := tmp_path / f"{night}.csv").write_text(f"o;sku\n{night};tea\n{night};jam\n")
        words = ["add", f"{tmp_path}/s.db", str(path), "--transaction", "o", "--item", "sku"]
        outputs.append(CliRunner().invoke(app, words).stderr)
    assert "layout long" in outputs[0]
    assert 'A sample basket: 1: "tea", "jam".' in outputs[0]
    assert "sample" not in outputs[1]


def test_a_whole_number_after_its_decimal_spelling_gets_a_note():
    store = Store()
    store.add([["12.0", "1.5"]])
    assert 'not the stored "12.0"' in store.add([["12", "1.5"]]).notes[-1]


@needs_real_data
def test_vaccine_reports_load_in_two_commands_and_show_the_known_signal():
    store, folder = Store(), SHARED / "data" / "vaers"
    store.add(
        folder / "vaccines.csv.gz", transaction="VAERS_ID", item="VAX_TYPE", item_prefix="vaccine="
    )
    events = [f"SYMPTOM{i}" for i in range(1, 6)]
    update = store.add(
        folder / "symptoms.csv.gz", item=events, item_prefix="event=", on_existing="merge"
    )
    assert update.n_transactions == 27_723
    (rule,) = [
        rule
        for rule in store.rules(if_items="vaccine=*", then="event=*")
        if rule.antecedent + rule.consequent == ["vaccine=RV5", "event=Intussusception"]
    ]
    figures = rule.support, rule.odds_ratio, rule.odds_ratio_low, rule.odds_ratio_high
    assert figures == pytest.approx((18, 44.95, 22.56, 89.55), abs=0.01)


def test_both_views_find_an_id_that_is_written_as_a_number():
    store = Store()
    store.add(orders("7,tea,UK,", "007,jam,FR,"), **COLUMNS)
    for view in ("transaction_items", "transaction_attributes"):
        assert store.sql(f"SELECT row_id FROM {view} WHERE transaction_id = 7")["row_id"] == [1]
