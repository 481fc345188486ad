"""Campaigns on a mock of a real target, which can be made to misbehave."""

import csv
import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

from tests.campaign.devices import CHECKS, FLIPS, ROWS, project, simulated_rows, table
from tests.session.mock_board import NEVER, MockBoard
from wringerx.native import ffi
from wringerx.session import session

pytestmark = pytest.mark.slow

TARGET = ("--target", "gdb://127.0.0.1:1")  # never reached: `boards` stands in for it
ARM = "cortex-m0plus"


class Board(MockBoard):
    def flash(self, pieces):
        for address, data in pieces:
            self._chip.write(self._chip, address, data, len(data))


class Boards(list):
    """Each that a command has connected to."""

    kind = Board

    def connect(self, _address, code, *_):
        self.append(board := self.kind(code))
        board.firmware = code.firmware
        return board


@pytest.fixture(autouse=True)
def boards(monkeypatch):
    made = Boards()
    monkeypatch.setattr(session, "connect", made.connect)
    return made


def outcomes_of(rows):
    return {row[5] for row in rows}


@pytest.mark.parametrize("family", [ARM, "msp430", "avr"])
def test_each_model_has_the_simulator_s_outcomes(tmp_path, family, boards):
    checks = CHECKS + "(define-fault (zeroed address) (poke! (at address 'u8) 0))"
    tables = [
        table(variables=["table", "count", "spare", "sum"], samples=30),
        table(areas=["registers"]),
        table("burst", variables=["sum"], width=3, samples=4),
        table("flip-and-failure", variables=["sum"], samples=4),
        table("power-failure", samples=4),
        table("instruction-skip", during=["next"], samples=6),
        table("zeroed", variables=["table"], samples=4),
    ]
    made = project(tmp_path, family, *tables, checks=checks)
    code, report = made.run(*TARGET)
    assert (code, report["unjudged"], report["faults"]) == (0, 0, 64), report["warnings"]
    assert (rows := made.sql(ROWS)) == simulated_rows(made)
    assert outcomes_of(rows) >= {"detected", "wrong-result", "not-manifested"}
    assert [board.is_closed for board in boards] == [True]


def test_a_small_space_is_tried_whole(tmp_path):
    made = project(tmp_path, ARM, table("power-failure", "all", during=["next"]))
    (found,) = made.run(*TARGET)[1]["tables"]
    (expected,) = made.run("--db", tmp_path / "sim.db")[1]["tables"]
    assert (found["faults"], found["sampled"]) == (expected["space"], False)
    assert len(set(made.sql(ROWS))) == expected["space"]


def test_the_device_stops_for_few_of_a_loop_s_turns_and_none_after_the_fault(tmp_path, boards):
    class Counting(Board):
        halts = 0

        def _go(self, *arguments):
            self.halts += 1
            super()._go(*arguments)

    source = """
    volatile uint8_t spare, sum;
    KEPT void add(void) { sum++; }
    int main(void) {
        for (volatile int i = 0; i < 40; i++) for (volatile int j = 0; j < 40; j++) add();
        done();
    }"""
    faults = table(variables=["spare"], during=["add"], samples=3)
    made = project(tmp_path, ARM, faults, source=source, checks="(on finish (output sum))")
    boards.kind = Counting
    assert made.run(*TARGET)[1]["outcomes"]["not-manifested"] == 3
    # Each stop is a run and a step.
    assert boards[0].halts < 3 * 2 * (40 + 40 + 10)


def test_hangs_crashes_and_script_errors(tmp_path):
    source = """
    volatile uint8_t go = 1, index; volatile uint32_t wild;
    KEPT void wait(void) { for (volatile int i = 0; i < 2; i++); }
    int main(void) { wait(); while (!go); if (wild) ((void (*)(void))0x30000001)(); done(); }"""
    checks = """
    (define-fault (stall) (poke! go 0))
    (define-fault (derail) (poke! wild 1))
    (define-fault (give-up) (halt!))
    (define-fault (overrun) (poke! index 5))
    (on finish (output (vector-ref '#(7) index)))"""
    tables = [
        table(name, 1, during=["wait"], name=name)
        for name in ("stall", "derail", "overrun", "give-up")
    ]
    made = project(tmp_path, ARM, *tables, source=source, checks=checks)
    assert made.run(*TARGET)[0] == 0
    assert (rows := made.sql(ROWS)) == simulated_rows(made)
    assert [row[5:] for row in rows] == [
        ("crash", None),
        ("hang", None),
        ("detected", "script-error"),
        ("hang", None),
    ]


