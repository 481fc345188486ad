"""Which tests run. With WRINGERX_REQUIRE_ORACLES, as in CI, a skip fails."""

import gc
import os
import signal
import subprocess
import sys
from collections import defaultdict

import pytest

from tests.effort import crossed

# Published images are not ours to ship. tests/published/images.py says where they come from.
collect_ignore = [] if os.environ.get("WRINGERX_IMAGES") else ["published"]

# A shell starts a job in the background with Ctrl-C ignored, which tests of Ctrl-C would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


class _SanitizingOnlyPython(subprocess.Popen):
    """Compilers and oracles are not under test, and are slow with AddressSanitizer's allocator."""

    def __init__(self, args, *more, env=None, **options):
        if sys.executable not in str(args):
            given = os.environ if env is None else env
            env = {name: value for name, value in given.items() if name != "LD_PRELOAD"}
        super().__init__(args, *more, env=env, **options)


if "libasan" in os.environ.get("LD_PRELOAD", ""):
    subprocess.Popen = _SanitizingOnlyPython
    del os.RTLD_DEEPBIND  # Capstone would load its library with it, at which the sanitizer aborts.

# Most of what tests make dies by its count of references, so the collector need seldom look.
gc.set_threshold(100_000, 10, 10)


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests themselves, which last
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)  # as Python starts; importing vcdvcd undoes it


def pytest_xdist_auto_num_workers():
    return (os.cpu_count() or 1) + 1  # Many tests wait for a server or a timer.


def pytest_collection_modifyitems(items):
    variants = defaultdict(list)
    for item in items:
        if item.get_closest_marker("sparse"):
            variants[item.function].append(item)
    left_out = {item for group in variants.values() for item in _off_the_diagonal(group)}
    items[:] = (item for item in items if item not in left_out)


def _off_the_diagonal(items):
    """Each `parametrize`, and each fixture with parameters, gives one part of a test's id."""
    ids = [tuple(item.callspec._idlist) for item in items]
    wanted = set(crossed(*(dict.fromkeys(axis) for axis in zip(*ids, strict=True))))
    return [item for item, id in zip(items, ids, strict=True) if id not in wanted]


def _forbid_skip(report):
    required = os.environ.get("WRINGERX_REQUIRE_ORACLES")
    if required and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"WRINGERX_REQUIRE_ORACLES forbids skips. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))
