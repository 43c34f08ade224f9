import csv
import inspect
import io
import json
import math
import os
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from samples import near_kit, random_baskets, store_of
from typer.main import get_command
from typer.testing import CliRunner

from idpi_store import Store, UsageError
from idpi_store.cli.main import app
from idpi_store.cli.update import expanded
from idpi_store.demo import PLANTED

HOSTILE = ["=1+1", "<script>", "[red]", "'); DROP", 'a,"b"|c', "\x1b[2Jx", "-2"]
LISTINGS = {
    "check": (
        "check gin tonic --subsets",
        "items support expected_support lift leverage p_value log10_p productive "
        "non_redundant weakest",
    ),
    "mine": ("mine --check", "items size support correlation fcv truncated productive"),
    "pairs": ("pairs --threshold 5 --with gin", "items support correlation"),
    "estimate": ("estimate --threshold 5 --threshold 50 --search 1d", "threshold candidate_pairs"),
    "top": (
        "top -k 3 --by lift --without milk",
        "items support lift p_value weakest self_sufficient",
    ),
    "frequent": ("frequent --min-support 5% --kind closed", "items support"),
    "rules": (
        "rules --if gin --then tonic",
        "antecedent consequent support confidence lift log10_p",
    ),
    "suggest": ("suggest gin tonic", "item antecedent support confidence"),
    "changes": ("changes", "measure items change"),
    "transactions": ("transactions gin tonic honey", "transaction_id items"),
    "items": ("items ON", "item support"),
}


