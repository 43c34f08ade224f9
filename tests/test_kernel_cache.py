"""Whatever is wrong with the kernel cache is a miss, and the next run is a hit again."""

import importlib
import json
import logging
import os
import random
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from idpi_store.base import jit, kernel_cache

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="Nothing is compiled.")

SOURCES = {
    "__init__": "",
    "constants": "import numpy as np\nSTEP = 10\nTABLE = np.array([100])\nOTHER = 1000\n",
    "shapes": """
from typing import NamedTuple

class Given(NamedTuple):
    left: int; right: int

class Made(NamedTuple):
    low: int; high: int
""",
    "helpers": """
from idpi_store.base.jit import inlined
from toy.constants import STEP

@inlined
def stepped(x):
    return x + STEP
""",
    "hints": """
from numba.extending import register_jitable

@register_jitable
def hint():
    return 10000
""",
    "kernels": """
import numpy as np
from idpi_store.base import jit
from idpi_store.base.jit import lean
from toy import constants
from toy.constants import TABLE
from toy.helpers import stepped
from toy.hints import hint
from toy.shapes import Made

jit.patience = 0

@lean
def double(x):
    return x + x

@lean
def total(given):
    return stepped(given.left) + TABLE[0] + constants.OTHER + hint() + Made(100000, 200000).low

@lean
def element(values, position):
    return values[position]
""",
}


class Toy:
    """A package with kernels, and a cache of its own."""

    def __init__(self, home):
        self.home, self.cache = home, home / "cache"
        (home / "toy").mkdir()
        for name, source in SOURCES.items():
            (home / "toy" / f"{name}.py").write_text(source)

    def unload(self):
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]
        kernel_cache.source.cache_clear()
        kernel_cache.source_digest.cache_clear()
        kernel_cache._tell_once.cache_clear()

    def load(self):
        """Import the kernels as a new process would."""
        self.unload()
        return importlib.import_module("toy.kernels")

    def doubles_from_cache(self):
        double = self.load().double
        assert double(21) == 42
        return bool(double.compiled.stats.cache_hits)

    def start(self, code, **settings):
        return subprocess.Popen(
            [sys.executable, "-B", "-c", f"from toy.kernels import *\n{code}"],
            cwd=self.home,
            env={**os.environ, "NUMBA_CACHE_DIR": str(self.cache), **settings},
            stdout=subprocess.PIPE,
        )


def printed(process):
    output, _ = process.communicate()
    assert process.returncode == 0
    return json.loads(output)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    toy = Toy(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(toy.cache))
    yield toy
    toy.unload()


def test_a_damaged_file_is_a_miss_and_is_replaced(toy):
    assert [toy.doubles_from_cache(), toy.doubles_from_cache()] == [False, True]
    (file,) = toy.cache.iterdir()
    sound, rng = file.read_bytes(), random.Random(0)
    toy.load().double(0.5)
    (another,) = set(toy.cache.iterdir()) - {file}
    flipped = [
        sound[:at] + bytes([sound[at] ^ 1 << rng.randrange(8)]) + sound[at + 1 :]
        for at in [0, *rng.sample(range(len(sound)), 5)]
    ]
    for content in [b"", sound[:9], sound[:-1], bytes(len(sound)), another.read_bytes(), *flipped]:
        file.write_bytes(content)
        assert [toy.doubles_from_cache(), toy.doubles_from_cache()] == [False, True]


def test_a_file_in_place_of_the_folder_is_left_alone(toy, caplog):
    caplog.set_level(logging.INFO, "idpi_store")
    toy.cache.write_text("mine")
    assert not toy.doubles_from_cache()
    assert toy.cache.read_text() == "mine"
    assert "Set NUMBA_CACHE_DIR" in caplog.text
    toy.cache.unlink()
    assert [toy.doubles_from_cache(), toy.doubles_from_cache()] == [False, True]


