"""Carries out one input, be it a command or Scheme."""

import re
from contextlib import AbstractContextManager

from wringerx.cli.progress import on_interrupt
from wringerx.cli.repl import looking, manual, moving, networking
from wringerx.cli.repl.shell import Shell
from wringerx.cli.repl.table import COMMANDS, forms_of
from wringerx.errors import InputError, WringerxError
from wringerx.lang.source import ScriptError, Source
from wringerx.spelling import did_you_mean

COMMAND_MODULES = (moving, looking, networking, manual)  # Importing them fills the table.

_COMMAND = re.compile(r",(\S*)\s*(.*)", re.S)
_WITHOUT_COMMA = re.compile(r"([a-z-]+)(?:\s+(.*))?|\(([a-z-]+)(?:\s+(.*))?\)", re.S)
_INFIX = re.compile(r"([\w.\[\]>-]+) +([-+*/<>=]|[<>=]=) +([\w.\[\]>-]+);?")
_COMMENT = re.compile(r"(?:^|\s);.*")


def is_unfinished(text: str) -> bool:
    """Whether more lines could make it whole."""
    command = _COMMAND.fullmatch(text.strip())
    try:
        forms_of(command[2] if command else text)
    except ScriptError as error:
        return error.reason.endswith("is never closed")
    return False


def execute(shell: Shell, text: str) -> None:
    """Only the loss of a real device comes out of this, and Ctrl-C only stops the device."""
    text = text.strip()
    with _catching_interrupts(shell):
        try:
            if words := _as_command(shell, text):
                name, operands = words
                operands = operands if '"' in operands else _COMMENT.sub("", operands)
                COMMANDS[name].run(shell, operands.strip())
            else:
                for evaluation in shell.workspace.each(Source("input", text)):
                    shell.show([evaluation])
                    if shell.was_interrupted:
                        break
        except WringerxError as error:
            shell.fail(error)


def _as_command(shell: Shell, text: str) -> tuple[str, str] | None:
    """The comma may be left out where the word means nothing else."""
    if text == "?":
        return "help", ""
    if found := _COMMAND.fullmatch(text):
        if found[1] not in COMMANDS:
            hint = did_you_mean(f",{found[1]}", (f",{name}" for name in COMMANDS))
            raise InputError(f"no command `,{found[1]}`", hint or "`,help` lists the commands")
        return found[1], found[2]
    if (found := _INFIX.fullmatch(text)) and found[1] not in COMMANDS:
        left, operator, right = found.groups()
        form = "poke!" if operator == "=" else operator.replace("==", "=")
        raise InputError("in Scheme the operator comes first", f"write ({form} {left} {right})")
    if not (found := _WITHOUT_COMMA.fullmatch(text)):
        return None
    name, operands = found[1] or found[3], found[2] or found[4] or ""
    scope, firmware = shell.workspace.inputs.scope, shell.debugger.node.firmware
    if name not in COMMANDS or name in (scope.names() if found[3] else scope.bindings):
        return None
    is_alone = found[1] and not operands
    if is_alone and (
        firmware.has_variable(name) or name in firmware.local_names(shell.debugger.position.pc)
    ):
        return None
    if is_alone and len(name) == 1:  # It may as well be a local that has gone out of scope.
        raise InputError(f"no variable `{name}` here", f"for the command, write ,{name}")
    return name, operands


def _catching_interrupts(shell: Shell) -> AbstractContextManager[None]:
    """An exception could strike between a command to the probe and its reply."""

    def note() -> None:
        shell.was_interrupted = True

    def poll() -> None:
        if shell.was_interrupted:
            shell.debugger.interrupt()

    shell.was_interrupted, shell.debugger.poll = False, poll
    return on_interrupt(note)
