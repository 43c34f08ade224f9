"""Files that people really have are read rightly, or refused with the cause."""

import json
import sqlite3
from collections import namedtuple
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from reading import load, named, seconds, zipped

from idpi_store import Store
from idpi_store.errors import InputError, UsageError
from idpi_store.readers import ReadOptions, read_labels, size_limits
from idpi_store.readers.formats import frames, streams

TWO = [["jam", "tea"], ["tea"]]
ROWS = [(1, "tea"), (1, "jam"), (2, "tea")]
RECORDS = [{"id": key, "item": item} for key, item in ROWS]
LISTED = [{"id": 1, "item": ["tea", "jam"], "to": {"a": 1}}, {"id": 2, "item": ["tea"], "to": {}}]
BY_ID = {"transaction": ("id",), "item": ("item",)}
ONEHOT, BASKETS, TABLE = ({"layout": layout} for layout in ("onehot", "baskets", "table"))
ARFF = "@relation shop / @attribute tea {t} / @attribute jam {t} / @data / "


@pytest.fixture
def text(tmp_path):
    """Read lines with " / " between them, maybe after other such lines."""

    def run(lines, name="data.csv", after=None, **options):
        earlier = run(after) if isinstance(after, str) else after
        content = (lines.replace(" / ", "\n") + "\n").encode() if isinstance(lines, str) else lines
        (tmp_path / name).write_bytes(content)
        return load(tmp_path / name, earlier, **options)

    return run


def said(baskets):
    return " ".join([*baskets.notices, baskets.doubt or ""])


@pytest.mark.parametrize("filler", [0, 3000])
@pytest.mark.parametrize(
    ("lines", "encoding"),
    [
        ("IL-1β,nausea\nβ-blocker\nnausea,aspirin\n", "utf-8"),
        ("β-blocker\n", "utf-8"),
        ("thé\nété\n", "cp1252"),
        ("pão,maçã\n", "cp1252"),
        ("£3\n", "cp1252"),
    ],
)
def test_accents_wherever_they_come(text, monkeypatch, lines, encoding, filler):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1001)
    baskets = text(("a,b\na\n" * filler + lines).encode(encoding))
    assert named(baskets)[2 * filler :] == [sorted(line.split(",")) for line in lines.split()]
    assert ("Windows-1252" in said(baskets)) == (encoding == "cp1252")


def test_nul_bytes_never_join_two_names(text):
    with pytest.raises(InputError, match="line 2 holds a NUL"):
        text("a b / tea mi\0\0\0bread", "a.dat")
    gap = text("a b / \0\0\0bread", "a.dat")
    assert (named(gap), sum(gap.skipped.values())) == ([["a", "b"], ["bread"]], 1)


