import io
import json

import pytest

from tests.boards.firmware import build_checkpoints
from wringerx.cli import main


@pytest.fixture(scope="session")
def buggy(tmp_path_factory):
    """The script of the checkpoint example, for Cortex-M."""
    return build_checkpoints(tmp_path_factory.mktemp("checkpoints"))


@pytest.fixture(scope="session")
def soon_buggy(buggy):
    """It fails in an earlier checkpoint, for a device that has to be stepped."""
    (script := buggy.with_name("soon.scm")).write_text(buggy.read_text().replace("nth 7", "nth 2"))
    return script


@pytest.fixture
def as_json(capsys):
    """Runs a command, and gives its exit code and its JSON."""

    def run(*arguments):
        code = main([*map(str, arguments), "--json"])
        return code, json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def piped(monkeypatch, capsys):
    def piped(text, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(text))
        return main(list(map(str, arguments))), *capsys.readouterr()

    return piped
