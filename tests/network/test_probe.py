"""One probe as a node: any bytes that it hears, and modules that come and go at a given time."""

import random

from tests.network.motes import SERIAL, nodes, shaped, write
from wringerx.errors import TargetError
from wringerx.lang.compiler import Script, compile_scripts
from wringerx.lang.image import build_image
from wringerx.lang.source import Source
from wringerx.lang.values import Symbol
from wringerx.native import lib
from wringerx.network.medium import message_values
from wringerx.network.network import Network
from wringerx.network.running import NetworkRun
from wringerx.probe.events import Problem, Report
from wringerx.session.session import read_scripts
from wringerx.varint import varints


def started(folder, script, **flags):
    file = write(folder, f'duration = "1s"{SERIAL}{nodes([1, 2])}{shaped("line")}')
    return NetworkRun(Network(*read_scripts([], [script], network=file, **flags)))


def test_any_bytes_give_a_value_or_an_error(tmp_path):
    """In a small arena, so that collections come in between. The host must read the same value."""
    run = started(tmp_path, "(on (message 'x) (output (arg 0)))", arena="16K")
    run.advance(1_000_000)
    member, texts, draw = run.members[1], run.network.peers.texts, random.Random(1)
    probe, tag = member.node.probe, varints(texts.immediate(Symbol("x")))
    fields = {
        "is_message": 1,
        "sender": 2,
        "destination": 1,
        "weakness": 0,
        "heard": 1,
        "out_of": 1,
    }
    likely = [0, 0, 1, 1, 2, 3, 4, 4, 5, 8, 12, 16, 20, 24, 28, 32, 34, 36, 66, 82, 101, 129, 255]
    values = 0
    for _ in range(3000):
        data = tag + bytes(draw.choices(likely, k=draw.choice([1, 3, 8, 30, 116 - len(tag)])))
        probe.command("hear", data, **fields)
        event = probe.events.pop()
        if isinstance(event, Problem):
            probe.run(0)
            probe.next_event()
            continue
        assert isinstance(event, Report)
        try:
            found = member.run.values_of(event)
        except TargetError:  # a symbol that no script has
            continue
        host = message_values(data, texts)
        assert [next(host), repr(next(host))] == [Symbol("x"), repr(found[0])]
        values += 1
    assert 1000 < values < 2900


def test_the_scheduler_loads_and_unloads_a_module_on_one_node(tmp_path):
    run = started(tmp_path, "(on (every (ms 100)) (broadcast 'tick (hits)))")
    member = run.members[2]
    session, script = member.kind.session, Source("late", "(on (message 'tick) (output (arg 0)))")
    program = compile_scripts([Script.parse(script)], session.code, peers=run.network.peers)
    first_global = len(session.program.bytecode.globals)
    image = build_image(program, session.code, member.node.probe.capabilities, False, first_global)
    member.run.programs[1] = program
    run.medium.plan(2, 250_000_000, lib.WX_ACT_LOAD, image.data, slot=1)
    run.medium.plan(2, 550_000_000, lib.WX_ACT_UNLOAD, slot=1)
    outcome = run.to_end()
    assert [node.outcome.outputs for node in outcome.nodes] == [[], [3, 4, 5]]
    assert not outcome.warnings
