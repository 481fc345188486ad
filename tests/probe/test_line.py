"""The line's two ends, with no port between them and no clock but the test's."""

import random

import pytest

from tests.effort import seeds
from tests.probe.line_board import Board, Noise
from tests.probe.rig import Rig, outputs
from wringerx.errors import TargetError
from wringerx.native import lib
from wringerx.native.definitions import MESSAGES
from wringerx.probe import Probe
from wringerx.probe.events import Problem, Report
from wringerx.probe.frames import END, Message, encode, frame, unframe
from wringerx.probe.packets import Conversation
from wringerx.probe.transports import Absences
from wringerx.varint import VarintReader, varints

FRAM = 0x8000
AWAY = 2001  # milliseconds
CHATTER = "(on (call first) (output (hits)))"


class Wired(Board):
    """A board, and the transport to it. The host has a turn whenever the board finds no bytes."""

    def __init__(self, chip, noise=None):
        super().__init__(chip)
        self.noise, self.is_cut, self.on_turn = noise or Noise(), False, lambda: None
        self.to_probe, self.sent = b"", bytearray()
        self.greet()

    def greet(self):
        self.host, self._frames, self._turns = Conversation(2), b"", 0

    def take(self, most):
        if not self.to_probe:
            self._turns += 1
            self.on_turn()
            self._frames += self.host.take()
            if self._turns % 2 and not self.is_cut:
                self.to_probe += self.noise(self.host.speak(is_due=self._turns % 6 == 1))
        data, self.to_probe = self.to_probe[:most], self.to_probe[most:]
        return data

    def send(self, data):
        self.sent += data
        if not self.is_cut:
            self.host.hear(self.noise(data))

    def next_frame(self):
        for _ in range(20_000):
            if self._frames:
                size = self._frames.index(END, 1) + 1
                first, self._frames = self._frames[:size], self._frames[size:]
                return first
            self.poll()
        return b""


class Link:
    def __init__(self, board):
        self._board, self.send, self.receive = board, board.host.send, board.next_frame

    @property
    def absences(self):
        return self._board.host.absences


@pytest.fixture
def board(code):
    return Wired(code.chip)


def rig_on(board, code, text):
    rig = Rig(code, wire=lambda _: Link(board))
    rig.load(text)
    return rig


def command(name, tail=b"", **fields):
    return encode(Message(MESSAGES[name], {"sequence": 99, **fields}, tail))


@pytest.mark.parametrize("share", [0.001, 0.01, 0.03])
def test_commands_are_carried_out_once_and_events_come_in_order(code, share):
    """Each write after a boot counts as a fault."""
    board, plain = Wired(code.chip, Noise(share)), Rig(code)
    plain.load(CHATTER)
    heard = []
    for rig in (rig_on(board, code, CHATTER), plain):
        first = rig.run(5000)
        for number in range(40):
            rig.probe.write(FRAM + number, bytes([number]))
        heard.append((first, rig.run(5000), rig.probe.read(FRAM, 40)))
    assert heard[0] == heard[1]
    assert heard[0][1].stop.faults == 40
    assert board.noise.strikes > 10


def test_offsets_wrap_around_both_ways(code):
    probe = Probe(Link(Wired(code.chip, Noise(0.0005))))
    for seed in range(5):
        data = random.Random(seed).randbytes(1 << 14)
        probe.write(FRAM, data)
        assert probe.read(FRAM, len(data)) == data


def test_a_clean_line_sends_nothing_twice(board):
    probe = Probe(Link(board))
    probe.write(FRAM, b"once only")
    probe.read(FRAM, 2000)
    assert board.sent.count(b"once only") == 1


def test_the_probe_waits_for_a_host_that_is_there_and_takes_nothing(board, code):
    rig, turns = rig_on(board, code, CHATTER), []
    rig.probe.run(0)
    rig.wait()

    def on_turn():
        board.now += 100
        turns.append(board.now)
        if len(turns) == 1000:
            del board.host.take

    board.host.take, board.on_turn = lambda: b"", on_turn
    counts = outputs(rig.run(100_000).events)
    assert counts == list(range(1, len(counts) + 1))
    assert len(counts) > 1000
    assert rig.probe.take_drops() == (0, 0)


