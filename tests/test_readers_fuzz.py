"""Damaged input is read or refused, and sound input comes back as it was written.

IDPI_FUZZ_CASES sets the number of cases for each test.
"""

import csv
import gzip
import json
import os
import random

import pytest
from reading import BASKETS, LAYOUTS, LONG, delimited, load, named, zipped

from idpi_store.base.names import item_name
from idpi_store.base.progress import Progress
from idpi_store.errors import IdpiError
from idpi_store.readers import ReadOptions, parse_date, read_categories, read_labels, read_queries
from idpi_store.readers.formats import streams
from idpi_store.readers.formats.delimited import text_rows
from idpi_store.readers.formats.text import Block
from idpi_store.readers.specification import Specification
from idpi_store.readers.tally import Tally

CASES = int(os.environ.get("IDPI_FUZZ_CASES", "150"))
SEEDS = [
    *(delimited(rows) for rows, _ in LAYOUTS.values()),
    'order_id;item;day;n\n1;"a;b";14.03.2024 9:30;1,5\n2;c;2024-03-15;2\nTotal;;;3\n',
    "order_id,item\n1,\"['a', 'b']\"\n2,{c}\n",
    "@CONVERTED_FROM_TEXT\n@ITEM=1=a\n@ITEM=2=b\n# c\n1 2\n2\n",
    "@relation r\n@attribute 'a b' {t}\n@attribute c {x,'y z'}\n@data\nt,x\n?,'y z'\n",
    json.dumps(BASKETS, indent=1),
    '{"order_id": 1, "item": ["a"]}\n{"order_id": 2, "item": "b"}\n',
    '"a" "b"\n"1" 1 0\n"2" 0 1\n',
    "1::a::x|y\n2::b::x\n",
]
SPLINTERS = [
    *"\"',;|\t\n\r $:#@%[]{}?01-\\\0\x02\xe9\xb2\ufeff\uff0c",
    "\n\n",
    '""',
    "Total",
    "id",
    "9" * 30,
]
OPTIONS = [
    *({}, {}, LONG, LONG, LONG | {"date": "day", "quantity": "n"}, LONG | {"attribute": ("day",)}),
    *({"layout": layout} for layout in ("baskets", "long", "onehot", "table")),
    *({"header": True}, {"header": False}, {"quotes": False}, {"item_separator": ";"}),
    *({"transaction": ("1",), "item": ("2",)}, {"transaction": ("1",), "layout": "baskets"}),
]


def damaged(data, chance):
    for _ in range(chance.randrange(5)):
        at = chance.randrange(len(data) + 1)
        splinter = chance.choice([chance.choice(SPLINTERS).encode(), b"", data[at - 9 : at]])
        data = data[:at] + splinter + data[at + chance.choice([0, 0, 1, 4, 30]) :]
    return data


def read_or_refused(call, *arguments, **options):
    try:
        return call(*arguments, **options)
    except IdpiError:
        return None


def test_damaged_files(tmp_path):
    earlier = None
    for case in range(CASES):
        chance = random.Random(case)
        pack = chance.choice(
            [bytes] * 8 + [lambda d: gzip.compress(d, mtime=0), lambda d: zipped({"a": d})]
        )
        path = tmp_path / chance.choice(["a.csv", "a.txt", "a.dat"])
        path.write_bytes(damaged(pack(chance.choice(SEEDS).encode()), chance))
        after = chance.choice([None, None, earlier])
        if baskets := read_or_refused(load, path, after, **chance.choice(OPTIONS)):
            assert baskets.ids is None or baskets.ids.n_unique() == len(named(baskets))
            earlier = baskets
        read_or_refused(chance.choice([read_labels, read_categories]), path, ReadOptions())
        read_or_refused(read_queries, path, "a b")


def test_damaged_dates():
    for case in range(CASES // 5):
        chance = random.Random(case)
        date = chance.choice([b"2024-03-14T15:30:00+02:00", b"3/14/24 3:30 PM", b"14 Mar 2024"])
        read_or_refused(parse_date, damaged(date, chance).decode(errors="ignore"), None, {})


@pytest.mark.parametrize("layout", ["long", "baskets"])
def test_whatever_csv_writes_comes_back(tmp_path, monkeypatch, layout):
    for case in range(CASES // 3):
        chance = random.Random(case)
        letters = chance.choice(["ab", 'ab"', "abé ,;\t", 'a",\n'])
        items = ["x" + "".join(chance.choices(letters, k=chance.randrange(12))) for _ in range(9)]
        baskets = [chance.sample(items, chance.randint(1, 4)) for _ in range(20)]
        pairs = [[n, item] for n, basket in enumerate(baskets) for item in basket]
        mark, quoting = chance.choice(",;\t"), chance.choice([csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
        rows, options = (
            ([["order_id", "item"], *pairs], LONG)
            if layout == "long"
            else (baskets, {"header": False})
        )
        text = delimited(
            rows, delimiter=mark, quoting=quoting, lineterminator=chance.choice(["\n", "\r\n"])
        )
        (tmp_path / "a.csv").write_bytes(text.encode())
        monkeypatch.setattr(streams, "BLOCK_BYTES", chance.choice([150, 400, 9999]))
        found = load(
            tmp_path / "a.csv",
            layout=layout,
            separator=mark,
            quotes=True,
            item_separator="none",
            **options,
        )
        assert named(found) == [sorted(set(map(item_name, basket))) for basket in baskets], case


def test_any_text_is_split_as_the_csv_module_does():
    for case in range(CASES * 5):
        chance = random.Random(case)
        pieces = chance.choices(["a", "é", "long word", ",", ", ", "\n", '"', '"b"', '""'], k=14)
        lines = ("".join(pieces) + "\n").splitlines(keepends=True)
        try:
            reader, expected, line = csv.reader(lines, strict=True, skipinitialspace=True), [], 1
            for row in reader:
                expected.append((line, [cell.strip() for cell in row or [""]]))
                line = reader.line_num + 1
        except csv.Error:
            expected = None
        cut, tally = chance.randrange(len(lines)), Tally(ReadOptions(), Specification(), Progress())
        parts = [(lines[:cut], 1), (lines[cut:], cut + 1)]
        blocks = [Block("".join(part).encode(), line) for part, line in parts if part]
        found = read_or_refused(list, text_rows(blocks, ",", True, tally))
        rows = found and [row for c in found for row in zip(c.lines, c.rows(), strict=True)]
        assert rows == expected, lines
