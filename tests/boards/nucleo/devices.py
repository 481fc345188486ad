"""The examples with their bugs and their fixes, each on the wire that suits its chip."""

from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.boards.firmware import LASTING, build_checkpoints
from tests.boards.nucleo.rig import Nucleo
from tests.scripts import EXAMPLES
from wringerx.session.session import Session, read_scripts


@dataclass(frozen=True)
class Device:
    elf: Path
    chip: str
    script: Path | None = None
    nv: tuple[str, ...] = ()

    def wired(self, defects=0):
        return Nucleo(self.elf, self.chip, self.nv, defects)

    def flags(self, board):
        """It has been running since the probe gave it power, so it is flashed afresh."""
        flags = [f"--elf={self.elf}", f"--chip={self.chip}", *(f"--nv={nv}" for nv in self.nv)]
        return [*flags, f"--target={board.target}", "--flash"]

    @contextmanager
    def running(self, board, script):
        """Gives the probe, with a run under way that has no limit."""
        flags = {"chip": self.chip, "nv": self.nv, "target": board.target, "flash": True}
        with closing(Session(*read_scripts([], [script], elf=self.elf, **flags))) as session:
            probe = session.start().node.probe
            probe.run(2**63, goes_on=True)
            yield probe


def msp430(example, is_fixed=False):
    folder = EXAMPLES / example
    elf = folder / ("fixed.elf" if is_fixed else "buggy.elf")
    return Device(elf, "msp430fr5969", folder / "predicate.scm")


def cortex_m(folder, is_fixed=False):
    """With its tail calls, the script would need more than six breakpoints, and so steps."""
    script = build_checkpoints(folder, is_fixed=is_fixed, flags=("-fno-optimize-sibling-calls",))
    return Device(script.with_suffix(".elf"), "cortex-m4", script, (LASTING,))
