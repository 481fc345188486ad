"""The commands that move the device, forwards and back, and that say where it is to stop."""

import re

from wringerx.cli.repl.shell import Point, Shell
from wringerx.cli.repl.table import COMMANDS, command, count, extent, forms_of, integer
from wringerx.debugging.calling import Unreturned, call_function
from wringerx.debugging.stops import Stop
from wringerx.errors import InputError
from wringerx.probe.stepping import Watchpoint
from wringerx.spelling import listing

START = "start"  # the mark that there always is

_LINE = re.compile(r"(.*[^:]):(\d{1,9})")


@command("continue [CYCLES]", "c", "run")
def _continue(shell: Shell, cycles: str) -> None:
    """Run until something stops the device, or for so many cycles."""
    limit = count(shell, cycles, shell.debugger.session.settings.max_cycles)
    shell.stopped(shell.debugger.resume(limit))


def _by_lines(shell: Shell, lines: str, over: bool) -> None:
    for _ in range(count(shell, lines)):
        stop = shell.debugger.step_line(over)
        if stop.reason != "step" or shell.was_interrupted:
            break
    shell.stopped(stop)


@command("step [N]", "s")
def _step(shell: Shell, lines: str) -> None:
    """Run to the next line, into calls."""
    _by_lines(shell, lines, over=False)


@command("next [N]", "n")
def _next(shell: Shell, lines: str) -> None:
    """Run to the next line, over calls."""
    _by_lines(shell, lines, over=True)


@command("stepi [N]", "si")
def _step_instruction(shell: Shell, instructions: str) -> None:
    """Run one instruction."""
    shell.stopped(shell.debugger.step(count(shell, instructions)), by_instruction=True)


@command("finish")
def _finish(shell: Shell, _: str) -> None:
    """Run until this function has returned."""
    shell.require_power()
    shell.stopped(shell.debugger.step_out())


@command("back [N]", "step-back", "reverse-stepi")
def _back(shell: Shell, instructions: str) -> None:
    """Go back one instruction."""
    shell.stopped(
        shell.debugger.timeline.step_back(count(shell, instructions)), by_instruction=True
    )


@command("reverse-continue", "rc")
def _reverse_continue(shell: Shell, _: str) -> None:
    """Go back to the last hit of a breakpoint or a watchpoint."""
    shell.stopped(shell.debugger.timeline.resume_back())


@command("last-write PLACE", "lw")
def _last_write(shell: Shell, place: str) -> None:
    """Go back to just before the last store to the place."""
    stop = shell.debugger.timeline.back_to_write(*extent(shell, place))
    if stop.reason == "start":
        raise InputError(f"no instruction has written `{place}` so far")
    if stop.reason == "watchpoint":
        shell.say([f"before the write of {place}{shell.value_now(place, 'still')}"])
        stop = Stop("step", stop.position)
    shell.stopped(stop)


@command("last-boot", "previous-boot")
def _last_boot(shell: Shell, _: str) -> None:
    """Go back to the start of this boot, and from there to that of the one before."""
    shell.stopped(shell.debugger.timeline.back_to_boot())


@command("mark [NAME]")
def _mark(shell: Shell, name: str) -> None:
    """Give this moment a name. With none, list the marks."""
    timeline = shell.debugger.timeline
    if name:
        shell.marks[name] = timeline.mark()
    for listed in [name] if name else shell.marks:
        shell.say([f"{listed}: {next(shell.where(shell.marks[listed].position))}"])


@command("goto MARK")
def _goto(shell: Shell, name: str) -> None:
    """Go to a mark, earlier or later. `start` is always one."""
    timeline = shell.debugger.timeline
    if name not in shell.marks:
        raise InputError(f"no mark `{name}`", f"the marks are {listing(shell.marks)}")
    shell.stopped(timeline.go_to(shell.marks[name]))


