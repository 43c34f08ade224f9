"""What the tests of the readers share."""

import csv
import datetime as dt
import io
import json
import zipfile

import numpy as np
import openpyxl
import xlwt

from idpi_store.base.progress import Progress
from idpi_store.base.spelling import for_terminal
from idpi_store.readers import ReadOptions, read

BASKETS = [["café", "tea", "whole milk"], ["tea"], ["jam", "whole milk"], ["café", "tea"]]
ITEMS = ["café", "jam", "tea", "whole milk"]
FLAGS = [[item in basket for item in ITEMS] for basket in BASKETS]
PAIRS = [[number, item] for number, basket in enumerate(BASKETS, 1) for item in basket]
LONG = {"transaction": ("order_id",), "item": ("item",)}
DATED = LONG | {"date": "day"}
LAYOUTS = {
    "ragged": (BASKETS, {}),
    "padded": ([["Item 1", "Item 2", "Item 3"], *[[*b, "", ""][:3] for b in BASKETS]], {}),
    "with ids": (
        [["id", "item1", "item2", "item3"], *[[n, *b, "", ""][:4] for n, b in enumerate(BASKETS)]],
        {},
    ),
    "long": ([["order_id", "item"], *PAIRS], LONG),
    "onehot": ([ITEMS, *FLAGS], {}),
}
HEADED = [name for name in LAYOUTS if name != "ragged"]


def load(source, after=None, **options):
    remembered = json.loads(json.dumps(after.remembered)) if after else {}
    with for_terminal():
        return read(source, ReadOptions(**options), remembered, Progress())


def named(baskets):
    names, transactions = baskets.names, baskets.transactions.span(0, baskets.transactions.n_lists)
    assert len(set(names)) == len(names)
    assert set(transactions.items.tolist()) == set(range(len(names)))
    assert (transactions.offsets.dtype, transactions.items.dtype) == (np.int64, np.int32)
    return [sorted({names[item] for item in items}) for items in transactions.lists()]


def delimited(rows, **dialect):
    out = io.StringIO()
    ending = dialect.pop("lineterminator", "\n")
    for row in rows:
        csv.writer(out, lineterminator="", **dialect).writerow(row)
        out.write(ending)
    return out.getvalue()


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def old_workbook(rows):
    book, out = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("sales")
    for number, row in enumerate(rows):
        for at, cell in enumerate(row):
            sheet.write(number, at, cell)
    book.save(out)
    return out.getvalue()


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def seconds(*fields):
    return int(dt.datetime(*fields, tzinfo=dt.UTC).timestamp())
