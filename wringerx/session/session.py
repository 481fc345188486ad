"""From scripts and flags to a program on a node, and from there to an outcome."""

import re
import weakref
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from wringerx.analysis import Capabilities, Code
from wringerx.errors import InputError, TargetError
from wringerx.hardware.connection import Connection
from wringerx.hardware.opening import connect
from wringerx.lang.compiler import Program, Script, compile_scripts
from wringerx.lang.image import Image, build_image
from wringerx.lang.radio import Peers
from wringerx.lang.source import Source
from wringerx.lang.tree import Constant, Primitive
from wringerx.native import lib
from wringerx.session import serial
from wringerx.session.accepted import read_accepted
from wringerx.session.device import nv_hint, open_device
from wringerx.session.endings import BY_NULL, NEAR_NULL, describe_code
from wringerx.session.flashing import prepare_device
from wringerx.session.holding import held, hold_of
from wringerx.session.missed_triggers import replaced_handlers
from wringerx.session.node import Node
from wringerx.session.outcome import Outcome
from wringerx.session.playback import Playback
from wringerx.session.real_target import check_target, note_target
from wringerx.session.run import Run
from wringerx.session.settings import Flags, Settings, from_flags, settle
from wringerx.sim.simulator import Mould
from wringerx.spelling import listing
from wringerx.supply import Supply
from wringerx.userfiles import Copies

_SLOT = 0


def read_scripts(
    paths: Sequence[Path], expressions: Sequence[str] = (), **flags: Any
) -> tuple[list[Script], Settings]:
    """The expressions are the lines of one more script. `flags` are named as the fields of
    `Settings`, and hold their text."""
    typed = typed_source(expressions)
    return parse_scripts([*map(Source.read, paths), *filter(None, [typed])], flags)


def typed_source(expressions: Sequence[str]) -> Source | None:
    return Source("-e", "\n".join(expressions), Path("-e")) if expressions else None


def parse_scripts(sources: Sequence[Source], flags: Flags) -> tuple[list[Script], Settings]:
    scripts = list(map(Script.parse, sources))
    return scripts, settle([form for script in scripts for form in script.forms], from_flags(flags))


def refuse_network(settings: Settings) -> None:
    if settings.network:
        raise InputError("this command runs one device, not a network", "leave out --network")