@pytest.mark.parametrize(
    ("lines", "options", "expected"),
    [
        (
            "id$item / 1$Back pain / 1$Rash / 2$Dry mouth",
            BY_ID,
            [["Back pain", "Rash"], ["Dry mouth"]],
        ),
        (
            "1::tea::5 / 1::jam::3 / 2::tea::1",
            {"transaction": ("1",), "item": ("2",), "name": "a.dat"},
            TWO,
        ),
        ("US$5,tea / jam,US$5,tea / tea", {}, [["US$5", "tea"], ["US$5", "jam", "tea"], ["tea"]]),
        (
            'id$item / 1$"A / 1$B / 2$C 2" / 3$B',
            BY_ID | {"quotes": False},
            [['"A', "B"], ['C 2"'], ["B"]],
        ),
        ('id\titem / 1\t"Big" mug', BY_ID | {"quotes": False}, [['"Big" mug']]),
        ('id,item / 1,"a / b,c"', BY_ID | {"quotes": True, "item_separator": "none"}, [["a\nb,c"]]),
        *[
            (f"id,item / 1,{both} / 2,{one}", options, TWO)
            for options in ({}, BY_ID, BASKETS, BY_ID | BASKETS)
            for both, one in [
                ("\"['tea', 'jam']\"", "['tea']"),
                ('"[""tea"",""j\\u0061m""]"', '"[""tea""]"'),
                ('"{tea,jam,NULL}"', "{tea}"),
            ]
        ],
        ("['tea', 'jam'] / ['tea']", {}, TWO),
        ("id,item / 1,\"['tea', 'jam']\" / 2,tea", BY_ID | {"item_separator": "[]"}, TWO),
        ("id,item / 1,['a' / 1,b", BY_ID | {"item_separator": "none"}, [["['a'", "b"]]),
        ('id\uff0citem / 1\uff0c"a\uff0cb" / 1\uff0cc', BY_ID, [["a\uff0cb", "c"]]),
        ("""id,item / 1,"['a, b', ""it's""]" """, BY_ID, [["a, b", "it's"]]),
        (
            """id,item / 1,"{'90s,'80s}" / 2,"{baker's,""a, 'b"",'n'}" / 3,"{'a, b', 'c'}" """,
            BY_ID,
            [["'80s", "'90s"], ["'n'", "a, 'b", "baker's"], ["a, b", "c"]],
        ),
        (
            "plot,jam,tea / 4,1,1 / 2,0,1 / 4,0,1",
            ONEHOT | {"attribute": ("plot",)},
            [*TWO, ["tea"]],
        ),
        ("id,item / 1,[red] / 2,[blue]", BY_ID, [["[red]"], ["[blue]"]]),
        (
            'id,item / 1,"Cook, day;Cook, night" / 2,"Cook, day"',
            BY_ID | {"item_separator": ";"},
            [["Cook, day", "Cook, night"], ["Cook, day"]],
        ),
        (
            "id,d,e / 1,x;y,rash;itch / 2,x,rash",
            {"transaction": ("id",), "item": ("d", "e")},
            [["d=x", "d=y", "e=itch", "e=rash"], ["d=x", "e=rash"]],
        ),
        (
            "id,d,e / 1,x;y,rash;itch / 2,x,rash",
            BASKETS,
            [["itch", "rash", "x", "y"], ["rash", "x"]],
        ),
        (
            "id,s1,s2 / 1,rash,fever / 1,itch, / 2,fever,rash",
            {"transaction": ("id",), "item": ("s1", "s2"), "item_prefix": ""},
            [["fever", "itch", "rash"], ["fever", "rash"]],
        ),
        ("id\titem / 1\ttea / 1\tjam / 2\ttea", BY_ID | {"name": "a.dat"}, TWO),
        ("jam\ttea / 1\t1 / 0\t1", {"name": "a.dat"}, TWO),
        ("a::x b::y / a::y b::x", {"name": "a.dat"}, [["a::x", "b::y"], ["a::y", "b::x"]]),
        ('[["tea", "jam"], / ["tea"]]', {"name": "a.jsonl"}, TWO),
        ("jam\ttea / tea", {"name": "a.dat"}, TWO),
        ("a,1 b,2 / a,2 b,1", {"name": "a.dat"}, [["a,1", "b,2"], ["a,2", "b,1"]]),
        (
            "y,dem / n,rep / y,dem",
            TABLE | {"header": False},
            [["1=y", "2=dem"], ["1=n", "2=rep"], ["1=y", "2=dem"]],
        ),
        ("#version 2.4 / id\titem / 1\ttea / 1\tjam / 2\ttea", BY_ID, TWO),
        ("#version 2.4 / jam\ttea / 1\t1 / 0\t1", {}, TWO),
        ("#version 2.4 / a\tb / x\ty / x\tz", TABLE, [["a=x", "b=y"], ["a=x", "b=z"]]),
        *[
            ("# made by hand, today / % more / 1 2 / #x / 2", {"name": name}, [["1", "2"], ["2"]])
            for name in ("a.txt", "a.dat")
        ],
        ("tea,jam,NA / tea,NA,NA", BASKETS | {"ignore_item": ("NA",)}, TWO),
        ("plot,jam,tea / 1,1,1 / 2,0,1", ONEHOT, TWO),
        ("plot,jam,tea / 7,1,1 / 3,0,1", ONEHOT, TWO),
        ("plot,jam,tea / 3,1,1 / 1,0,1 / 2,0,1", ONEHOT, [*TWO, ["tea"]]),
        ("jam,tea,Total / 1,1,2 / 0,1,1", ONEHOT, TWO),
        ("site,jam,tea,n / 17,1,1,2 / 12,0,1,1", ONEHOT, TWO),
        ("customer_id,jam,tea / 5,1,1 / 3,0,1", {}, TWO),
        ("jam,tea,id / 1,1,7 / 0,1,8", {}, TWO),
        ("Item 1,Item 2,Note / tea,jam,ok / tea,,ok", {}, TWO),
        ("jam,Total / 1,0 / 0,1", ONEHOT, [["jam"], ["Total"]]),
        (ARFF + "t,t / t,?", {"name": "a.arff"}, TWO),
        (
            "% c / @RELATION r / @attribute 'a b' { 0, 1} / @attribute n real / "
            "@attribute é {'x, y',z} / @DATA / 1,2.5,'x, y' % c / 0,?,z",
            {},
            [["a b", "é=x, y"], ["é=z"]],
        ),
        ('[["tea", "jam"], ["tea"]]', {}, TWO),
        ('["tea", "jam"] /  / ["tea", null]', {"name": "a.jsonl"}, TWO),
        ('["tea", "jam"]', {"name": "a.jsonl"}, TWO[:1]),
        *[
            (content, options, TWO)
            for records, options in [(RECORDS, BY_ID), (LISTED, BY_ID), (LISTED, {})]
            for content in (
                json.dumps(records, indent=1),
                " / ".join(map(json.dumps, records)),
                json.dumps(records).encode("utf-16"),
                zipped({"a.json": json.dumps(records)}),
            )
        ],
        ('"jam" "tea" / "a" 1 1 / "b" 0 1', {"name": "a.txt"}, TWO),
        ("jam\ttea / 1\tTRUE\tTRUE / 2\tFALSE\tTRUE", ONEHOT, TWO),
        ('"id" "item" / "1" 7 "tea" / "2" 7 "jam" / "3" 8 "tea"', BY_ID, TWO),
        ("a\tb / r1\tx\ty / r2\tx\tz", TABLE, [["a=x", "b=y"], ["a=x", "b=z"]]),
        ("item,id / tea,1 / Total,2", BY_ID, [["tea"], ["Total"]]),
        ("id,item / 1,tea / 1,Total", BY_ID, [["Total", "tea"]]),
        ("id,item,n / 1,tea,2 / ,Total,2", BY_ID, [["tea"]]),
        ('Groceries / tea,"a, b" / tea', {"header": True}, [["a, b", "tea"], ["tea"]]),
        ("tea,jam / Total", {}, [["jam", "tea"], ["Total"]]),
        ("export lager /  / tea,jam / tea", {}, [["export lager"], *TWO]),
        ("tea\uff0cjam / tea", {}, TWO),
        ("2024-01-05,tea,jam / 2024-01-06,tea", BASKETS | {"date": "1"}, TWO),
    ],
    ids=lambda value: repr(value)[:40] if isinstance(value, str) else "",
)
def test_read(text, lines, options, expected):
    first = text(lines, **options)
    assert named(first) == expected
    assert named(text(lines, options.get("name", "data.csv"), after=first)) == expected


