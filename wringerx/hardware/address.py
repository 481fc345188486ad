"""What `--target` names."""

import re
from typing import Literal

from wringerx.errors import InputError
from wringerx.probe.transports import USUAL_BAUD, USUAL_WAIT
from wringerx.records import dataclass

_FORMS = "write sim, gdb://HOST:PORT, gdb://DEVICE or serial://DEVICE"
_OPTION = r"(baud|wait)=([1-9]\d{0,7})"


@dataclass(frozen=True)
class Address:
    """A host with a `port`, or else a serial device."""

    scheme: Literal["gdb", "serial"]
    name: str
    port: int | None = None
    baud: int = USUAL_BAUD
    wait: int = USUAL_WAIT  # seconds, for our own probe to come back

    def __str__(self) -> str:
        if self.port is None:
            options = [f"baud={self.baud}"] * (self.baud != USUAL_BAUD)
            options += [f"wait={self.wait}"] * (self.wait != USUAL_WAIT)
            return f"{self.scheme}://{self.name}?{'&'.join(options)}".removesuffix("?")
        return f"gdb://{f'[{self.name}]' if ':' in self.name else self.name}:{self.port}"


def parse_target(text: str) -> Address | None:
    """None for the simulator."""
    if text.strip().lower() == "sim":
        return None
    match = re.fullmatch(rf"(?i)(gdb|serial)://([^?\0]+)(\?{_OPTION}(&{_OPTION})?)?", text.strip())
    if not match:
        raise InputError(f"no target `{text}`", _FORMS)
    options = {key: int(value) for key, value in re.findall(_OPTION, (match[3] or "").lower())}
    name, baud = match[2], options.get("baud", USUAL_BAUD)
    if match[1].lower() == "serial":
        return Address("serial", name, baud=baud, wait=options.get("wait", USUAL_WAIT))
    if "wait" in options:
        raise InputError(f"`{text}`: only serial:// takes `wait`")
    if re.fullmatch(r"(?i)[/.\\].*|com\d+", name):
        return Address("gdb", name, baud=baud)
    server = re.fullmatch(r"(?:\[([\w:.%]+)\]|([\w.-]*)):(\d{1,5})/?", name)
    if not server or not 0 < int(server[3]) < 1 << 16 or match[3]:
        hint = "write gdb://localhost:3333, or gdb:///dev/ttyACM0"
        raise InputError(f"`{text}` names neither a host and a port nor a serial device", hint)
    return Address("gdb", server[1] or server[2] or "localhost", int(server[3]))