def idpi(*words, status=0, **options):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def process(*words, **options):
    command = [sys.executable, "-m", "idpi_store", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def parquet(*words):
    return pq.read_table(io.BytesIO(idpi(*words, "--format", "parquet").stdout_bytes)).to_pylist()


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.db"
    idpi("demo", path)
    Store(path).add([["gin", "tonic", "honey", "a rather long name for an item on a shelf"]] * 40)
    return path


def test_the_main_job_as_separate_processes(tmp_path):
    path, baskets = tmp_path / "shop.db", "whole milk,yogurt\nbread\n" * 100
    added = process("add", path, "-", input=baskets)
    assert (added.returncode, added.stdout) == (0, "")
    assert "Added 200 transactions" in added.stderr
    assert process("check", path, "whole milk", "yogurt").stdout.startswith(
        "These go together.\n{whole milk, yogurt} is productive"
    )
    assert "whole milk, yogurt" in process("mine", path, "--threshold", 10).stdout
    assert (
        strict_json(process("info", path, "--format", "json").stdout)["analyses"][0]["threshold"]
        == 10
    )


def test_the_demo_finds_what_was_planted_and_spares_real_stores(shop):
    shown = idpi("demo").stdout
    assert "synthetic" in shown
    assert all(", ".join(errand) in shown for errand in PLANTED)
    assert "real data" in idpi("demo", shop, status=1).stderr


@pytest.mark.parametrize("name", LISTINGS)
def test_every_format_of_every_listing(shop, name):
    (command, *words), fields = map(str.split, LISTINGS[name])
    records = strict_json(idpi(command, shop, *words, "--format", "json").stdout)
    assert set(fields) <= records[0].keys()
    rows = list(csv.DictReader(io.StringIO(idpi(command, shop, *words, "--format", "csv").stdout)))
    assert (len(rows), list(rows[0])) == (len(records), list(records[0]))
    assert (
        strict_json(idpi(command, shop, *words, "--format", "json", "--limit", 1).stdout)
        == records[:1]
    )
    finite = [
        {field: None if value == math.inf else value for field, value in record.items()}
        for record in parquet(command, shop, *words)
    ]
    assert finite == records
    table = idpi(command, shop, *words, "--quiet", env={"COLUMNS": "80"})
    assert table.stderr == ""
    assert max(len(line) for line in table.stdout.splitlines() if not line.startswith("{")) <= 80


def test_summaries_sql_and_bipartitions_as_parquet(shop):
    (summary,) = parquet("info", shop)
    assert summary["n_items"] == len(parquet("items", shop))
    assert json.loads(summary["batches"])[-1]["n_transactions"] == 40
    assert parquet("sql", shop, "SELECT 1 AS a, x'ff' AS b") == [{"a": 1, "b": b"\xff"}]
    assert parquet("sql", shop, "SELECT 1 WHERE 0") == []
    (split,) = parquet("check", shop, "gin", "tonic", "--bipartitions")
    assert (split["first"], split["second"]) == (["gin"], ["tonic"])


def test_parquet_is_refused_on_a_terminal_before_any_change(shop):
    pty, before = pytest.importorskip("pty"), Store(shop).info().n_transactions
    leader, follower = pty.openpty()
    command = [sys.executable, "-m", "idpi_store", "add", shop, "-", "--format", "parquet"]
    done = subprocess.run(command, input=b"gin,tea\n", stdout=follower, stderr=subprocess.PIPE)
    os.close(leader)
    os.close(follower)
    assert (done.returncode, b"Send it to a file" in done.stderr) == (2, True)
    assert Store(shop).info().n_transactions == before


def test_a_table_says_that_it_was_shortened(shop):
    assert "Showing 40 of" in idpi("frequent", shop, "--min-support", 20).stdout


def test_tables_break_between_names_and_leave_sql_as_it_is(tmp_path):
    path, names = tmp_path / "s.db", [f"a title of some length, part {i}" for i in range(9)]
    with store_of([names] * 9 + [["x"]] * 90, path) as store:
        store.add(labels=dict.fromkeys(names[:2], "Twin"))
    table = idpi("mine", path, env={"COLUMNS": "80"}).stdout
    assert all(name in table for name in names)
    assert "and 4 more" in idpi("transactions", path, names[0]).stdout
    assert idpi("sql", path, "SELECT 2024 AS p_value").stdout.split()[::2] == ["p_value", "2024"]
    assert (
        "\nitemset_id    1\n"
        in idpi("sql", path, "SELECT * FROM mfci", env={"COLUMNS": "80"}).stdout
    )


@pytest.mark.parametrize("room", [40, 60, 80, 120])
def test_no_word_is_broken_and_figures_stay_in_columns(tmp_path, room):
    path, names = tmp_path / "s.db", ["event=Electroencephalogram normal", "event=Echocardiogram"]
    store_of([names] * 30 + [names[:1], names[1:]] + [["x", "y"], ["x", "z"]] * 90, path).close()
    table = idpi("rules", path, "--with", names[0], env={"COLUMNS": str(room)}).stdout
    assert set(" ".join(names).split()) <= set(table.split())
    has_heading = any({"support", "lift"} <= set(line.split()) for line in table.splitlines())
    # In 40 columns each field has a line, which a long word overruns.
    assert has_heading == (max(map(len, table.splitlines())) <= room) == (room > 40)


def test_a_bad_name_to_save_under_is_refused_before_the_search(shop):
    for words in (["check", shop, "gin", "tonik"], ["top", shop, "--time-limit", 0]):
        assert "--save needs a name" in idpi(*words, "--save", " ", status=2).stderr


def test_bipartitions_keep_their_notes_and_stop_with_the_table(shop):
    words = ["check", shop, "--queries", "-", "--bipartitions"]
    assert idpi(*words, input="gin,tonic\n" * 50).stdout.count("first_support") == 40
    selected = idpi(*words, "--where", "size=2..", "--format", "csv", input="gin,tonic\n")
    assert "transactions" in selected.stderr


def test_bipartitions_in_every_format(shop):
    words = ["check", shop, "gin", "tonic", "lemons", "--bipartitions"]
    assert len(strict_json(idpi(*words, "--format", "json").stdout)[0]["bipartitions"]) == 3
    assert len(idpi(*words, "--format", "csv").stdout.splitlines()) == 4
    assert "gin, lemons" in idpi(*words).stdout.split("first_support")[1]


def test_bipartitions_by_a_key_say_which_value_they_are_for(shop):
    words = ["check", shop, "gin", "tonic", "--per", "size=..3,4..", "--bipartitions"]
    lines = idpi(*words, "--format", "csv").stdout.splitlines()
    assert [line.split(",")[0] for line in lines] == ["per", "..3", "4.."]


def test_a_check_opens_with_the_answer(shop):
    assert idpi("check", shop, "gin", "tonic").stdout.startswith("These go together.\n")
    doubt = idpi("check", shop, "gin", "tonic", "milk").stdout
    assert doubt.startswith("There is no clear evidence that these all go together.\n")


def test_a_share_of_few_transactions_has_a_faint_bar(tmp_path):
    store_of([["a", "b"]] * 10 + [["a", "c"]] * 90 + [list("abc")], tmp_path / "few.db").close()
    lines = idpi("check", tmp_path / "few.db", "a", "b", "--per", "size").stdout.splitlines()
    assert lines[0] == "A faint bar rests on few transactions."
    assert [set(line) & set("█░") for line in lines[-2:]] == [{"█"}, {"░"}]


def test_exit_statuses(shop, tmp_path):
    store_of(near_kit(20), tmp_path / "kit.db").close()
    (tmp_path / "bad.csv").write_text('a,"b\nc\n')
    for status, words, message in (
        (1, ["info", tmp_path / "missing.db"], "no store"),
        (1, ["add", tmp_path / "missing.db", tmp_path / "bad.csv"], "quote"),
        (1, ["add", tmp_path / "missing.db", tmp_path / "absent.csv"], "absent.csv"),
        (1, ["add", tmp_path / "bad.csv", shop], "not an idpi store"),
        (1, ["check", shop, "gin", "tonik"], 'Did you mean "tonic"'),
        (1, ["forget", shop, "--check", "nope"], "no saved check"),
        (2, ["check", shop, "gin"], "at least two"),
        (2, ["check", shop], "--queries"),
        (2, ["mine", shop, "--threshold", "high"], "must be a number"),
        (2, ["sql", shop, "DELETE FROM items"], "only reads"),
        (3, ["mine", tmp_path / "kit.db", "--threshold", 5, "--max-itemsets", 999], "--without"),
    ):
        result = idpi(*words, status=status)
        assert (result.stdout, message in result.stderr) == ("", True), result.stderr
    assert not (tmp_path / "missing.db").exists()


def test_a_dry_run_creates_no_store(tmp_path):
    (tmp_path / "o.csv").write_text("order,sku\n7,tea\n7,jam\n")
    words = ["--transaction", "order", "--item", "sku", "--dry-run"]
    assert "jam, tea" in idpi("add", tmp_path / "s.db", tmp_path / "o.csv", *words).stdout
    assert not (tmp_path / "s.db").exists()


def test_upkeep_commands(tmp_path):
    path = tmp_path / "s.db"
    store_of(random_baskets(1, n=300), path).close()
    assert "itemsets counted: " in idpi("mine", path, "--threshold", 1, "--stats", "-q").stderr
    idpi("check", path, "--queries", "-", "--save", "watch", input="a b\na d\n")
    assert (
        "Removed 2 transactions"
        in idpi("drop", path, "--transaction", 1, "--transaction", 2).stderr
    )
    idpi("backup", path, tmp_path / "copy.db")
    idpi("forget", path, "--measure", "likelihood-ratio", "--check", "watch")
    assert "0 saved analyses" in idpi("verify", path).stdout
    assert 'Saved check "watch": 2 itemsets' in idpi("info", tmp_path / "copy.db").stdout


def test_names_stay_text(tmp_path):
    path = tmp_path / "s.db"
    store_of([HOSTILE] * 9 + [["x"]] * 90, path).close()
    table = idpi("mine", path, env={"COLUMNS": "200"}).stdout
    assert all(name in table for name in ("[red]", "<script>", "\\x1b[2Jx"))
    assert (
        "\x1b"
        not in table + idpi("check", path, "--", *HOSTILE).stdout + idpi("items", path).stdout
    )
    (row,) = csv.DictReader(io.StringIO(idpi("mine", path, "--format", "csv").stdout))
    assert json.loads(row["items"]) == sorted(HOSTILE)
    for words in (["items", path], ["sql", path, 'SELECT name AS "=x" FROM items']):
        cells = [row[0] for row in csv.reader(io.StringIO(idpi(*words, "--format", "csv").stdout))]
        assert "'=1+1" in cells
        assert not [cell for cell in cells if cell[0] in "=+-@"]


def test_json_has_no_infinity_or_nan(tmp_path):
    path = tmp_path / "s.db"
    store_of([list(range(400))] * 6 + [["x"]] * 900, path).close()
    words = ["--measure", "chi-square", "--threshold", 1, "--format", "json"]
    assert strict_json(idpi("mine", path, *words).stdout)[0]["correlation"] is None
    idpi("report", path, "-o", tmp_path / "report.html")
    words = ["x", "y", "--allow-unknown", "--format", "json"]
    assert strict_json(idpi("check", path, *words).stdout)[0]["lift"] is None
    assert strict_json(idpi("mine", path, "--threshold", 999, "--format", "json").stdout) == []


def test_results_are_the_same_under_any_hash_seed(tmp_path):
    script = (
        "import samples; s = samples.store_of(map(set, samples.random_baskets(6, 300)));"
        "print([list(r.records()) for r in (s.mine(1), s.top(), s.rules(), s.suggest({'a', 'b'}))])"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=os.path.dirname(__file__),
            env={**os.environ, "PYTHONHASHSEED": seed},
        )
        for seed in "123"
    }
    assert len(outputs) == 1