@pytest.mark.parametrize(
    ("lines", "options", "cause"),
    [
        ("id$pt / 1$Back pain / 1$Rash / 2$Dry mouth at night", {"name": "a.txt"}, '"id", "pt"'),
        ("1::Heat (1995)::Crime / 2::Up (2009)::Comedy|Drama", {"name": "a.dat"}, '"Crime"'),
        ('id$item / 1$"ACME GEL / 1$ASPIRIN / 2$PAD 2" / 3$ASPIRIN', BY_ID, "line 2.*--no-quotes"),
        ('id,item / 1,"ACME GEL / 1,ASPIRIN / 2,PAD 2" / 3,ASPIRIN', BY_ID, "line 2.*--no-quotes"),
        ('"ACME\ttea / jam / PAD 2"\ttea / tea', {}, "line 1.*--no-quotes"),
        ('id\titem / 1\t"Big" mug', BY_ID, "line 2.*--no-quotes"),
        *[
            ('id,item / 1,"Cook, day;Cook, night" / 2,"Cook, day"', o, "--item-separator")
            for o in (BY_ID, BASKETS)
        ],
        ("id\titem / 1\ttea / 1\tjam", {"name": "a.dat"}, '"id", "item"'),
        ("y,dem / n,rep / y,dem / n,dem", TABLE, "--no-header"),
        ("a,a / x,y / z,w", TABLE, 'several columns called "a"'),
        ("a,b,a / 1,0,1", ONEHOT, 'several columns called "a"'),
        ("1 2 -1 3 -1 -2", {"name": "a.dat"}, "SPMF file of sequences"),
        ("3 1 4:8:1 5 2", BASKETS, "SPMF file of utilities"),
        ("plot,jam,tea / 1,1,1 / 2,0,1", {}, "--layout"),
        ("plot,jam,tea / 2,1,1 / 2,0,1 / 4,0,1", ONEHOT, '"plot".*repeats.*--attribute'),
        (ARFF + "{0 t}", {}, "sparse ARFF"),
        (ARFF + "t,t / t", {}, "line 6: 1 values"),
        (ARFF + "t,f", {}, "line 5: 'f' is not a value"),
        ('["a"] / ["b",]', {}, "line 2: not valid JSON"),
        ('{"1": ["a"], "2": ["b"]}', {}, "not a list of baskets"),
        (json.dumps({"orders": LISTED}), {}, "not a list of baskets"),
        ('{"id": 1, "item": "a"} / ["b"]', BY_ID, "entry 2 is not a record"),
        (json.dumps(RECORDS), {}, '"id", "item"'),
        ("[" * 100_000, {}, "not valid JSON"),
        (zipped({"a.csv": "a", "b.csv": "b"}), {}, "holds 2 files"),
        ("id,item / 1,Cook, day / 2,Cook, night", BY_ID, "line 2: 3 cells"),
        ('a,b / "ACME,tea / jam,tea,oil / PAD 2",tea', {}, "line 2.*line 4.*--no-quotes"),
        *[
            (f"id,item / 1,{one} / 2,{other}", options, cause)
            for options in (BY_ID, BASKETS)
            for one, other, cause in [
                ("\"['tea', 'jam']\"", "bread", "looks like a list"),
                ('"c(""tea"", ""jam"")"', "tea", "looks like a list"),
                ("\"[['tea', 'jam'], ['oil']]\"", "[['tea']]", "looks like a list"),
                ("\"[{'sku': 'a', 'n': 1}]\"", "[]", "line 2.*not flat"),
                ("\"{'tea': 1, 'jam': 2}\"", "{}", "line 2.*not flat"),
            ]
        ],
        ('id,item / 1,"{tea,jam}" / 2,bread', BASKETS, "item {tea, which"),
        ("['tea', 'jam'] / bread / ['jam', 'tea']", {}, "looks like a list"),
        ("id,item,n / 1,,1 / 2, ,1", BY_ID, 'no item in any row of "item"'),
        ("2024-01-05,tea,jam / 2024-01-05,tea", {}, "--date"),
        ("2024-01-05,tea,jam / 2024-01-06,tea", {"after": "a,b / a"}, "--date"),
        ("1,tea / 1,jam", {"after": "a,b / a"}, "--transaction"),
        ("1 tea / 1 jam", {"name": "a.txt"}, "--transaction"),
        ("1 10 / 1 20 / 2 10", {"name": "a.txt"}, "--transaction"),
        ("Ann tea / Ann jam / Bo tea", {"name": "a.txt"}, "--transaction"),
        ("5 Jan 2024,tea,jam / 6 Feb 2024,tea", {}, "--date"),
    ],
    ids=lambda value: repr(value)[:40] if isinstance(value, str) else "",
)
def test_refused(text, lines, options, cause):
    with pytest.raises(InputError, match=cause):
        text(lines, **options)


