"""Builds an sdist, then a wheel from it, and uses that outside the checkout. Needs no network.

At the least effort the C is not compiled a second time.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import time
import zipfile
from pathlib import Path

import pytest

from tests.effort import EFFORT
from wringerx.bundled import bundled_folder
from wringerx.native import _native

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parent.parent
BUNDLED = ("predicates", "injection", "examples")
BY_PRODUCTS = (".*", "__pycache__", "*.so", "*.egg-info", "build", "dist")
COMPILED_IN = (".c", ".h", ".def")


def run(folder, *command, **environment):
    result = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def pip(folder, command, *arguments):
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")
    run(folder, sys.executable, "-m", "pip", command, *offline, *arguments, CFLAGS="-O0 -g0 -pipe")


def files_under(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """The checkout, as a fresh clone would have it."""
    copy = tmp_path_factory.mktemp("packaging") / "tree"
    return shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(*BY_PRODUCTS))


@pytest.fixture(scope="module")
def unpacked_sdist(tree):
    dist = tree.parent / "dist"
    build_sdist = "import sys, setuptools.build_meta as backend; backend.build_sdist(sys.argv[1])"
    run(tree, sys.executable, "-B", "-c", build_sdist, dist)
    (sdist,) = dist.glob("*.tar.gz")
    run(dist, "tar", "xzf", sdist)
    return dist / sdist.name.removesuffix(".tar.gz")


def lend_extension(folder):
    """Puts this checkout's where setuptools takes it for its own work, and for up to date."""
    library = f"lib.{sysconfig.get_platform()}-{sys.implementation.cache_tag}"
    (place := folder / "build" / library / "wringerx" / "native").mkdir(parents=True)
    os.utime(shutil.copy(_native.__file__, place), (time.time() + 3600,) * 2)


@pytest.fixture(scope="module")
def wheel(unpacked_sdist):
    dist = unpacked_sdist.parent
    if EFFORT == 1:
        lend_extension(unpacked_sdist)
    pip(dist, "wheel", unpacked_sdist)
    (built,) = dist.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def site(wheel):
    """Where the wheel is installed: put it in PYTHONPATH. The command is `bin/wringerx`."""
    folder = wheel.parent.parent / "site"
    pip(wheel.parent, "install", "--target", folder, wheel)
    return folder


def test_the_sdist_has_all_that_the_extension_is_compiled_from(tree, unpacked_sdist):
    for folder in ("probe_fw/core", "wringerx/native"):
        sources = {name for name in files_under(tree / folder) if name.endswith(COMPILED_IN)}
        assert sources and sources <= files_under(unpacked_sdist / folder)


def test_the_wheel_has_the_package_and_its_data_under_one_name(tree, wheel):
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    (extension,) = (name for name in shipped if name.startswith("wringerx/native/_native.abi3"))
    own = {name for name in files_under(tree / "wringerx") if not name.endswith(COMPILED_IN)}
    bundled = {f"{folder}/{name}" for folder in BUNDLED for name in files_under(tree / folder)}
    assert "examples/tasks/buggy.elf" in bundled
    assert shipped - {extension} == {f"wringerx/{name}" for name in own | bundled}


def test_an_installed_package_uses_its_own_extension_and_folders(site, tmp_path):
    program = """
from wringerx.bundled import bundled_folder
from wringerx.native import _native
print(_native.__file__, bundled_folder("examples"), sep="\\n")
"""
    output = run(tmp_path, sys.executable, "-c", program, PYTHONPATH=str(site))
    extension, examples = map(Path, output.splitlines())
    assert extension.parent == site / "wringerx" / "native"
    assert examples == site / "wringerx" / "examples"


def test_a_checkout_uses_the_folders_beside_the_package():
    assert bundled_folder("examples") == ROOT / "examples"


def test_an_installed_command_runs_the_demo_and_imports_libraries(site, tmp_path):
    command, environment = site / "bin" / "wringerx", {"PYTHONPATH": str(site)}
    assert "every fix is clean" in run(tmp_path, command, "demo", **environment)
    (tmp_path / "mine.scm").write_text("(import (wringerx integrity)) (monotonic state.samples)")
    elf = site / "wringerx" / "examples" / "checkpoints" / "fixed.elf"
    arguments = ("load", "mine.scm", "--elf", elf, "--until", "app_done")
    assert "no violations" in run(tmp_path, command, *arguments, **environment)


def test_an_installed_package_gives_pytest_its_fixture(site, tmp_path):
    script = site / "wringerx" / "examples" / "checkpoints" / "predicate.scm"
    elf = script.with_name("fixed.elf")
    (tmp_path / "test_it.py").write_text(
        f"def test_it(wringerx): wringerx.load({str(script)!r}, elf={str(elf)!r}, html='a.html')"
    )
    assert "1 passed" in run(tmp_path, sys.executable, "-m", "pytest", PYTHONPATH=str(site))
    assert "checkpoint-start" in (tmp_path / "a.html").read_text()
