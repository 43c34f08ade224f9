"""Reading baskets from text, Python objects and every container."""

import bz2
import csv
import datetime as dt
import gzip
import io
import lzma
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import (
    BASKETS,
    DATED,
    FLAGS,
    HEADED,
    ITEMS,
    LAYOUTS,
    LONG,
    PAIRS,
    delimited,
    load,
    named,
    old_workbook,
    seconds,
    workbook,
    zipped,
)
from samples import SHARED
from scipy import sparse

from idpi_store.base.arrays import NO_DATE
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import (
    ReadOptions,
    parse_date,
    read_labels,
    read_queries,
    size_limits,
)
from idpi_store.readers.formats import streams
from idpi_store.readers.formats.tokens import tokens

DATA = SHARED / "data"


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


SAVED = {
    "plain": delimited,
    "semicolons": lambda rows: delimited(rows, delimiter=";"),
    "tabs": lambda rows: delimited(rows, delimiter="\t"),
    "bars": lambda rows: delimited(rows, delimiter="|"),
    "declared": lambda rows: "sep=;\n" + delimited(rows, delimiter=";"),
    "quoted": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL),
    "spaced": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "crlf": lambda rows: delimited(rows, lineterminator="\r\n").strip(),
    "cr": lambda rows: delimited(rows, lineterminator="\r"),
    "trailing": lambda rows: delimited(rows, lineterminator=",\n"),
    "gaps": lambda rows: delimited([[], *rows[:2], ["", ""], *rows[2:], [" "]]),
    "titled": lambda rows: delimited([["Sales report"], ["Exported:", "2024-01-31"], [], *rows]),
    "dollars": lambda rows: delimited(rows, delimiter="$"),
    "colons": lambda rows: delimited(rows).replace(",", "::"),
    "bz2": lambda rows: bz2.compress(delimited(rows).encode()),
    "xz": lambda rows: lzma.compress(delimited(rows).encode()),
    "zip": lambda rows: zipped({"README": "Sales", "__MACOSX/._a": "", "a/a.csv": delimited(rows)}),
    "xls": old_workbook,
    "bom": lambda rows: delimited(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: delimited(rows, delimiter="\t").encode("utf-16"),
    "cp1252": lambda rows: delimited(rows).encode("cp1252"),
    "gzip": lambda rows: gzip.compress(delimited(rows).encode()),
    "xlsx": lambda rows: workbook(empty=[], sales=rows),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_however_it_is_saved(file, layout, saved):
    rows, options = LAYOUTS[layout]
    assert named(load(file(SAVED[saved](rows)), **options)) == BASKETS
    first = load(file(delimited(rows)), **options)
    assert named(load(file(SAVED[saved](rows)), after=first)) == BASKETS


@pytest.mark.parametrize("layout", HEADED)
def test_frames_and_parquet(tmp_path, layout):
    (names, *rows), options = LAYOUTS[layout]
    frame = pl.DataFrame(rows, schema=names, orient="row")
    frame.write_parquet(tmp_path / "data.parquet")
    pandas = pd.DataFrame(rows, columns=names)
    for source in frame, frame.lazy(), pandas, pandas.convert_dtypes(), tmp_path / "data.parquet":
        assert named(load(source, **options)) == BASKETS


@pytest.mark.parametrize("layout", HEADED)
def test_a_repeated_header_is_no_transaction(file, layout):
    rows, options = LAYOUTS[layout]
    baskets = load(file(delimited([*rows[:3], rows[0], *rows[3:]])), **options)
    assert (named(baskets), baskets.skipped) == (BASKETS, {"repeated headers": 1})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_blocks_may_end_anywhere(file, monkeypatch, layout):
    rows, options = LAYOUTS[layout]
    content = delimited(rows, lineterminator="\r\n")
    for size in range(len(content) * 3 // 4, len(content) + 5):
        monkeypatch.setattr(streams, "BLOCK_BYTES", size)
        assert named(load(file(content), **options)) == BASKETS


def test_quoted_line_breaks_cross_blocks(file, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 64)
    pairs = [[n, f'a,\n"{n % 7}"\nb'] for n in range(60)]
    expected = [[item] for _, item in pairs]
    assert named(load(file(delimited([["order_id", "item"], *pairs])), **LONG)) == expected
    assert named(load(file(delimited(expected)), separator="none")) == expected


def test_python_objects():
    matrix = {"item_names": tuple(ITEMS)}
    for source, options in [
        (BASKETS, {}),
        ((set(basket) for basket in BASKETS), {}),
        (pd.Series(BASKETS), {}),
        (pl.Series(BASKETS), {}),
        (pd.DataFrame([[*basket, None, None][:3] for basket in BASKETS]), {}),
        (pd.DataFrame({"items": BASKETS}), {}),
        (pl.DataFrame({"id": [1, 2, 3, 4], "items": BASKETS}), {}),
        (pl.DataFrame({"order_id": [1, 2, 3, 4], "item": BASKETS}), LONG),
        (pd.DataFrame(FLAGS, columns=ITEMS).astype(pd.SparseDtype(bool)), {}),
        (pd.DataFrame(PAIRS, columns=["order_id", "item"]).set_index("order_id"), LONG),
        (pd.DataFrame(FLAGS, columns=ITEMS).rename_axis("visit"), {}),
        (np.array(FLAGS), matrix),
        (sparse.coo_array(np.array(FLAGS) * 3), matrix),
    ]:
        assert named(load(source, **options)) == BASKETS


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"a b\nc\n"))))
    baskets = load("-")
    assert (named(baskets), baskets.origin) == ([["a", "b"], ["c"]], "-")