class Session:
    """Scripts that are compiled for a hunt leave the power to it. `copies` has the other files that
    they need, or is to get them. A `connection` takes the place of the settings' target. With
    `peers` it starts some of the nodes of a network, which has opened their `code`."""

    def __init__(
        self,
        scripts: Sequence[Script],
        settings: Settings,
        is_hunt: bool = False,
        copies: Copies | None = None,
        connection: Connection | None = None,
        peers: Peers | None = None,
        code: Code | None = None,
    ) -> None:
        refuse_network(settings)
        if settings.in_band:
            raise InputError(
                "--in-band needs a network", "describe one in a file, and pass --network"
            )
        self.scripts, self.settings, self.is_hunt = scripts, settings, is_hunt
        self.copies = copies or Copies()
        self._notes = [f"{script.source.name} is empty" for script in scripts if not script.forms]
        with self.copies.in_use():
            self.code = code or open_device(settings)
            everything = [*([] if is_hunt else _failures(settings)), *scripts]
            self.program = compile_scripts(everything, self.code, settings.until, is_hunt, peers)
            self._serial_inputs = serial.read_inputs(self.code.chip, settings.uart_in)
        self.accepted = read_accepted(settings.accept) if settings.accept else {}
        self._images: dict[Capabilities, Image] = {}
        self.cut_short: Outcome | None = None  # what a real device had shown, if its run failed
        self.has_started = False
        self._mould: Mould | None = None
        check_target(settings, self.program)
        self.connection = connection or self._connect()
        if self.connection:
            weakref.finalize(self, self.connection.close)
        try:
            self.nodes = [Node(self.code, settings, connection=self.connection)]
        except BaseException:
            self.close()
            raise
        if is_hunt:
            self.take_over_power("a hunt")
        elif settings.fail_every:
            self._let_failures_fade()

    def with_scripts(
        self,
        scripts: Sequence[Script],
        copies: Copies | None = None,
        connection: Connection | None = None,
        **changes: Any,
    ) -> "Session":
        """The same in all else, and so in what it accepts. `changes` are to the settings."""
        settings = replace(self.settings, **changes)
        other = Session(scripts, settings, self.is_hunt, copies or self.copies, connection)
        other.accepted = self.accepted
        return other

    @property
    def hold(self) -> float | None:
        """The voltage at which the supply is held, if it is. A power failure is then a fade."""
        return hold_of(self.settings.supply)

    def take_over_power(self, command: str) -> None:
        """From now on the supply never fails by itself."""
        supply = self.settings.supply
        if not supply or supply.is_steady:
            return
        if not supply.capacitor:
            raise InputError(
                f"{command} fails the power itself, so it cannot follow a voltage that changes",
                "give the supply as a capacitor, such as 47uF, or as one voltage",
            )
        self.settings = self.settings.with_usual_limit()
        self._hold_supply(supply)

    def _let_failures_fade(self) -> None:
        supply = self.settings.supply
        if not supply or supply.is_steady or self.hold:
            return
        if supply.feed or supply.ends or (supply.capacitor and supply.capacitor.start_volts):
            self._notes.append(
                "`fail-every` cuts the power with no warning; for a supply that falls first, give "
                "a capacitor with no `in`, `start` or `for`"
            )
        else:
            self._hold_supply(supply)

    def _hold_supply(self, given: Supply) -> None:
        def trial(supply: Supply, limit: int) -> Outcome:
            run = self.start(
                Playback(is_hunt=True), supply=supply, max_cycles=limit, keep_going=True
            )
            run.to_end()
            return run.outcome

        can_end = self.settings.until or self.program.uses_of("finish!")
        limit = min(self.settings.max_cycles, Settings.max_cycles) if can_end else 0
        supply, warnings = held(given, self.code.chip, trial, limit)
        self.settings = replace(self.settings, supply=supply)
        self._notes += warnings
        self.nodes = [Node(self.code, self.settings)]

    def _connect(self) -> Connection | None:
        settings = self.settings
        if settings.target is None:
            return None
        return connect(settings.target, self.code, settings.power, settings.seed, settings.arena)

    def close(self) -> None:
        """Lets a real device go."""
        if self.connection:
            self.connection.close()

    def image(self, explain: bool = False) -> Image:
        # A GDB server's comparators are tried out only once the device holds the firmware.
        capabilities = self.nodes[0].probe.capabilities
        if explain or capabilities not in self._images:
            self._images[capabilities] = build_image(self.program, self.code, capabilities, explain)
        return self._images[capabilities]

    def warnings(self) -> list[str]:
        """Those that need no run."""
        return list(
            dict.fromkeys(
                [*self._notes, *self.code.firmware.warnings, *self.program.module.warnings]
            )
        )

    def start(
        self,
        playback: Playback | None = None,
        log: Callable[[str], None] = lambda _: None,
        before_loading: Callable[[Node], None] = lambda _: None,
        **changes: Any,
    ) -> Run:
        """Flashes a new node and loads the program. `changes` are to the settings."""
        settings = replace(self.settings, **changes)
        device_notes = self._prepare_device(playback is not None or self.has_started)
        self.nodes = [
            node := Node(self.code, settings, playback is not None, self.connection, self._mould)
        ]
        image = self.image()
        outcome = Outcome(
            str(self.code.firmware.path), self.code.chip, settings.seed, self.check_names()
        )
        outcome.warnings += dict.fromkeys(self.gaps(image))
        run = Run(node, self.program, settings, outcome, self.accepted, log, playback or Playback())
        if self.connection:
            outcome.warnings += device_notes
            note_target(outcome, self.connection, node, self.program, settings)
            if image.plan.stepping:
                outcome.warnings.append(
                    "the scripts need more comparators than the device has, so it is stepped, "
                    "which is slow; see `wringerx plan`"
                )
        else:
            if not self._mould:
                node.flash()
            serial.connect(node, self._serial_inputs)
        self.has_started = True
        before_loading(node)
        run.load(_SLOT, self.program, image.data)
        return run

    def share_memory(self) -> None:
        """Among the simulated nodes that it starts from now on."""
        original = Node(self.code, replace(self.settings, supply=None))
        original.flash()
        self._mould = original.simulator.as_mould()

    def _prepare_device(self, renews_data: bool) -> list[str]:
        if not self.connection:
            return []
        probe, may_flash = self.connection.attach(), self.settings.flash
        return list(prepare_device(self.code, self.connection, probe, may_flash, renews_data))

    def run(
        self,
        log: Callable[[str], None] = lambda _: None,
        seed: int | None = None,
        playback: Playback | None = None,
        prepare: Callable[[Run], None] = lambda _: None,
    ) -> Outcome:
        """Starts a new node, and runs it to the end. `prepare` comes before the first boot."""
        run = self.start(playback, log, seed=self.settings.seed if seed is None else seed)
        outcome = run.outcome
        outcome.warnings[:0] = self.warnings()
        prepare(run)
        try:
            run.to_end()
        except (TargetError, KeyboardInterrupt):
            if self.connection:
                run.salvage()
                self.cut_short = outcome
            raise
        if self.connection:
            outcome.warnings += [w for w in self.connection.warnings if w not in outcome.warnings]
        else:
            self.note_simulator(run.node, outcome)
        # A run that was cut short may not have come to them.
        if outcome.stop != "violation" and not self.is_hunt:
            outcome.warnings += self.unused_acceptances(outcome)
        return outcome

    def note_simulator(self, node: Node, outcome: Outcome) -> None:
        outcome.serial, dropped = node.simulator.serial_output()
        outcome.warnings += serial.dropped_warnings(dropped)
        outcome.warnings += serial.unread_warnings(node, self._serial_inputs)
        outcome.warnings += device_warnings([node])
        outcome.doubts += replaced_handlers([node], self.program.module)
        has_nv, context = bool(self.code.chip.nv), self.program.context
        if outcome.boots > 1 and not has_nv and context and "restore" in context.events:
            outcome.warnings.append(
                f"no checkpoint can last, with no non-volatile memory; {nv_hint(self.code)}"
            )

    def unused_acceptances(self, outcome: Outcome) -> list[str]:
        found = {violation.id for violation in outcome.violations}
        return [
            f"{self.settings.accept}:{line}: `{id}` matches no violation"
            for id, line in self.accepted.items()
            if id not in found and line
        ]

    def gaps(self, image: Image) -> Iterator[str]:
        for watch in image.plan.watches:
            if count := sum(not gap.assumed for gap in watch.could_miss):
                ways = "one way" if count == 1 else f"{count} ways"
                yield (
                    f"the watch on `{watch.request.label}` could miss an access in {ways}; "
                    "`wringerx plan` lists them"
                )

    def check_names(self) -> list[str]:
        return list(self._check_names)

    @cached_property
    def _check_names(self) -> list[str]:
        return check_names_of(self.program)


