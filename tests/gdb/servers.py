"""A server of the test's own, and clients for it: real GDBs, and one that sends bare packets."""

import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path

from tests.toolchain import require
from wringerx.gdb.device import Device
from wringerx.gdb.listener import Listener
from wringerx.gdb.server import Server
from wringerx.session.session import Session, read_scripts

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 120
COMMAND = [sys.executable, "-m", "wringerx", "gdbserver"]


@contextmanager
def serving(*arguments, folder=ROOT):
    """Gives the port. The server must outlive the block, and print no error."""
    command = [*COMMAND, *map(str, arguments), "--listen", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes) as server:
        try:
            line = next((line for line in server.stdout if line.startswith("listening")), "")
            yield int(re.fullmatch(r"listening on 127\.0\.0\.1:(\d+)\n", line)[1])
            assert server.poll() is None
        finally:
            server.terminate()
            assert server.communicate()[1] == ""


@contextmanager
def serving_once(*scripts, **flags):
    """As `serving`, in this process, which is quicker, and for one client."""

    def open_session():
        return Session(*read_scripts(scripts, **flags)), None

    def serve():
        with closing(listener.connections()) as connections:
            Server(Device(*open_session(), open_session), next(connections)).serve()
        has_ended.set()

    has_ended = threading.Event()
    with closing(Listener("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield int(listener.address.rpartition(":")[2])
        assert has_ended.wait(PATIENCE)


def gdb_command(program, elf, target, commands):
    lines = [f"set remotetimeout {PATIENCE}", f"target {target}", *commands]
    options = [part for line in lines for part in ("-ex", line)]
    return [require(program), "-nx", "-batch", str(elf), *options]


def run_gdb(program, elf, target, *commands):
    """All that it prints. `target` is a port, or what follows the word in GDB."""
    target = f"remote 127.0.0.1:{target}" if isinstance(target, int) else target
    return subprocess.run(
        gdb_command(program, elf, target, commands),
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
    ).stdout


def assert_in_order(text, *parts):
    rest = text
    for part in parts:
        _, found, rest = rest.partition(part)
        assert found, f"no {part!r} in its place in:\n{text}"


class Client:
    """It shares no code with the server."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = self.socket.makefile("rb")
        self.console = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stream.close()
        self.socket.close()

    def send(self, text):
        data = text.encode("latin-1")
        self.socket.sendall(b"$%b#%02x" % (data, sum(data) & 0xFF))

    def packet(self):
        text = b""
        while not (match := re.fullmatch(rb"(?s)\+*\$(.*)#(..)", text) if b"#" in text[-3:] else 0):
            byte = self.stream.read(1)
            assert byte, "the server hung up"
            text += byte
        assert int(match[2], 16) == sum(match[1]) & 0xFF
        return match[1].decode("latin-1")

    def reply(self):
        while re.fullmatch(r"O([0-9a-f]{2})+", packet := self.packet()):
            self.console += bytes.fromhex(packet[1:]).decode()
        return packet

    def ask(self, text):
        self.send(text)
        return self.reply()

    def monitor(self, text):
        self.console = ""
        return self.ask(f"qRcmd,{text.encode().hex()}"), self.console

    def number(self, request):
        return int.from_bytes(bytes.fromhex(self.ask(request)), "little")