def test_a_list_needs_no_heavy_import():
    script = (
        "import sys; from idpi_store.readers import *;"
        "from idpi_store.base.progress import Progress;"
        "read([['a']], ReadOptions(), {}, Progress());"
        "print(*{'polars', 'pandas', 'clevercsv', 'chardet', 'sqlalchemy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""


@settings(deadline=None, max_examples=30)
@given(st.lists(st.lists(st.text("abé", min_size=1, max_size=12), max_size=5), min_size=1))
def test_tokens_agree_with_split(lines):
    for mark in " ", ",", "::":
        cells = tokens("".join(mark.join(x) + "\n" for x in lines).encode(), mark)
        assert cells.rows() == [x or [""] * (mark != " ") for x in lines]
        assert len(set(cells.values)) == len(cells.values)


def test_more_tokens_than_the_first_table_holds():
    words = [f"item{n}" for n in range(100_000)]
    names, rows, _ = tokens((",".join(words * 2) + "\n").encode(), ",")
    assert ([*names], rows.items.tolist()) == (words, [*range(len(words))] * 2)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ([["a", "b", float("nan")], ["a", None, pd.NA, pd.NaT]], [["a", "b"], ["a"]]),
        ([[1, "x"], ["1", "x"], [1.0, np.int64(1)]], [["1", "x"], ["1", "x"], ["1"]]),
        ([[True, 1, Decimal("1.50")]], [["1", "1.50", "True"]]),
        ([["caf\u00e9", "cafe\u0301"]], [["café"]]),
        ([["a"], []], [["a"], []]),
        (np.array([[0, 1], [0, 0]]), [["1"], []]),
        (np.array([["a", ""], ["b", "a"]]), [["a"], ["a", "b"]]),
        (pd.DataFrame({"item1": [12.0, 3], "item2": [3, None]}), [["12", "3"], ["3"]]),
    ],
)
def test_python_values(source, expected):
    assert named(load(source)) == expected


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        (["milk,tea", "jam"], "split"),
        ([["a"], {"order": 1}], "not a list of items"),
        ([[["a"]]], "not an item"),
        (7, "Pass a path"),
        (pl.DataFrame({"items": [[{"sku": 1}]]}), "nested"),
        (pl.DataFrame({"id": [[1, 2]], "items": [["a"]]}), "one value"),
        (np.array([[3, 4]]), "layout="),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}), "--layout"),
    ],
)
def test_python_values_that_are_refused(source, hint):
    with pytest.raises(InputError, match=hint):
        load(source)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a a b\nb\n", {}, [["a", "b"], ["b"]]),
        ("007\n7\n", {}, [["007"], ["7"]]),
        ("NA,null\nNone\n", {}, [["NA", "null"], ["None"]]),
        ("order_id,item\n1,NA\n1,null\n", LONG, [["NA", "null"]]),
        ("\ufeffa, b,\r\nb", {}, [["a", "b"], ["b"]]),
        ("\ufeffa, b,", {}, [["a", "b"]]),
        ("caf\u00e9,tea\ncafe\u0301\n", {}, [["café", "tea"], ["café"]]),
        ("Milk,tea\nmilk\n", {}, [["Milk", "tea"], ["milk"]]),
        ("Milk,tea\nmilk\n", {"ignore_case": True}, [["milk", "tea"], ["milk"]]),
        ("=1+1,<script>\n[red]\n", {}, [["<script>", "=1+1"], ["[red]"]]),
        ('12" pizza,tea\n"a,b"\n', {}, [['12" pizza', "tea"], ["a,b"]]),
        ('order_id,item\n1,12" a\n1,9" b\n', LONG, [['12" a', '9" b']]),
        ("order_id,item\nx^,a\n", LONG, [["a"]]),
        ("order_id item\n1  a\n1\tb \n", LONG, [["a", "b"]]),
        ("ORDER_ID ,Item\n1,a\n2,c\n1,b\n", LONG, [["a", "b"], ["c"]]),
        ("order_id;item;price\n1;a;1,5\n1;b;2,5\nTotal;;4,0\n", LONG, [["a", "b"]]),
        ("1,a\n2,c\n1,b\n", {"layout": "long"}, [["a", "b"], ["c"]]),
        ("who,what\nA1,a\nA1,b\n", {"layout": "long"}, [["a", "b"]]),
        ("who,what\n1,a\n1,b\n", {"layout": "long"}, [["a", "b"]]),
        ("a,1\nc,2\nb,1\n", {"transaction": ("2",), "item": ("1",)}, [["a", "b"], ["c"]]),
        ("a,b\n3,0\n1,1\n0,0\n", {"layout": "onehot"}, [["a"], ["a", "b"], []]),
        ("a,b\n(count),(count)\n1,0\n", {"layout": "onehot"}, [["a"]]),
        ("size,age\nbig,3\n,4\n", {"layout": "table"}, [["age=3", "size=big"], ["age=4"]]),
        ("a,b\nc,d\n", {"layout": "baskets"}, [["a", "b"], ["c", "d"]]),
        ("i1,i2,i3\ni2,,\n", {}, [["i1", "i2", "i3"], ["i2"]]),
        ("0,1,2\na,b,\nc,,\n", {}, [["a", "b"], ["c"]]),
        ("items\na,b\nc\n", {}, [["a", "b"], ["c"]]),
        ("Item(s),Item 1,Item 2\n2,a,b\n1,c,\n", {}, [["a", "b"], ["c"]]),
        ("one,two\na,b\nc,\n", {"header": True}, [["a", "b"], ["c"]]),
        ("one,two\na,b\nc,\n", {"header": False}, [["one", "two"], ["a", "b"], ["c"]]),
        ('id,items\n1,"a,b"\n2,c\n', {"layout": "baskets"}, [["a", "b"], ["c"]]),
        ("7,a\n8,a,b\n", {"layout": "baskets", "transaction": ("1",)}, [["a"], ["a", "b"]]),
        ("c\n" * 400 + "a;b\n" * 400, {}, [["c"]] * 400 + [["a", "b"]] * 400),
        ("c\n" * 400 + "a b\n" * 400, {}, [["c"]] * 400 + [["a", "b"]] * 400),
        ("a;1,5 l milk\nb;c;a\na;b\n", {}, [["1,5 l milk", "a"], ["a", "b", "c"], ["a", "b"]]),
        (workbook(a=[[12.0, "x"], [3.5]]), {}, [["12", "x"], ["3.5"]]),
        (workbook(a=[["x", "y"]], b=[["p", "q"]]), {"sheet": "b"}, [["p", "q"]]),
        ("k1,k2\nk1,k2\ntea\n", {}, [["k1", "k2"], ["k1", "k2"], ["tea"]]),
        ("Product A,Product B\nProduct C\n", {}, [["Product A", "Product B"], ["Product C"]]),
        ("id,a,b\n1,1,0\n", {}, [["a"]]),
        ("a,b\n" * 60 + "\0c\n", {"layout": "baskets"}, [["a", "b"]] * 60 + [["c"]]),
        ("", {}, []),
        ("order_id,item\n", LONG, []),
        ("Item 1,Item 2\n", {}, []),
    ],
    ids=lambda value: repr(value)[:30] if isinstance(value, str) else "",
)
def test_files(file, content, options, expected):
    assert named(load(file(content, "data.txt"), **options)) == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("order_id,item\n1,a\n,b\n", LONG, "line 3: the transaction id"),
        ('order_id,item\n1,"a\n\nb"\n,b\n', LONG, "line 5: the transaction id"),
        ('order_id,item\n1,a\n2,"b\n3,c\n', LONG, "line 3: a quote"),
        ('order_id,item\n1,"a\n2,"b"\n', LONG, "line 2: a quote"),
        ('a,b\n"c\nd\n', {}, "line 2: a quote"),
        ('order_id,item\n1,"a\n' + "2\n" * 70_000 + 'b"\n', LONG, "line 2: a quote runs on over"),
        ("order_id,item\n1,a\n2,b,c\n", LONG, "line 3: 3 cells"),
        ("order_id,item,\n1,a,\n2,b,c\n", LONG, "line 3: 3 cells"),
        ("order_id,sku\n1,a\n", LONG, 'no column "item".*"sku"'),
        ("order_id,item,n\n1,a,some\n", LONG | {"quantity": "n"}, 'line 2: "some"'),
        ("order_id,item,day\n1,a,03/04/2024\n", DATED, "ambiguous.*--date-format"),
        ("order_id,item,day\n1,a,13/04/2024\n2,a,04/13/2024\n", DATED, 'line 3: "04/13'),
        ("order_id,item,day\n1,a,2024-02-30\n", DATED, 'line 2: "2024-02-30" is not a date'),
        ("order_id,item\n1,a\n1,b\n", {}, '"order_id", "item"(?s:.*)--transaction'),
        ("Shop\nwho,what,note\n1,a,\n1,b,x\n", {}, '"who", "what"'),
        ("a,b\nc,d\n", {}, '"a", "b"(?s:.*)--layout'),
        ("7,8,9\n,2,\n,,3\n2,,1\n", {}, "--layout"),
        ("order,sku\n1,x\n", {}, "--layout"),
        ("a,b\n3,0\n1,1\n", {}, "--layout"),
        ("one,two\na,b\nc,\n", {"layout": "baskets"}, "--no-header"),
        ("a,b\n1,maybe\n", {"layout": "onehot"}, 'line 2: "maybe"'),
        (",a\n0,1\n0,0\n", {}, 'line 3: the id "0"'),
        ("whole milk\n", {}, "--separator"),
        ("```csv\na,b\nc\n```\n", {}, "Markdown fence"),
        ("@ITEM=1=a\n1 -1 -2\n", {}, "sequences"),
        (gzip.compress(b"a,b\nc\n" * 99)[:-9], {}, "truncated"),
        (bytes(range(256)) * 9, {}, "binary"),
        (bytes(4096), {}, "binary"),
        (b"SQLite format 3\0" + bytes(99), {}, "binary"),
        (b"PK\x03\x04 and no more", {}, "damaged"),
        (b"PAR1\x15\x04 and no more", {}, "Cannot read"),
        (workbook(a=[["x", "y"]], b=[["p", "q"]]), {}, "--sheet"),
        (workbook(a=[["x", "y"]]), {"sheet": "2"}, "the sheets a"),
        ('order_id,item\n1,"a"b"c"\n', LONG, "line 2: a quote"),
        ("order_id,item\n" + '1,"a"\n' * 400 + '2,"b,c",d\n', LONG, "line 402: 3 cells"),
    ],
    ids=lambda value: repr(value)[:30] if isinstance(value, str) else "",
)
def test_files_that_are_refused(file, content, options, message):
    with pytest.raises(InputError, match=message):
        load(file(content), **options)


