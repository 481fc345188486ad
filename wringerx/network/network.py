"""From scripts and a network file to a program for each kind of node."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from wringerx.analysis import Code
from wringerx.errors import InputError
from wringerx.lang.compiler import Script, place_named
from wringerx.lang.places import Memory
from wringerx.lang.radio import Peers
from wringerx.lang.source import ScriptError, Source
from wringerx.native import lib
from wringerx.network import radios
from wringerx.network.file import read_layout
from wringerx.network.layout import Build, FunctionRadio, SerialRadio, Site
from wringerx.network.medium import Medium
from wringerx.network.wording import named
from wringerx.session.device import open_device
from wringerx.session.node import Node
from wringerx.session.outcome import Outcome
from wringerx.session.run import Run
from wringerx.session.session import Session
from wringerx.session.settings import ARENA_OF_A_NODE, Settings
from wringerx.supply.numbers import LARGEST_COUNT
from wringerx.userfiles import Copies

# The tag of the message by which the host finishes a real node.
LAST_WORD = "%the-time-is-up"
_ENDING = "the end of the run"


class Network:
    """`copies` has the files that it needs but the ELFs, or is to get them. `moved` gives the place
    of an ELF or a supply's trace that the file names. With `elves` it reads no ELF that is there.
    Unless it `may_reach_devices`, all nodes are simulated. If it `is_read`, scripts that come
    later can read any node."""

    is_in_band = False

    def __init__(
        self,
        scripts: Sequence[Script],
        settings: Settings,
        copies: Copies | None = None,
        *,
        moved: Callable[[Path], Path] = lambda path: path,
        elves: dict[Path, bytes] | None = None,
        may_reach_devices: bool = True,
        is_read: bool = False,
    ) -> None:
        if settings.target:
            raise InputError(
                "--target names one device, and --network has several",
                "give a node its `target` in the network's file",
            )
        if settings.in_band and not self.is_in_band:
            raise InputError("only `load` can run in band", "leave out `in-band`")
        self.scripts, self.settings, self.copies = scripts, settings, copies or Copies()
        self.moved, self.elves = moved, elves or {}
        self.read_script = cache(self._read_script)
        self.kinds: dict[Build, Kind] = {}
        self.cut_short: Outcome | None = None  # what it had shown, if a run with a real node failed
        with self.copies.in_use():
            self.layout = read_layout(settings, may_reach_devices)
        builds = list(dict.fromkeys(site.build for site in self.layout.sites.values()))
        self.peers = peers = Peers(self.layout.sites.keys())
        peers.has_real_node = any(build.target for build in builds)
        peers.is_read = is_read and not peers.has_real_node
        self._open(builds)
        try:
            self._compile(builds)
            if peers.is_read:  # Only now is it known what each must tell the others.
                self._compile(builds)
        except BaseException:
            self.close()
            raise

    def _open(self, builds: Sequence[Build]) -> None:
        numbers: dict[object, int] = {}
        for build in builds:
            if build.device not in numbers:
                copies = replace(self.copies, elf=self.elves.get(build.firmware))
                with self.about(build), copies.in_use():
                    self.peers.codes.append(open_device(self.settings_of(build)))
                assert copies.elf
                self.elves[build.firmware], numbers[build.device] = copies.elf, len(numbers)
        self.peers.firmwares = {id: numbers[s.build.device] for id, s in self.layout.sites.items()}

    def _compile(self, builds: Sequence[Build]) -> None:
        for build in builds:
            with self.about(build):
                code = self.peers.codes[self.peers.firmwares[self.ids_of(build)[0]]]
                self.kinds[build] = Kind(self, build, code)

    def settings_of(self, build: Build) -> Settings:
        given = self.settings
        return replace(
            given,
            network=None,
            in_band=False,
            elf=self.moved(build.firmware),
            chip=build.chip,
            nv=build.nv,
            fail_every=build.fail_every,
            target=build.target,
            power=build.power,
            supply=None,
            max_cycles=min(given.max_cycles, LARGEST_COUNT - 1),  # The duration limits a supply.
            arena=Settings.arena
            if build.target and given.arena == ARENA_OF_A_NODE
            else given.arena,
        )

    def scripts_of(self, build: Build) -> list[Script]:
        """Those that are loaded before the first boot."""
        return [*self.scripts, *map(self.read_script, build.scripts)]

    def _read_script(self, path: Path) -> Script:
        with self.copies.in_use():
            return Script.parse(Source.read(path))

    def close(self) -> None:
        """Lets the real devices go."""
        for kind in self.kinds.values():
            kind.session.close()

    def ids_of(self, build: Build) -> list[int]:
        return [site.id for site in self.layout.sites.values() if site.build == build]

    @contextmanager
    def about(self, build: Build) -> Iterator[None]:
        """Says in an error which nodes it is about."""
        try:
            yield
        except ScriptError as error:
            if len(ids := self.ids_of(build)) == len(self.layout.sites):
                raise
            raise on_nodes(ids, error) from None
        except InputError as error:
            message = f"{self.layout.path}, {named(self.ids_of(build))}: {error.message}"
            raise InputError(message, error.hint) from None

    def warnings(self) -> list[str]:
        """Those that need no run."""
        found = [text for kind in self.kinds.values() for text in kind.session.warnings()]
        if ids := self.layout.stand_ins:
            found.append(f"only `load` reaches a real device, so {named(ids)} will be simulated")
        elf = self.settings.elf
        if elf and all(kind.build.firmware != elf for kind in self.kinds.values()):
            used = {kind.build.firmware.resolve() for kind in self.kinds.values()}
            if elf.resolve() not in used:
                found.append(f"no node runs {elf}, since each names its own `firmware`")
        if self.layout.in_band.updates and not self.is_in_band:
            found.append(f"the updates in {self.layout.path} are sent only with --in-band")
        return list(dict.fromkeys(found))


def on_nodes(ids: Sequence[int], error: ScriptError) -> ScriptError:
    return ScriptError(error.span, f"on {named(ids)}: {error.reason}", error.hint)


class Kind:
    """What the nodes of one build share: the ELF, the compiled scripts and their image."""

    def __init__(self, network: Network, build: Build, code: Code) -> None:
        self.build, self._network = build, network
        settings = network.settings_of(build)
        scripts = network.scripts_of(build)
        self.radio_script: Script | None = None
        self._port: int | None = None
        if build.target:
            ending = f"(on (message '{LAST_WORD}) (finish!))"
            scripts.append(Script.parse(Source(_ENDING, ending)))
        if isinstance(build.radio, FunctionRadio):
            origin = f"the radio of {network.layout.path}"
            self.radio_script = radios.script_of(build.radio, code.firmware, origin)
            scripts.insert(0, self.radio_script)
        elif isinstance(build.radio, SerialRadio):
            if build.target or settings.uart_in:
                other = "a real device" if build.target else "--uart-in"
                hint = "name the firmware's `send` and `receive` in its place"
                raise InputError(f"`radio.uart` does not go with {other}", hint)
            self._port = radios.port_of(build.radio, code.chip)
        self.session = Session(
            scripts, settings, copies=network.copies, peers=network.peers, code=code
        )
        self._has_mould = False
        self.place = cache(self._find_place)

    def is_own(self, source: Source) -> bool:
        """Whether this script is one that it has added to the user's."""
        radio = self.radio_script
        return (source.name == _ENDING and not source.path) or bool(
            radio and source is radio.source
        )

    def _find_place(self, key: str, text: str) -> Memory:
        try:
            place = place_named(text, self.session.code, key)
        except ScriptError as error:
            raise InputError(f"`{key}`: {error.reason}", error.hint) from None
        if not isinstance(place, Memory) or place.base or not place.size:
            raise InputError(f"`{key}`: `{text}` is not a fixed place in memory")
        return place

    def start(self, site: Site, medium: Medium, seed: int, log: Callable[[str], None]) -> Run:
        """Flashes a new node, puts it on the air and loads the program."""

        def prepare(node: Node) -> None:
            for name, value in site.variables.items():
                node.probe.write(*self._initialiser(name, value))
            medium.join(site.id, node, self._port)
            self._plan(site, medium)

        if not self._has_mould and not self.build.target:
            self._has_mould = True
            self.session.share_memory()
        digest = hashlib.sha256(f"{seed} {site.id}".encode()).digest()
        supply = site.supply and site.supply.moved(self._network.moved)
        return self.session.start(
            None, log, prepare, seed=int.from_bytes(digest[:8], "little"), supply=supply
        )

    def _initialiser(self, name: str, value: int) -> tuple[int, bytes]:
        """Where the image has the variable's first value, and the bytes for it."""
        place = self.place("variables", name)
        if (
            place.bit_size
            or place.size > 8
            or not -(1 << place.bits - 1) <= value < 1 << place.bits
        ):
            raise InputError(f"`variables`: {value} does not fit `{name}`, a `{place.type.name}`")
        for section in self.session.code.firmware.sections:
            if section.data is not None and 0 <= place.offset - section.address < section.size:
                data = (value % (1 << place.bits)).to_bytes(place.size, "little")
                return section.load_address + place.offset - section.address, data
        raise InputError(
            f"`variables`: the image holds no first value of `{name}`",
            "initialise it with something other than 0, and declare it `volatile`",
        )

    def _plan(self, site: Site, medium: Medium) -> None:
        for start, end in site.outages:
            medium.plan(site.id, start, lib.WX_ACT_POWER_OFF)
            if end is not None:
                medium.plan(site.id, end, lib.WX_ACT_POWER_ON)
        for flip in site.flips:
            place = self.place("flips", flip.place)
            if flip.bit >= place.bits:
                raise InputError(f"`flips`: `{flip.place}` has no bit {flip.bit}")
            byte, bit = divmod(place.bit_offset + flip.bit, 8)
            fault = {"fault_kind": lib.WX_FAULT_FLIP, "address": place.offset + byte, "size": 1}
            medium.plan(site.id, flip.ns, lib.WX_ACT_FAULT, b"", mask=1 << bit, **fault)
