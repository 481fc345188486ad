"""All that decides a campaign's result, in a form that needs no file: for stores and workers."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wringerx.campaign.faults import Faults
from wringerx.campaign.file import CampaignFile
from wringerx.errors import InputError
from wringerx.lang.compiler import Script
from wringerx.lang.forms import Form, ListForm, keyword_of
from wringerx.lang.source import Source
from wringerx.network.network import Network
from wringerx.session.session import Session
from wringerx.session.settings import Flags, Settings, from_flags, given_flags, settle
from wringerx.userfiles import Copies

# The settings that decide a run. A hunt with scripts of its own falls back on the campaign's.
_DECISIVE = (
    "chip",
    "svd",
    "nv",
    "until",
    "seed",
    "uart_in",
    "max_cycles",
    "arena",
    "handler_steps",
    "supply",
)
# Only the command line and the campaign's file can name a device, or a command that switches it.
_NO_DEVICE: dict[str, Any] = {"target": None, "power": "reset", "flash": False, "time_limit": None}
# The scripts' own clauses must not make a stored campaign read or write files, or see less.
_FIXED: dict[str, Any] = {
    **_NO_DEVICE,
    "accept": None,
    "junit": None,
    "save": None,
    "like_hardware": False,
    "keep_going": False,
}


Texts = tuple[tuple[str, str], ...]  # scripts, each with its name


@dataclass(frozen=True)
class HuntInputs:
    name: str
    scripts: Texts
    until: str | None


@dataclass(frozen=True)
class Recipe:
    """`identity` says what each part is, by a phrase for it, wherever the files were."""

    elf: str
    scripts: Texts
    flags: dict[str, str | tuple[str, ...]]
    accepted: tuple[str, ...]
    tables: tuple[Faults, ...]
    hunts: tuple[HuntInputs, ...]
    identity: dict[str, str]
    is_for_device: bool = False
    elves: tuple[str, ...] = ()  # of a network, which are among the files


@dataclass(frozen=True)
class Inputs:
    recipe: Recipe
    elf: bytes
    files: dict[str, bytes]

    def session(self, hunt: int | None = None, **changes: Any) -> Session:
        """That of the faults, or of a hunt. `changes` are to its settings."""
        copies = Copies(self.files, is_sealed=True, elf=self.elf)
        return _session(self.recipe, copies, hunt, changes)

    def network(self) -> Network:
        elves = {Path(name): self.files[name] for name in self.recipe.elves}
        return _network(self.recipe, Copies(self.files, is_sealed=True), elves, {})


def gather(campaign: CampaignFile, flags: Flags) -> tuple[Inputs, Settings, list[Session]]:
    """Reads and compiles everything once. The sessions are the faults' and then the hunts'.
    `flags` are those of the command line."""
    flags = given_flags(flags)
    given = campaign.flags | flags
    scripts = _read(campaign.scripts)
    if campaign.typed:
        scripts += ((campaign.typed.name, campaign.typed.text),)
    hunts = tuple(
        HuntInputs(
            hunt.name,
            scripts if hunt.scripts is None else _read(hunt.scripts),
            None if "until" in flags else hunt.until,
        )
        for hunt in campaign.hunts
    )
    settings = _settle(_parse(scripts), _NO_DEVICE | from_flags(given))
    if settings.network:
        return _gather_network(campaign, given, scripts, settings)
    elf = _one_firmware(campaign, settings, [] if "elf" in given else hunts)
    decisive = {name: given[name] for name in _DECISIVE if given.get(name)}
    is_real = bool(settings.target and campaign.tables)
    recipe = Recipe(str(elf), scripts, decisive, (), campaign.tables, hunts, {}, is_real)
    copies = Copies()
    sessions = [
        _session(recipe, copies, hunt, {"accept": settings.accept})
        for hunt in (*[None] * bool(campaign.tables), *range(len(hunts)))
    ]
    assert copies.elf is not None
    recipe = replace(recipe, accepted=tuple(sorted(sessions[0].accepted)))
    identity = dict(_identity(recipe, copies, sessions))
    recipe = replace(recipe, identity=identity | (_device_identity(settings) if is_real else {}))
    return Inputs(recipe, copies.elf, copies.files), replace(settings, elf=elf), sessions


def _gather_network(
    campaign: CampaignFile, given: Flags, scripts: Texts, settings: Settings
) -> tuple[Inputs, Settings, list[Session]]:
    if campaign.hunts:
        raise InputError(f"{campaign.path.name} has hunts, which run one device, not a network")
    flags = {name: given[name] for name in (*_DECISIVE, "elf", "time_limit") if given.get(name)}
    flags["network"] = str(settings.network)
    recipe, copies = Recipe(flags["network"], scripts, flags, (), campaign.tables, (), {}), Copies()
    network = _network(recipe, copies, {}, {"accept": settings.accept, "target": settings.target})
    sessions = [kind.session for kind in network.kinds.values()]
    elves = {path.as_posix(): data for path, data in network.elves.items()}
    copies.files |= elves
    recipe = replace(recipe, accepted=tuple(sorted(sessions[0].accepted)), elves=tuple(elves))
    identity = dict(_identity(recipe, copies, sessions))
    identity |= {"`supply`": str(settings.supply), "the duration": str(network.layout.duration_ns)}
    return Inputs(replace(recipe, identity=identity), b"", copies.files), settings, sessions


def _network(
    recipe: Recipe, copies: Copies, elves: dict[Path, bytes], changes: dict[str, Any]
) -> Network:
    scripts = _parse(recipe.scripts)
    settings = _settle(scripts, _FIXED | from_flags(recipe.flags) | changes)
    network = Network(scripts, settings, copies, elves=elves, may_reach_devices=False)
    for kind in network.kinds.values():
        kind.session.accepted = dict.fromkeys((*recipe.accepted, *kind.session.accepted), 0)
    return network


def ignores_target(campaign: CampaignFile, flags: Flags, recipe: Recipe) -> bool:
    """Whether only a script names one."""
    if flags.get("target") or campaign.flags.get("target"):
        return False
    forms = [form for script in _parse(recipe.scripts) for form in script.forms]
    return any(_names_target(form) for form in forms)


def _names_target(form: Form) -> bool:
    clauses = form.items if isinstance(form, ListForm) and keyword_of(form) == "firmware" else ()
    return any(keyword_of(clause) == "target" for clause in clauses)


def differences(old: Recipe, new: Recipe) -> list[str]:
    """Phrases for the parts that differ."""
    parts = dict.fromkeys((*new.identity, *old.identity))
    changed = [part for part in parts if old.identity.get(part) != new.identity.get(part)]
    if old.is_for_device != new.is_for_device:
        return [_IS_REAL]
    return [part for part in changed if part != _ORDER] or changed


def _read(paths: Sequence[Path]) -> Texts:
    return tuple((source.name, source.text) for source in map(Source.read, paths))


def _parse(texts: Texts) -> list[Script]:
    return [Script.parse(Source(name, text, Path(name))) for name, text in texts]


def _settle(scripts: Sequence[Script], chosen: dict[str, Any]) -> Settings:
    return settle([form for script in scripts for form in script.forms], chosen)


def _one_firmware(campaign: CampaignFile, settings: Settings, hunts: Sequence[HuntInputs]) -> Path:
    named = [settings.elf, *(_settle(_parse(hunt.scripts), {}).elf for hunt in hunts)]
    paths = list({os.path.realpath(path): path for path in named if path}.values())
    if len(paths) == 1:
        return paths[0]
    raise InputError(
        f"the scripts name both {paths[0]} and {paths[1]}" if paths else "no firmware is named",
        f'pass --elf app.elf, or put firmware = "app.elf" at the top of {campaign.path.name}',
    )


def _session(recipe: Recipe, copies: Copies, hunt: int | None, changes: dict[str, Any]) -> Session:
    chosen: dict[str, Any] = from_flags(recipe.flags) | _FIXED | {"elf": Path(recipe.elf)} | changes
    scripts = _parse(recipe.scripts)
    settings = _settle(scripts, chosen)
    if hunt is not None:
        own = recipe.hunts[hunt]
        chosen |= from_flags({"until": own.until})
        if own.scripts == recipe.scripts:
            settings = replace(settings, **chosen)
        else:
            scripts = _parse(own.scripts)
            settings = _filled_in(_settle(scripts, chosen), settings)
    session = Session(scripts, settings, hunt is not None, copies)
    session.accepted = dict.fromkeys(recipe.accepted, 0) | session.accepted
    if hunt is None:
        session.take_over_power("a campaign")
        # With no line, an id that the golden run does not meet gets no warning.
        session.accepted = dict.fromkeys(session.accepted, 0)
    return session


def _filled_in(settings: Settings, others: Settings) -> Settings:
    unset = (name for name in _DECISIVE if getattr(settings, name) == getattr(Settings, name))
    return replace(settings, **{name: getattr(others, name) for name in unset})


_IS_REAL = "whether the target is real"
_ORDER = "the order of the scripts or tables"


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _identity(
    recipe: Recipe, copies: Copies, sessions: Sequence[Session]
) -> Iterator[tuple[str, str]]:
    yield "the firmware", sessions[0].code.firmware.sha256
    texts = [*recipe.scripts, *(script for hunt in recipe.hunts for script in hunt.scripts)]
    files = [*((name, text.encode()) for name, text in texts), *copies.files.items()]
    by_name: dict[str, list[str]] = {}
    for name, data in files:
        by_name.setdefault(Path(name).name, []).append(hashlib.sha256(data).hexdigest())
    for name, digests in by_name.items():
        yield f"the file {name}", _digest(*dict.fromkeys(digests))
    for name in _DECISIVE:
        values = dict.fromkeys(_portable(session, name) for session in sessions)
        yield f"`{name.replace('_', '-')}`", _digest(*values)
    yield "the accepted violations", _digest(recipe.accepted)
    for table in recipe.tables:
        yield f"the table `{table.name}`", _digest(_set_fields(table))
    for hunt in recipe.hunts:
        yield f"the hunt `{hunt.name}`", _digest(hunt.until, [text for _, text in hunt.scripts])
    names = [one.name for one in recipe.tables] + [one.name for one in recipe.hunts]
    yield _ORDER, _digest([text for _, text in recipe.scripts], names)


def _device_identity(settings: Settings) -> dict[str, str]:
    """A device may come back at another port, and its switch too."""
    return {
        "`power`": "reset" if settings.power == "reset" else "a switch",
        "`time-limit`": str(settings.time_limit),
    }


def _set_fields(table: Faults) -> dict[str, object]:
    """So that a field which a later version adds leaves older stores valid."""
    return {k: v for k, v in vars(table).items() if v != getattr(Faults, k, None)}


def _portable(session: Session, name: str) -> str:
    """A setting, without the folders that depend on where the command was given."""
    settings = session.settings
    if name == "chip":
        return session.code.chip.name
    if name == "svd":
        return settings.svd.name if settings.svd else ""
    if name == "uart_in":
        return str([(port, path.name) for port, path in settings.uart_in])
    return str(getattr(settings, name))
