"""The commands that show the device, and those for what has been entered."""

from pathlib import Path

from wringerx.cli.repl.moving import code_at
from wringerx.cli.repl.shell import Shell
from wringerx.cli.repl.table import command
from wringerx.errors import InputError
from wringerx.isa import LONGEST_INSTRUCTION, Instruction
from wringerx.lang.forms import keyword_of
from wringerx.lang.source import ScriptError, Span
from wringerx.lang.values import write
from wringerx.report.terminal import frame_text

_LINES_AROUND = 5
_INSTRUCTIONS_SHOWN = 12
_MOST_INSTRUCTIONS = 2000
_REGISTERS_IN_A_ROW = 4


@command("where")
def _where(shell: Shell, _: str) -> None:
    """Show where the device stands, with the source around it."""
    position = shell.debugger.position
    if not position.is_powered:
        shell.say(shell.where(position))
        return
    frame = shell.debugger.node.frame_at(position.pc)
    source, (heading, *rest) = shell.source_of(frame), shell.where(position)
    around = [
        f"{'>' if number == frame.line else ' '}{number:4}  {text.rstrip()}"
        for number, text in enumerate(source, start=1)
        if frame.line and abs(number - frame.line) <= _LINES_AROUND
    ]
    count = f", instruction {position.instructions:,}" * (not shell.debugger.is_real)
    shell.say([heading + count, *(around or rest)])


@command("print EXPRESSION", "p")
def _print(shell: Shell, expression: str) -> None:
    """The same as typing the expression alone."""
    shell.show([shell.workspace.evaluate(expression)])


@command("locals")
def _locals(shell: Shell, _: str) -> None:
    """Show the local variables and parameters."""
    shell.require_power()
    names = shell.debugger.node.firmware.local_names(shell.debugger.position.pc)
    for name in names:
        try:
            text = "".join(shell.workspace.evaluate(f"(local {write(name)})").lines)
        except ScriptError as error:
            text = "<optimised out>" if "optimised out" in error.reason else f"<{error.reason}>"
        shell.say([f"{name} = {text}"])
    shell.say(["there are no locals here"] * (not names))


@command("backtrace", "bt")
def _backtrace(shell: Shell, _: str) -> None:
    """Show the calls that led here."""
    shell.require_power()
    frames = shell.debugger.node.backtrace(shell.debugger.position.pc)
    shell.say(f"{'from' if n else 'in':5}{frame_text(frame)}" for n, frame in enumerate(frames))


@command("registers", "regs")
def _registers(shell: Shell, _: str) -> None:
    """Show the registers."""
    shell.require_power()
    isa, values = shell.debugger.node.code.isa, shell.debugger.registers
    width = max(map(len, isa.register_names))
    cells = [
        f"{name:>{width}} {f'{values[number]:#0{2 + (isa.bits_of(number) + 3) // 4}x}':10}"
        for number, name in enumerate(isa.register_names)
        if number in values
    ]
    rows = range(0, len(cells), _REGISTERS_IN_A_ROW)
    shell.say("  ".join(cells[at : at + _REGISTERS_IN_A_ROW]).rstrip() for at in rows)


def _decoded(shell: Shell, address: int) -> Instruction | None:
    """What the device holds now, since code can be flipped or copied to RAM."""
    node = shell.debugger.node
    built = node.code.instruction(address)
    if built and node.firmware.read(address, built.size) == node.probe.read(address, built.size):
        return built
    reads = (node.probe.read(address, size) for size in range(LONGEST_INSTRUCTION, 0, -2))
    return node.code.isa.decode(next(filter(None, reads), b""), address)


def _as_data(shell: Shell, address: int) -> tuple[str, int]:
    """Its text and size. A whole word is shown where ARM's literals would be."""
    node = shell.debugger.node
    is_wide = node.firmware.machine == "arm"
    is_whole = is_wide and address % 4 == 0 and node.firmware.is_data_among_code(address + 2)
    data = (is_whole and node.probe.read(address, 4)) or node.probe.read(address, 2) or b""
    value, size = int.from_bytes(data, "little"), len(data)
    text = f"{'.short' if is_wide and size == 2 else '.word'} {value:#0{2 + 2 * size}x}"
    variable = node.firmware.variable_at(value) if value and size == 4 else None
    return text + (f"  ; {variable.name}" if variable and variable.address == value else ""), size


def _as_code(shell: Shell, address: int) -> tuple[str, int] | None:
    if (instruction := _decoded(shell, address)) is None:
        return None
    target = instruction.target
    callee = shell.debugger.node.firmware.function_at(target) if target else None
    aside = f"  ; {callee.name}" if callee and callee.address == target else ""
    return instruction.text + aside, instruction.size


@command("disassemble [FUNCTION|FILE:LINE|ADDRESS]", "dis")
def _disassemble(shell: Shell, where: str) -> None:
    """Show the instructions from here or from there, or all those of a function."""
    if not where:
        shell.require_power()
    node, pc = shell.debugger.node, shell.debugger.position.pc
    address = code_at(shell, where)[0] if where else pc
    function = node.firmware.function_at(address)
    whole = function.ranges if where and function and function.address == address else ()
    end = next((span.stop for span in whole if address in span), None)
    last = None
    for _ in range(_MOST_INSTRUCTIONS if end else _INSTRUCTIONS_SHOWN):
        if (end and address >= end) or not node.probe.read(address, 2):
            break
        frame = node.frame_at(address)
        if last != (last := (frame.function, frame.file, frame.line)) and frame.function:
            shell.say([f"{frame_text(frame).rpartition(' (')[0]}:"])
        is_code = address == pc or not node.firmware.is_data_among_code(address)
        text, size = (is_code and _as_code(shell, address)) or _as_data(shell, address)
        shell.say([f"{'=>' if address == pc else '':2} {address:#06x}  {text}"])
        address += size


@command("list", "handlers", "predicates")
def _list(shell: Shell, _: str) -> None:
    """List the scripts' handlers, and the handlers and definitions that you have entered."""
    session = shell.debugger.session
    spans = {rule.span for rule in session.program.module.rules}
    lines = [
        f"{form.span}  {_brief(str(form))}"
        for script in session.scripts
        for form in script.forms
        if keyword_of(form) != "firmware" and any(_is_within(span, form.span) for span in spans)
    ]
    lines += (f"#{entry.number}  {_brief(entry.text)}" for entry in shell.workspace.entries)
    shell.say(lines or ["nothing is loaded"])


def _is_within(inner: Span, outer: Span) -> bool:
    return inner.source is outer.source and outer.start <= inner.start < outer.end


def _brief(text: str, longest: int = 80) -> str:
    text = " ".join(text.split())
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


@command("unload NUMBER|NAME")
def _unload(shell: Shell, which: str) -> None:
    """Remove a handler, a predicate or a definition that you have entered."""
    try:
        entry = shell.workspace.find(which)
    except InputError as error:
        hint = "`,list` shows the numbers; the scripts on the command line stay loaded"
        raise InputError(error.message, hint) from None
    shell.workspace.unload(entry)
    shell.say([f"unloaded #{entry.number}  {_brief(entry.text)}"])


@command("load FILE")
def _load(shell: Shell, name: str) -> None:
    """Enter the forms of a script one by one, but for its `firmware` form."""
    shell.show(shell.workspace.load_file(Path(name.strip('"'))))


@command("quit", "q", "exit")
def _quit(shell: Shell, _: str) -> None:
    """Leave. So does Ctrl-D."""
    shell.is_over = True