def test_lasting_memory_and_code_are_put_back(tmp_path, boards):
    source = "KEPT void work(void) { kept[0] += 3; }\nint main(void) { work(); work(); done(); }"
    tables = table(variables=["(range #x1800 #x1802)"]), table(variables=["work"], samples=3)
    checks = "(on finish (output (at #x1800 'u16)))"
    made = project(tmp_path, "msp430", *tables, source=source, checks=checks)
    assert made.run(*TARGET)[0] == 0
    assert made.sql(ROWS) == simulated_rows(made)
    probe, work = boards[0].attach(), boards[0].firmware.lookup("work").ranges[0]
    assert probe.read(work.start, len(work)) == boards[0].firmware.read(work.start, len(work))
    assert probe.read(0x1800, 2) == b"\xff\xff"


def test_the_reports_name_the_target_and_do_not_guess(tmp_path):
    made = project(tmp_path, ARM, FLIPS, "[[hunts]]\ndepth = 1\n")
    html, sheet = tmp_path / "a.html", tmp_path / "a.csv"
    code, report = made.run(*TARGET, "--jobs", "2", "--html", html, "--csv", sheet)
    assert (code, report["target"], report["power"]) == (0, "a mock", "a mock switch")
    (one,) = report["tables"]
    untold = [one[key]["diverged"] for key in ("outcomes", "intervals", "scaled")]
    assert [report["outcomes"]["diverged"], one["hit_ratio"], *untold] == [None] * 5
    for words in ("cannot tell `diverged`", "`jobs` is ignored", "hunts ran on the simulator"):
        assert any(words in warning for warning in report["warnings"])
    assert "a mock; power failures by a mock switch" in html.read_text()
    assert "<span>diverged</span>" not in html.read_text()
    assert next(csv.DictReader(sheet.read_text().splitlines()))["diverged"] == ""
    text = made.text("campaign", "report", tmp_path / "c.db")[1]
    assert "through a mock" in text and "cannot be told from not-manifested" in text
    simulated_rows(made)
    code, diff = made.json("campaign", "diff", tmp_path / "sim.db", tmp_path / "c.db")
    assert (code, diff["warnings"]) == (0, ["the target was the simulator, and is now a mock"])


def holding(own):
    """A board with a value of its own where the simulator has erased memory."""

    class Other(Board):
        def attach(self):
            self.flash([(0x6000_0000, bytes([own]))])
            return super().attach()

    return Other


POLLING = """
volatile uint8_t spare, sum;
KEPT void tick(void) { sum = 1; }
KEPT void deeper(void) { volatile uint8_t pad[16]; pad[0] = 0; tick(); pad[1] = 0; }
int main(void) { if (kept[0] == 0xff) tick(); else if (kept[0]) deeper(); sum = 1; done(); }
"""


@pytest.mark.parametrize(("own", "cause"), [(0, "did not come to"), (1, "had strayed")])
def test_a_device_that_goes_another_way_leaves_faults_unjudged(tmp_path, boards, own, cause):
    boards.kind, faults = holding(own), table(variables=["spare"], during=["tick"], samples=3)
    checks = "(on finish (output sum))"
    made = project(tmp_path, ARM, faults, "[limits]\nfailures = 0", source=POLLING, checks=checks)
    code, report = made.run(*TARGET, "--junit", tmp_path / "j.xml", "--html", tmp_path / "a.html")
    assert (code, report["complete"], report["faults"], report["unjudged"]) == (4, False, 0, 3)
    assert report["outcomes"]["not-manifested"] == 0
    assert report["limits"][0]["undecided"]
    assert {(row[5], cause in row[6]) for row in made.sql(ROWS)} == {("unjudged", True)}
    assert all(cause in (tmp_path / name).read_text() for name in ("j.xml", "a.html"))
    assert cause in made.text("campaign", "report", tmp_path / "c.db")[1]
    code, again = made.json("replay", tmp_path / "c.db", "--row", 1, *TARGET)
    assert (code, again["outcome"]) == (4, "unjudged")