@pytest.mark.parametrize(
    "options",
    [{"layout": "wide"}, {"separator": "semi"}, {"encoding": "x"}, DATED | {"date_format": "dmy"}],
)
def test_bad_options(file, options):
    with pytest.raises(UsageError):
        load(file("order_id,item,day\n1,a,2024-01-01\n"), **options)


def test_a_missing_file_and_a_missing_extra(file, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        load(tmp_path / "absent.csv")
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(InputError, match=r'pip install "\.\[xlsx\]"'):
        load(file(workbook(a=BASKETS)))


def test_limits(file, monkeypatch):
    large = file(",".join(f"item{n}" for n in range(10_000)), "large.csv")
    assert len(named(load(large))[0]) == 10_000
    packed = file(gzip.compress(b"a b\n" * 100_000))
    for limit, source in (
        ("TRANSACTION_ITEMS", large),
        ("LINE_BYTES", large),
        ("UNPACKED_BYTES", packed),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(size_limits, limit, 1000)
            with pytest.raises(InputError, match="limit"):
                load(source)


def test_what_is_left_out_is_counted(file):
    baskets = load(file("a,bag\n\n, ,\nbag\n"), ignore_item=("bag",))
    assert named(baskets) == [["a"], []]
    assert baskets.skipped == {"blank lines": 2, "ignored items": 2}
    rows = 'order_id,item,n\n1,,1\n2,bag,1\n3,a,0\n3,b,(2)\n4,c,"1,5"\n\n4,d,-1\n'
    baskets = load(file(rows), **LONG, quantity="n", ignore_item=("bag",))
    assert (named(baskets), baskets.ids.to_list()) == ([["c"]], ["4"])
    assert baskets.skipped == {
        "blank lines": 1,
        "rows with an empty item": 1,
        "rows with an ignored item": 1,
        "rows without a positive quantity": 3,
    }


def test_ids_are_text(file):
    assert load(file("order_id,item\n01,a\n1,a\n 1 ,b\n"), **LONG).ids.to_list() == ["01", "1"]
    assert load(file(",a,b\nr1,1,0\nr2,0,0\n")).ids.to_list() == ["r1", "r2"]
    both = load(file("s,n,item\na|b,c,x\na,b|c,x\nd,1,x\n"), transaction=("s", "n"), item=("item",))
    assert both.ids.to_list() == ["a\\|b|c", "a|b\\|c", "d|1"]


def test_typed_items_keep_their_first_spelling(file):
    columns = {"transaction": ("case",), "item": ("drug", "event"), "ignore_item": ("none",)}
    first = load(file("case,drug,event\n1,a,a\n1,b,\n2,a,none\n"), **columns)
    assert named(first) == [["drug=a", "drug=b", "event=a"], ["drug=a"]]
    assert named(load(file("EVENT,Case,DRUG\nx,3,y\n"), after=first)) == [["drug=y", "event=x"]]


def test_spmf_names_never_merge(file):
    content = "@CONVERTED_FROM_TEXT\n@ITEM=1=tea, green\n@ITEM=2=jam\n@ITEM=3=jam\n1 2\n# x\n3 4\n"
    first = load(file(content))
    assert named(first) == [["jam (2)", "tea, green"], ["4", "jam (3)"]]
    with pytest.raises(InputError, match="SPMF"):
        load(file("1 2\n", "next.dat"), after=first)


def test_labels(file):
    rows = "order_id,item,name\n1,a,Tea\n2,a,Tea\n2,a,Chai\n2,b,Tea\n3,c,\n"
    baskets = load(file(rows), **LONG, label="name")
    assert named(baskets) == [["a"], ["a", "b"], ["c"]]
    assert baskets.labels == [("a", "Chai", 1), ("a", "Tea", 2), ("b", "Tea", 1)]
    options, expected = ReadOptions(ignore_case=True), {"1": "Up, Up", "b": "Jaws"}
    for header in "", "sku;title\n":
        path = file(header + "1;Down\n1;Up, Up\n1;Up, Up\nB;Jaws\n3;\n")
        assert read_labels(path, options) == expected
    assert read_labels({1.0: "Up, Up", "B": "Jaws", 3: None}, options) == expected


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-14 15:30",
        "2024-03-14T17:30:00.250+02:00",
        "2024/3/14 15:30:00Z",
        "14.03.2024 15:30",
        "3/14/24 3:30 PM",
        "14-Mar-2024 15:30",
        "March 14, 2024 3:30pm",
        "Thursday, March 14th, 2024 at 3:30pm",
        "20240314T15:30",
        "1710430200",
        "1710430200000",
        "45365.6458333333",
    ],
)
def test_date_spellings(written):
    assert parse_date(written, None, {}) == seconds(2024, 3, 14, 15, 30)


