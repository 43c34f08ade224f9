"""What a store holds after files that are easily misread, alone or on a later night."""

from decimal import Decimal

import polars as pl
import pytest
from reading import workbook

from idpi_store import InputError, Store

LONG = {"transaction": "id", "item": "pt"}


def held(tmp_path, nights, options, suffix=".csv"):
    store = Store()
    for at, lines in enumerate(nights):
        (path := tmp_path / f"{at}{suffix}").write_text(lines.replace(" / ", "\n") + "\n")
        store.add(path, **({} if at else options))
    rows = store.sql("SELECT row_id, item FROM transaction_items ORDER BY item")
    ids = sorted(set(rows["row_id"]))
    return [" ".join(row.item for row in rows if row.row_id == each) for each in ids]


@pytest.mark.parametrize(
    ("nights", "options", "expected"),
    [
        (
            ['age,s / "(1,2]",m / "[2,3]",f', 'age,s / "[2,3]",m'],
            {"layout": "table"},
            ["age=(1,2] s=m", "age=[2,3] s=f", "age=[2,3] s=m"],
        ),
        (
            ['age,s / "[1,2]",m / "[2,3]",f'],
            {"layout": "table"},
            ["age=[1,2] s=m", "age=[2,3] s=f"],
        ),
        (['id,pt / 1,"[1,2]" / 1,b', 'id,pt / 2,"[1,2]"'], LONG, ["[1,2] b", "[1,2]"]),
        (
            ["a,b,c / 1,0,0 / 0,1,4", "a,b,c / 1,1,2 / 0,1,1"],
            {"layout": "onehot"},
            ["a", "b c", "a b c", "b c"],
        ),
        (["[red],[blue] / [red]"], {}, ["[blue] [red]", "[red]"]),
        (["3,0 / 1,1"], {"layout": "onehot"}, ["1", "1 2"]),
        (["a,b / x, / x,x"], {}, ["a", "a b"]),
    ],
)
def test_a_file_is_read_as_its_like_was(tmp_path, nights, options, expected):
    assert held(tmp_path, nights, options) == expected


@pytest.mark.parametrize("options", [{"layout": "baskets"}, LONG])
@pytest.mark.parametrize("null", ["NULL", "NA", "\\N"])
def test_a_null_among_lists_leaves_them_lists(tmp_path, null, options):
    baskets = held(tmp_path, [f'id,pt / 1,"{{a,b}}" / 2,{null} / 3,"{{a,c}}"'], options)
    assert (baskets[0], baskets[-1]) == ("a b", "a c")


def test_a_table_of_words_is_no_baskets_under_any_name(tmp_path):
    lines = "color\tsize" + " / dark red\tbig / blue\tsmall" * 30
    with pytest.raises(InputError, match="color"):
        held(tmp_path, [lines], {}, ".dat")
    assert held(tmp_path, [lines], {"layout": "table"}, ".dat")[0] == "color=dark red size=big"


def test_each_column_keeps_its_prefix():
    store = Store()
    store.add([{"id": 1, "drug": "a"}], transaction="id", item="drug", item_prefix="d=")
    store.add([{"id": 2, "event": "x"}], item="event", item_prefix="e=")
    update = store.add([{"id": 3, "Drug": "b"}], item="Drug")
    store.add([{"id": 4, "drug": "c", "event": "y"}], item=["drug", "event"])
    assert sorted(store.items()["item"]) == ["d=a", "d=b", "d=c", "e=x", "e=y"]
    assert not update.notes


@pytest.mark.parametrize("key", [["id"], ["shop", "id"]])
def test_ids_that_were_stored_as_decimals_never_count_twice(tmp_path, key):
    frame = pl.DataFrame({"shop": "N", "id": [Decimal("7.000"), Decimal("8.000")], "pt": "a"})
    frame.write_parquet(tmp_path / "a.parquet")
    store = Store()
    # Release 0.1.0 kept the zeros.
    store.add(frame.cast(pl.String), transaction=key, item="pt")
    with pytest.raises(InputError, match=r'7", and the store ".*7\.000"'):
        store.add(tmp_path / "a.parquet")
    assert store.add([{"shop": "N", "id": 9, "pt": "a"}]).n_transactions == 3
    assert store.add(tmp_path / "a.parquet", on_existing="new").added == 2


@pytest.mark.parametrize("first", ["tea,hot", "cocoa,warm"])
def test_categories_need_a_header(tmp_path, first):
    (path := tmp_path / "a.csv").write_text(f"{first}\njam,sweet\n")
    store = Store()
    with pytest.raises(InputError, match="header"):
        store.add(categories=path)
    store.add([["tea", "jam", "cocoa"]])
    with pytest.raises(InputError, match="header"):
        store.add(categories=path)
    path.write_text(f"what,where\n{first}\njam,sweet\n")
    store.add(categories=path)
    assert store.sql("SELECT level FROM item_categories")["level"] == ["where"] * 2


def test_a_store_takes_the_matrix_of_another():
    store, copy = Store(), Store()
    store.add([{"id": "A", "pt": ["tea", "jam"]}, {"id": "B", "pt": ["tea"]}], **LONG)
    copy.add(store.to_sparse())
    query = "SELECT transaction_id, item FROM transaction_items ORDER BY 1, 2"
    assert list(copy.sql(query)) == list(store.sql(query))
    assert store.add(store.to_sparse()).added == 0


def test_a_matrix_whose_ids_restart_is_taken_without_them():
    store, copy = Store(), Store()
    for item in "tea", "jam":
        store.add([{"id": "A", "pt": item}], **LONG, on_existing="new")
    assert "repeated" in copy.add(store.to_sparse()).notes[0]
    assert [(row.item, row.support) for row in copy.items()] == [("jam", 1), ("tea", 1)]


def test_ids_come_back_as_they_were_spelled():
    store = Store()
    nights = ["7", "-7", "0"], ["07"], ["+7"], ["-0"], ["7.5"], ["9" * 19], ["1e3"], ["8", "x"]
    for ids in (*nights, ["7", "x"], ["8"]):
        store.add([{"id": each, "pt": "tea"} for each in ids], **LONG)
    assert store.to_sparse().transaction_ids == [each for ids in nights for each in ids]
    assert store.sql("SELECT row_id FROM transaction_items WHERE transaction_id = '7'")[
        "row_id"
    ] == [1]
    assert store.verify().ok


def test_supports_count_only_what_is_stored():
    store = Store()
    rows = [(1, "a", "2024-03-01"), (1, "a", "2024-03-01"), (2, "old", "2020-01-01")]
    frame = pl.DataFrame(rows, ["id", "pt", "day"], orient="row")
    assert store.add(frame, **LONG, date="day", keep_days=9).new_items == 1
    assert [(row.item, row.support) for row in store.items()] == [("a", 1)]
    assert store.verify().ok


def test_labels_that_come_alone_take_the_options_that_a_refusal_names(tmp_path):
    (store := Store()).add([["a", "b"]])
    (path := tmp_path / "a.xlsx").write_bytes(workbook(old=[["a", "Ale"]], new=[["a", "Apple"]]))
    with pytest.raises(InputError, match="sheet"):
        store.add(labels=path)
    store.add(labels=path, sheet="new")
    (path := tmp_path / "a.txt").write_bytes("b^\u0431\u0443\u043b\u043a\u0430\n".encode("cp1251"))
    store.add(labels=path, separator="^", encoding="cp1251")
    assert sorted(store.items()["label"]) == ["Apple", "\u0431\u0443\u043b\u043a\u0430"]
