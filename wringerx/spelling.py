"""The wording that messages share: lists, counts, flags, and suggestions for misspelt names."""

import difflib
from collections.abc import Iterable


def listing(names: Iterable[str], last: str = "and", most: int = 12) -> str:
    """Names in backquotes, as a phrase: `a`, `b` and `c`."""
    return phrase((f"`{name}`" for name in names), last, most)


def phrase(items: Iterable[str], last: str = "and", most: int = 12) -> str:
    parts = list(items)
    if len(parts) > most:
        parts[most:] = [f"{len(parts) - most} more"]
    if len(parts) < 2:
        return "".join(parts)
    return f"{', '.join(parts[:-1])} {last} {parts[-1]}"


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A hint that offers the known names closest to `name`, if any is close."""
    by_folded: dict[str, str] = {}
    for candidate in sorted(known):
        by_folded.setdefault(candidate.lower(), candidate)
    close = difflib.get_close_matches(name.lower()[:200], by_folded, n=3, cutoff=0.7)
    return f"did you mean {listing((by_folded[c] for c in close), 'or')}?" if close else None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_flag(name: str) -> str:
    """Of a setting: `--max-cycles` for `max_cycles`."""
    return f"--{name.replace('_', '-')}"
