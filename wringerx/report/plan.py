"""What `wringerx plan` shows: where the watchpoints go, what each could miss, and the bytecode."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wringerx.analysis import AccessSite, Code, Gap, Method, PlannedWatch, WatchPlan
from wringerx.firmware import Frame
from wringerx.lang.disassembler import disassemble
from wringerx.lang.image import Image
from wringerx.report.documents import Document, chip_fields, frame_fields, success
from wringerx.report.terminal import chip_line, frame_text, printable, warning_lines
from wringerx.session.session import Session
from wringerx.spelling import counted


def _frame(code: Code, address: int) -> Frame:
    where = code.firmware.locate(address)
    return Frame(address, where.function, where.file, where.line)


def _instruction(code: Code, address: int) -> str:
    instruction = code.instruction(address)
    return instruction.text if instruction else "?"


def _breakpoints(session: Session, plan: WatchPlan) -> Iterator[tuple[str, int, str]]:
    placements = dict.fromkeys(plan.hardware_breakpoints, "comparator") | dict.fromkeys(
        plan.patched_breakpoints, "patch"
    )
    for signal in session.program.module.live_signals():
        for address in sorted({site.address for site in signal.sites}):
            yield signal.label, address, placements.get(address, "stepping")


def _accesses(watch: PlannedWatch) -> str:
    return " and ".join(["reads"] * watch.request.reads + ["writes"] * watch.request.writes)


def plan_document(session: Session, image: Image) -> Document:
    code, plan = session.code, image.plan

    def site(address: int) -> Document:
        return frame_fields(_frame(code, address)) | {"instruction": _instruction(code, address)}

    def gap(one: Gap) -> Document:
        frame = None if one.address is None else _frame(code, one.address)
        return frame_fields(frame) | {"reason": one.reason, "assumed": one.assumed}

    watches = [
        {
            "place": watch.request.label,
            "address": watch.request.start,
            "size": watch.request.size,
            "reads": watch.request.reads,
            "writes": watch.request.writes,
            "method": watch.method.value,
            "must": [site(one.address) for one in watch.must],
            "may": [site(one.address) for one in watch.may],
            "could_miss": [gap(one) for one in watch.could_miss],
        }
        for watch in plan.watches
    ]
    return success(session.warnings()) | {
        "firmware": str(code.firmware.path),
        **chip_fields(code.chip),
        "comparators": session.nodes[0].probe.capabilities.comparators,
        "comparators_used": plan.comparators_used,
        "stepping": plan.stepping,
        "watches": watches,
        "breakpoints": [
            {"trigger": label, "placement": how, **site(at)}
            for label, at, how in _breakpoints(session, plan)
        ],
        "module_bytes": len(image.data),
        "bytecode": list(disassemble(session.program.bytecode, session.program.module.texts)),
    }


def plan_lines(session: Session, image: Image) -> Iterator[str]:
    yield from map(printable, _plain_lines(session, image))
    yield from warning_lines(session.warnings())


def _plain_lines(session: Session, image: Image) -> Iterator[str]:
    code, plan = session.code, image.plan
    comparators = session.nodes[0].probe.capabilities.comparators
    yield f"{code.firmware.path} on {chip_line(code.chip)}"
    if comparators is None:
        yield (
            "the simulator has comparators for everything; --like-hardware plans for the real chip"
        )
    else:
        yield (
            f"{plan.comparators_used} of {counted(comparators, 'comparator')} used, "
            f"{counted(len(plan.patched_breakpoints), 'instruction')} patched"
        )
    if plan.stepping:
        yield "the breakpoints do not fit, so the device is stepped one instruction at a time"
    for watch in plan.watches:
        request = watch.request
        how = "a watchpoint" if watch.method is Method.WATCHPOINT else watch.method.value
        yield (
            f"\n{_accesses(watch)} of {request.label} ({counted(request.size, 'byte')} at "
            f"{request.start:#06x}): by {how}"
        )
        yield from _site_lines(code, "must", watch.must)
        yield from _site_lines(code, "may", watch.may)
        yield from _gap_lines(code, watch.could_miss)
    for index, (label, address, how) in enumerate(_breakpoints(session, plan)):
        yield from [""] * (index == 0)
        yield f"{label}: by {how}, in {frame_text(_frame(code, address))}"
    yield f"\nbytecode, in a module of {counted(len(image.data), 'byte')}"
    yield from disassemble(session.program.bytecode, session.program.module.texts)


def _site_lines(code: Code, certainty: str, sites: Sequence[AccessSite]) -> Iterator[str]:
    for address in dict.fromkeys(site.address for site in sites):
        yield (
            f"  {certainty:5}{_instruction(code, address):28} in "
            f"{frame_text(_frame(code, address))}"
        )


def _gap_lines(code: Code, gaps: Sequence[Gap]) -> Iterator[str]:
    by_reason: dict[tuple[bool, str], list[int]] = defaultdict(list)
    for gap in gaps:
        by_reason[gap.assumed, gap.reason] += [] if gap.address is None else [gap.address]
    for (assumed, reason), addresses in by_reason.items():
        yield f"  could miss{', in firmware that has gone wrong already' * assumed}: {reason}"
        yield from (
            f"       {_instruction(code, at):28} in {frame_text(_frame(code, at))}"
            for at in addresses
        )
    if not gaps:
        yield "  misses nothing"
