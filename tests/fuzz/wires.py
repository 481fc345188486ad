"""What comes over a wire, with right checksums. The other end is in this process."""

import itertools
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from tests.fuzz.mutation import mutated_bytes, mutated_text
from tests.fuzz.trials import command, is_accepted
from tests.fuzz.written_files import ARM_PROGRAM, AVR, MSP430
from tests.session.mock_board import MockBoard
from tests.toolchain import build_cortex_m
from wringerx.gdb.device import Device
from wringerx.gdb.server import Server
from wringerx.hardware.through_gdb import ThroughGdb
from wringerx.native import lib
from wringerx.native.definitions import MESSAGES
from wringerx.probe import frames
from wringerx.probe.packets import Conversation
from wringerx.remote import packets
from wringerx.remote.channel import LinkError
from wringerx.session.session import Session, read_scripts
from wringerx.varint import varints


class _Debugger:
    """Stands in for a server's `Connection`."""

    acknowledges, is_closed = True, False

    def __init__(self, requests=()):
        self.requests, self.replies = list(requests), []
        self.send, self._questions = self.replies.append, itertools.count()

    def receive(self):
        return self.requests.pop(0) if self.requests else None

    def print(self, text):
        text.encode(errors="backslashreplace")

    def wants_halt(self):
        return next(self._questions) % 50 == 49


def _served(elf, cycles):
    def start():
        return Session(*read_scripts([], elf=str(elf), until=f"(after {cycles})"))

    return Device(start(), None, lambda: (start(), None))


def _images():
    return [MSP430, AVR, build_cortex_m(Path(), ARM_PROGRAM)]


_HEX_EDGES = ["0", "1", "ff", "ffff", "10000", "ffffffff", "100000000", "f" * 16, "f" * 17]
_COMMANDS = ["status", "fail", "serial", "(+ 1 (cycles))", "main", '(on (every 90) (log "at"))']


def _mutated_packet(draw, packet):
    text = packet.decode("latin-1")
    if draw.random() < 0.5:
        fields = [
            "".join(run) for _, run in itertools.groupby(text, "0123456789abcdef".__contains__)
        ]
        fields[slice(at := draw.randrange(len(fields) or 1), at + 1)] = [draw.choice(_HEX_EDGES)]
        return "".join(fields).encode("latin-1")
    return draw.choice((mutated_bytes(draw, packet), mutated_text(draw, text).encode()))


def gdb_requests():
    images = _images()

    def attempt(draw):
        device = _served(draw.choice(images), 300)
        code = device.debugger.node.code
        main = code.firmware.lookup("main").address
        ram = next(region.start for region in code.chip.regions if region.kind == "ram")
        samples = ["g", "p1", "P1=00200000", "P21=0001", "s", "c", "bs", "bc", "vCont;s:1", "vRun;"]
        samples += [f"c{main:x}", f"S05;{main:x}", f"Z0,{main:x},2", f"z0,{main:x},2"]
        samples += [f"m{ram:x},8", f"M{ram:x},2:0102", f"X{main:x},2:}}]a", f"Z2,{ram:x},2"]
        samples += [f"Z4,{ram:x},40", "qXfer:features:read:target.xml:0,100"]
        samples += ["G" + device.register_text(device.layout.registers).decode()]
        requests = [draw.choice(samples).encode() for _ in range(20)]
        requests = [draw.choice((one, _mutated_packet(draw, one))) for one in requests]
        for words in draw.sample(_COMMANDS, 2):
            text = draw.choice((words, mutated_text(draw, words)))
            requests.insert(draw.randrange(20), b"qRcmd," + text.encode().hex().encode())
        requests = [one for one in requests if one[:1] not in (b"k", b"D")]
        Server(device, debugger := _Debugger(requests)).serve()
        assert len(debugger.replies) == len(requests)
        return debugger.replies.count(b"E01") < 5

    return attempt


class _Channel:
    """It hangs up where a real server would keep the client waiting."""

    def __init__(self, answer):
        self._answer, self._decoder, self._output = answer, packets.Decoder(), b""

    def send(self, data):
        for request in self._decoder.feed(data):
            if isinstance(request, bytes):
                self._output += b"+" + packets.frame(self._answer(request))

    def receive(self, _):
        data, self._output = self._output, b""
        if not data:
            raise LinkError("the server has hung up")
        return data

    def close(self):
        pass


def _load_through(answer, elf):
    script = "(on (nth 2 (call step)) (log (arg 0)) (poke! state.peak 1))"
    script += '(on (change state.peak) (check "low" (< (new) 7) state))'
    with patch.object(ThroughGdb, "_open_channel", lambda _: _Channel(answer)):
        return is_accepted("load", "--elf", elf, "-e", script, "--target", "gdb://127.0.0.1:1")


