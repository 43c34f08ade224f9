"""Kernels give the same bits interpreted as compiled, and each way is chosen when it is quicker."""

import copy
import importlib
import itertools
import math
import os
import pkgutil
import subprocess
import sys
import time

import numba
import numpy as np
import pytest
from samples import random_baskets

import idpi_store
from idpi_store import Store
from idpi_store.base import interpreter, jit, kernel_cache, threads
from idpi_store.base.bits import wide
from idpi_store.base.jit import Kernel, lean
from idpi_store.cli.precompile import tour
from idpi_store.storage import item_positions

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="Nothing is compiled.")


def interpreted(kernel, *arguments, seconds=math.inf):
    return interpreter.attempt(kernel.py_func, arguments, time.perf_counter() + seconds)


def bits(value):
    if isinstance(value, tuple):
        return [bits(each) for each in value]
    if isinstance(value, np.ndarray):
        return value.tobytes()
    return value.hex() if isinstance(value, float) else value


def disagreement(kernel, arguments):
    """Run a kernel both ways, on copies, and tell how they differ."""
    ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
    if (result := interpreted(kernel, *ours)) is None:
        return f"{kernel.__name__} cannot be interpreted"
    if bits((result[0], ours)) != bits((kernel._entry(*theirs), theirs)):
        return f"{kernel.__name__} gives other bits"
    return None


def all_kernels():
    names = [each.name for each in pkgutil.walk_packages(idpi_store.__path__, "idpi_store.")]
    modules = [importlib.import_module(name) for name in names if "__main__" not in name]
    return {each for module in modules for each in vars(module).values() if type(each) is Kernel}


@pytest.fixture
def compared(monkeypatch):
    """Compare every call of a kernel, and collect the kernels that took part."""
    call, used = Kernel.__call__, set()

    def both(kernel, *arguments):
        # These work in float32, which the interpreter leaves to the compiler.
        if kernel.__name__ not in ("_complete", "_find_partners"):
            # The interpreter serves one thread at a time.
            with jit._lock:
                assert disagreement(kernel, arguments) is None
        used.update(kernel._family)
        return call(kernel, *arguments)

    monkeypatch.setattr(Kernel, "__call__", both)
    monkeypatch.setattr(threads, "_n_pieces", lambda work: 1)
    return used


def test_the_tour_of_compile_uses_every_kernel_and_each_agrees_with_itself(
    compared, tmp_path, monkeypatch
):
    monkeypatch.setattr(item_positions, "SEGMENT", 2000)
    tour(tmp_path, 5)
    assert sorted(each.__name__ for each in all_kernels() - compared) == []


@pytest.mark.parametrize("seed", range(4))
def test_kernels_agree_on_awkward_baskets(compared, seed):
    with Store() as store:
        store.add(random_baskets(seed, 700))
        store.mine(0.5), store.groups(), store.apart(), store.top(), store.rules()
        store.check_many(itertools.combinations("abcdefgh", 5), allow_unknown=True)
    assert len(compared) > 50


@lean
def _operate(values, small, words, out, floats):
    for i in range(1, len(values)):
        a, b = values[i - 1], values[i]
        out[i, 0], out[i, 1], out[i, 2] = (a + b) >> 1, (a - b) // 3, (a * b) % 7
        out[i, 3], out[i, 4], out[i, 5] = (a << 40) >> 3, (small[i] / 7) ** 2 > 1e9, ~(a > b)
        out[i, 6], out[i, 7] = small[i] * small[i - 1], wide(np.uint32(a)) + np.int32(b)
        out[i, 8] = wide(~words[i] * np.uint64(a) >> np.uint64(1)) + (words[i] > words[i - 1])
        out[i, 9:][0], out[i - 1][10] = len(out[i, 2:]), i
        floats[i] = max(a / (b | 1), floats[i - 1] * math.nan) + math.log1p(abs(a / 3))


def test_arithmetic_is_that_of_the_machine():
    rng = np.random.default_rng(1)
    values = rng.integers(-(2**63), 2**63, 2000) >> rng.integers(0, 3, 2000) * 20
    arguments = values, values.astype(np.int32), values.view(np.uint64)[::-1].copy()
    assert disagreement(_operate, (*arguments, np.zeros((2000, 11), int), np.zeros(2000))) is None


@lean
def _fail_late(out, how):
    out[0] = 1
    if how == 0:
        out[1] = 1 / (out[0] - 1) > 0
    elif how == 1:
        out[1] = 1 << 32 | 5
    elif how == 2:
        out[1] = math.lgamma(10.0)
    else:
        out[1] = 2 ** out[0]