def test_a_flip_that_the_device_does_not_take_is_unjudged(tmp_path, boards):
    class Protected(Board):
        def _write(self, chip, address, *rest):
            spare = self.firmware.lookup("spare").address
            return address == spare or super()._write(chip, address, *rest)

        def _set_register(self, chip, number, value):
            pass

    boards.kind = Protected
    tables = table(variables=["spare"], samples=2), table(areas=["registers"], samples=2), FLIPS
    made = project(tmp_path, ARM, *tables)
    assert made.run(*TARGET, "--allow-inconclusive")[0] == 0
    for _, place, _, _, _, outcome, cause in made.sql(ROWS):
        is_taken = place.startswith(("table", "count", "sum"))
        assert (outcome == "unjudged", cause == "the device did not take it") == (not is_taken,) * 2


@pytest.mark.parametrize(
    ("checks", "code", "words"),
    [
        ("(on finish (output (at #x60000000 'u8)))", 4, "is 0, expected 255"),
        ('(on finish (check "erased" (= 255 (at #x60000000 \'u8))))', 1, "no fault was tried"),
    ],
)
def test_a_device_unlike_the_simulator_tries_no_fault(tmp_path, boards, checks, code, words):
    boards.kind = holding(0)
    found, report = project(tmp_path, ARM, FLIPS, checks=checks).run(*TARGET)
    assert (found, report["faults"], report["complete"]) == (code, 0, False)
    assert words in " ".join(report["warnings"])
    assert not (tmp_path / "c.db").exists()


@pytest.mark.parametrize("runs_to_its_end", [False, True])
def test_running_unwatched_is_said_and_is_no_hang(tmp_path, boards, runs_to_its_end):
    class Late(Board):
        def _reset(self, chip):
            super()._power_cycle(chip)

        def _power_cycle(self, chip):
            super()._power_cycle(chip)
            chip.disarm_all(chip)
            request = ffi.new("wx_run *", {"until": (NEVER, NEVER, NEVER), "report_idle": True})
            if runs_to_its_end:
                chip.run(chip, request, ffi.new("wx_stop *"))
            return 1000

    source = "KEPT void end(void) { kept[0]; }\nint main(void) { end(); done(); }"
    made = project(tmp_path, ARM, table("power-failure", 1), source=source, checks="(+ 1)")
    boards.kind = Late
    code, report = made.run(*TARGET, "--until", "end")
    assert (code, report["unjudged"]) == ((4, 1) if runs_to_its_end else (0, 0))
    assert (report["complete"], report["outcomes"]["hang"]) == (False, 0)
    assert any("could not see everything" in warning for warning in report["warnings"])


def test_a_lost_link_keeps_the_rows_and_the_next_run_goes_on(tmp_path, boards):
    class Failing(Board):
        boots = 0

        def _reset(self, chip):
            self.boots += 1
            self.cut() if self.boots == 7 else super()._reset(chip)

    boards.kind, made = Failing, project(tmp_path, ARM, FLIPS)
    code, report = made.run(*TARGET)
    assert code == 3 and "has 5 of the 12 faults" in report["error"]
    assert len(made.sql(ROWS)) == 5 and boards[0].is_closed
    assert "whether the target is real changed" in made.run()[1]["error"]
    Failing.boots = 100
    assert made.run("--target", "gdb://127.0.0.1:2")[0] == 0
    assert boards[1].boots == 100 + 1 + 7
    assert made.sql(ROWS) == simulated_rows(made)
    assert made.run(*TARGET)[0] == 0 and len(boards) == 2


