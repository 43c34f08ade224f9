"""Runs the examples in the docs, and fails on anything that they leave out."""

import doctest
import inspect
import re
import shlex
import shutil
import sqlite3
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from samples import SHARED, needs_real_data
from typer.main import get_command
from typer.testing import CliRunner

import idpi_store
from idpi_store import Store
from idpi_store.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def output_of(command, shown):
    """Run one line of a console example. `cat` makes the file that it shows."""
    program, *words = shlex.split(command)
    if program == "cat":
        Path(words[0]).write_text(shown)
        return shown
    if program == "head":
        return "".join(Path(words[1]).read_text().splitlines(True)[: -int(words[0])])
    result = CliRunner().invoke(app, words, env={"COLUMNS": "80"})
    assert result.exit_code == 0, result.output
    return re.sub("Compiling.*\n", "", result.output)


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ("tutorial", "python", "porting")),
        pytest.param("docs/drug_safety.md", marks=needs_real_data),
    ],
)
def test_the_examples_print_what_they_show(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in SHARED.glob("data/vaers/*"):
        shutil.copy(file, tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    steps = re.split(
        r"^\$ (.*)\n", "".join(blocks(page, "console")).replace("\\\n", ""), flags=re.MULTILINE
    )[1:]
    for command, shown in zip(steps[::2], steps[1::2], strict=True):
        printed = output_of(command, shown)
        assert doctest.OutputChecker().check_output(shown, printed, flags), printed
    outcome = doctest.testfile(str(ROOT / page), module_relative=False, encoding="utf-8")
    assert outcome.failed == 0 < outcome.attempted + len(steps)


def test_the_package_docstring():
    assert doctest.testmod(idpi_store, extraglobs={"Store": Store}) == (0, 1)


def test_the_sql_page():
    store, page = Store(), text_of("docs/sql.md")
    store.demo()
    store.mine()
    store.check(["bread", "milk"], save="watch")
    assert [len(store.sql(query)) > 0 for query in blocks("docs/sql.md", "sql")] == [True] * 7
    for row in store.sql("SELECT type, name FROM sqlite_master WHERE type IN ('table', 'view')"):
        assert f"`{row.name}`" in page or row.name.startswith("sqlite_")
        if row.type == "view":
            assert all(f"`{f}`" in page for f in store.sql(f"SELECT * FROM {row.name}").fields)


def test_the_examples_with_a_price_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    orders = (
        [("UK", ["tea", "milk"])] * 30 + [("FR", ["gin", "tonic"])] * 20 + [("UK", ["jam"])] * 50
    )
    rows = (
        pl.DataFrame(orders, ["country", "items"], orient="row").with_row_index().explode("items")
    )
    with Store("shop.db") as store:
        aisles = {"aisle": {"gin": "drinks", "tonic": "drinks"}}
        store.add(rows, transaction="index", item="items", attribute="country", categories=aisles)
        store.groups(adjust="size")
    own = sqlite3.connect("prices.db")
    own.execute("CREATE TABLE prices AS SELECT 'gin' AS item, 20 AS price")
    own.executescript("INSERT INTO prices VALUES ('tonic', 1), ('tea', 3)")
    attach, groups, aisles = filter(str.strip, "".join(blocks("docs/sql.md", "sqlite")).split(";"))
    own.execute(attach)
    assert own.execute(groups).fetchall() == [
        ('["gin","tonic"]', 420, 0),
        ('["milk","tea"]', 90, 1),
    ]
    assert own.execute(aisles).fetchall() == [("FR", "drinks", 420), ("UK", "tea", 90)]
    own.close()


def test_every_command_option_and_method_is_documented():
    flags = set(re.findall(r"(?<![\w-])--?\w[\w-]*", "".join(map(text_of, PAGES))))
    for name, command in get_command(app).commands.items():
        assert f"`idpi {name}" in text_of("docs/commands.md")
        for option in command.params:
            assert option.param_type_name == "argument" or option.opts[0] in flags
    for name, _ in inspect.getmembers(Store, inspect.isfunction):
        assert name.startswith("_") or f"`{name}(" in text_of("docs/python.md")
    assert all(f"`{name}" in text_of("docs/python.md") for name in idpi_store.__all__)


def test_links_and_file_names_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", text_of(page)):
            linked = (page.parent / (target or page.name)).read_text("utf-8", "replace")
            headings = [
                re.sub(r"[^\w -]", "", h).lower() for h in re.findall(r"^#+ (.*)", linked, re.M)
            ]
            assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings]
        assert page.name == "README.md" or f"docs/{page.name}" in text_of("README.md")
    for name in re.findall(r"\b\w+/[\w/]+\.py", text_of("docs/architecture.md")):
        assert (ROOT / "idpi_store" / name).exists() or (ROOT / name).exists()


def test_no_two_files_share_a_name():
    names = Counter(path.name for path in (ROOT / "idpi_store").rglob("[a-z]*.py"))
    assert [name for name, count in names.items() if count > 1] == []
