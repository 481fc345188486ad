"""Finds the firmware bugs that appear only when power fails or a bit flips.

The names in `__all__` are the public API, which docs/python.md describes. All else is internal.

PYTEST_DONT_REWRITE: pytest would warn that it cannot rewrite a plugin's package that is imported.
"""

from typing import TYPE_CHECKING

from wringerx.errors import InputError, TargetError, WringerxError
from wringerx.version import __version__ as __version__

__all__ = [
    "InputError",
    "Result",
    "TargetError",
    "Violation",
    "WringerxError",
    "budget",
    "explain",
    "hunt",
    "load",
    "profile",
    "replay",
    "run_campaign",
    "triage",
]

if TYPE_CHECKING:
    from wringerx.api import (
        Result,
        Violation,
        budget,
        explain,
        hunt,
        load,
        profile,
        replay,
        run_campaign,
        triage,
    )
else:
    # Every command, and every pytest session, imports this package. Few of them need the API.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'wringerx' has no attribute {name!r}")
        from wringerx import api

        return getattr(api, name)

    def __dir__():
        return sorted({*globals(), *__all__})
