"""How the bytes of a debug server are waited for."""

import os
import socket
from contextlib import closing

import pytest

from wringerx.remote import channel
from wringerx.remote.channel import LinkError, TcpChannel


@pytest.fixture
def ends(monkeypatch):
    """Of a link whose last answer was prompt, however busy this computer is."""
    monkeypatch.setattr(channel, "_PROMPT_SECONDS", 3600)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        closing(TcpChannel(*listener.getsockname())) as ours,
        listener.accept()[0] as theirs,
    ):
        theirs.sendall(b"+")
        assert ours.receive(30) == b"+"
        yield ours, theirs


def test_a_prompt_server_is_waited_for_awake(ends, monkeypatch):
    ours, theirs = ends
    answers = [b"$"]
    monkeypatch.setattr(
        os, "sched_yield", lambda: answers and theirs.sendall(answers.pop()), raising=False
    )
    assert ours.receive(30) == b"$"


def test_a_server_that_has_been_silent_is_waited_for_asleep(ends, monkeypatch):
    ours, _ = ends
    assert ours.receive(0.01) == b""
    monkeypatch.setattr(os, "sched_yield", lambda: pytest.fail("it spins"), raising=False)
    assert ours.receive(0.01) == b""


def test_a_close_is_noticed_while_awake(ends):
    ours, theirs = ends
    theirs.close()
    with pytest.raises(LinkError, match="it closed the connection"):
        ours.receive(30)
