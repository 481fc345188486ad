"""Inputs at and past their limits, streams that fail, and reports of very much."""

import io
import os
import shutil
import subprocess
import sys
import unicodedata

import pytest

from tests.scripts import EXAMPLES
from tests.toolchain import build_cortex_m
from wringerx import load
from wringerx.campaign.file import read_campaign
from wringerx.cli import main
from wringerx.cli.repl import opening
from wringerx.probe.client import Probe
from wringerx.probe.events import Hits
from wringerx.session.replay import is_replay

STICK = "(on boot (do ((i 0 (+ i 1))) ((= i {})) (stick! (at (+ #x8000 i) 'u8) 0 1)))"


@pytest.mark.parametrize(
    ("command", "edge", "past", "limit"),
    [
        ("load a.scm --handler-steps", "1e18", "2e18", "to 1,000,000,000,000,000,000"),
        ("hunt a.scm --depth 1 --timeout", "1e9", "1e99", "limit of 1e9 seconds"),
        ("load a.scm -e", STICK.format(256), STICK.format(257), "limit of 256 bytes"),
    ],
)
def test_a_limit_is_reached_and_named(wringerx, command, edge, past, limit):
    assert wringerx(*command.split(), edge)[0] < 2
    code, _, err = wringerx(*command.split(), past)
    assert code == 2 and limit in err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a." * 200_000 + "a = 1", "nested too deeply"),
        (r'firmware = "build\app.elf"', "write / between folders"),
        (r'firmware = "build\fixed.elf"', "write / between folders"),
        (r"firmware = 'build\app.elf'", "write / between folders"),
        (r'scripts = ["\u0000"]' + "\nfirmware = 'app.elf'", "cannot read"),
    ],
    ids=lambda text: text[:30],
)
def test_a_toml_file_is_refused_with_the_cause(wringerx, tmp_path, text, message):
    (tmp_path / "net.toml").write_text(f"{text}\n[[nodes]]\nid = 1")
    code, _, err = wringerx("load", "--network", "net.toml")
    assert code == 2 and message in err


def test_a_name_that_is_too_long_is_an_error(wringerx):
    code, _, err = wringerx("load", "a.scm", "--save", "n" * 300, script='(violation "v")')
    assert code == 2 and "too long" in err


def test_a_junit_file_that_cannot_be_written_loses_no_report(wringerx, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    code, out, err = wringerx("load", "a.scm", "--junit", "loop", script='(violation "found")')
    assert code == 2 and "violation: found" in out and "cannot write loop" in err


@pytest.mark.parametrize("arguments", [["--version"], ["load", "missing.scm", "--json"]])
def test_a_full_or_closed_output_is_no_traceback(monkeypatch, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    for file, code in (("/dev/full", 2), (writer, 141)):
        with open(file, "w") as stream, monkeypatch.context() as patch:
            patch.setattr("sys.stdout", stream)
            assert main(arguments) == code


def test_a_pipe_is_not_emptied_by_a_look_at_its_kind(tmp_path):
    reader, writer = os.pipe()
    os.write(writer, b"(on boot 1)")
    os.close(writer)
    with open(reader) as stream:
        (tmp_path / "pipe").symlink_to(f"/dev/fd/{reader}")
        assert not is_replay(tmp_path / "pipe") and stream.read() == "(on boot 1)"


def test_the_repl_reads_a_long_form_once_and_refuses_an_endless_one(wringerx, monkeypatch):
    readings, usual = [], opening.is_unfinished
    monkeypatch.setattr(opening, "is_unfinished", lambda text: readings.append(1) or usual(text))
    long = "(+\n" + '(begin "(" 1) ; (\n' * 300 + ")\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(long + '(begin "(\n(" 2)\n' + " " * (2 << 20)))
    code, out, err = wringerx("repl", "a.scm")
    assert (code, out, len(readings)) == (2, "300\n2\n", 4) and "limit of 1 MiB" in err


def test_a_report_of_very_much_stays_short_and_cheap(wringerx, monkeypatch, tmp_path):
    script = "(output (make-vector 5000 1))" + "".join(
        f'(on boot (violation "v{n}") (warn "w{n}"))' for n in range(50)
    )
    (tmp_path / "known").write_text("\n".join(f"v{n}" for n in range(49)))
    tallied, usual = [], Probe.tally
    monkeypatch.setattr(
        Probe, "tally", lambda *some, **more: tallied.append(usual(*some, **more)) or tallied[-1]
    )
    code, out, _ = wringerx("load", "a.scm", "--accept", "known", script=script)
    assert code == 1 and "violation: v49" in out and out.count("accepted: ") == 19
    assert "and 30 more, which --json has" in out and "warning: and 20 more" in out
    assert max(map(len, out.splitlines())) < 1100
    assert sum(any(isinstance(event, Hits) for event in one) for one in tallied) == 1


def test_tables_of_many_variables_have_short_names_that_differ(tmp_path):
    names = [f"v{n}" for n in range(100)]
    table = "[[faults]]\nmodel = 'bit-flip'\nvariables = {}\n"
    (tmp_path / "c.toml").write_text(table.format([*names, "x"]) + table.format([*names, "y"]))
    first, second = (one.name for one in read_campaign(tmp_path / "c.toml").tables)
    assert len(first) == len(second) < 60 and first != second


def test_an_accent_matches_however_it_is_stored(wringerx, tmp_path):
    shutil.copy(EXAMPLES / "checkpoints" / "fixed.elf", tmp_path / "été 1.elf")
    (tmp_path / "known").write_text(unicodedata.normalize("NFD", "crête\u200b"), encoding="utf-8")
    flags = ("--accept", "known", "--elf", "été 1.elf")
    assert wringerx("load", "a.scm", *flags, script='(on boot (violation "crête"))')[0] == 0


def test_a_name_that_the_locale_cannot_hold_is_an_error(tmp_path):
    text = 'firmware = "é.elf"\nuntil = "main"\n[[hunts]]'
    (tmp_path / "c.toml").write_text(text, encoding="utf-8")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "wringerx", "campaign", "run", tmp_path / "c.toml"]
    done = subprocess.run(command, env=os.environ | locale, capture_output=True, check=False)
    assert done.returncode == 2 and b"set PYTHONUTF8=1" in done.stderr


FLOOD = """
static char line[1025];
volatile unsigned lines = 1024;
__attribute__((noinline)) void done(void) { __asm volatile(""); }
static void say(const char *text) {
    register int call __asm("r0") = 4;
    register const char *argument __asm("r1") = text;
    __asm volatile("bkpt 0xab" : "+r"(call) : "r"(argument) : "memory");
}
int main(void) {
    for (volatile int i = 0; i < 1024; i++) line[i] = 'x';
    while (lines--) say(line);
    say(MORE);
    done();
    for (;;) {}
}
"""


@pytest.mark.parametrize("more", ["", "!"])
def test_serial_output_is_kept_up_to_its_limit(tmp_path, more):
    elf = build_cortex_m(tmp_path, FLOOD.replace("MORE", f'"{more}"'))
    report = load(elf=elf, text="(on finish (output 1))", until="done").json
    assert report["serial"] == {"semihosting": "x" * 2**20}
    assert ["lacks 1 byte at" in text for text in report["warnings"]] == [True] * len(more)