def test_dates(file):
    rows = "order_id,item,day\n1,a,03/04/2024\n2,a,\n1,b,13/04/2024\n1,c,01/04/2024\n"
    first = load(file(rows), **DATED)
    assert first.dates.tolist() == [seconds(2024, 4, 13), NO_DATE]
    night = file("order_id,item,day\n5,a,03/04/2024\n")
    assert load(night, after=first).dates.tolist() == [seconds(2024, 4, 3)]
    assert load(night, after=first, date_format="%m/%d/%Y").dates[0] == seconds(2024, 3, 4)
    assert parse_date("03/04/2024", None, first.remembered) == seconds(2024, 4, 3)
    assert parse_date(dt.date(2024, 4, 3), "%d%m%Y", {}) == seconds(2024, 4, 3)
    with pytest.raises(UsageError, match="ambiguous"):
        parse_date("03/04/2024", None, {})


def test_typed_dates():
    columns = {"order_id": [1, 2], "item": ["a", "b"], "day": [dt.datetime(2024, 4, 3, 9), None]}
    zoned = pl.DataFrame(columns).with_columns(pl.col("day").dt.convert_time_zone("Asia/Tokyo"))
    for frame in pl.DataFrame(columns), pd.DataFrame(columns), zoned:
        assert load(frame, **DATED).dates.tolist() == [seconds(2024, 4, 3, 9), NO_DATE]