@pytest.mark.parametrize(
    ("lines", "options", "word"),
    [
        ("tea,NA,NA / jam,milk,NA", BASKETS, "--ignore-item NA"),
        ("V1,V2,V3 / tea,NA,NA / jam,milk,NA", {}, "--ignore-item NA"),
        ("Groceries / tea,jam / tea", {}, '"Groceries", which was read as a basket'),
        ("erst,dann / tea,jam / milk,", {"after": "a,b / a"}, '"erst", "dann"'),
        ("2024-01-05,tea,jam / 2024-01-06,tea", BASKETS, "--date"),
        ("a,b / a,b,c / a,c / b,c / a\uff0cb", {}, "was read as one item"),
        ("id,item / 1,12.0 / 1, / 1,7.0", BY_ID, '"12.0", which is not the same as "12"'),
        ("id,item / 7.0,a / 7.0,b", BY_ID, 'the id "7.0"'),
        ("id,item / 1,a / 1,a / 2,b", BY_ID, "just one item"),
        ("Ann,tea / Ann,jam / Bo,tea", {"after": "a,b / a"}, "--transaction"),
        ("1,10 / 1,20 / 2,10", {"after": "a,b / a"}, "--transaction"),
        ("red,big / blue,small / green,huge", TABLE, "--no-header"),
        ("plot,jam,tea / 4,3,1 / 2,0,5 / 4,0,1 / 7,2,0", ONEHOT, '"plot" was read as an item'),
        ("a+b / a+c", {}, "just one item"),
    ],
)
def test_a_doubtful_reading_says_so(text, lines, options, word):
    assert word in said(text(lines, **options))


