"""The shell: from a pipe, through a pseudo-terminal, and what it completes."""

import json
import os
import random
import shlex
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pexpect
import pytest
import typer
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from typer.testing import CliRunner, Result

from idpi_store import Store
from idpi_store.cli.main import app
from idpi_store.cli.quoting import WordSyntax
from idpi_store.cli.shell import Shell
from idpi_store.index.dataset import Dataset

AWKWARD = 'baker\'s "best" \\ yeast'
LABELS = {"17": "Green tea", "18": "Mug", "19": "Mug"}


@pytest.fixture
def path(tmp_path: Path) -> Path:
    with Store(tmp_path / "shop.db") as store:
        baskets = [["whole milk", "yogurt"]] * 9 + [["milk", AWKWARD, *LABELS]] * 5
        store.add(baskets, labels=LABELS)
    return tmp_path / "shop.db"


def piped(path: Path, *lines: str) -> Result:
    return CliRunner().invoke(app, ["shell", str(path)], input="\n".join(lines))


def test_a_piped_command_prints_what_the_program_does(path: Path) -> None:
    direct = CliRunner().invoke(app, ["check", str(path), "whole milk", "yogurt"])
    pasted = f"idpi check {shlex.quote(str(path))} 'whole milk' yogurt"
    result = piped(path, "# a remark", "", 'check "whole milk" yogurt', pasted, "quit", "nonsense")
    assert (result.exit_code, result.stdout) == (0, direct.stdout * 2)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("check mlik yogurt", 1, 'No item "mlik"'),
        ('check "whole milk', 2, "No closing quotation"),
        ("chek", 2, 'Did you mean "check"?'),
        ("mine --nonsense", 2, "No such option"),
        ("shell", 2, 'no command "shell"'),
        ("add -", 2, "Standard input holds"),
        ("check --queries=-", 2, "Standard input holds"),
        ("suggest --baskets -", 2, "Standard input holds"),
        ("add --categories -", 2, "Standard input holds"),
    ],
)
def test_a_failure_sets_the_status_and_later_lines_run(
    path: Path, line: str, status: int, message: str
) -> None:
    result = piped(path, line, "info --format json")
    assert result.exit_code == status
    assert message in result.stderr
    assert json.loads(result.stdout)["n_transactions"] == 14


def test_help_leaves_out_the_store(path: Path) -> None:
    assert "transactions" in piped(path, "help").stdout
    text = piped(path, "help check").stdout
    assert 'Example: check "whole milk"' in text
    assert "STORE" not in text


