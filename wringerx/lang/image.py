"""Fits a program to a target, and packs it as the probe loads it. docs/probe.md has the format."""

from collections.abc import Sequence

from wringerx.analysis import Capabilities, Code, Method, WatchPlan, WatchRequest, plan_watches
from wringerx.isa import Access, Isa
from wringerx.lang.bytecode import Bytecode
from wringerx.lang.compiler import Program
from wringerx.lang.module import Signal
from wringerx.native import lib
from wringerx.records import dataclass
from wringerx.varint import varints

_LARGEST_SPARE_COPY = 256  # bytes; a larger place is copied only if a trigger needs it


@dataclass(frozen=True)
class Image:
    plan: WatchPlan
    data: bytes


def build_image(
    program: Program,
    code: Code,
    capabilities: Capabilities,
    explain: bool = False,
    first_global: int = 0,
) -> Image:
    """Beside other modules, `first_global` must lie past all of their globals."""
    live = program.module.live_signals()
    watches = [signal for signal in live if signal.kind >= lib.WX_SOURCE_READ]
    requests = [_request(signal) for signal in watches]
    breakpoints = sorted({site.address for signal in live for site in signal.sites})
    plan = plan_watches(code, capabilities, breakpoints, requests, explain)
    methods = {
        signal: planned.method for signal, planned in zip(watches, plan.watches, strict=True)
    }
    stepping = plan.stepping or any(signal.kind == lib.WX_SOURCE_STEP for signal in live)
    rules, is_live = program.module.rules, set(live)
    parts = [
        varints(first_global, len(program.bytecode.globals), code.isa.register_bits, stepping),
        _code(program.bytecode),
        _table(
            [
                _signal(s, methods.get(s)) if s in is_live else varints(lib.WX_SOURCE_CODE)
                for s in program.module.signals
            ]
        ),
        _table([varints(signal) for rule in rules for signal in rule.signals]),
        _table([varints(len(rule.signals), rule.rank, rule.flags) for rule in rules]),
        _sites(live, plan, code.isa),
        _table(
            [
                varints(
                    w.start, w.size, w.reads * lib.WX_ACCESS_READ | w.writes * lib.WX_ACCESS_WRITE
                )
                for w in plan.watchpoints
            ]
        ),
    ]
    return Image(plan, b"".join(parts))


def _request(signal: Signal) -> WatchRequest:
    reads = signal.kind == lib.WX_SOURCE_READ
    # A copy must follow the writes, whatever it is that fires.
    writes = not reads or bool(signal.flags & lib.WX_WATCH_COPY)
    return WatchRequest(signal.label, signal.reach.start, len(signal.reach), reads, writes)


def _table(entries: Sequence[bytes]) -> bytes:
    return varints(len(entries)) + b"".join(entries)


def _code(bytecode: Bytecode) -> bytes:
    headers = [
        varints(
            (len(f.node.parameters) - f.node.has_rest) << 1 | f.node.has_rest,
            f.captures,
            len(f.code),
        )
        for f in bytecode.functions
    ]
    return _table(headers) + b"".join(function.code for function in bytecode.functions)


def _signal(signal: Signal, method: Method | None) -> bytes:
    if signal.kind in (lib.WX_SOURCE_RADIO, lib.WX_SOURCE_ASK):
        return varints(signal.kind, signal.start, signal.size)
    if method is None:
        return varints(signal.kind)
    flags = signal.flags
    can_copy = flags & lib.WX_WATCH_COPY or signal.size <= _LARGEST_SPARE_COPY
    if method is not Method.WATCHPOINT and signal.kind != lib.WX_SOURCE_READ and can_copy:
        flags |= lib.WX_WATCH_COPY | (
            lib.WX_WATCH_POLLED if method is Method.POLLING else lib.WX_WATCH_BY_SITES
        )
    joins = (
        signal.joins.to_bytes((signal.size + 7) // 8, "little")
        if flags & lib.WX_WATCH_JOINS
        else b""
    )
    return varints(signal.kind, flags, signal.start, signal.size) + joins


def _sites(signals: Sequence[Signal], plan: WatchPlan, isa: Isa) -> bytes:
    sites: list[tuple[int, int, tuple[int, ...]]] = []

    def add(address: int, kind: int, fields: tuple[int, ...], skipped: int) -> None:
        if skipped:
            kind, fields = kind | lib.WX_SITE_CONDITIONAL, (*fields, isa.status, skipped)
        sites.append((address, kind, fields))

    for signal in signals:
        for site in signal.sites:
            fields = [signal.number]
            if site.kind >= lib.WX_SITE_RETURN:
                fields += (lib.WX_NO_REGISTER if site.link is None else site.link, site.frame)
            if site.kind != lib.WX_SITE_BEFORE:
                fields.append(site.operand)
            add(site.address, site.kind, tuple(fields), site.skipped)
    for planned in plan.sites:
        add(planned.address, *_access(planned.access, isa), planned.skipped)
    placements = dict.fromkeys(plan.hardware_breakpoints, lib.WX_PLACED_IN_COMPARATOR)
    placements |= dict.fromkeys(plan.patched_breakpoints, lib.WX_PLACED_BY_PATCH)
    entries, previous = [], 0
    for address, kind, rest in sorted(sites):
        entries.append(
            varints(
                address - previous, kind, placements.get(address, lib.WX_PLACED_BY_STEPPING), *rest
            )
        )
        previous = address
    return _table(entries)


def _access(access: Access, isa: Isa) -> tuple[int, tuple[int, ...]]:
    """The kind of its site, and the fields that follow the placement."""
    base = lib.WX_NO_REGISTER if access.base is None else access.base
    kind = lib.WX_SITE_WRITE if access.write else lib.WX_SITE_READ
    kind |= access.wraps * lib.WX_SITE_WRAPS
    ignored_bits = int(access.size > 1 and isa.aligns_accesses)
    fields = (base, access.size, ignored_bits, access.offset % (1 << 32))
    if access.index is None:
        return kind, fields
    return kind | lib.WX_SITE_INDEXED, (*fields, access.index, access.shift)