def test_a_closed_pipe_is_no_error(shop):
    command = [
        sys.executable,
        "-m",
        "idpi_store",
        "sql",
        shop,
        "SELECT * FROM transaction_items",
        "--format",
        "csv",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as writer:
        writer.stdout.readline()
        writer.stdout.close()
        assert (writer.stderr.read(), writer.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], {"numpy", "numba", "sqlalchemy"}),
        (["info", "STORE"], {"numba", "alembic", "polars", "scipy"}),
        (["info", "STORE", "--format", "json"], {"numba", "alembic", "polars", "scipy"}),
        (["mine", "STORE", "--threshold", "50"], {"numba", "alembic", "polars", "scipy"}),
    ],
)
def test_commands_load_only_what_they_need(shop, words, unwanted):
    words = [shop if word == "STORE" else word for word in words]
    done = process(*words, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "typer" in loaded, loaded & unwanted) == (0, True, set())


def test_every_command_has_an_example_and_a_method():
    for name in get_command(app).commands:
        assert f"Example: idpi {name}" in idpi(name, "--help").stdout
        assert name in ("shell", "compile") or hasattr(Store, name)
    assert idpi("--version").stdout.startswith("idpi 0.")


def test_each_option_is_a_keyword_with_the_same_default():
    shown = {
        "path",
        "quiet",
        "format",
        "limit",
        "stats",
        "wait",
        "memory",
        "cluster",
        "files",
        "queries",
        "baskets",
        "bipartitions",
        "export",
    }
    for name, command in get_command(app).commands.items():
        keywords = inspect.signature(getattr(Store, name)).parameters if name in vars(Store) else {}
        for option in command.params:
            assert option.name in {*shown, *keywords}
            if option.name not in shown and option.default is not None and not option.required:
                assert str(option.default) == str(keywords[option.name].default), (
                    name,
                    option.name,
                )