def test_the_index_is_built_once(path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    build, calls = Dataset.build, []

    def counted_build(*arguments: Any) -> Dataset:
        calls.append(arguments)
        return build(*arguments)

    monkeypatch.setattr(Dataset, "build", counted_build)
    assert piped(path, "check milk yogurt", "check 17 18").exit_code == 0
    assert len(calls) == 1


def test_help_loads_no_heavy_library() -> None:
    command = [sys.executable, "-X", "importtime", "-m", "idpi_store", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "sqlalchemy", "prompt_toolkit"}


@pytest.mark.parametrize(
    ("typed", "lines"),
    [
        ("ch", ["check", "changes"]),
        ("help mi", ["help mine"]),
        ("mine --thr", ["mine --threshold"]),
        ("mine --threshold ", []),
        ("mine --format j", ["mine --format json"]),
        ("mine --measure l", ["mine --measure likelihood-ratio", "mine --measure leverage"]),
        ("mine --check --with YO", ["mine --check --with yogurt"]),
        ("check mil", ["check milk", 'check "whole milk"']),
        ('check yogurt "whole m', ['check yogurt "whole milk"']),
        ("check yogurt whole m", ['check yogurt "whole milk"']),
        ("check --alpha 0.1 gre", ['check --alpha 0.1 "Green tea"']),
        ("check mug", ["check 18", "check 19"]),
        ("check bak", ['check "baker\'s \\"best\\" \\\\ yeast"']),
        ("add new", ['add "new orders.csv"']),
        ("nonsense ", []),
    ],
)
def test_completion(
    path: Path, monkeypatch: pytest.MonkeyPatch, typed: str, lines: list[str]
) -> None:
    monkeypatch.chdir(path.parent)
    Path("new orders.csv").touch()
    assert completed(path, typed, windows=False) == lines


def test_items_that_another_process_adds_are_offered(path: Path) -> None:
    with Store(path) as store, Store(path) as other:
        shell = shell_on(path, windows=False)
        complete = partial(
            shell.completer(store).get_completions, Document("check sal"), CompleteEvent()
        )
        assert list(complete()) == []
        other.add([["salt"]])
        shell.run("")
        assert [offer.text for offer in complete()] == ["salt"]


def shell_on(path: Path, *, windows: bool) -> Shell:
    program: Any = typer.main.get_command(app)
    return Shell(path, program.commands, WordSyntax(windows))


def completed(path: Path, typed: str, *, windows: bool) -> list[str]:
    with Store(path) as store:
        completer = shell_on(path, windows=windows).completer(store)
        offers = list(completer.get_completions(Document(typed), CompleteEvent()))
    return [typed[: len(typed) + each.start_position] + each.text for each in offers]


@pytest.mark.parametrize(
    ("line", "on_windows", "elsewhere"),
    [
        (r"C:\data\new.csv", [r"C:\data\new.csv"], ["C:datanew.csv"]),
        (r'"\\host\my share\a.csv"', [r"\\host\my share\a.csv"], [r"\host\my share\a.csv"]),
        (r"dir\ #1", ["dir\\", "#1"], ["dir #1"]),
        (r'"a b\" "c\"', ["a b\\", "c\\"], ['a b" c"']),
        (shlex.quote(AWKWARD), [AWKWARD], [AWKWARD]),
    ],
)
def test_a_backslash_escapes_nothing_on_windows(
    line: str, on_windows: list[str], elsewhere: list[str]
) -> None:
    assert WordSyntax(windows=True).split(line) == on_windows
    assert WordSyntax(windows=False).split(line) == elsewhere


@pytest.mark.parametrize("windows", [False, True])
def test_quoted_words_read_back(windows: bool) -> None:
    syntax, rng = WordSyntax(windows), random.Random(0)
    for _ in range(500):
        words = ["".join(rng.choices("a \t\\\"'#", k=rng.randint(1, 5))) for _ in range(3)]
        typed = list(map(syntax.quoted, words))
        assert syntax.split(" ".join(typed)) == words
        assert [match[0] for match in syntax.locate(" ".join(typed))] == typed


@pytest.mark.skipif(os.name == "nt", reason="The file's name holds a backslash.")
def test_windows_paths_are_completed_and_added(path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(path.parent)
    Path(r"north\new.csv").write_text("tea,milk\ntea,jam\n")
    assert completed(path, r"add north\n", windows=True) == [r"add north\new.csv"]
    shell = shell_on(path, windows=True)
    assert shell.run(r"add north\new.csv --layout baskets") == 0
    (line,) = completed(path, "check tea bak", windows=True)
    assert shell.run(line) == 0


def test_only_a_path_has_its_tilde_expanded() -> None:
    words = ["~/a", r"~\a", "~", "~root"]
    home = os.path.expanduser("~")
    assert list(map(WordSyntax(True).with_home, words)) == [f"{home}/a", rf"{home}\a", *words[2:]]
    assert list(map(WordSyntax(False).with_home, words)) == [f"{home}/a", *words[1:]]


class Terminal:
    """A shell on a pseudo-terminal, which keeps its history under `home`."""

    def __init__(self, path: Path, home: Path) -> None:
        settings = {"XDG_STATE_HOME": str(home), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.child = pexpect.spawn(
            sys.executable,
            ["-m", "idpi_store", "shell", path.name],
            cwd=path.parent,
            env={**os.environ, **settings},
            encoding="utf-8",
            dimensions=(40, 200),
            timeout=120,
        )

    def see(self, text: str) -> None:
        assert self.child.expect_exact([text, pexpect.EOF]) == 0, self.child.before

    def type(self, keys: str, *, until: str) -> None:
        """Wait for a new prompt, which turns bracketed paste on, then type."""
        self.see("\x1b[?2004h")
        self.go_on(keys, until=until)

    def go_on(self, keys: str, *, until: str) -> None:
        self.child.send(keys)
        self.see(until)

    def leave(self, keys: str) -> int:
        self.type(keys, until="\x1b[?2004l")
        self.child.expect(pexpect.EOF)
        return int(self.child.wait())


@pytest.fixture
def terminal(path: Path) -> Iterator[Terminal]:
    opened = Terminal(path, path.parent / "state")
    yield opened
    opened.child.close(force=True)


def test_a_terminal_completes_items_old_and_new(terminal: Terminal, path: Path) -> None:
    terminal.type("check yogurt who\t", until='milk"')
    terminal.go_on("\r", until="{whole milk, yogurt} is productive")
    (path.parent / "more.csv").write_text("star anise,milk\nstar anise,yogurt\n")
    terminal.type("add more.csv --layout baskets\r", until="Added 2 transactions")
    terminal.type("check milk sta\t", until='anise"')
    terminal.go_on("\r", until="{milk, star anise} is not productive")
    assert terminal.leave("exit\r") == 0


def test_a_terminal_survives_mistakes_and_interrupts(terminal: Terminal) -> None:
    terminal.type("check 'milk\r", until="No closing quotation")
    terminal.type("mine --nonsense\r", until="No such option")
    terminal.type("half a line\x03", until="\x1b[?2004l")
    endless = "WITH RECURSIVE c AS (SELECT 1 UNION ALL SELECT 1 FROM c) SELECT count(*) FROM c"
    terminal.type(f'sql "{endless}"\r', until="\x1b[?2004l")
    # Until the command has the terminal, Ctrl-C is only a key.
    while terminal.child.expect_exact(["\x1b[?2004h", pexpect.TIMEOUT], timeout=0.5):
        terminal.child.sendintr()
    terminal.go_on("info\r", until="14 transactions")
    assert terminal.leave("\x04") == 0


@pytest.mark.skipif(sys.platform != "linux", reason="The state folder follows XDG on Linux.")
def test_history_is_private_and_outlasts_the_shell(terminal: Terminal, path: Path) -> None:
    terminal.type("items yog\r", until="yogurt")
    terminal.go_on("add --database sqlite://me:secret@/none.db --query x\r", until="Error")
    terminal.leave("\x04")
    assert "secret" not in (path.parent / "state/idpi/history").read_text()
    assert (path.parent / "state/idpi/history").stat().st_mode & 0o777 == 0o600
    again = Terminal(path, path.parent / "state")
    again.type("", until="shop.db>")
    again.go_on("\x1b[A", until="items yog")
    again.go_on("\r", until="yogurt")
    assert again.leave("quit\r") == 0


@pytest.mark.skipif(sys.platform != "linux", reason="The state folder follows XDG on Linux.")
def test_history_that_cannot_be_written_is_no_obstacle(path: Path) -> None:
    terminal = Terminal(path, home=path)
    terminal.see("History will not be kept")
    terminal.type("info\r", until="14 transactions")
    assert terminal.leave("\x04") == 0