def test_a_fault_that_ends_the_link_is_given_up_after_two_tries(tmp_path, boards):
    class Fragile(Board):
        def _skip(self, chip):
            self.cut()

    boards.kind = Fragile
    made = project(tmp_path, ARM, table("instruction-skip", 1), FLIPS)
    assert [made.run(*TARGET)[0] for _ in range(3)] == [3, 3, 4]
    unjudged = [row[6] for row in made.sql(ROWS) if row[5] == "unjudged"]
    assert (unjudged, len(made.sql(ROWS))) == (["the link was lost after it, twice"], 13)


def test_rows_replay_on_either_target(tmp_path, boards):
    made = project(tmp_path, ARM, table(variables=["count", "sum"], samples=20))
    made.run(*TARGET)
    simulated_rows(made)
    for db in ("c.db", "sim.db"):
        rows = dict(made.sql("SELECT outcome, id FROM results", db))
        for outcome, code in (("detected", 1), ("wrong-result", 1), ("not-manifested", 0)):
            for flags, target in (((), "sim"), (TARGET, "a mock")):
                found, report = made.json("replay", tmp_path / db, "--row", rows[outcome], *flags)
                assert (found, report["outcome"], report["target"]) == (code, outcome, target)
                assert [len(one["faults"]) for one in report["violations"]] == [1] * code


def test_only_the_command_line_and_the_file_name_a_device(tmp_path, boards):
    clauses = '(firmware "app.elf" (target "gdb://127.0.0.1:1") (power "command:false {state}"))'
    made = project(tmp_path, ARM, FLIPS, "[[hunts]]\ndepth = 1\n", checks=CHECKS + clauses)
    code, report = made.run()
    assert (code, report["target"]) == (0, "sim")
    assert any("script's `target` is ignored" in warning for warning in report["warnings"])
    with closing(sqlite3.connect(tmp_path / "c.db")) as db, db:
        (text,) = db.execute("SELECT content FROM documents WHERE name = 'recipe'").fetchone()
        recipe = json.loads(text)
        recipe["flags"]["target"] = TARGET[1]
        text = json.dumps(recipe)
        digest = hashlib.sha256(text.encode()).hexdigest()
        db.execute("REPLACE INTO documents VALUES ('recipe', ?, ?)", (text, digest))
    assert made.json("replay", tmp_path / "c.db", "--row", 1)[1]["target"] == "sim"
    assert not boards
    top = f"target = '{TARGET[1]}'\npower = 'reset'\nflash = true\ntime-limit = 100\n"
    made = project(tmp_path, ARM, FLIPS, top=top)
    assert made.run("--restart")[1]["target"] == "a mock"
    assert made.json("replay", tmp_path / "c.db", "--row", 1)[1]["target"] == "sim"
    assert len(boards) == 1


@pytest.mark.parametrize(
    ("tables", "flags", "words"),
    [
        (table("stuck-at-1", variables=["sum"]), (), "cannot hold a bit stuck"),
        (table("stuck-at-0", areas=["sp"]), (), "cannot hold a bit stuck"),
        (table("held"), (), "cannot hold a bit stuck"),
        (table(areas=["code"]), (), "is in flash"),
        (table(variables=["sum"], weight="time"), (), "cannot strike at a cycle"),
        (table(areas=["registers"], samples="all"), (), "each takes a run of its own"),
        (FLIPS + "[limits]\ndiverged = 0", (), "a limit on `diverged`"),
        (FLIPS, ("--until", "(after 100)"), "cannot end by time"),
        (FLIPS, ("--scheduler", "tcp://127.0.0.1:1"), "one real device"),
        ("[[hunts]]", (), "only hunts"),
    ],
)
def test_what_a_device_cannot_do_is_refused_untouched(tmp_path, boards, tables, flags, words):
    checks = CHECKS + "(define-fault (held) (stick! sum 0 1))"
    code, report = project(tmp_path, ARM, tables, checks=checks).run(*TARGET, *flags)
    assert code == 2 and words in report["error"]
    assert not boards and not (tmp_path / "c.db").exists()