def test_a_message_names_the_flag_in_a_terminal_and_the_keyword_in_python(shop):
    assert "--max-size must be" in idpi("mine", shop, "--max-size", 1, status=2).stderr
    with pytest.raises(UsageError, match="`max_size` must be"):
        Store(shop).mine(max_size=1)
    assert "--save would" in idpi("mine", shop, "--threshold", 77).stderr
    assert "save=True would" in Store(shop).mine(77).notes[-1]


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_sql_fetches_no_more_than_it_shows(shop, form):
    endless = "WITH RECURSIVE c(i) AS (SELECT 101 UNION ALL SELECT i + 1 FROM c) SELECT {} FROM c"
    shown = idpi("sql", shop, endless.format("i"), "--limit", 3, "--format", form).stdout
    assert ("103" in shown, "104" in shown) == (True, False)
    idpi("sql", shop, endless.format("count(*)"), "--time-limit", 0.01, "--format", form, status=3)


def test_on_windows_only_files_have_their_wildcards_expanded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b.csv", "a.csv", "[a].csv"):
        (tmp_path / name).touch()
    assert expanded(["?.csv", "[a].csv", "*.dat"], windows=True) == [
        "a.csv",
        "b.csv",
        "[a].csv",
        "*.dat",
    ]
    assert expanded(["?.csv"], windows=False) == ["?.csv"]


def test_the_demo_exports_its_baskets_to_a_new_file_only(tmp_path):
    words = ["demo", "--export", str(file := tmp_path / "orders.csv")]
    assert CliRunner().invoke(app, words).exit_code == 0
    exported, toured = Store(), Store()
    exported.add(file, transaction="order", item="product")
    toured.demo()
    assert list(exported.frequent(1)) == list(toured.frequent(1))
    file.write_text("mine")
    assert (CliRunner().invoke(app, words).exit_code, file.read_text()) == (2, "mine")