@pytest.mark.parametrize(("how", "expected"), [(0, 1), (1, 5), (2, 12), (3, 2)])
def test_what_python_would_do_otherwise_is_compiled(patient, how, expected):
    out = np.zeros(2, np.int32)
    assert (interpreted(_fail_late, out, how), out.tolist()) == (None, [0, 0])
    anew(_fail_late)(out, how)
    assert out.tolist() == [1, expected]


@lean
def _shift(source, target):
    for i in range(len(target)):
        target[i] = source[i]


def test_arguments_that_overlap_are_not_copied_apart(patient):
    values = np.arange(5)
    anew(_shift)(values[:-1], values[1:])
    assert values.tolist() == [0] * 5


def test_what_another_thread_writes_meanwhile_is_kept(monkeypatch):
    target = np.zeros(3, int)
    monkeypatch.setattr(interpreter, "_result", lambda _: target.put(2, 9))
    interpreted(_shift, np.array([1, 2, 0]), target)
    assert target.tolist() == [1, 2, 9]


@lean
def _count(counter, n_for, n_while):
    for _ in range(n_for):
        counter[0] += 1
    while counter[0] < n_while:
        counter[0] += 1


@pytest.mark.parametrize("turns", [(10**15, 0), (0, 10**15)])
def test_an_endless_loop_is_given_up_and_leaves_no_trace(turns):
    counter = np.zeros(1, int)
    assert (interpreted(_count, counter, *turns, seconds=0.01), counter[0]) == (None, 0)


@pytest.fixture
def patient(tmp_path, monkeypatch):
    """Stand for a process that has compiled nothing, with an empty cache."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(jit, "patience", 1)
    monkeypatch.setattr(jit, "_has_much_work", False)


def anew(kernel):
    """Return the kernel as a new process would have it."""
    kernel_cache._compiled_stems.cache_clear()
    return lean(kernel.py_func)


def compiles(kernel, turns):
    counter = np.zeros(1, int)
    kernel(counter, turns, 0)
    assert counter[0] == turns
    return kernel.compiled is not None


def test_much_work_is_compiled_at_once_and_then_little_work_uses_that(patient):
    assert not compiles(anew(_count), 10)
    assert compiles(anew(_count), 10**9)
    assert jit._has_much_work
    assert compiles(kernel := anew(_count), 10)
    assert kernel.compiled.stats.cache_hits


@pytest.mark.parametrize("processes", ["one", "many"])
def test_little_work_is_compiled_in_the_end(patient, monkeypatch, processes):
    monkeypatch.setattr(jit, "_SECONDS_TO_START", 0.1)
    kernel = anew(_count)
    assert not compiles(kernel, 10)
    kernels = (kernel if processes == "one" else anew(_count) for _ in range(1000))
    assert any(compiles(each, 200_000) for each in kernels)


def test_a_kernel_that_is_due_from_earlier_runs_is_compiled_alone(patient):
    kernel_cache.Account(_count.py_func).charge(60)
    assert compiles(anew(_count), 10)
    (other := anew(_shift))(np.arange(100_000), np.zeros(100_000, int))
    assert other.compiled is None


def idpi(cache, *words, **settings):
    env = {**os.environ, "NUMBA_CACHE_DIR": str(cache), **settings}
    return subprocess.run([sys.executable, *words], env=env, capture_output=True, text=True)


def test_a_first_small_command_does_without_numba(tmp_path):
    (tmp_path / "baskets.csv").write_text("tea,milk\njam\n" * 40)
    for command, *words in (["add", tmp_path / "baskets.csv"], ["check", "tea", "milk"]):
        words = "-m", "idpi_store", command, tmp_path / "shop.db", *words
        done = idpi(tmp_path / "cache", *words, PYTHONPROFILEIMPORTTIME="1")
        assert (done.returncode, "numba" in done.stderr) == (0, False)
    assert "is productive" in done.stdout


def test_after_compile_nothing_is_compiled(tmp_path):
    cache = tmp_path / "cache"
    assert str(cache) in idpi(cache, "-m", "idpi_store", "compile").stderr
    filled, kernels = set(cache.iterdir()), all_kernels()
    stems = kernel_cache._compiled_stems(cache)
    cached = [each._family for each in kernels if kernel_cache._stem(each.py_func) in stems]
    assert set().union(*cached) == kernels
    # These tests have no patience, so a kernel that they lacked would leave a file.
    others = [f"{os.path.dirname(__file__)}/test_{name}.py" for name in ("docs", "attributes")]
    done = idpi(cache, "-m", "pytest", "-q", "-p", "no:cacheprovider", *others)
    assert (done.returncode, set(cache.iterdir()) - filled) == (0, set())


def test_compile_refuses_a_cache_that_it_cannot_fill(tmp_path):
    (tmp_path / "file").touch()
    done = idpi(tmp_path / "file" / "cache", "-m", "idpi_store", "compile")
    assert (done.returncode, done.stderr.startswith("Error")) == (1, True)