def test_a_folder_in_place_of_a_file_leaves_no_litter(toy):
    toy.doubles_from_cache()
    (file,) = toy.cache.iterdir()
    file.unlink()
    file.mkdir()
    assert not toy.doubles_from_cache()
    assert list(toy.cache.iterdir()) == [file]


def test_a_read_only_cache_still_serves_what_it_has(toy, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    toy.doubles_from_cache()
    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert toy.doubles_from_cache()
    assert toy.load().double(0.25) == 0.5
    assert len(list(toy.cache.iterdir())) == 1


@pytest.mark.skipif(os.name != "posix", reason="It needs a limit on the size of files.")
def test_a_write_that_stops_halfway_leaves_nothing(toy):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    assert printed(toy.start(f"{full}; print(double(21))")) == 42
    assert list(toy.cache.iterdir()) == []
    assert [toy.doubles_from_cache(), toy.doubles_from_cache()] == [False, True]


def test_racing_processes_keep_every_signature(toy):
    values = ["np.int8(3)", "np.float32(0.25)", "1.5", "7"]
    racers = [
        toy.start(f"print([double(each) for each in [{', '.join(order)}]])")
        for order in (values, values[::-1])
    ]
    assert list(map(printed, racers)) == [[6, 0.5, 3, 14], [14, 3, 0.5, 6]]
    double = toy.load().double
    assert list(map(double, [np.int8(3), np.float32(0.25), 1.5, 7])) == [6, 0.5, 3, 14]
    assert not double.compiled.stats.cache_misses
    assert len(list(toy.cache.iterdir())) == 4


def test_an_edit_to_anything_compiled_in_is_a_miss(toy):
    def total():
        kernel = toy.load().total
        return kernel(sys.modules["toy.shapes"].Given(1, 2)), bool(kernel.compiled.stats.cache_hits)

    assert [total(), total()] == [(111111, False), (111111, True)]
    for name, old, new, expected in [
        ("shapes", "left: int; right: int", "right: int; left: int", 111112),
        ("constants", "STEP = 10", "STEP = 20", 111122),
        ("constants", "[100]", "[200]", 111222),
        ("constants", "OTHER = 1000", "OTHER = 2000", 112222),
        ("hints", "10000", "20000", 122222),
        ("shapes", "low: int; high: int", "high: int; low: int", 222222),
        ("helpers", "x + STEP", "x - STEP", 222182),
    ]:
        file = toy.home / "toy" / f"{name}.py"
        file.write_text(file.read_text().replace(old, new))
        assert total() == (expected, False)


def test_a_warm_process_skips_the_compiler_and_can_still_start_it(toy):
    toy.load().double(2)
    code = """
import json, sys
warm, loaded = double(2), "numba.np.linalg" in sys.modules
print(json.dumps([warm, loaded, double(0.25), "numba.np.linalg" in sys.modules]))
"""
    assert printed(toy.start(code)) == [4, False, 0.5, True]


def test_code_without_bounds_checks_does_not_stand_in_for_code_with_them(toy):
    code = """
try:
    print(element(np.arange(9)[:3], 5))
except IndexError:
    print('"refused"')
"""
    assert printed(toy.start(code, NUMBA_BOUNDSCHECK="0")) == 5
    assert printed(toy.start(code, NUMBA_BOUNDSCHECK="1")) == "refused"


@pytest.mark.skipif(not os.environ.get("IDPI_REQUIRE_BOUNDS"), reason="CI checks bounds apart.")
@pytest.mark.parametrize("callee", [jit.lean, jit.inlined, jit.view])
def test_bounds_are_checked_in_every_kind_of_kernel(toy, callee):
    element = callee(lambda values, position: values[position])
    call = jit.lean(lambda values, position: element(values, position))
    assert call(np.arange(9)[:3], 2) == 2
    with pytest.raises(IndexError):
        call(np.arange(9)[:3], 5)