def check_names_of(program: Program) -> list[str]:
    names = []
    for node in program.bytecode.nodes():
        match node:
            case Primitive(
                name="%report",
                arguments=[
                    Constant(value=lib.WX_REPORT_VIOLATION),
                    Constant(value=str(name)),
                    *_,
                ],
            ):
                names.append(name)
    return list(dict.fromkeys(names))


def device_warnings(nodes: Sequence[Node], known: Container[str] = ()) -> Iterator[str]:
    """Of what the firmware has done, on any of these, that is not simulated."""
    if stores := list(filter(None, (node.simulator.first_ignored_store() for node in nodes))):
        address, pc = stores[0]
        hint = BY_NULL if address < NEAR_NULL else "if they should last, add that memory with --nv"
        yield (
            f"stores to flash do nothing, such as the one to {address:#x} at "
            f"{describe_code(nodes[0], pc)}; {hint}"
        )
    touched = (name for node in nodes for name in node.simulator.unmodelled_registers())
    if names := dict.fromkeys(name for name in touched if name not in known):
        low = next((name for name in names if re.fullmatch(r"0x00[0-9a-f]{2}", name)), None)
        cause = f"; a null pointer may have led to `{low}`" if low else ""
        yield (
            "these registers are not modelled, and only store their values: "
            f"{listing(names)}{cause}"
        )
    if reserved := sorted({at for node in nodes for at in node.simulator.touched_reserved()}):
        yield (
            "these addresses are reserved, so stores do nothing and loads give 0: "
            f"{listing(map(hex, reserved))}"
        )


def _failures(settings: Settings) -> list[Script]:
    if not settings.fail_every:
        return []
    shortest, longest = settings.fail_every
    period = f"(+ {shortest} (random {longest - shortest + 1}))" if longest > shortest else shortest
    return [Script.parse(Source("--fail-every", f"(on (after {period}) (power-fail!))"))]