def code_at(shell: Shell, where: str) -> list[int]:
    """The addresses that FUNCTION, FILE:LINE or an expression stands for."""
    node = shell.debugger.node
    if line := _LINE.fullmatch(where):
        return list(node.firmware.line_addresses(line[1], int(line[2])))
    if not where[0].isdecimal() and not where.startswith(("(", "#")):
        function = shell.debugger.node.firmware.function_named(where)
        entries = [function.address, *(copy.entry for copy in function.inlined)]
        return [entry for entry in entries if entry is not None]
    address = integer(shell, where)
    region = node.code.chip.region_at(address)
    if region is None or region.kind == "peripheral" or address % 2:
        raise InputError(f"no instruction of {node.code.chip.name} can start at {address:#x}")
    return [address]


def _add(shell: Shell, point: Point) -> None:
    number = max(shell.points, default=0) + 1
    before = shell.points
    shell.set_points(before | {number: point})
    try:
        shell.debugger.arm()
    except InputError:
        shell.set_points(before)
        raise
    shell.say([_point_line(number, point)])


def _point_line(number: int, point: Point) -> str:
    if watched := point.watchpoint:
        return f"watchpoint {number}: {'reads' if watched.reads else 'writes'} of {point.text}"
    addresses = ", ".join(f"{address:#06x}" for address in sorted(point.addresses))
    return f"breakpoint {number}: {point.text} ({addresses})"


@command("break [FUNCTION|FILE:LINE|ADDRESS]", "b")
def _break(shell: Shell, where: str) -> None:
    """Stop there, in every boot. With no operand, list the breakpoints and watchpoints."""
    if where:
        _add(shell, Point(where, frozenset(code_at(shell, where))))
    else:
        lines = [_point_line(*item) for item in shell.points.items()]
        shell.say(lines or ["there are no breakpoints or watchpoints"])


@command("watch PLACE")
def _watch(shell: Shell, place: str) -> None:
    """Stop after each store to the place."""
    _add(shell, Point(place, watchpoint=Watchpoint(*extent(shell, place))))


@command("rwatch PLACE")
def _watch_reads(shell: Shell, place: str) -> None:
    """Stop after each load from the place."""
    _add(shell, Point(place, watchpoint=Watchpoint(*extent(shell, place), True, False)))


@command("delete [N]", "d")
def _delete(shell: Shell, which: str) -> None:
    """Remove a breakpoint or a watchpoint, or all of them."""
    kept = {n: p for n, p in shell.points.items() if which and which not in (str(n), p.text)}
    if which and kept == shell.points:
        raise InputError(f"no breakpoint or watchpoint `{which}`", "`,break` lists them")
    shell.set_points(kept)


@command("power-fail", "fail")
def _power_fail(shell: Shell, _: str) -> None:
    """Fail the power here, and stop before the next boot's first instruction."""
    shell.stopped(shell.debugger.power_fail())


@command("flip PLACE BIT")
def _flip(shell: Shell, operands: str) -> None:
    """Invert a bit."""
    if len(forms := forms_of(operands)) != 2:
        raise COMMANDS["flip"].misuse()
    evaluation = shell.workspace.evaluate(f"(flip! {operands}\n)")
    if now := shell.value_now(str(forms[0])):
        evaluation.lines.append(f"flipped bit {forms[1]} of {forms[0]}{now}")
    shell.show([evaluation])


@command("call FUNCTION [ARGUMENT ...]")
def _call(shell: Shell, operands: str) -> None:
    """Call a function of the firmware. Its stores stay, and the registers are put back."""
    shell.require_power()
    name, *rest = operands.split(maxsplit=1)
    function = shell.debugger.node.firmware.function_named(name)
    arguments = shell.workspace.values_of(forms_of("".join(rest)))
    result = call_function(shell.debugger, shell.workspace, function, arguments)
    if isinstance(result, Unreturned):
        shell.report(result.stop.violations)
        raise InputError(result.message)
    shell.say(filter(None, [result]))
