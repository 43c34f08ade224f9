"""Files that could be taken for something else give the right result, or say what to type."""

import datetime as dt
import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from reading import named

from idpi_store.base.progress import Progress
from idpi_store.base.spelling import for_terminal
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import ReadOptions, read, read_labels

COMMAS = "whole milk,tea/jam"
SEMICOLONS = "whole milk;tea/jam"
SPLIT = [["bread", "milk"], ["milk"]]
TICKED = [["milk", "tea"], ["jam"], ["jam", "tea"]]
LONG_ROWS = "/".join(f"B{n // 3},{['tea', 'whole milk', 'jam'][n % 3]}" for n in range(200))


@pytest.fixture
def load(tmp_path):
    """Read a Python object, or text with "/" between lines, maybe after another such text."""

    def run(source, suffix="csv", after=None, **options):
        earlier = run(after) if isinstance(after, str) else after
        remembered = json.loads(json.dumps(earlier.remembered)) if earlier else {}
        if isinstance(source, str):
            lines, source = source.split("/"), tmp_path / f"data.{suffix}"
            if suffix == "xlsx":
                book = openpyxl.Workbook()
                for line in lines:
                    book.active.append(line.split("\t"))
                book.save(source)
            else:
                source.write_text("\n".join(lines) + "\n", encoding="utf-8")
        with for_terminal():
            return read(source, ReadOptions(**options), remembered, Progress())

    return run


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("tea,jam,/milk,tea,jam/milk,,", {}, [["jam", "tea"], ["jam", "milk", "tea"], ["milk"]]),
        ("tea,jam,milk/x,,x/,x,/x,x,", {}, TICKED),
        ("tea,jam,milk/Y,,Y/,Y,/Y,Y,", {}, TICKED),
        ("tea\tjam\tmilk/x\t\tx/\tx/x\tx", {"suffix": "xlsx"}, TICKED),
        ("customer,tea,jam,milk/Ann,x,,x/Bo,,x,/Cy,x,x,", {}, TICKED),
        ("a,b/x", {}, [["a", "b"], ["x"]]),
        ("a,b/yes/no", {}, [["a", "b"], ["yes"], ["no"]]),
        ("A1,B2/A2", {}, [["A1", "B2"], ["A2"]]),
        ("a/b" + "/a,b" * 6, {}, [["a"], ["b"], *[["a", "b"]] * 6]),
        ("2,3/1", {}, [["2", "3"], ["1"]]),
        ("1,2,3/2,3/3,4", {}, [["1", "2", "3"], ["2", "3"], ["3", "4"]]),
        ('products/"milk,bread"/"milk"', {}, SPLIT),
        ('"whole milk,tea"/whole milk', {}, [["tea", "whole milk"], ["whole milk"]]),
        ("milk,bread/milk", {"suffix": "xlsx"}, SPLIT),
        ("products/milk; bread/milk", {"suffix": "xlsx"}, SPLIT),
        ("a,b/c", {"suffix": "xlsx", "separator": "none"}, [["a,b"], ["c"]]),
        ("TID,Items/1,milk;bread/2,milk", {"layout": "baskets"}, SPLIT),
        ('"eggs, large"/tea', {"after": COMMAS}, [["eggs, large"], ["tea"]]),
        ("a,b/a,c/d,e", {"after": COMMAS}, [["a", "b"], ["a", "c"], ["d", "e"]]),
        ("a,b,c/d,,", {"after": COMMAS}, [["a", "b", "c"], ["d"]]),
        ("milk 1,5 l/tea", {"after": SEMICOLONS}, [["milk 1,5 l"], ["tea"]]),
        ("a, b/a, c", {"after": "a, b;tea/jam;tea;a/a;b"}, [["a, b"], ["a, c"]]),
        ("a, b/a, c/a", {"after": SEMICOLONS}, [["a", "b"], ["a", "c"], ["a"]]),
        ("V1,V2,V3/milk,bread/milk", {}, SPLIT),
        ("Column1,Column2/milk,bread/milk", {}, SPLIT),
        ("T1,milk,bread/T2,milk", {"layout": "baskets", "transaction": ("1",)}, SPLIT),
        ("1,0,1/0,1,1/1,1,0", {"layout": "onehot"}, [["1", "3"], ["2", "3"], ["1", "2"]]),
        ("7,8/1,0", {"layout": "onehot"}, [["7"]]),
    ],
)
def test_read(load, text, options, expected):
    assert named(load(text, **options)) == expected


