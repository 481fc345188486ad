"""The face of the C scheduler. Here nodes go by their ids."""

from collections.abc import Iterator, Sequence
from typing import Any

from wringerx.lang.values import List as ListValue
from wringerx.lang.values import Texts, Value, Vector, display, struct_of, wide_number
from wringerx.native import ffi, lib
from wringerx.native.ownership import owned
from wringerx.network.layout import Layout
from wringerx.network.outcome import FATES, Hop, Traffic
from wringerx.probe.events import decoding
from wringerx.session.node import Node
from wringerx.varint import VarintReader

RECORD_SIZE = 1 << 16  # hops
_LATEST, _MOST_TRACED = 8, 64


class Medium:
    def __init__(self, layout: Layout, seed: int, texts: Texts, in_step: bool = False) -> None:
        self._ids = list(layout.sites)
        self._places = {id: place for place, id in enumerate(self._ids)}
        config = ffi.new("wx_net_config *", (len(self._ids), RECORD_SIZE, seed, in_step))
        self.native = owned(lib.wx_network_new(config), lib.wx_network_free)
        self.record = Record(self.native, texts)
        self._pause = ffi.new("wx_net_pause *")
        self._kept: list[object] = []  # what C points into
        for (sender, receiver), course in layout.links.items():
            qualities = [(q.from_ns, q.delay_ns, round(q.loss * 2**32), -q.rssi) for q in course]
            ends = self._places[sender], self._places[receiver]
            if not lib.wx_network_link(self.native, *ends, qualities, len(qualities)):
                raise MemoryError

    def join(self, id: int, node: Node, port: int | None) -> None:
        """`port` is the place among the chip's peripherals of the serial radio's."""
        native = node.native if node.is_simulated else ffi.NULL
        port = lib.WX_NET_NO_PORT if port is None else port
        lib.wx_network_join(self.native, self._places[id], id, native, port)
        node.probe.command("join", node=id)
        self._kept.append(node)

    def plan(self, id: int, ns: int, kind: int, image: bytes = b"", **fields: int) -> None:
        """Does a `wx_net_act` to a simulated node, at its first instruction boundary from then."""
        held = ffi.from_buffer("uint8_t[]", image)
        act = {"ns": ns, "kind": kind, "image": held, "image_size": len(image), **fields}
        self._kept += [held] * bool(image)
        if not lib.wx_network_plan(self.native, self._places[id], ffi.new("wx_net_act *", act)):
            raise MemoryError

    def run(self, until_ns: int, briefly: bool = False) -> tuple[int, Any]:
        """A `wx_net_pause`, which holds until the next call, and the node that it is about. Only
        if it runs `briefly` can that be WX_NET_GOES_ON."""
        pause = self._pause
        lib.wx_network_run(self.native, until_ns, pause)
        while pause.news == lib.WX_NET_GOES_ON and not briefly:
            lib.wx_network_run(self.native, until_ns, pause)
        if pause.news == lib.WX_NET_OUT_OF_MEMORY:
            raise MemoryError
        return self._ids[pause.node], pause

    def review(self, id: int) -> None:
        lib.wx_network_review(self.native, self._places[id])

    def catch_up(self, id: int, ns: int) -> None:
        lib.wx_network_catch_up(self.native, self._places[id], ns)

    def finish(self, id: int) -> bool:
        return bool(lib.wx_network_finish(self.native, self._places[id]))

    def send(self, id: int, ns: int, destination: int, is_message: bool, data: bytes) -> None:
        place = self._places[id]
        lib.wx_network_send(self.native, place, ns, destination, is_message, data, len(data))

    def standing(self, id: int) -> Any:
        """The `wx_net_standing` of a simulated node."""
        return lib.wx_network_standing(self.native, self._places[id])

    def counts(self, id: int) -> Any:
        """A `wx_net_counts`."""
        return lib.wx_network_counts(self.native, self._places[id])

    def was_missed(self, id: int) -> bool:
        """Whether some handler has asked for its variables, and never found it up."""
        down, up = (int.from_bytes(ffi.buffer(bits)) for bits in self.counts(id).readers)
        return bool(down & ~up)

    def traffic(self, id: int, of_messages: bool) -> Traffic:
        counts = self.counts(id)
        fates = dict(zip(FATES, counts.fates[of_messages], strict=True))
        return Traffic(counts.sent[of_messages], fates)


class Record:
    """The latest hops. They stay in C until they are asked for."""

    def __init__(self, native: Any, texts: Texts) -> None:
        self._native, self._texts = native, texts
        self.first_traced_word = 0  # Messages whose tag is below it lead to nothing.

    def _ring(self) -> tuple[Any, int]:
        count = ffi.new("uint64_t *")
        return lib.wx_network_record(self._native, count), count[0]

    def hops(self) -> list[Hop]:
        """In the order of their arrival."""
        ring, count = self._ring()
        return self._ordered(ring[0 : min(count, RECORD_SIZE)])

    def leading_to(self, id: int, ns: int) -> list[Hop]:
        """The last few that came to a node by then or were lost on the way, and their causes."""
        found = ffi.new("wx_hop[]", _MOST_TRACED)
        count = lib.wx_network_trace(
            self._native, id, ns, self.first_traced_word, _LATEST, found, _MOST_TRACED
        )
        return self._ordered(found[0:count])

    def _ordered(self, hops: Sequence[Any]) -> list[Hop]:
        return sorted(
            map(self._hop, hops), key=lambda h: (h.arrived_ns, h.frame or 0, h.receiver or 0)
        )

    def _hop(self, hop: Any) -> Hop:
        data = bytes(ffi.buffer(hop.bytes, hop.size))
        with decoding():  # A real node may have sent it.
            tag, *values = message_values(data, self._texts) if hop.is_message else [None]
        return Hop(
            hop.frame or None,
            hop.cause or None,
            hop.sent_ns,
            hop.arrived_ns,
            hop.sender,
            None if hop.receiver == lib.WX_BROADCAST else hop.receiver,
            None if hop.destination == lib.WX_BROADCAST else hop.destination,
            FATES[hop.fate],
            -hop.weakness,
            data,
            None if tag is None else display(tag),
            tuple(value for value in values if value is not None),
        )


def message_values(data: bytes, texts: Texts) -> Iterator[Value]:
    """The tag, and then the values, as the probe's radio.c packs them."""
    reader = VarintReader(data)
    while not reader.at_end:
        yield _value(reader, texts)


def _value(reader: VarintReader, texts: Texts) -> Value:
    items = []
    while (word := reader.number()) == lib.WX_OBJECT_PAIR:
        items.append(_value(reader, texts))
    kind, is_immediate = divmod(word, 4)
    last: Value
    if is_immediate:
        last = texts.atom(word)
    elif kind == lib.WX_OBJECT_BYTES:
        last = reader.take(reader.number())
    elif kind > lib.WX_OBJECT_BYTES:
        last = wide_number(kind, reader.number())
    else:
        parts = tuple(_value(reader, texts) for _ in range(reader.number()))
        last = Vector(parts) if kind == lib.WX_OBJECT_VECTOR else struct_of(parts[0])
    return ListValue(tuple(items), last) if items else last
