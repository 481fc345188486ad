"""Forms that read other nodes directly, and the handlers by which each node lets them."""

from collections.abc import Iterator
from contextlib import contextmanager

from wringerx.analysis import Code
from wringerx.errors import InputError
from wringerx.lang import triggers
from wringerx.lang.expander import Expander
from wringerx.lang.forms import Form, ListForm, keyword_of, operands
from wringerx.lang.module import HANDLER_RANK, Role, Signal
from wringerx.lang.place_forms import place_of
from wringerx.lang.places import Memory, Place
from wringerx.lang.radio import Peers, peers_of
from wringerx.lang.reading import read
from wringerx.lang.scope import FormTable, Scope
from wringerx.lang.source import ScriptError, Span
from wringerx.lang.tree import (
    Block,
    Node,
    Operand,
    Primitive,
    Read,
    bind,
    branch,
    descendants,
    known_integer,
    node_of,
    primitive,
    sequence,
)
from wringerx.lang.watches import watch
from wringerx.native import lib
from wringerx.records import dataclass

FORMS = FormTable()


@dataclass(frozen=True, eq=False)
class Foreign(Place):
    """On another node. It lies in one of `within`, each with the number of its firmware."""

    within: tuple[tuple[int, Memory], ...] = ()


def _readable(expander: Expander, form: Form) -> Peers:
    peers = peers_of(expander, keyword_of(form))
    if peers.has_real_node:
        hint = "have the nodes `send` what the check needs"
        raise InputError(f"`{keyword_of(form)}` needs all nodes on the simulator", hint)
    peers.is_read = True
    return peers


@contextmanager
def _seeing(expander: Expander, code: Code) -> Iterator[None]:
    own = expander.code
    expander.see(code)
    try:
        yield
    finally:
        expander.see(own)


def _read_from(
    expander: Expander, form: Form, scope: Scope, id: Operand, firmware: int
) -> tuple[Read, list[tuple[int, Memory]]]:
    """Names in an index are that node's too."""
    assert expander.peers
    with _seeing(expander, expander.peers.codes[firmware]):
        value = read(form.span, place_of(expander, form, scope))
    if not isinstance(value, Read) or not isinstance(value.place, Memory):
        raise InputError(f"`{form}` is not a variable, or a part of one")
    within = []
    for node in list(descendants(value)):
        if isinstance(node, Read) and isinstance(place := node.place, Memory):
            if not (fixed := place.within if place.base else place) or place.copy is not None:
                hint = "name the variable that it points to"
                raise InputError(f"`on-node` follows no pointer, as in `{place.text}`", hint)
            within.append((firmware, fixed))
            node.place = Place(place.text, place.type)
        elif isinstance(node, Primitive) and node.name == "%load":
            node.name = "%peer-load"
            node.arguments = [node_of(form.span, id), *(node.arguments or ())]
    return value, within


@FORMS.expression("on-node")
def _on_node(expander: Expander, form: ListForm, scope: Scope) -> Node:
    span, peers = form.span, _readable(expander, form)
    id_form, place = operands(form, "(on-node ID PLACE)", 2)
    id, _ = step = bind(span, "id", expander.expression(id_form, scope))
    known = known_integer(step[1])
    if known is not None and known not in peers.firmwares:
        raise ScriptError(id_form.span, f"the network has no node {known}")
    reads, within, errors = {}, [], []
    for firmware in range(len(peers.codes)) if known is None else [peers.firmwares[known]]:
        try:
            reads[firmware], places = _read_from(expander, place, scope, id, firmware)
            within += places
        except InputError as error:
            errors.append(error)
    if not reads:
        raise errors[0]
    first = next(iter(reads.values()))
    value: Node = first
    if known is None and len(peers.codes) > 1:
        value = primitive(span, "error", f"there is no `{place}` on node", id)
        # For a node that is not up any will do, since it ends the handler.
        for number, one in [*reads.items(), (False, first)]:
            is_it = primitive(span, "eqv?", primitive(span, "%peer-firmware", id), number)
            value = branch(span, is_it, one, value)
    foreign = Foreign(str(form), first.place.type, within=tuple(within))
    return Read(span, foreign, Block(span, [step], value))


@FORMS.expression("node-up?")
def _is_up(expander: Expander, form: ListForm, scope: Scope) -> Node:
    _readable(expander, form)
    id = expander.expression(operands(form, "(node-up? ID)", 1)[0], scope)
    return primitive(form.span, "number?", primitive(form.span, "%peer-firmware", id))


@FORMS.expression("nodes")
def _nodes(expander: Expander, form: ListForm, scope: Scope) -> Node:
    _readable(expander, form)
    operands(form, "(nodes)", 0)
    return expander.call_standard(form.span, "%nodes")


def news_for(expander: Expander, node: Node) -> Signal | None:
    """What must wake an invariant that has this node, if that asks about other nodes."""
    peers = expander.peers
    if peers and isinstance(node, Read) and isinstance(node.place, Foreign):
        for firmware, place in node.place.within:
            peers.watched[firmware, place.offset, place.bit_offset, place.bits] = place
    elif not (isinstance(node, Primitive) and node.name in ("%peer-firmware", "%peer-below")):
        return None
    signal = expander.module.signal(lib.WX_SOURCE_RADIO, "other nodes", "news")
    signal.size = lib.WX_HEARS_NEWS
    return signal


def publication(expander: Expander, span: Span) -> Node:
    """The handlers that tell the other nodes of this one. They run before any check."""
    peers = expander.peers
    assert peers
    firmware = next(i for i, code in enumerate(peers.codes) if code.firmware is expander.firmware)
    can_arm = triggers.can_arm(expander)
    arming = triggers.arming(expander, span) if can_arm else triggers.named(expander, span, "boot")
    own = {key: place for key, place in peers.watched.items() if key[0] == firmware}
    peers.published.update(own)
    changes = triggers.Trigger(
        [
            signal.number
            for place in own.values()
            for signal in watch(expander, lib.WX_SOURCE_CHANGE, place, lib.WX_WATCH_FAULTS)
        ]
    )
    handlers = (
        triggers.subscribe(
            expander, span, "other nodes", trigger, primitive(span, "%tell-peers!", what),
            HANDLER_RANK - 1, Role.SILENT,
        )[0]
        for trigger, what in ((arming, firmware), (changes, False))
    )  # fmt: skip
    return sequence(span, *handlers)
