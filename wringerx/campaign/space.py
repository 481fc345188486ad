"""From the names in a `[[faults]]` table to the places that its faults strike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from wringerx.analysis import Code
from wringerx.campaign.faults import AREAS, MODELS, Faults
from wringerx.errors import InputError
from wringerx.lang.compiler import place_named
from wringerx.lang.places import Memory, Stack
from wringerx.native import lib
from wringerx.session.session import Session
from wringerx.spelling import did_you_mean, listing

_WIDEST_BURST = 32
_USUAL_BURST = 2


@dataclass(frozen=True)
class Target:
    """Some bits from an address on, or of a register."""

    name: str
    area: str | None
    kind: int  # a wx_place_kind
    start: int
    bits: int
    first_bit: int = 0


@dataclass(frozen=True)
class Model:
    """Each site is `width` bits, and starts `stride` bits after the one before."""

    kind: int  # a wx_fault_kind
    width: int = 1
    stride: int = 1
    value: int = 0
    then_fail: bool = False
    has_place: bool = True

    @property
    def fails_power(self) -> bool:
        return bool(self.then_fail or self.kind == lib.WX_FAULT_POWER_FAIL)

    def sites_in(self, target: Target) -> int:
        return max(0, (target.bits - self.width) // self.stride + 1)


@dataclass(frozen=True)
class Space:
    faults: Faults
    model: Model
    targets: list[Target]
    during: list[range]
    stack: range
    warnings: list[str]

    def with_stack_from(self, deepest: int) -> "Space":
        """Leaves out what is never live."""
        bits = 8 * (self.stack.stop - deepest)
        targets = [
            replace(t, start=deepest, bits=bits) if t.kind == lib.WX_IN_STACK else t
            for t in self.targets
        ]
        return replace(self, targets=[target for target in targets if self.model.sites_in(target)])


def space_of(session: Session, faults: Faults) -> Space:
    try:
        return _space(session, faults)
    except InputError as error:
        error.message = f"the faults `{faults.name}`: {error.message}"
        raise


def _space(session: Session, faults: Faults) -> Space:
    code, model, warnings = session.code, _model(session, faults), list[str]()
    has_places = bool(faults.variables or faults.areas)
    if has_places != model.has_place:
        if has_places:
            raise InputError(
                f"`{faults.model}` strikes no place",
                "leave out `variables` and `areas`; `during` narrows it",
            )
        raise InputError(
            f"`{faults.model}` needs `variables` or `areas`", f"the areas are {listing(AREAS)}"
        )
    # A register may have several names.
    targets = list(dict.fromkeys(_variable(code, name) for name in faults.variables))
    _refuse_overlap(targets)
    stack = _stack(code) if "stack" in faults.areas else range(0)
    for area in dict.fromkeys(faults.areas):
        found = list(_area(code, area, stack))
        warnings += [f"the faults `{faults.name}`: {code.chip.name} has no `{area}`"] * (not found)
        repeated = [one for one in targets if one.area == area and _lies_in(one, found)]
        warnings += (
            f"the faults `{faults.name}`: `{one.name}` is a part of `{area}`, and counts once"
            for one in repeated
        )
        targets = [one for one in targets if one not in repeated] + found
    if has_places and not targets:
        raise InputError(
            f"{code.chip.name} has no {listing(faults.areas, 'or')}",
            "add non-volatile memory with `nv`",
        )
    for target in targets:
        _refuse_misfit(faults, model, target)
    targets = targets or [Target("the device", None, lib.WX_IN_NOTHING, 0, 1)]
    return Space(faults, model, targets, _during(code, faults.during), stack, warnings)


def _model(session: Session, faults: Faults) -> Model:
    name, own = faults.model, session.program.module.fault_models
    for key, model in (("width", "burst"), ("value", "stuck-at-value")):
        if getattr(faults, key) is not None and name != model:
            raise InputError(f"`{key}` is only for the model `{model}`")
    if name in own:
        if name in MODELS:
            raise InputError(
                f"{own[name].span} defines `{name}`, which is built in", "give it another name"
            )
        bits = 8 if own[name].parameters == 1 else 1
        return Model(
            lib.WX_FAULT_MODEL, bits, bits, own[name].signal, has_place=bool(own[name].parameters)
        )
    width = _USUAL_BURST if faults.width is None else faults.width
    if not 2 <= width <= _WIDEST_BURST:
        raise InputError(f"a burst's `width` is from 2 to {_WIDEST_BURST} bits, not {width}")
    if name == "stuck-at-value" and faults.value not in range(256):
        raise InputError(
            "`stuck-at-value` needs a `value` from 0 to 255", "each byte is stuck at it in turn"
        )
    built_in = {
        "bit-flip": Model(lib.WX_FAULT_FLIP),
        "burst": Model(lib.WX_FAULT_FLIP, width),
        "stuck-at-0": Model(lib.WX_FAULT_STICK),
        "stuck-at-1": Model(lib.WX_FAULT_STICK, value=1),
        "stuck-at-value": Model(lib.WX_FAULT_STICK, 8, 8, faults.value or 0),
        "instruction-skip": Model(lib.WX_FAULT_SKIP, has_place=False),
        "power-failure": Model(lib.WX_FAULT_POWER_FAIL, has_place=False),
        "flip-and-failure": Model(lib.WX_FAULT_FLIP, then_fail=True),
    }
    if name not in built_in:
        known = [*MODELS, *own]
        hint = (
            did_you_mean(name, known)
            or f"the models are {listing(known, most=30)}; a script can add one with `define-fault`"
        )
        raise InputError(f"there is no model `{name}`", hint)
    return built_in[name]


def _refuse_misfit(faults: Faults, model: Model, target: Target) -> None:
    if model.kind == lib.WX_FAULT_MODEL and target.kind >= lib.WX_IN_REGISTER:
        raise InputError(f"`{faults.model}` strikes memory, and `{target.name}` is a register")
    if target.name in faults.variables and (
        not model.sites_in(target) or target.first_bit % model.stride
    ):
        raise InputError(
            f"`{target.name}` has {target.bits} bits, and `{faults.model}` strikes "
            f"{model.width} at a time"
        )


def _refuse_overlap(targets: Sequence[Target]) -> None:
    in_memory = (t for t in targets if t.kind == lib.WX_IN_MEMORY)
    for one, other in pairwise(sorted(in_memory, key=lambda t: 8 * t.start + t.first_bit)):
        if 8 * one.start + one.first_bit + one.bits > 8 * other.start + other.first_bit:
            raise InputError(
                f"`{one.name}` and `{other.name}` overlap, so their faults would count twice"
            )


def _lies_in(target: Target, area: Sequence[Target]) -> bool:
    if target.kind != lib.WX_IN_MEMORY:
        return target in area
    first = 8 * target.start + target.first_bit
    end = first + target.bits
    shared = (min(end, 8 * part.start + part.bits) - max(first, 8 * part.start) for part in area)
    return sum(bits for bits in shared if bits > 0) >= target.bits


def _variable(code: Code, name: str) -> Target:
    number = code.isa.register_number(name)
    if number is not None and code.firmware.lookup(name) is None:
        return _register(code, number)
    place = place_named(name, code, "variables")
    if not isinstance(place, Memory) or place.base is not None:
        raise InputError(
            f"`{name}` has no fixed place in memory",
            "name the variable that holds it, or use `areas`",
        )
    function = code.firmware.function_at(place.offset) if place.pointer is not None else None
    bits = 8 * len(function.ranges[0]) if function else place.bits
    size = (place.bit_offset + bits + 7) // 8
    region = code.chip.region_at(place.offset)
    if not bits:
        raise InputError(
            f"`{name}` has no known size", f'write (range START END) or (var "{name}" TYPE)'
        )
    last = code.chip.region_at(place.offset + size - 1)
    if (
        not region
        or not last
        or "peripheral" in (region.kind, last.kind)
        or not code.chip.maps(place.offset, size)
    ):
        raise InputError(f"`{name}` is not in RAM, non-volatile memory or flash")
    area = "code" if function or region.kind == "flash" else region.kind
    return Target(name, area, lib.WX_IN_MEMORY, place.offset, bits, place.bit_offset)


def _register(code: Code, number: int) -> Target:
    isa = code.isa
    special = {isa.register_number(area): area for area in ("sp", "sr", "pc")}
    is_plain = number in isa.general_registers()
    kind = lib.WX_IN_PLAIN_REGISTER if is_plain else lib.WX_IN_REGISTER
    return Target(
        isa.register_names[number],
        special.get(number, "registers"),
        kind,
        number,
        isa.bits_of(number),
    )


def _stack(code: Code) -> range:
    place = place_named("'stack", code, "areas")
    assert isinstance(place, Stack)
    return range(place.floor, place.top)


def _area(code: Code, area: str, stack: range) -> Iterator[Target]:
    firmware = code.firmware
    if area not in AREAS:
        raise InputError(
            f"there is no area `{area}`",
            did_you_mean(area, AREAS) or f"the areas are {listing(AREAS)}",
        )
    if area == "stack":
        yield Target("the stack", area, lib.WX_IN_STACK, stack.start, 8 * len(stack))
    elif area == "registers":
        yield from (_register(code, number) for number in code.isa.general_registers())
    elif (number := code.isa.register_number(area)) is not None:
        yield _register(code, number)
    else:
        spans = [range(r.start, r.end) for r in code.chip.regions if r.kind == area]
        if area == "code":
            spans = [
                range(s.address, s.address + s.size) for s in firmware.sections if s.executable
            ]
        named = [(range(v.address, v.address + v.type.size), v.name) for v in firmware.variables()]
        named += ((span, f.name) for f in firmware.functions() for span in f.ranges)
        named.sort(key=lambda pair: (pair[0].start, -len(pair[0]), pair[1]))
        for span in spans:
            for part, name in _pieces(span, named, f"the rest of {area}"):
                yield Target(name, area, lib.WX_IN_MEMORY, part.start, 8 * len(part))


def _pieces(
    span: range, named: Sequence[tuple[range, str]], rest: str
) -> Iterator[tuple[range, str]]:
    at = span.start
    for own, name in named:
        if part := range(max(own.start, at), min(own.stop, span.stop)):
            yield from [(range(at, part.start), rest)] * (at < part.start)
            yield part, name
            at = part.stop
    yield from [(range(at, span.stop), rest)] * (at < span.stop)


def _during(code: Code, names: Sequence[str]) -> list[range]:
    """In order, and apart."""
    firmware, spans = code.firmware, list[range]()
    for name in names:
        function = firmware.function_named(name)
        own = [*function.ranges, *(span for copy in function.inlined for span in copy.ranges)]
        if not any(own):
            raise InputError(f"`{name}` has no code")
        spans += own
    joined: list[range] = []
    for span in sorted(filter(None, spans), key=lambda span: span.start):
        if joined and span.start <= joined[-1].stop:
            span = range(joined[-1].start, max(joined.pop().stop, span.stop))
        joined.append(span)
    return joined