@pytest.mark.parametrize(
    ("text", "options", "advice"),
    [
        ("first,second,third/tea,jam,/milk,,", {}, "--header"),
        ("first,second,third" + "/tea,jam,/milk,," * 9, {"after": COMMAS}, "--header"),
        ("tea,jam,milk/2,,1/,3,/1,1,", {}, "--layout"),
        ("who,tea,jam/Ann,x,/Bo,,x", {}, "--layout"),
        ("who,tea,jam/Ann,x,/Bo,,x", {"after": COMMAS}, "--layout"),
        (LONG_ROWS, {"after": COMMAS}, "--transaction"),
        (f"Bon,Ware/{LONG_ROWS}", {"after": COMMAS}, "--transaction"),
        ('"milk,bread"/tea', {}, "--item-separator comma or --item-separator none"),
        ("tea;jam/milk", {"after": COMMAS}, "--separator semicolon"),
        ("oat milk,tea" + "/whole milk" * 12, {"suffix": "txt"}, "--separator comma"),
        ("1,milk,bread/2,milk/3,jam,tea,milk", {}, "--transaction"),
        ("T1,milk,bread/T2,milk/T3,jam,tea,milk", {}, "--transaction"),
        (
            "/".join(f"{n // 2} {n % 5}0" for n in range(60)),
            {"suffix": "txt"},
            "--transaction",
        ),
        ("1,milk,bread/2,milk/3,jam", {"after": COMMAS}, "--transaction"),
        ("11,tea/11,jam/12,tea/13,jam/13,tea", {"after": COMMAS}, "--transaction"),
        ('Bon,Waren/1,"milk,bread"/2,milk', {"layout": "baskets"}, "--transaction"),
        ("0,1/1,0", {"layout": "onehot"}, "--no-header"),
        ("tea,milk/tea,jam", {}, "--layout"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_refused(load, text, options, advice):
    with pytest.raises(InputError, match=advice):
        load(text, **options)


@pytest.mark.parametrize(("header", "key"), [("", "1"), ("TID,Items/", "TID"), ("Bon,W/", "Bon")])
def test_a_basket_in_one_cell_is_split_once_its_layout_is_named(load, header, key):
    text = header + '1,"milk,bread"/2,milk'
    with pytest.raises(InputError, match="--layout"):
        load(text)
    first = load(text, layout="baskets", transaction=(key,))
    assert named(first) == named(load(text, after=first)) == SPLIT


def test_a_night_without_its_header_is_told_column_numbers(load):
    first = load("order,item/1,a", transaction=("order",), item=("item",))
    with pytest.raises(InputError, match="by number"):
        load("3,a/3,b", after=first)


def test_a_dat_file_is_baskets_and_leaves_the_separator(load):
    dat = load("/".join(f"{n // 2} {n % 5}0" for n in range(60)), "dat", after=COMMAS)
    assert named(load("whole milk", after=dat)) == [["whole milk"]]


@pytest.mark.parametrize("clock", ["", " 00:00"])
def test_dates_that_may_start_with_the_year(load, clock):
    def frame(*days):
        return pd.DataFrame({"id": range(len(days)), "item": "a", "day": [d + clock for d in days]})

    options = {"transaction": ("id",), "item": ("item",), "date": "day"}
    march_14 = dt.datetime(2024, 3, 14, tzinfo=dt.UTC).timestamp()
    days = frame("24/03/14", "24/03/15", "24/03/16")
    with pytest.raises(InputError, match=re.escape("--date-format %y/%m/%d")):
        load(days, **options)
    first = load(days, **options, date_format="%y/%m/%d")
    assert first.dates[0] == load(frame("24/03/14"), after=first).dates[0] == march_14
    assert load(frame("14/03/24", "15/03/24"), **options).dates[0] == march_14


def test_a_product_called_ticket(load):
    first = load(pd.DataFrame({"ticket": [2, 0, 1], "popcorn": [0, 1, 1]}), layout="onehot")
    assert named(first) == [["ticket"], ["popcorn"], ["popcorn", "ticket"]]
    assert load(pd.DataFrame({"ticket": [1, 2], "popcorn": [0, 1]}), after=first).ids is None
    numbered = load(pd.DataFrame({"ticket": [101, 102], "popcorn": [0, 1]}), layout="onehot")
    assert numbered.ids.to_list() == ["101", "102"]


def test_rows_of_booleans_are_one_hot(load):
    rows = [[True, False], [None, True]]
    assert named(load(rows)) == [["0"], ["1"]]
    assert named(load(np.array(rows, object), item_names=("a", "b"))) == [["a"], ["b"]]
    with pytest.raises(InputError, match="differ in length"):
        load([[True, False], [True]])


@pytest.mark.parametrize("text", ["a,Apple, red\nb,Bun\nc,Cod\n", "b,Bun\na,Apple, red\n"])
def test_a_label_row_with_extra_cells(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match="3 cells where 2"):
        read_labels(tmp_path / "labels.csv", ReadOptions())


def test_a_series_keeps_its_ids(load):
    rows = pd.DataFrame({"shop": "n", "bon": [7, 7, 9], "item": ["milk", "bread", "milk"]})
    baskets = load(rows.groupby("bon")["item"].agg(list))
    assert (named(baskets), baskets.ids.to_list()) == (SPLIT, ["7", "9"])
    assert load(rows.groupby(["shop", "bon"])["item"].agg(set)).ids.to_list() == ["n|7", "n|9"]
    assert load(pd.Series(SPLIT)).ids is None
    with pytest.raises(InputError, match="repeated"):
        load(pd.Series(SPLIT, index=["a", "a"]))


def test_an_option_of_the_wrong_type(load):
    with pytest.raises(UsageError, match="separator"):
        load(COMMAS, separator=5)
