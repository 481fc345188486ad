"""The wording that messages share: lists, counts, flags, and suggestions for misspelt names."""

import difflib
import re
from collections.abc import Callable, Iterable

# What a script's reader takes for one identifier.
_PLAIN_NAME = re.compile(r"""[^\s()\[\]"|;'`,#](?:[^\s()\[\]";'`,]|\[[^\s()\[\]";]+\])*+""")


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


def in_script(name: str) -> str:
    """A firmware's name as a script must write it: in bars, if it has such as a space."""
    return name if _PLAIN_NAME.fullmatch(name) else "|" + re.sub(r"([|\\])", r"\\\1", name) + "|"


def without_bars(text: str) -> str:
    """So that what a hint offers will do in a string or a command too."""
    is_barred = len(text) > 2 and text[0] == text[-1] == "|"
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if is_barred else text


def did_you_mean(
    name: str, known: Iterable[str], written: Callable[[str], str] = str
) -> str | None:
    """A hint that offers the known names closest to `name`, if any is close."""
    by_folded: dict[str, str] = {}
    for candidate in sorted(known):
        by_folded.setdefault(candidate.lower(), candidate)
    close = difflib.get_close_matches(name.lower()[:200], by_folded, n=3, cutoff=0.7)
    choices = listing((written(by_folded[one]) for one in close), "or")
    return f"did you mean {choices}?" if close else None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_flag(name: str) -> str:
    """Of a setting: `--max-cycles` for `max_cycles`."""
    return f"--{name.replace('_', '-')}"