def test_a_quiet_night_is_read_like_the_nights_before(file):
    for source in file(delimited(BASKETS)), file(workbook(a=BASKETS), "a.xlsx"), BASKETS:
        earlier = load([["x"]], after=load(source))
        assert named(load(file("whole milk\n", "b.txt"), after=earlier)) == [["whole milk"]]
    spaced = load(file("a b\nc\n", "a.dat"))
    assert named(load(file("whole milk\n"), after=spaced)) == [["milk", "whole"]]
    commas = load(file(delimited(BASKETS)))
    assert named(load(file("a,b\nc,d\n"), after=commas)) == [["a", "b"], ["c", "d"]]


def test_doubtful_readings_come_with_a_notice(file):
    commas = load(file("whole milk,tea\njam\n", "night.dat"))
    assert named(commas) == [["milk,tea", "whole"], ["jam"]]
    assert "--separator comma" in commas.notices[0]
    numbered = load(file("visit,a\n1,0\n2,1\n3,1\n4,0\n"), layout="onehot")
    assert '"visit" was read as transaction ids' in numbered.notices[0]


def test_case_folding_and_ignored_items_are_remembered():
    first = load([["Bag", "Tea"]], ignore_case=True, ignore_item=("BAG",))
    second = load([["bag", "TEA", "Box"]], after=first, ignore_item=("box",))
    assert named(second) == [["tea"]]
    assert second.remembered == {"ignore_case": True, "ignore_item": ["BAG", "box"]}