def test_a_long_call_keeps_the_line_alive_and_hears_of_a_command(board):
    probe, wanted = Probe(Link(board)), []

    def slowly():
        heard = board.host.packets_heard
        for _ in range(100):
            board.now += 100
            wanted.append(board.is_wanted())
        wanted.append((board.is_alone, board.host.packets_heard > heard + 10))
        board.host.send(command("release"))
        wanted.append(any(board.is_wanted() for _ in range(5)))
        wanted.append(board.calls[-1] == "release")

    board.attaching = slowly
    board.host.send(command("attach", wire=1, clock_hz=1))
    while "release" not in board.calls:
        board.poll()
    assert wanted[1:] == [False] * 99 + [(False, True), True, False]
    assert probe.take_drops() == (0, 0)


def leave_for_the_run(board):
    def on_turn():
        if board.is_running:
            board.is_cut = True
        board.now += AWAY * board.is_cut
        if board.is_cut and not board.is_running:
            board.is_cut = False

    board.on_turn = on_turn


def test_a_run_that_does_not_go_on_waits_at_its_violation(board, code):
    rig = rig_on(board, code, '(on (nth 3 (call first)) (violation "x"))')
    leave_for_the_run(board)
    heard = rig.run(100_000)
    board.is_cut, board.now = True, board.now + AWAY
    board.on_turn = lambda: None
    assert not any(board.poll() for _ in range(10))
    assert board.is_alone
    board.is_cut = False
    assert rig.probe.registers()[0] == heard.stop.pc == rig.address("first")
    assert not rig.probe.has_passed(heard.of(Report)[0])


def test_a_run_that_was_carried_out_ahead_of_time_is_not_carried_out_again(board, code):
    text = '(on (nth 3 (call first)) (violation "x")) (on (nth 9 (call second)) (halt!))'
    rig = rig_on(board, code, text)
    rig.probe.run(100_000, goes_on=True)
    (report,) = rig.wait().events
    assert not rig.probe.has_passed(report)
    board.is_cut, board.now = True, board.now + AWAY
    board.poll()
    board.is_cut = False
    rig.probe.run(100_000, goes_on=True)
    assert rig.probe.has_passed(report)
    stop = rig.wait().stop
    assert (stop.reason, stop.pc) == (lib.WX_STOPPED_HALT, rig.address("second"))
    assert (rig.probe.registers()[0], list(rig.probe.events)) == (stop.pc, [])
    assert rig.run(100).stop.reason == lib.WX_STOPPED_LIMIT


def test_the_reply_to_an_interrupted_command_is_passed_over(board):
    def interrupt():
        link.receive = board.next_frame
        raise KeyboardInterrupt

    probe = Probe(link := Link(board))
    probe.write(FRAM, b"ab")
    link.receive = interrupt
    with pytest.raises(KeyboardInterrupt):
        probe.read(FRAM, 1)
    assert probe.read(FRAM + 1, 1) == b"b"


def test_bytes_beyond_the_window_do_not_overwrite_a_command_that_waits(board):
    board.to_probe += frame(varints(lib.WX_PACKET_OPEN, 5, lib.WX_PROTOCOL_VERSION, 2000))
    board.is_cut, one = True, command("release")
    for offset in range(0, 320, 64):
        data = one.ljust(320, b"\0")[offset : offset + 64]
        board.to_probe += frame(varints(lib.WX_PACKET_TO_PROBE, 5, 0, 0, offset, 0) + data)
    board.poll()
    assert board.calls == ["release"]


def test_a_scripts_error_is_never_dropped_however_large(board, code):
    text = "(define v (make-bytevector 6000 1)) (on (nth 900 (call first)) (car v))"
    rig, turns = rig_on(board, code, CHATTER + text), []

    def on_turn():
        turns.extend([None] * board.is_running)
        board.is_cut = 0 < len(turns) < 3000
        board.now += AWAY * board.is_cut

    board.on_turn = on_turn
    heard = rig.run(1_000_000)
    assert len(heard.of(Problem)[0].tail) > 6000
    assert rig.probe.take_drops() == (900 - len(heard.of(Report)), 0) != (0, 0)


def test_an_event_that_is_missing_with_no_drop_to_explain_it_is_an_error(board, code, monkeypatch):
    rig = rig_on(board, code, CHATTER)
    leave_for_the_run(board)
    monkeypatch.setattr(Link, "absences", Absences(dropped=1))
    with pytest.raises(TargetError, match="was lost"):
        rig.run(100_000)


