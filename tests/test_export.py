"""CSV and JSON: as ever for ordinary names, and harmless but recoverable for any other."""

import csv
import io
import json
import random
import re

import numpy as np
import pytest

from idpi_store.results.columns import ItemLists, Splits, object_array
from idpi_store.results.display import printable
from idpi_store.results.export import one_row, write_csv, write_json
from idpi_store.results.table import Results

SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
PIECES = [*"=+-@\uff1d;;\t\r\n\"', \\ax%\0\x1b\x7f\x85\x9b\u2028\u202e\u2066é", "u001b", "\\u003b"]
_rng = random.Random(0)
NAMES = [
    *["x;=1+1;y", "x\t=1+1", "a\rb", "a\n=1", '; "=1', "\x1b]0;title\x07", "=1", "'=1", " =1"],
    *("".join(_rng.choices(PIECES, k=_rng.randint(1, 6))) for _ in range(3000)),
]


def written(write, results):
    file = io.StringIO()
    write(file, results.fields, results.blocks())
    return file.getvalue()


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


HOSTILE = [everywhere(NAMES), one_row(dict.fromkeys(NAMES, 1))]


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
