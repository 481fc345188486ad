"""The text of `--power`."""

import re
from typing import Literal

from wringerx.errors import InputError
from wringerx.records import dataclass
from wringerx.spelling import did_you_mean, listing

Kind = Literal["command", "dtr", "rts", "scpi", "dips"]

_FORMS: dict[Kind, str] = {
    "command": "command:TEXT",
    "dtr": "dtr:DEVICE[,invert]",
    "rts": "rts:DEVICE[,invert]",
    "scpi": "scpi:RESOURCE[,channel=N]",
    "dips": "dips:DEVICE",
}
# What stands for each in a command: when off, and when on.
PLACEHOLDERS = {"{state}": ("off", "on"), "{bit}": ("0", "1"), "{not-bit}": ("1", "0")}
# A VISA resource may hold a comma, as in `gpib0,5::INSTR`, but no letter follows that one.
_OPTION_START = re.compile(r",\s*(?=[A-Za-z][^:/]*$)")


@dataclass(frozen=True)
class PowerSpec:
    kind: Kind
    where: str  # the command, the serial device or the VISA resource
    is_inverted: bool = False  # the supply is on while the line is not asserted
    channel: int | None = None


def parse_power(text: str) -> PowerSpec | None:
    """None for `reset`, which needs no switch. Opens nothing."""
    if text == "reset":
        return None
    name, _, rest = text.partition(":")
    kind = next((known for known in _FORMS if known == name), None)
    if kind is None:
        forms = f"give {listing(['reset', *_FORMS.values()], 'or')}"
        guess = None if name == "reset" else did_you_mean(name, ["reset", *_FORMS])
        raise InputError(f"`{text}` is not a power switch", guess or forms)
    if "\0" in rest:
        raise InputError(f"the power switch `{kind}` has a NUL character in it")
    where, *options = [rest] if kind == "command" else _OPTION_START.split(rest)
    if not where.strip():
        raise InputError(f"the power switch `{text}` is incomplete", f"write `{_FORMS[kind]}`")
    if kind == "command" and not any(placeholder in where for placeholder in PLACEHOLDERS):
        raise InputError(
            f"the power command `{where}` would be the same for on and for off",
            "put in `{state}` for on or off, or `{bit}` for 1 or 0",
        )
    if not options:
        return PowerSpec(kind, where)
    given = ",".join(options)
    if kind in ("dtr", "rts") and given == "invert":
        return PowerSpec(kind, where, is_inverted=True)
    if kind == "scpi" and (channel := re.fullmatch(r"channel=([0-9]{1,4})", given)):
        return PowerSpec(kind, where, channel=int(channel[1]))
    raise InputError(
        f"`{given}` is not an option of the power switch `{kind}`", f"write `{_FORMS[kind]}`"
    )
