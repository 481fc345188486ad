"""The table of commands, and what they share to read their operands."""

from collections.abc import Callable
from dataclasses import dataclass

from wringerx.cli.repl.shell import Shell
from wringerx.errors import InputError
from wringerx.lang.forms import Form
from wringerx.lang.reader import read
from wringerx.lang.source import Source
from wringerx.lang.values import write
from wringerx.supply.numbers import LARGEST_COUNT

Action = Callable[[Shell, str], None]


@dataclass(frozen=True)
class Command:
    name: str
    operands: str
    aliases: tuple[str, ...]
    action: Action

    @property
    def usage(self) -> str:
        return f",{self.name} {self.operands}".rstrip()

    @property
    def summary(self) -> str:
        return " ".join((self.action.__doc__ or "").split())

    def run(self, shell: Shell, operands: str) -> None:
        is_needed = bool(self.operands) and not self.operands.startswith("[")
        if (is_needed and not operands) or (operands and not self.operands):
            raise self.misuse()
        self.action(shell, operands)

    def misuse(self) -> InputError:
        return InputError(f"malformed `,{self.name}`", f"write {self.usage}")


COMMANDS: dict[str, Command] = {}  # by each name and alias


def command(usage: str, *aliases: str) -> Callable[[Action], Action]:
    """The action's docstring is its help."""

    def register(action: Action) -> Action:
        name, _, operands = usage.partition(" ")
        COMMANDS.update(dict.fromkeys((name, *aliases), Command(name, operands, aliases, action)))
        return action

    return register


def forms_of(text: str) -> list[Form]:
    return read(Source("input", text))


def integer(shell: Shell, text: str) -> int:
    """Any expression will do."""
    values = shell.workspace.values_of(forms_of(text))
    if len(values) != 1 or type(values[0]) is not int:
        raise InputError(f"`{' '.join(map(write, values))}` is not one integer")
    return values[0]


def count(shell: Shell, text: str, default: int = 1) -> int:
    number = integer(shell, text) if text else default
    if not 0 < number <= LARGEST_COUNT:
        raise InputError(f"a count goes from 1 to {LARGEST_COUNT:,}, and is not {number:,}")
    return number


def extent(shell: Shell, place: str) -> tuple[int, int]:
    """The address and size of a place in memory."""
    if len(forms_of(place)) != 1:
        raise InputError(f"`{place}` is not one place")
    pointer, size = (integer(shell, f"({ask} {place}\n)") for ask in ("address-of", "size-of"))
    return pointer | shell.debugger.node.code.isa.data_base, max(size, 1)