def test_a_header_above_values_that_recur_says_nothing(text):
    assert not said(text("hue,size / red,big / blue,small / red,small", **TABLE)).strip()


@pytest.mark.parametrize("block", range(30, 42))
def test_only_the_last_row_is_a_total_wherever_blocks_end(text, monkeypatch, block):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block)
    baskets = text("kind,n / " + "sum,1 / mean,2 / " * 20 + "Total,60 /  / ", **TABLE)
    assert named(baskets) == [["kind=sum", "n=1"], ["kind=mean", "n=2"]] * 20
    assert baskets.skipped["total rows"] == 1


def test_a_lazy_frame_whose_order_varies_gives_each_row_once(monkeypatch):
    monkeypatch.setattr(frames, "_CHUNK_CELLS", 32 * 50)
    rows = pl.LazyFrame({"id": range(400), "item": range(400)})
    shuffled = rows.map_batches(lambda x: x.sample(fraction=1, shuffle=True), slice_pushdown=False)
    assert sorted(named(load(shuffled, **BY_ID))) == sorted([str(n)] for n in range(400))


def test_a_plain_reading_says_nothing(text):
    for baskets in text("tea,jam / tea"), text("id,item / 1,2.0 / 1,2.5", **BY_ID):
        assert said(baskets).strip() == ""


@pytest.mark.parametrize(
    "lines",
    [
        "Member,Date,itemDescription / 1,1.1.24,tea / 1,1.1.24,jam / 1,2.1.24,tea",
        "Row ID,Order ID,Product ID / 1,A,tea / 2,A,jam / 3,B,tea",
        "who,jam,tea / Ann,x,x / Bo,,x",
        "T1,tea,jam / T2,tea",
        ",".join(f"c{n}x" for n in range(30)) + " / " + ",".join("ab" * 15),
    ],
)
def test_a_refusal_lists_the_columns(text, lines):
    with pytest.raises(InputError) as refusal:
        text(lines)
    assert all(f'"{name}"' in str(refusal.value) for name in lines.split(" / ")[0].split(","))


@pytest.mark.parametrize(
    "lines",
    [
        '1::Heat, The::Crime|Drama\n2::"Up" 2::Kids',
        '1$Heat, The\n2$"Up" 2',
        'id\ttitle\n1\tHeat, The\n2\t"Up" 2',
    ],
)
def test_labels_in_a_dat_file(tmp_path, lines):
    (tmp_path / "a.dat").write_text(lines)
    options = ReadOptions(quotes=None if "::" in lines else False)
    assert read_labels(tmp_path / "a.dat", options) == {"1": "Heat, The", "2": '"Up" 2'}


def test_cursors_records_and_arrow_are_tables():
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE t (id, item)")
    db.executemany("INSERT INTO t VALUES (?, ?)", ROWS)

    def rows():
        cursor = db.cursor()
        cursor.row_factory = sqlite3.Row
        return cursor.execute("SELECT * FROM t").fetchall()

    for make in (
        lambda: db.execute("SELECT * FROM t"),
        lambda: pd.read_sql("SELECT * FROM t", db, chunksize=1),
        lambda: pa.Table.from_pylist(RECORDS),
        lambda: pl.DataFrame(RECORDS).iter_slices(2),
        lambda: iter(RECORDS),
        rows,
    ):
        assert named(load(make(), **BY_ID)) == TWO
        with pytest.raises(InputError, match='"id", "item"'):
            load(make())
    assert named(load(list(map(namedtuple("Line", "id item")._make, ROWS)), **BY_ID)) == TWO
    assert named(load(db.execute("SELECT * FROM t WHERE 0"), **BY_ID)) == []
    assert named(load([], **BY_ID)) == []
    with pytest.raises(UsageError, match="no columns"):
        load(ROWS, **BY_ID)
    db.close()


