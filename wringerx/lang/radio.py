"""What the compiler knows of a network, and the triggers that its frames fire."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import field
from typing import TYPE_CHECKING

from wringerx.errors import InputError
from wringerx.lang.forms import Form, any_name, keyword_of, operands
from wringerx.lang.occasion import Cause
from wringerx.lang.scope import Scope
from wringerx.lang.source import ScriptError
from wringerx.lang.values import Symbol, Texts
from wringerx.native import lib
from wringerx.records import dataclass

if TYPE_CHECKING:
    from wringerx.analysis import Code
    from wringerx.lang.expander import Expander
    from wringerx.lang.places import Memory

NO_NETWORK_HINT = "describe one in a file, and pass --network"


@dataclass(eq=False)
class Peers:
    """All programs of a network share their texts, so that a symbol means one thing in all."""

    ids: Collection[int]
    texts: Texts = field(default_factory=Texts)
    codes: list[Code] = field(default_factory=list)  # one for each firmware
    firmwares: dict[int, int] = field(default_factory=dict)  # by id, its place in `codes`
    has_real_node: bool = False
    is_in_band: bool = False  # so modules load while their devices run
    # Once a script reads other nodes, each program must say when it is up, and watch these places.
    is_read: bool = False
    watched: dict[tuple[int, int, int, int], Memory] = field(default_factory=dict)
    # Those whose program does so already: a REPL's inputs can add to `watched`, and not to these.
    published: set[tuple[int, int, int, int]] = field(default_factory=set)


def peers_of(expander: Expander, what: object) -> Peers:
    if expander.peers is None:
        raise InputError(f"`{what}` needs a network", NO_NETWORK_HINT)
    return expander.peers


def _cause(expander: Expander, keyword: str, label: str, tag: int, hears: int) -> Cause:
    signal = expander.module.signal(lib.WX_SOURCE_RADIO, label, (tag, hears))
    signal.start, signal.size = tag, hears
    return Cause(keyword, signal)


def packet(expander: Expander) -> Cause:
    peers_of(expander, "packet")
    return _cause(expander, "packet", "packet", 0, lib.WX_HEARS_ADDRESSED | lib.WX_HEARS_OVERHEARD)


def message(expander: Expander, form: Form, scope: Scope) -> Cause:
    keyword = keyword_of(form)
    peers_of(expander, keyword)
    (tag,) = operands(form, f"({keyword} 'TAG)", 1)
    name = any_name(tag)
    if name is None:
        raise ScriptError(tag.span, "a tag must be written out", "write it as 'ping")
    word = expander.module.texts.immediate(Symbol(name))
    assert word
    hears = lib.WX_HEARS_OVERHEARD if keyword == "overheard" else lib.WX_HEARS_ADDRESSED
    return _cause(expander, "message", str(form), word, hears)
