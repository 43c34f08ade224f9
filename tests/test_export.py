"""Exports: plain for ordinary names, and harmless but recoverable for any other."""

import csv
import io
import json
import random
import re

import numpy as np
import pyarrow.parquet as pq
import pytest

from idpi_store import IdpiError, Store
from idpi_store.results import export
from idpi_store.results.columns import ItemLists, Splits, object_array
from idpi_store.results.display import printable
from idpi_store.results.export import write_csv, write_json, write_parquet
from idpi_store.results.table import Results

SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
PIECES = [*"=+-@\uff1d;;\t\r\n\"', \\ax%\0\x1b\x7f\x85\x9b\u2028\u202e\u2066é", "u001b", "\\u003b"]
_rng = random.Random(0)
NAMES = [
    *["x;=1+1;y", "x\t=1+1", "a\rb", "a\n=1", '; "=1', "\x1b]0;title\x07", "=1", "'=1", " =1"],
    *("".join(_rng.choices(PIECES, k=_rng.randint(1, 6))) for _ in range(3000)),
]


def written(write, results):
    write(file := io.BytesIO(), results.fields, [results.columns])
    return file.getvalue().decode()


def cells(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def recovered(cell):
    name = re.sub(r"\\u([0-9a-f]{4})", lambda match: chr(int(match[1], 16)), cell)
    return re.sub(r"^'(?='* *[-=+@\uff0d\uff1d\uff0b\uff20\t\r\n])", "", name)


def everywhere(names):
    """Return results with each name in every kind of column that can hold one."""
    lists = ItemLists.from_lists([[name, name] for name in names])
    return Results(
        {
            "first": object_array(names),
            "list": lists,
            "split": Splits(lists, lists),
            "nested": object_array([{name: [name]} for name in names]),
            "last": object_array(names),
        }
    )


HOSTILE = [everywhere(NAMES), Results(dict.fromkeys(NAMES, object_array([1])))]


def test_ordinary_values_are_written_plainly():
    results = Results(
        {
            "item": object_array(["whole milk", "crème, 5-10%", r"baker's a\b", "=1"]),
            "items": ItemLists.from_lists([["a", "é"], [], ["-b"], ["c; d"]]),
            "n": np.array([1, -2, 3, 4]),
            "lift": np.array([0.1, np.nan, -1e-30, np.inf]),
            "ok": np.array([True, False, True, True]),
            "any": object_array([None, b"\x01", -1.5, True]),
        }
    )
    assert written(write_csv, results).splitlines() == [
        "item,items,n,lift,ok,any",
        'whole milk,"[""a"",""é""]",1,0.1,true,',
        '"crème, 5-10%",[],-2,,false,01',
        r"""baker's a\b,"[""-b""]",3,-1e-30,true,-1.5""",
        '\'=1,"[""c; d""]",4,inf,true,true',
    ]
    assert '"crème, 5-10%"' in written(write_json, results)


def test_a_row_with_one_empty_cell_is_not_an_empty_line():
    results = Results({"a": object_array([None, "", 0])})
    assert cells(written(write_csv, results)) == [["a"], [""], [""], ["0"]]


@pytest.mark.parametrize("results", HOSTILE)
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_is_a_formula_wherever_a_spreadsheet_splits(results, delimiter):
    found = [cell for row in cells(written(write_csv, results), delimiter) for cell in row]
    assert [cell for cell in found if cell.lstrip(" ").startswith(SIGNS)] == []


def test_a_name_with_any_separator_is_quoted():
    results = Results({"a;b": object_array(["c\td", "e\nf", "x;=1+1;y"])})
    assert written(write_csv, results) == '"a;b"\n"c\td"\n"e\nf"\n"x\\u003b=1+1;y"\n'


@pytest.mark.parametrize("results", HOSTILE)
@pytest.mark.parametrize("write", [write_csv, write_json])
def test_a_terminal_finds_nothing_to_obey(results, write):
    assert {each for each in written(write, results) if printable(each) != each} <= {"\n", "\t"}


@pytest.mark.parametrize("write", [write_csv, write_json])
def test_each_control_is_escaped_on_its_own(write):
    controls = [each for each in map(chr, range(0x3000)) if printable(each) != each]
    for control in set(controls) - {"\t", "\n"}:
        assert control not in written(write, everywhere([control]))


def test_names_are_recoverable_from_csv():
    results = everywhere(NAMES)
    readers = [recovered, json.loads, json.loads, json.loads, recovered]
    _, *rows = cells(written(write_csv, results))
    assert [[read(cell) for read, cell in zip(readers, row, strict=True)] for row in rows] == [
        list(record.values()) for record in results.records()
    ]
    header, _ = cells(written(write_csv, HOSTILE[1]))
    assert list(map(recovered, header)) == HOSTILE[1].fields


@pytest.mark.parametrize("results", HOSTILE)
def test_json_reads_back_exactly(results):
    assert json.loads(written(write_json, results)) == list(results.records())


def test_plain_columns_are_written_as_mixed_ones_are():
    """Polars writes the first kind of block, and Python the second."""
    mixed = everywhere(NAMES)
    plain = Results({field: mixed.columns[field] for field in ("first", "list", "split")})
    text = written(write_json, plain)
    assert json.loads(text) == list(plain.records())
    assert {each for each in text if printable(each) != each} == {"\n"}
    assert text.count("\n") == written(write_json, mixed).count("\n") == len(NAMES) + 2


def test_numbers_read_back_exactly_and_keep_their_kind():
    bits = np.random.default_rng(0).integers(-(2**63), 2**63, 2000).view(float)
    floats = np.concatenate([bits[np.isfinite(bits)], [1.0, -0.0, 1e16, 5e-324, 1e-5]])
    results = Results({"x": floats, "n": floats.view(np.int64)})
    expected = repr(list(results.records()))
    assert repr(json.loads(written(write_json, results))) == expected
    _, *rows = cells(written(write_csv, results))
    assert repr([{"x": json.loads(x), "n": json.loads(n)} for x, n in rows]) == expected


def test_a_number_that_json_lacks_is_null():
    odd = [np.inf, -np.inf]
    results = Results({"a": np.array([*odd, np.nan]), "b": object_array([*odd, None])})
    assert json.loads(written(write_json, results)) == [{"a": None, "b": None}] * 3
    results.columns["c"] = object_array([np.inf, "x", 1])
    assert [list(row.values()) for row in json.loads(written(write_json, results))] == [
        [None, None, c] for c in (None, "x", 1)
    ]


@pytest.mark.parametrize("write", [write_csv, write_json])
def test_blocks_join_without_a_seam(write, monkeypatch):
    results = everywhere(NAMES[:50])
    whole = written(write, results)
    monkeypatch.setattr(export, "_BLOCK", 7)
    parts = [results[:1], results[1:1], results[1:30], results[30:]]
    write(file := io.BytesIO(), results.fields, (part.columns for part in parts))
    assert file.getvalue().decode() == whole


def test_no_rows():
    results = everywhere([])
    assert written(write_csv, results) == "first,list,split,nested,last\n"
    assert written(write_json, results) == "[]\n"
    write_parquet(file := io.BytesIO(), ["a", "b"], [])
    assert pq.read_table(file).to_pydict() == {"a": [], "b": []}


def test_a_lone_surrogate_is_escaped():
    results = everywhere(["a\udc80"])
    assert json.loads(written(write_json, results)) == list(results.records())
    assert recovered(cells(written(write_csv, results))[1][0]) == "a\udc80"
    plain = Results({field: results.columns[field] for field in ("first", "list")})
    assert json.loads(written(write_json, plain)) == list(plain.records())


def test_parquet_holds_names_as_they_are(tmp_path):
    lists = ItemLists.from_lists([[name] * (at % 3) for at, name in enumerate(NAMES)])
    lifts = np.resize([0.5, np.nan, np.inf], len(NAMES))
    results = Results(
        {"name": object_array(NAMES), "split": Splits(lists, lists[::-1]), "lift": lifts}
    )
    results.to_parquet(tmp_path / "out")
    assert pq.read_table(tmp_path / "out").to_pylist() == list(results.records())


def test_a_parquet_column_has_one_type_over_all_parts():
    parts = [
        {"n": 1, "any": 1, "late": None, "nested": {}, "names": []},
        {"n": 2.5, "any": b"\xff", "late": "a", "nested": [{"a": 1}], "names": ["b"]},
    ]
    columns = [{field: object_array([value]) for field, value in part.items()} for part in parts]
    write_parquet(file := io.BytesIO(), list(parts[0]), columns)
    assert pq.read_table(file).to_pylist() == [
        {**parts[0], "any": "1", "nested": "{}"},
        {**parts[1], "any": "ff", "nested": '[{"a":1}]'},
    ]


def test_parquet_never_replaces_an_open_store(tmp_path):
    with Store(tmp_path / "shop.db") as store:
        store.add([["a", "b"]])
        for target in ("shop.db", "shop.db-wal", "missing/out", "."):
            with pytest.raises(IdpiError):
                store.items().to_parquet(tmp_path / target)
        assert store.info().n_transactions == 1


def test_many_lists_become_a_data_frame():
    lists = ItemLists.from_lists([["a", "b"], []] * 50_000)
    assert Results({"items": lists}).to_polars()["items"].to_list() == lists.tolist()