def test_records_have_their_ids_under_any_key_order():
    assert load([{"items": ["tea"], "id": 7}]).ids.to_list() == ["7"]


def test_a_key_that_comes_late_is_refused(monkeypatch):
    monkeypatch.setattr(frames, "_RECORDS_AT_ONCE", 1)
    with pytest.raises(InputError, match="entry 2 is not a record with the keys"):
        load([{"a": 1}, {"a": 1, "b": 1}], **ONEHOT)


def test_the_index_that_pandas_saves_in_parquet_holds_the_ids(tmp_path):
    pd.DataFrame({"jam": [1, 0], "tea": [1, 1]}, index=["x", "y"]).to_parquet(tmp_path / "a")
    baskets = load(tmp_path / "a")
    assert (named(baskets), baskets.ids.to_list()) == (TWO, ["x", "y"])


def test_a_whole_decimal_is_a_whole_number(tmp_path):
    twelve = Decimal("12.0000000000")
    pl.DataFrame({"id": [twelve], "item": [twelve]}).write_parquet(tmp_path / "a.parquet")
    for source in tmp_path / "a.parquet", [{"id": twelve, "item": twelve}]:
        baskets = load(source, **BY_ID)
        assert (baskets.names, baskets.ids.to_list()) == (["12"], ["12"])


def test_a_basket_with_an_id_may_outgrow_the_sample(text):
    lines = " / ".join([*(f"{n},a,b" for n in range(400)), "400,a,b,c,d"])
    assert named(text(lines, transaction=("1",), **BASKETS))[-1] == ["a", "b", "c", "d"]


def test_a_later_night_does_not_start_to_split_cells(text):
    first = text("id,item / 1,a / 1,b", **BY_ID)
    with pytest.raises(InputError, match="--item-separator bar"):
        text("id,item / 2,red|S / 3,red|M", after=first)


def test_a_later_night_with_another_item_separator_is_refused(text):
    first = text("id,items / 1,a;b / 2,a", **BASKETS)
    with pytest.raises(InputError, match="--item-separator bar or --item-separator semicolon"):
        text("id,items / 3,a|c / 4,a", after=first)


def test_columns_remembered_by_number_do_not_fit_a_file_with_a_header(text):
    first = text("1,a / 1,b", transaction=("1",), item=("2",))
    with pytest.raises(InputError, match="does not fit"):
        text("jam,tea / 1,0 / 1,1", after=first)


def test_a_matrix_between_two_files_leaves_their_columns(text):
    between = load(np.array([[2]]), text("id,item / 1,a", **BY_ID), **ONEHOT)
    assert named(text("id,item / 2,b", after=between)) == [["b"]]