@pytest.mark.parametrize(
    ("before", "then"),
    [(a, b) for a in ("ragged", "long", "onehot") for b in ("ragged", "long", "onehot") if a != b],
)
def test_a_file_that_does_not_fit_is_refused_until_options_say_how(file, before, then):
    first = load(file(delimited(LAYOUTS[before][0])), **LAYOUTS[before][1])
    path = file(delimited(LAYOUTS[then][0]))
    with pytest.raises(InputError, match=r"remembers(?s:.*)--layout"):
        load(path, after=first)
    options = LAYOUTS[then][1] or {"layout": then.replace("ragged", "baskets")}
    assert named(load(path, after=load(path, after=first, **options))) == BASKETS


def test_queries(file):
    def queries(path, spaces):
        names, lists, lines = read_queries(path, " " * spaces)
        assert set(lists.items.tolist()) == set(range(len(names)))
        return list(zip(lines, ([names[at] for at in each] for each in lists.lists()), strict=True))

    path = file('a, b\r\n\n"c,d",e,\nf g\n')
    assert queries(path, True) == [(1, ["a", "b"]), (3, ["c,d", "e"]), (4, ["f g"])]
    assert queries(path, False)[-1] == (4, ["f", "g"])
    assert queries(file("a b;c\nd;e\n"), True) == [(1, ["a b", "c"]), (2, ["d", "e"])]
    assert queries(file(" \n\n"), True) == queries(file(""), False) == []
    with pytest.raises(InputError, match="line 2"):
        read_queries(file('a,b\n"c,d\n'), " ")


@pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not beside the project")
@pytest.mark.parametrize(
    ("name", "columns", "counts"),
    [
        ("retail.dat.gz", "", (88_162, 16_470)),
        ("mushroom.dat.gz", "", (8_124, 119)),
        ("chess.dat.gz", "", (3_196, 75)),
        ("connect.dat.gz", "", (67_557, 129)),
        ("T10I4D100K.dat.gz", "", (100_000, 870)),
        ("groceries.csv", "", (9_835, 169)),
        ("groceries.xlsx", "", (9_835, 169)),
        ("fruithut.txt.gz", "", (181_970, 1_265)),
        ("basket_analysis.csv", "", (999, 16)),
        ("BreadBasket_DMS.csv", "Transaction Item Date", (9_531, 95)),
        ("online_retail.csv.gz", "InvoiceNo StockCode InvoiceDate", (25_900, 4_070)),
        ("movielens/ratings.csv", "userId movieId timestamp", (610, 9_724)),
    ],
)
def test_public_data_sets(name, columns, counts):
    options = {}
    if columns:
        transaction, item, date = columns.split()
        options = {"transaction": (transaction,), "item": (item,), "date": date}
    baskets = load(DATA / name, **options)
    assert (baskets.transactions.n_lists, len(baskets.names)) == counts
