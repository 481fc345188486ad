"""`wringerx gdbserver`."""

import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from wringerx.cli.leaving import holding
from wringerx.cli.options import OF_A_VERDICT
from wringerx.errors import InputError
from wringerx.gdb.connection import Connection
from wringerx.gdb.device import Device
from wringerx.gdb.listener import Listener, exposure_warning, parse_address
from wringerx.gdb.server import Server
from wringerx.report.terminal import chip_line, labelled, printable
from wringerx.session.playback import Playback
from wringerx.session.replay import open_replay
from wringerx.session.session import Session, read_scripts
from wringerx.session.settings import given_flags
from wringerx.spelling import as_flag

_DEFAULT_PORT = "3333"
_REPLAY_FLAGS = ("elf", "target", "power", "flash", "like_hardware", "accept")


def run_gdbserver(
    scripts: Sequence[Path], listen: str | None, stdio: bool, replay: Path | None, **flags: Any
) -> int:
    _check_usage(scripts, listen, stdio, replay, flags)
    address = parse_address(_DEFAULT_PORT if listen is None else listen)

    def open_session() -> tuple[Session, Playback | None]:
        if replay:
            saved = open_replay(replay, **given_flags(flags))
            return saved.session, saved.playback
        return Session(*read_scripts(scripts, **flags)), None

    session, playback = open_session()
    with holding(session):
        device = Device(session, playback, open_session)
        if stdio:
            Server(device, Connection(sys.stdin.fileno(), sys.stdout.fileno())).serve()
        else:
            _listen(device, *address)
    return 0


def _listen(device: Device, host: str, port: int) -> None:
    with closing(Listener(host, port)) as listener:
        if warning := exposure_warning(listener.host):
            click.echo(labelled("warning", warning, "yellow"), err=True)
        session = device.debugger.session
        click.echo(printable(f"{session.code.firmware.path} on {chip_line(device.chip)}"))
        if real := session.connection:
            click.echo(printable(f"through {real.name}; power failures by {real.power}"))
        click.echo(f"listening on {listener.address}")
        for connection in listener.connections():
            Server(device, connection).serve()


def _check_usage(
    scripts: Sequence[Path],
    listen: str | None,
    stdio: bool,
    replay: Path | None,
    flags: dict[str, Any],
) -> None:
    if stdio and listen is not None:
        raise InputError("--stdio and --listen are two ways to reach GDB", "give one of them")
    for name in given_flags(flags):
        flag = "-e" if name == "expressions" else as_flag(name)
        if name in OF_A_VERDICT:
            raise InputError(
                f"{flag} does not apply to gdbserver", "it runs until GDB stops it, with no verdict"
            )
        if replay and name not in _REPLAY_FLAGS:
            raise InputError(f"{flag} cannot change a replay", f"{replay} has its own settings")
    if replay and scripts:
        raise InputError("--replay takes no scripts", f"{replay} has its own")
