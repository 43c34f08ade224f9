"""Attributes, categories, prefixes, a date in two columns, and the account of a reading."""

import datetime as dt

import pandas as pd
import polars as pl
import pytest
from reading import load, named, seconds
from samples import SHARED, needs_real_data

from idpi_store.base.arrays import NO_DATE
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import ReadOptions, read_categories
from idpi_store.readers.formats import streams

BY_ID = {"transaction": ("id",), "item": ("item",)}


@pytest.fixture
def file(tmp_path):
    def write(lines):
        (tmp_path / "data.csv").write_text(lines.replace(" / ", "\n") + "\n", encoding="utf-8")
        return tmp_path / "data.csv"

    return write


def attributes(baskets):
    found = baskets.attributes.items()
    return {key: [[*values, None][code] for code in codes] for key, (values, codes) in found}


def test_attributes_are_kept_and_remembered(file):
    lines = "id,item,Land,age / 1,a,UK, / 2,a,,3 / 1,b, UK ,4 / 3,a,FR,3"
    first = load(file(lines), **BY_ID, attribute=("land", "age"))
    assert attributes(first) == {"Land": ["UK", None, "FR"], "age": ["4", "3", "3"]}
    later = load(pd.DataFrame({"id": [5], "item": "a", "LAND": "DE", "age": 7.0}), after=first)
    assert attributes(later) == {"Land": ["DE"], "age": ["7"]}
    assert 'lacks the column "age"' in load(file("id,item,land / 6,a,UK"), after=first).notices[0]


@pytest.mark.parametrize(
    ("lines", "layout", "item"),
    [
        ("shop,a,b / N,1,0", None, "a"),
        ("shop,a / N,x", "table", "a=x"),
        ("shop,item1,item2 / N,x,", None, "x"),
    ],
)
def test_an_attribute_is_no_item(file, lines, layout, item):
    baskets = load(file(lines), layout=layout, attribute=("shop",))
    assert (named(baskets), attributes(baskets)) == ([[item]], {"shop": ["N"]})


@pytest.mark.parametrize("block", [24, 1000])
def test_rows_that_disagree_are_refused_with_their_id(file, monkeypatch, block):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block)
    with pytest.raises(InputError, match='transaction "A7" has both "FR" and "UK"'):
        load(file("id,item,land / A7,a,UK / B,a,FR / A7,b,FR"), **BY_ID, attribute=("land",))


def test_a_prefix_goes_with_its_columns(file):
    first = load(
        file("id,item / 1,a / 1,none"), **BY_ID, item_prefix="drug=", ignore_item=("none",)
    )
    assert named(first) == named(load(file("id,item / 2,a"), after=first)) == [["drug=a"]]
    other = load(file("id,event / 1,x"), after=first, item=("event",))
    assert named(other) == [["x"]]
    assert named(load(file("a,b / a"), item_prefix="x=")) == [["x=a", "x=b"], ["x=a"]]


def test_an_item_separator_is_remembered(file):
    first = load(file('id,item / 1,"a, b;c"'), **BY_ID, layout="baskets", item_separator=";")
    assert named(load(file('id,item / 2,"a, b" / 3,"a, d"'), after=first)) == [["a, b"], ["a, d"]]


def test_a_date_and_a_time(file):
    options, moment = BY_ID | {"date": ("day", "time")}, seconds(2024, 3, 14, 15, 30)
    lines = (
        "id,item,day,time / 1,a,14.03.2024,3:30 PM / 2,a,14.03.2024, / 3,a,,9:00 / 4,a,45365,15:30"
    )
    expected = [moment, seconds(2024, 3, 14), NO_DATE, moment]
    assert load(file(lines), **options).dates.tolist() == expected
    columns = {"id": [1], "item": "a", "day": [dt.datetime(2024, 3, 14)], "time": [dt.time(15, 30)]}
    for frame in pl.DataFrame(columns), pd.DataFrame(columns):
        assert load(frame, **options).dates.tolist() == [moment]
    with pytest.raises(UsageError, match="a date and a time"):
        load(file(lines), **BY_ID, date=("day", "time", "id"))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("2024-03-14,25:61", '"25:61" is not a time'),
        ("15:30,2024-03-14", "dates first"),
        ("2024-02-30,15:30", '"2024-02-30 15:30" is not a date'),
    ],
)
def test_a_bad_date_or_time_is_named(file, cells, cause):
    with pytest.raises(InputError, match=f"line 2.*{cause}"):
        load(file(f"id,item,day,time / 1,a,{cells}"), **BY_ID, date=("day", "time"))


def test_the_account_shows_a_basket(file):
    assert load(file("id;item / 1;tea / 2;tea / 2;oat milk"), **BY_ID).understood == {
        "layout": "long",
        "header": "yes",
        "transaction": "id",
        "item": "item",
        "separator": "semicolon",
        "sample basket": '2: "tea", "oat milk"',
    }


def test_categories(file):
    expected = {"aisle": {"tea": "hot", "12": "cold"}, "floor": {"tea": "1"}}
    path = file("sku;aisle;floor / Tea;hot;1 / 12;cold; / tea;hot;")
    for source in path, pd.read_csv(path, sep=";"), expected:
        assert read_categories(source, ReadOptions(ignore_case=True)) == (expected, "")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("item,aisle / tea,hot / tea,cold", '"tea" the aisle "hot" and also "cold"'),
        ("tea,hot / coffee,hot", "header"),
        ("item,aisle,Aisle / tea,a,b", "different name"),
        ("tea / jam", "first column"),
    ],
)
def test_categories_that_are_refused(file, lines, cause):
    with pytest.raises(InputError, match=cause):
        read_categories(file(lines), ReadOptions())


@needs_real_data
def test_public_data_sets():
    data, key = SHARED / "data", {"transaction": ("VAERS_ID",)}
    symptoms = tuple(f"SYMPTOM{n}" for n in range(1, 6))
    first = load(data / "vaers/vaccines.csv.gz", **key, item=("VAX_TYPE",), item_prefix="vaccine=")
    second = load(data / "vaers/symptoms.csv.gz", first, **key, item=symptoms, item_prefix="event=")
    assert (len({*first.ids, *second.ids}), len(first.names), len(second.names)) == (
        27_723,
        61,
        3431,
    )
    levels, _ = read_categories(data / "groceries_categories.csv", ReadOptions())
    assert {level: len(set(levels[level].values())) for level in levels} == {
        "aisle": 55,
        "department": 10,
    }
    bakery = load(
        data / "BreadBasket_DMS.csv",
        transaction=("Transaction",),
        item=("Item",),
        date=("Date", "Time"),
    )
    assert bakery.dates[0] == seconds(2016, 10, 30, 9, 58, 11)
