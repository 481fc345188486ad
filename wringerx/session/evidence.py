"""Puts names to the values that come with a report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

from wringerx.firmware import (
    ArrayType,
    CType,
    Firmware,
    Member,
    StructType,
    Variable,
    describe_value,
)
from wringerx.lang.module import Evidence, Layout
from wringerx.lang.values import List, Value, Vector, display, to_json, write
from wringerx.session.node import Node
from wringerx.session.outcome import Shown

MAX_DIFFERENCES = 256


class Describer:
    """With `traced`, the device must still stand where it did, so that last writes are true."""

    def __init__(self, node: Node, layouts: Sequence[Layout], traced: bool) -> None:
        self._node, self._layouts, self._traced = node, layouts, traced

    def describe(self, evidence: Sequence[Evidence], values: Sequence[Value]) -> list[Shown]:
        shown = []
        for one, value in zip_longest(evidence, values):
            if one and one.is_differences and (found := self._differences(value)) is not None:
                shown += found
            elif one and one.layout and (entry := _entry(value)):
                shown.append(self._place(one.layout, *entry))
            elif one and one.layout and one.layout.type and type(value) is int:
                size = one.layout.type.size
                shown.append(
                    self._place(one.layout, False, (value % 256**size).to_bytes(size, "little"))
                )
            else:
                text = write(value) if self._traced else display(value)
                shown.append(Shown(one.text if one else "", text, to_json(value)))
        return shown

    def _place(self, layout: Layout, address: Value, data: bytes) -> Shown:
        assert layout.type
        value = describe_value(
            self._node.firmware, layout.type, data, layout.bit_offset, layout.bit_size
        )
        shown = self._shown(layout.text, value.text, value.json, address, len(data))
        if (
            shown.last_write
            and type(address) is int
            and self._node.probe.read(address, len(data)) != data
        ):
            return replace(shown, last_write=None)  # That write is of a later value.
        return shown

    def _shown(self, name: str, text: str, json: object, address: Value | None, size: int) -> Shown:
        is_known = self._traced and type(address) is int
        return Shown(
            name,
            text,
            json,
            self._node.last_write(address, size) if is_known and isinstance(address, int) else None,
        )

    def _snapshot(self, value: Value) -> list[tuple[Layout, bytes]] | None:
        entries = [_entry(item) for item in value.items] if isinstance(value, List) else [None]
        known = [
            (self._layouts[e[0]], e[1])
            for e in entries
            if e and isinstance(e[0], int) and 0 <= e[0] < len(self._layouts)
        ]
        return known if len(known) == len(entries) else None

    def _differences(self, pair: Value) -> list[Shown] | None:
        """None if these are not two snapshots of the same places."""
        expected, found = (
            map(self._snapshot, pair.items) if isinstance(pair, Vector) else (None, None)
        )
        if not expected or not found or [e[0] for e in expected] != [f[0] for f in found]:
            return None
        every = (
            shown
            for (layout, before), (_, after) in zip(expected, found, strict=True)
            if before != after
            for shown in self._compare(layout, before, after)
        )
        listed = list(islice(every, MAX_DIFFERENCES + 1))
        if len(listed) > MAX_DIFFERENCES:
            listed[-1] = Shown("...", "more differ", "more differ")
        return listed

    def changes(self, variable: Variable, before: bytes, after: bytes) -> Iterator[Shown]:
        """The scalars of a variable that differ."""
        whole = Member(variable.name, variable.type, 0)
        return self._compare_parts(whole, variable.address, before, after)

    def _compare(self, layout: Layout, before: bytes, after: bytes) -> Iterator[Shown]:
        if layout.type:
            whole = Member(layout.text, layout.type, 0, layout.bit_offset, layout.bit_size)
            yield from self._compare_parts(whole, layout.start, before, after)
            return
        if len(before) != len(after):
            yield self._difference(f"(size-of {layout.text})", len(before), len(after), None, 0)
            return
        start = (layout.end or 0) - len(after) if layout.start is None else layout.start
        offset = 0
        while offset < len(after):
            address, size = start + offset, 1
            if before[offset] != after[offset]:
                variable = self._node.firmware.variable_at(address)
                first = variable.address - start if variable else -1
                if variable and first >= 0 and first + variable.type.size <= len(after):
                    size = first + variable.type.size - offset
                    yield from self._compare_parts(
                        Member(variable.name, variable.type, first), start, before, after
                    )
                else:
                    yield self._difference(
                        f"{layout.text} at {address:#x}", before[offset], after[offset], address, 1
                    )
            offset += size

    def _compare_parts(
        self, part: Member, start: int | None, before: bytes, after: bytes
    ) -> Iterator[Shown]:
        """`part.name` is the whole path to it."""
        size = (part.bit_offset + part.bit_size + 7) // 8 if part.bit_size else part.type.size
        span = slice(part.offset, part.offset + size)
        if before[span] == after[span]:
            return
        if isinstance(part.type, ArrayType | StructType):
            for inner in _parts(part.type):
                name = f"{part.name}{inner.name}"
                within = Member(
                    name, inner.type, part.offset + inner.offset, inner.bit_offset, inner.bit_size
                )
                yield from self._compare_parts(within, start, before, after)
            return
        was, now = (
            describe_value(
                self._node.firmware, part.type, data[span], part.bit_offset, part.bit_size
            )
            for data in (before, after)
        )
        if was.text != now.text or not part.bit_size:
            json = {"expected": was.json, "found": now.json}
            address = None if start is None else start + part.offset
            yield self._shown(
                part.name or "", f"{now.text}, expected {was.text}", json, address, size
            )

    def _difference(self, name: str, was: int, now: int, address: int | None, size: int) -> Shown:
        return self._shown(
            name, f"{now}, expected {was}", {"expected": was, "found": now}, address, size
        )


def name_at(firmware: Firmware, address: int) -> str:
    """Of the scalar that holds a byte, or else the address."""
    variable = firmware.variable_at(address)
    if variable is None:
        return f"{address:#x}"
    name, type, offset = variable.name, variable.type, address - variable.address
    while True:
        if isinstance(type, ArrayType) and type.element.size:
            index, offset = divmod(offset, type.element.size)
            name, type = f"{name}[{index}]", type.element
            continue
        members = _parts(type) if isinstance(type, StructType) else ()
        member = next((m for m in members if 0 <= offset - m.offset < m.type.size), None)
        if member is None:
            return name
        name, type, offset = f"{name}{member.name}", member.type, offset - member.offset


def _parts(type: CType) -> Iterator[Member]:
    if isinstance(type, StructType):
        for member in type.named_members():
            yield Member(
                f".{member.name}", member.type, member.offset, member.bit_offset, member.bit_size
            )
    elif isinstance(type, ArrayType):
        for index in range(type.count or 0):
            yield Member(f"[{index}]", type.element, index * type.element.size)


def _entry(value: Value) -> tuple[Value, bytes] | None:
    """A pair whose second half is bytes."""
    if isinstance(value, List) and len(value.items) == 1 and isinstance(value.tail, bytes):
        return value.items[0], value.tail
    return None