def gdb_replies():
    """A run on our own server is recorded, and played back with some replies changed."""
    elf, recorded = build_cortex_m(Path(), ARM_PROGRAM), defaultdict(list)
    server = Server(_served(elf, 100_000), _Debugger())

    def record(request):
        recorded[request].append(server._answer(request))
        return recorded[request][-1]

    assert _load_through(record, elf)
    replies = [reply for some in recorded.values() for reply in some]

    def attempt(draw):
        queues, turns = {key: list(some) for key, some in recorded.items()}, itertools.count()
        for queue in draw.sample([*queues.values()], draw.choice((1, 1, 3))):
            at = draw.randrange(len(queue))
            strays = [b"", b"OK", b"E01", b"W00", b"S0b", b"T05watch:ffffffffffff;", b"F", b"0*~"]
            choices = [draw.choice(strays), draw.choice(replies)]
            queue[at] = draw.choice([*choices, *[_mutated_packet(draw, queue[at])] * 3])

        def answer(request):
            if next(turns) > 3 * len(replies):
                raise LinkError("the server has hung up")
            queue = queues.get(request) or [b"OK" if request[:1] in b"zZMP" else b""]
            return queue.pop(0) if len(queue) > 1 else queue[0]

        return _load_through(answer, elf)

    return attempt


class _LyingLink:
    """It changes one message, and gives none once the probe has talked for too long."""

    def __init__(self, link, change):
        self._link, self._change, self._decoder = link, change, frames.Decoder()
        self.send, self.wait, self.heard = link.send, link.wait, []

    def receive(self):
        data = b""
        while not data and len(self.heard) < 500 and (sent := self._link.receive()):
            for message in self._decoder.feed(sent):
                data += self._change(len(self.heard), message)
                self.heard.append(message)
        return data


def _mutated_message(draw, message):
    if message.tail and draw.random() < 0.5:
        return frames.encode(replace(message, tail=mutated_bytes(draw, message.tail)))
    fields = [message.type.number, *message.fields.values()]
    at = draw.randrange(len(fields))
    fields[at] = draw.choice(
        (fields[at] + 1, draw.randrange(len(MESSAGES)), 2**32, 2**64 - 1, 2**70)
    )
    return frames.frame(varints(*fields) + message.tail)


def load_on_lying_probe(elf, script, change):
    """The exit code, what is printed, and the probe's true messages."""
    links = []

    def connect(session):
        board = MockBoard(session.code)
        board.link = _LyingLink(board.link, change)
        links.append(board.link)
        return board

    flags = ("--target", "serial://mock", "--max-cycles", 2000)
    with patch.object(Session, "_connect", connect):
        return *command("load", "--elf", elf, "-e", script, *flags), links[0].heard


def probe_messages():
    elf = build_cortex_m(Path(), ARM_PROGRAM)
    start = (
        "(on (call step) (log 'at (list 1.5 (expt 2 40)) (vector (bytevector 1))) (output state))"
    )
    start += "(on (nth 2 (call step)) (flip! state.peak 0))"
    endings = [
        '(check "low" #f state (arg 0))',
        "(car (hits))",
        "(ref state.history (+ 9 (hits)))",
        "(finish!)",
    ]

    def load(ending, change):
        return load_on_lying_probe(elf, f"{start} (on (nth 3 (call step)) {ending})", change)

    heard = {one: load(one, lambda _, message: frames.encode(message))[2] for one in endings}

    def attempt(draw):
        ending = draw.choice(endings)
        kinds = [message.type.name for message in heard[ending]]
        kind = draw.choice(sorted(set(kinds)))
        chosen = draw.choice([n for n, name in enumerate(kinds) if name == kind])

        def change(number, message):
            return _mutated_message(draw, message) if number == chosen else frames.encode(message)

        return load(ending, change)[0] not in (2, 3)

    return attempt


def serial_packets():
    report = frames.frame(varints(MESSAGES["report"].number, 0, 3, 0, 5, 9, 9, 1, 10, 6))
    cut = report[:-5] + frames.ESCAPE + frames.END

    def attempt(draw):
        conversation, decoder, arrived = Conversation(1), frames.Decoder(), 0
        opening = frames.unframe(conversation.speak(True).strip(frames.END))
        session = opening[1 : -len(varints(lib.WX_PROTOCOL_VERSION, 1000))]
        bodies = [bytes([lib.WX_PACKET_WELCOME]) + session + varints(lib.WX_PROTOCOL_VERSION)]
        for taken, data in enumerate(draw.choices((report, cut, b""), k=6)):
            fields = varints(taken, 0, arrived, 0, 0, 0, 0)
            bodies.append(bytes([lib.WX_PACKET_TO_HOST]) + session + fields + data)
            arrived += len(data)
        at, start = draw.randrange(len(bodies)), 1 + len(session)
        bodies[at] = bodies[at][:start] + mutated_bytes(draw, bodies[at][start:])
        conversation.send(bytes(300))
        for body in bodies:
            conversation.hear(frames.frame(body))
            conversation.speak(True)
            decoder.feed(conversation.take())
        return True

    return attempt
