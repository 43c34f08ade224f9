"""Installs the package as a user would. It is slow, so it runs only with IDPI_TEST_INSTALL=1."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(not os.environ.get("IDPI_TEST_INSTALL"), reason="is slow")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_program_works_outside_the_checkout(tmp_path, source):
    pip, home = [sys.executable, "-m", "pip", "--disable-pip-version-check"], tmp_path / "env"
    wanted = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (wanted,) = tmp_path.glob("*.whl")
    venv.create(home)
    run(*pip, "--python", home / "bin" / "python", "install", "--no-deps", wanted)
    (package,) = home.rglob("site-packages/idpi_store")
    # The dependencies are borrowed from this environment, to save a long download.
    (package.parent / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    installed = files_in(package)
    assert {"py.typed", "0001_first_format.py"} <= {path.name for path in installed}
    run("chmod", "-R", "a-w", package)

    def idpi(*words):
        cache = {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
        return run(home / "bin" / "idpi", *words, cwd=tmp_path, env={**os.environ, **cache})

    (tmp_path / "baskets.csv").write_text("tea,milk\njam\n" * 40)
    assert "Compiling" not in idpi("add", "shop.db", "baskets.csv").stderr
    assert "Compiling" in idpi("compile").stderr
    assert "gin, lemons, tonic" in idpi("demo").stdout
    checked = idpi("check", "shop.db", "tea", "milk")
    assert ("is productive" in checked.stdout, checked.stderr) == (True, "")
    assert "milk, tea" in idpi("mine", "shop.db").stdout
    idpi("report", "shop.db", "-o", "report.html")
    assert "<script" in (tmp_path / "report.html").read_text()
    assert files_in(package) == installed
    run("chmod", "-R", "u+w", package)
    shutil.rmtree(home)