@pytest.mark.parametrize("size", [1, 2, 9, 200])
def test_a_new_host_is_not_troubled_by_half_a_command(board, size):
    probe = Probe(Link(board))
    probe.write(FRAM, bytes(2))
    board.host.send(command("write", b"\xc0" * 256, address=FRAM)[:size])
    for _ in range(10):
        board.poll()
    board.to_probe += b"\xc0\x72\xdb"
    board.greet()
    assert Probe(Link(board)).read(FRAM, 2) == bytes(2)


@pytest.mark.parametrize("pause", [0, AWAY])
def test_a_new_host_ends_a_wait_in_the_middle_of_a_message(board, code, pause):
    text = "(define v (make-bytevector 6000 1)) (on (call first) (car v))"
    rig, old, turns = rig_on(board, code, text), board.host, []

    def on_turn():
        turns.extend([None] * board.is_running)
        board.is_cut = 0 < len(turns) < 50
        board.now += pause * board.is_cut
        if len(turns) == 50 and board.host is old:
            board.greet()

    board.on_turn = on_turn
    rig.link.send(command("run", cycles=10**9, hangs=0, search_now=0, goes_on=1))
    while board.host is old:
        board.poll()
    probe = Probe(Link(board))
    assert probe.read(FRAM, 1) is not None
    assert not probe.events
    assert not board.is_running

    board.sent.clear()
    board.to_probe += old.speak(is_due=True)
    board.poll()
    with pytest.raises(TargetError, match="taken the probe over"):
        old.hear(bytes(board.sent))


def test_a_host_of_another_version_is_told_ours_and_disturbs_nothing(board):
    probe = Probe(Link(board))
    board.sent.clear()
    board.to_probe += frame(varints(lib.WX_PACKET_OPEN, 5, lib.WX_PROTOCOL_VERSION + 1))
    board.poll()
    assert frame(varints(lib.WX_PACKET_WELCOME, 5, lib.WX_PROTOCOL_VERSION)) in board.sent
    assert probe.read(FRAM, 1) is not None


class Fuzzed(Wired):
    """Most packets have a good checksum, and fields near the true ones."""

    def __init__(self, chip, draw):
        self.draw, self.is_fuzzing = draw, False
        super().__init__(chip)

    def take(self, most):
        if self.is_fuzzing and not self.to_probe and self.draw.random() < 0.5:
            self.now += self.draw.choice([0, 0, 1, AWAY, 2**31])
            self.host.take()
            packets = filter(None, self.host.speak(is_due=True).split(END))
            self.to_probe = b"".join(self._mutant(unframe(packet)) for packet in packets)
        return super().take(most)

    def _mutant(self, body):
        draw, reader = self.draw, VarintReader(body)
        fields = [reader.number() for _ in range(6 if body[0] == lib.WX_PACKET_TO_PROBE else 4)]
        place = draw.randrange(len(fields))
        near = max(fields[place] + draw.choice([-600, -64, -1, 1, 64, 255, 256, 512, 513]), 0)
        fields[place] = draw.choice([near, near, near, 0, 2**15, 2**16 - 1, 2**32 - 1, 2**70])
        tail = draw.choice([reader.rest(), draw.randbytes(draw.randrange(120))])
        body = varints(*fields) + tail
        return draw.choice(
            [frame(body)] * 5 + [frame(body[: draw.randrange(8)]), draw.randbytes(300)]
        )


@pytest.mark.parametrize("seed", seeds(8))
def test_no_packets_harm_the_line_or_keep_a_new_host_out(code, seed):
    draw = random.Random(seed)
    board = Fuzzed(code.chip, draw)
    text = """(on (call first)
                (output (make-bytevector (random (if (= 0 (random 9)) 5000 90)) 219)))
              (on (call third) (violation (list 'v (hits)) (make-bytevector (random 300) 192)))"""
    rig, turns = rig_on(board, code, text), []

    def on_turn():
        turns.append(None)
        if len(turns) % 50 == 0:
            board.is_cut = draw.random() < 0.3
            cycles = 30 * len(turns)
            board.host.send(command("run", cycles=cycles, hangs=0, search_now=0, goes_on=1))
        if len(turns) == 2000:
            board.is_fuzzing, board.is_cut, board.on_turn = False, False, lambda: None
            board.greet()

    board.is_fuzzing, board.on_turn = True, on_turn
    rig.link.send(command("run", cycles=3000, hangs=0, search_now=0, goes_on=1))
    while board.is_fuzzing:
        board.poll()
    probe = Probe(Link(board))
    probe.write(FRAM, b"sound")
    assert probe.read(FRAM, 5) == b"sound"
