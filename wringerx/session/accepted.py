"""The file of violations that no longer fail a run: an id a line, with `#` comments."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

from wringerx.lang.compiler import Program
from wringerx.lang.tree import Primitive
from wringerx.lang.values import display
from wringerx.native import lib
from wringerx.textfile import read_text


def violation_id(name: str) -> str:
    """It has no spaces, parentheses or `#`, so that it can be written in the file and a shell."""
    name = unicodedata.normalize("NFC", name)  # Editors differ in how they store an accent.
    return "-".join(re.split(r"[\s\u200b#()]+", name.strip())).strip("-") or "unnamed"


def read_accepted(path: Path) -> dict[str, int]:
    """Each id, with its line. A violation's name does as well as its id."""
    entries = (line.partition("#")[0].strip() for line in read_text(path).split("\n"))
    return {violation_id(entry): number for number, entry in enumerate(entries, start=1) if entry}


def bad_value_id(read: Primitive) -> str:
    """A bad value has no name of its own."""
    return violation_id(f"bad-value in {read.note}")


def reported_id(program: Program, word: int, offset: int) -> str:
    """From what C keeps of a report: its name's word, or #f and a bad value's place in the code."""
    if word != lib.WX_FALSE:
        return violation_id(display(program.module.texts.atom(word)))
    read = program.bytecode.origin(offset)
    return bad_value_id(read) if isinstance(read, Primitive) else "bad-value"


def accepted_words(program: Program, accepted: Collection[str]) -> Iterator[tuple[int, int]]:
    """For C: kinds of report, each with a name's word or a bad value's place in the code."""
    for word in program.module.texts.words_for(lambda text: violation_id(text) in accepted):
        yield lib.WX_REPORT_VIOLATION, word
    if any(id.startswith("bad-value") for id in accepted):
        for offset in range(sum(len(function.code) for function in program.bytecode.functions)):
            read = program.bytecode.origin(offset)
            if isinstance(read, Primitive) and bad_value_id(read) in accepted:
                yield lib.WX_REPORT_BAD_VALUE, offset
