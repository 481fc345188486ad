"""With WRINGERX_REQUIRE_ORACLES set, as in CI, whatever would be skipped fails."""

import gc
import os
import signal

import pytest

# Published images are not ours to ship. tests/published/images.py says where they come from.
collect_ignore = [] if os.environ.get("WRINGERX_IMAGES") else ["published"]

# A shell starts a job in the background with Ctrl-C ignored, which tests of Ctrl-C would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Capstone loads its library with this flag if there is one, and AddressSanitizer aborts at that.
if "libasan" in os.environ.get("LD_PRELOAD", ""):
    del os.RTLD_DEEPBIND

# Most of what tests make dies by its count of references, so the collector need seldom look.
gc.set_threshold(100_000, 10, 10)


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests themselves, which last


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
