"""What a search has covered, and what it has not: without this, "none" would be a false pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from wringerx.analysis import Code
from wringerx.errors import InputError
from wringerx.explaining.inputs import (
    ANY,
    UNLIMITED,
    UNMASKABLE,
    Freedom,
    channel_name,
    register_name,
    values_text,
    vector_name,
)
from wringerx.explaining.interfaces.roles import kind_of_register
from wringerx.explaining.pins import pins_of
from wringerx.explaining.search import Remark, Search
from wringerx.explaining.updates import is_update
from wringerx.isa import CALLS
from wringerx.lang.values import display
from wringerx.native import lib
from wringerx.session.endings import describe_code
from wringerx.session.session import device_warnings
from wringerx.spelling import listing, phrase

_MOMENTS = (
    "a moment is when it falls asleep or begins to wait, takes an input, or has run for 2,000 "
    "instructions"
)
_ENDINGS = {lib.WX_STOPPED_CRASH: "crash", lib.WX_STOPPED_HALT: "are ended by `halt!`"}


@dataclass(frozen=True)
class Varied:
    name: str
    kind: str
    values: range | None
    text: str


@dataclass(frozen=True)
class Unvaried:
    name: str
    is_awaited: bool  # it enables an interrupt; if not, it is read
    pc: int
    text: str


@dataclass
class Coverage:
    varied: list[Varied] = field(default_factory=list)
    unvaried: list[Unvaried] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def coverage_of(search: Search, freedom: Freedom) -> Coverage:
    remarks = list(_settled(search.session.code, search.remarks()))
    varied = sorted(_varied(freedom, remarks), key=lambda one: (one.kind, len(one.name), one.name))
    unvaried = [*_unvaried(search, freedom, remarks), *_unmaskable(search.session.code, freedom)]
    warnings = [*_unused(freedom, varied), *_warnings(search, freedom, remarks, unvaried)]
    return Coverage(
        varied, unvaried, list(_assumptions(search, freedom, varied, remarks)), warnings
    )


def _settled(code: Code, remarks: Sequence[Remark]) -> Iterator[Remark]:
    """A read that is stored back is a read like any other, unless that is all that is done."""
    read = {one.channel for one in remarks if one.kind == lib.WX_REMARK_READ}
    for one in remarks:
        if one.kind != lib.WX_REMARK_READ_BACK:
            yield one
        elif one.channel not in read:
            kind = kind_of_register(code.chip.machine, code.chip.register_name(one.channel), False)
            if kind != "serial" and is_update(code, one.pc, one.value):
                yield one
            else:
                read.add(one.channel)
                yield one._replace(kind=lib.WX_REMARK_READ)


def _unmaskable(code: Code, freedom: Freedom) -> Iterator[Unvaried]:
    """A handler that only stops the firmware, as the usual stopgap does, adds no state."""
    for name, entry in code.handlers().items():
        if name not in UNMASKABLE or code.chip.vectors[name] in freedom.silent_vectors:
            continue
        if any(
            one.flow in CALLS
            or any(access.write and access.base != code.isa.sp for access in one.accesses)
            for one in code.routine(entry).instructions.values()
        ):
            text = f"{name} has a handler, and is not varied; rule it out with --input {name}=never"
            yield Unvaried(name, True, entry, text)


def _varied(freedom: Freedom, remarks: Sequence[Remark]) -> Iterator[Varied]:
    chip = freedom.chip
    pins = {pin.channel: pin.name for pin in pins_of(chip).values()}
    for pin, level in freedom.levels.items():
        yield Varied(pin.name, "level", range(level, level + 1), f"{level:d} throughout")
    for one in remarks:
        if one.kind == lib.WX_REMARK_FAILURES:
            limit = f", at most {freedom.failures:,} in a run" * (freedom.failures != UNLIMITED)
            yield Varied("power", "power", None, f"a failure between any two instructions{limit}")
        elif one.kind != lib.WX_REMARK_VARIED:
            continue
        elif one.subject == lib.WX_INPUT_SAMPLE:
            name, asked = channel_name(chip, one.channel), freedom.samples.get(one.channel, ANY)
            if not (values := range(asked.start, min(asked.stop, 1 << one.value))):
                raise InputError(
                    f"{name} cannot be {values_text(asked)}: its converter has {one.value} bits"
                )
            yield Varied(name, "analog", values, f"{values_text(values)} at each conversion")
        elif one.subject == lib.WX_INPUT_START:
            values = freedom.bytes.get(one.channel, range(256))
            text = f"a byte {values_text(values)} that sets out at any moment with room for it"
            yield Varied(chip.peripherals[one.channel].name, "byte", values, text)
        elif one.subject == lib.WX_INPUT_EDGE:
            yield Varied(pins[one.channel], "edge", range(2), "an edge at any moment")
        elif one.subject == lib.WX_INPUT_PIN:
            yield Varied(pins[one.channel], "pins", range(2), "either level at each read")
        elif one.subject == lib.WX_INPUT_INTERRUPT:
            yield Varied(
                vector_name(chip, one.channel), "interrupt", None, "at any moment while enabled"
            )
        elif one.subject == lib.WX_INPUT_LOAD:
            register, values = next(
                p for p in freedom.registers.items() if p[0].address == one.channel
            )
            yield Varied(register.name, "register", values, f"{values_text(values)} at each read")


def _unvaried(search: Search, freedom: Freedom, remarks: Sequence[Remark]) -> Iterator[Unvaried]:
    chip = freedom.chip
    for one in remarks:
        if one.kind == lib.WX_REMARK_FAILURES and search.sight.reads_cycles:
            text = (
                "a script reads `(cycles)`, and a power failure is not tried in every cycle; rule "
                "it out with --input power=never"
            )
            yield Unvaried("(cycles)", False, one.pc, text)
        if one.kind == lib.WX_REMARK_ENDING and one.subject == lib.WX_STOPPED_UNSUPPORTED:
            text = f"some runs end at {describe_code(search.node, one.pc)}, which is not simulated"
            yield Unvaried("an instruction", False, one.pc, text)
        if one.kind not in (lib.WX_REMARK_READ, lib.WX_REMARK_AWAITED):
            continue
        owner = chip.peripherals[one.subject] if one.subject != lib.WX_SIM_ABSENT else None
        where = describe_code(search.node, one.pc)
        if owner and one.channel == lib.WX_SIM_ABSENT:
            text = f"it reads from {owner.name} at {where}, which is not varied; use --uart-in"
            yield Unvaried(owner.name, False, one.pc, text)
            continue
        name = register_name(chip, one.channel)
        if one.kind == lib.WX_REMARK_AWAITED:
            text = f"{name} enables an interrupt that is not varied; a script can `raise!` it"
        elif owner and owner.pins:
            chosen = {pin.name for pin in (*freedom.edge_pins, *freedom.levels)}
            pin = next((pin for pin in owner.pins if pin not in chosen), owner.pins[0])
            text = (
                f"{name} is read at {where}, and only pins that can interrupt have edges; give "
                f"each other pin that it can see, as in --input {pin}=edges or {pin}=0"
            )
        else:
            text = (
                f"{name} is read at {where}, and is not varied; give its values with "
                f"--input {name}=LOW..HIGH"
            )
        yield Unvaried(name, one.kind == lib.WX_REMARK_AWAITED, one.pc, text)


def _unused(freedom: Freedom, varied: Sequence[Varied]) -> Iterator[str]:
    chip, used = freedom.chip, {one.name for one in varied}
    channels = [channel_name(chip, channel) for channel in freedom.samples]
    if len(channels) == lib.WX_SIM_ANALOG_CHANNELS:
        channels = [] if used.intersection(channels) else ["ADC"]
    named = [
        *channels,
        *(chip.peripherals[port].name for port, values in freedom.bytes.items() if values),
        *(register.name for register in freedom.registers),
        *(pin.name for pin in freedom.edge_pins),
    ]
    if unused := [name for name in named if name not in used]:
        yield f"no run that was tried takes {listing(unused, 'or')} from the search"


def _warnings(
    search: Search, freedom: Freedom, remarks: Sequence[Remark], unvaried: Sequence[Unvaried]
) -> Iterator[str]:
    program = search.session.program
    for one in remarks:
        if one.kind == lib.WX_REMARK_ENDING and one.subject in _ENDINGS:
            yield f"some runs {_ENDINGS[one.subject]} at {describe_code(search.node, one.pc)}"
        elif one.kind == lib.WX_REMARK_VIOLATION and one.subject == lib.WX_REPORT_VIOLATION:
            yield f"some runs violate `{display(program.module.texts.atom(one.value))}`, and go on"
        elif one.kind == lib.WX_REMARK_VIOLATION:
            span = program.bytecode.origin(one.channel).span
            yield f"{span}: at times a pointer or an index is bad, which ends the evaluation"
    named = {one.name for one in unvaried} | {register.name for register in freedom.registers}
    yield from device_warnings([search.node], named)


def _assumptions(
    search: Search, freedom: Freedom, varied: Sequence[Varied], remarks: Sequence[Remark]
) -> Iterator[str]:
    session, kinds = search.session, {one.kind for one in varied}
    settings, chip = session.settings, freedom.chip
    if kinds & {"edge", "byte", "interrupt"}:
        yield _MOMENTS
    if "byte" in kinds:
        yield "no byte has an error of framing or parity, or overruns the receiver"
    silent = [
        *(chip.peripherals[port].name for port, values in freedom.bytes.items() if not values),
        *(vector_name(chip, vector) for vector in freedom.silent_vectors),
    ]
    if silent:
        yield f"nothing comes from {phrase(silent, 'or')}"
    if not freedom.failures:
        yield "the power never fails"
    elif "power" not in kinds:
        yield "a power failure would only start it over, since it changes no non-volatile memory"
    read = {one.channel for one in remarks if one.kind == lib.WX_REMARK_READ}
    kept = {one.channel for one in remarks if one.kind == lib.WX_REMARK_READ_BACK} - read
    if names := [register_name(chip, address) for address in sorted(kept)]:
        yield (
            "nothing outside changes these, which it reads only to change some bits: "
            f"{phrase(names, most=100)}"
        )
    if settings.until:
        yield f"a run ends at `{settings.until}`"
    stand_ins = [
        use for name in ("%input!", "%answer!") for use in session.program.uses_of(name)
        if use.span.source.path or use.span.source.bundled
    ]  # fmt: skip
    if stand_ins or settings.uart_in:
        yield "inputs that the scripts or --uart-in give are as they give them"
    yield (
        f"timers keep the simulator's time, the supply is steady, and RAM starts as with seed "
        f"{settings.seed}"
    )
