"""What `import wringerx` gives: the commands as functions."""

from wringerx.api.functions import (
    budget,
    explain,
    hunt,
    load,
    profile,
    replay,
    run_campaign,
    triage,
)
from wringerx.api.results import Result, Violation

__all__ = [
    "Result",
    "Violation",
    "budget",
    "explain",
    "hunt",
    "load",
    "profile",
    "replay",
    "run_campaign",
    "triage",
]
