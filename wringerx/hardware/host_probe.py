"""The probe core in this process, in front of a debug port that is written in Python."""

import signal
import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from wringerx.hardware.gdb_port import GdbPort
from wringerx.native import ffi, lib
from wringerx.probe import InProcess

_ENDINGS = [int(one) for one in signal.Signals if one.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_BY_PORT: "WeakValueDictionary[Any, HostProbe]" = WeakValueDictionary()


class HostProbe(InProcess):
    """An exception cannot pass through C. It waits in `error`, and the core sees a failure."""

    def __init__(self, port: GdbPort, arena_size: int) -> None:
        self.port, self._signals = port, _SignalsPutOff()
        self.error: BaseException | None = None
        functions = {name: getattr(lib, f"wx_host_{name}") for name in _FUNCTIONS}
        self._native, self._halting = ffi.new("wx_debug_port *", functions), ffi.new("wx_halting *")
        _BY_PORT[self._native] = self
        lib.wx_halting_init(self._halting, self._native, ffi.NULL, ffi.NULL)
        super().__init__(ffi.cast("wx_target *", self._halting), arena_size)

    def send(self, data: bytes) -> None:
        with self._signals:
            super().send(data)

    def wait(self, seconds: float) -> bool:
        with self._signals:  # To swap the handlers for each poll would take a tenth of its time.
            return super().wait(seconds)

    def poll(self) -> bool:
        with self._signals:
            return super().poll()


class _SignalsPutOff:
    """Ctrl-C in the middle of a packet would leave the server in a state that nobody knows.
    It is acted on when a block ends, an inner one too."""

    def __init__(self) -> None:
        self._depth = 0
        self._handlers: dict[int, Callable[..., object]] | None = None
        self._caught: list[tuple[Any, ...]] = []

    def __enter__(self) -> None:
        self._depth += 1
        if self._handlers is None:
            is_main = threading.current_thread() is threading.main_thread()
            found = ((number, signal.getsignal(number)) for number in _ENDINGS if is_main)
            self._handlers = {number: one for number, one in found if callable(one)}
            for number in self._handlers:
                signal.signal(number, lambda *arguments: self._caught.append(arguments))

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if self._handlers is None or (self._depth and not self._caught):
            return
        handlers, self._handlers = self._handlers, None
        for number, handler in handlers.items():
            signal.signal(number, handler)
        caught, self._caught = self._caught, []
        for number, frame in caught:
            handlers[number](number, frame)


def _read(port: GdbPort, _: Any, address: int, buffer: Any, size: int) -> bool:
    if (data := port.read(address, size)) is not None:
        ffi.memmove(buffer, data, size)
    return data is not None


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "attach": lambda port, native, _: port.attach(native),
    "release": lambda port, _: port.release(),
    "read": _read,
    "write": lambda port, _, address, data, size: port.write(address, ffi.buffer(data, size)[:]),
    "get_register": lambda port, _, number: port.get_register(number),
    "set_register": lambda port, _, number, value: port.set_register(number, value),
    "skip": lambda port, _: port.skip(),
    "arm": lambda port, _, armed: port.arm(armed),
    "go": lambda port, _, how, nanoseconds, halt: port.go(how, nanoseconds, halt),
    "reset": lambda port, _: port.reset(),
    "power_cycle": lambda port, _: port.power_cycle(),
}


def _offer(name: str, function: Callable[..., Any]) -> None:
    has_result = ffi.typeof(getattr(lib, f"wx_host_{name}")).result.kind != "void"

    def call(native: Any, *arguments: Any) -> Any:
        probe = _BY_PORT[native]
        try:
            return function(probe.port, native, *arguments)
        except BaseException as error:
            probe.error, native.failure = error, lib.WX_FAILURE_ON_HOST
            return 0 if has_result else None

    ffi.def_extern(name=f"wx_host_{name}")(call)


for _name, _function in _FUNCTIONS.items():
    _offer(_name, _function)