def test_the_limit_on_json(text, monkeypatch):
    monkeypatch.setattr(size_limits, "JSON_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        text(json.dumps(RECORDS * 9, indent=1), **BY_ID)


@pytest.mark.parametrize("kind", ["polars", "pandas", "parquet", "json"])
@pytest.mark.parametrize("keyed", [True, False])
def test_the_elements_of_real_lists_are_whole_names(kind, keyed, tmp_path):
    baskets = [["Heat, The (1995)", '"Big" mug', "[red]"], ["1,5 l cola", "None"], ["a;b", "[red]"]]
    source = frame = pl.DataFrame({"k": [0, 1, 2], "p": baskets}).drop([] if keyed else ["k"])
    if kind == "pandas":
        source = frame.to_pandas()
    elif kind != "polars":
        getattr(frame, f"write_{kind}")(source := tmp_path / f"lists.{kind}")
    store = Store()
    store.add(source, item="p", **{"transaction": "k"} if keyed else {"layout": "baskets"})
    assert set(store.items()["item"]) == set().union(*baskets)


def test_dollars_and_colons_in_names_do_not_beat_the_separator(tmp_path):
    (path := tmp_path / "a.csv").write_text("$AAPL,$MSFT\n$AAPL\n$TSLA,$AAPL,$F\n$F,$GM\n")
    (store := Store()).add(path)
    assert set(store.items()["item"]) == {"$AAPL", "$MSFT", "$TSLA", "$F", "$GM"}
    (path := tmp_path / "a.txt").write_text("Text::CSV JSON::XS\nDBI\nDBI DBD::Pg Text::CSV\n")
    with pytest.raises(InputError, match="unclear what separates"):
        Store().add(path)


def test_a_list_as_text_may_be_an_empty_set_but_not_cut_short(tmp_path):
    text = "id,items\n0,set()\n" + "".join(f"{n},\"{{'a', 'b'}}\"\n" for n in range(1, 400))
    (path := tmp_path / "sets.csv").write_text(text)
    (store := Store()).add(path, transaction="id", item="items")
    assert store.items()["item"] == ["a", "b"]
    path.write_text(text + "400,\"{'a', 'c\"\n")
    with pytest.raises(InputError, match=r"line 402: the list .* is not closed"):
        Store().add(path, transaction="id", item="items")


@pytest.mark.parametrize(
    ("written", "pattern", "day"),
    [
        ("240314", "%y%m%d", 14),
        ("010324", "%d%m%y", 1),
        ("2024031400", "%Y%m%d%H", 14),
        ("2024-03", "%Y-%m", 1),
        ("202403", "%Y%m", 1),
        ("03/2024", "%m/%Y", 1),
        ("Mar 2024", "%b %Y", 1),
    ],
)
def test_dates_without_three_parts_need_their_form(text, written, pattern, day):
    lines = f"id,item,d / 1,a,{written} / 1,b,{written}"
    with pytest.raises(InputError, match="--date-format"):
        text(lines, **BY_ID, date="d")
    assert text(lines, **BY_ID, date="d", date_format=pattern).dates == seconds(2024, 3, day)


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ("id,item,d / 1,a,2010-12", BY_ID | {"date": "d"}, "is not a date"),
        ('<?xml version="1.0"?> / <order><item>whole milk</item></order>', {}, "XML or HTML"),
        ("<orders> /   <order id='1'>tea</order>", {}, "XML or HTML"),
        ("<table border=1> / <tr><td>tea &amp; jam</td></tr>", {}, "XML or HTML"),
        ("A$AP, tea / Ke$ha, A$AP, jam / A$AP / Ke$ha", {}, "unclear what separates"),
        ("id,item,d / 1,a,2403141530", BY_ID | {"date": "d"}, "is not a date"),
        ("id,item,d / 1,a,2024-03-14 14:00-15:00", BY_ID | {"date": "d"}, "no time zone has"),
        ("id,item / 1,5E+12 / 1,b", BY_ID, "spreadsheet has rounded"),
        ("T1: tea, jam / T2: tea / T3: jam, tea, milk", {}, "--transaction"),
        ("1: a b / 2: a / 3: b c a / 4: c", {}, "--transaction"),
        ("id,item / 1.23457E+12,a / 1.23457E+12,b", BY_ID, "spreadsheet has rounded"),
        ("id;item / 1;5,01234E+12 / 1;b", BY_ID, "spreadsheet has rounded"),
    ],
)
def test_what_only_looks_like_baskets_is_refused(text, lines, options, message):
    with pytest.raises(InputError, match=message):
        text(lines, "data.txt", **options)


def test_words_that_were_split_at_spaces_come_with_a_notice(text):
    first = text(lines := "whole milk / brown bread / tea / whole milk", "a.txt")
    assert "split at spaces" in first.notices[-1]
    for quiet in text(lines, "b.txt", first), text(lines, "c.dat"), text("1 2 / 1 / 2 3", "d.txt"):
        assert not any("split at spaces" in notice for notice in quiet.notices)


def test_lists_that_numpy_printed_lose_their_types(text):
    lines = """id,item / 1,"[np.str_('a, b'), np.int64(3), 'np.f(1)']" / 2,"[np.str_('c')]\""""
    assert named(text(lines, **BY_ID)) == [["3", "a, b", "np.f(1)"], ["c"]]


def test_what_only_looks_like_markup_or_another_separator_is_read(text):
    assert named(text("<s> <unk> cat / <s> dog", "a.txt")) == [
        ["<s>", "<unk>", "cat"],
        ["<s>", "dog"],
    ]
    night = text("A$AP, Ke$ha / A$AP / jam", after="tea, jam / tea")
    assert named(night) == [["A$AP", "Ke$ha"], ["A$AP"], ["jam"]]
    assert len(text("name,mass / a,5.9722E+12 / b,6E+11", **TABLE).names) == 4
