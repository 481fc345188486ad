"""Reads a network file."""

import random
import re
from collections.abc import Iterator

from wringerx.errors import InputError
from wringerx.hardware.address import parse_target
from wringerx.network import keys
from wringerx.network.in_band.plan import read_plan
from wringerx.network.layout import Build, Flip, FunctionRadio, Layout, SerialRadio, Signature, Site
from wringerx.network.links import read_links
from wringerx.power import parse_power
from wringerx.session.settings import Settings
from wringerx.spelling import did_you_mean, listing
from wringerx.supply import parse_supply
from wringerx.supply.numbers import cycle_range
from wringerx.tomlfile import Table

USUAL_DURATION_NS = 10 * 10**9

# At the top of the file, each is for all nodes.
_NODE_KEYS = (
    "firmware", "chip", "nv", "supply", "scripts", "radio", "variables", "fail-every", "start",
    "outages", "flips",
)  # fmt: skip
_ROLES = {
    "send": ("destination", "buffer", "length"),
    "receive": ("buffer", "capacity", "sender", "rssi"),
}


def read_layout(settings: Settings, may_reach_devices: bool = True) -> Layout:
    """A node's own key wins over the settings, and those over the key at the top of the file."""
    assert settings.network
    top = _with_keys(
        Table.read(settings.network), "duration", "partitioned", "nodes", "links", "in-band"
    )
    sites: dict[int, Site] = {}
    homes: dict[int, str] = {}
    stand_ins: list[int] = []
    for entry in keys.entries(top, "nodes"):
        table = _with_keys(entry, "id", "target", "power")
        if not may_reach_devices and table.values.pop("target", "sim") != "sim":
            stand_ins += keys.ids_at(table, "id")
        for site in _Entry(table, top, settings).sites():
            if site.id in sites:
                problem = f"repeats the id {site.id}, which `{homes[site.id]}` has already"
                raise table.error("id", problem, "give each node an id of its own")
            sites[site.id], homes[site.id] = site, table.prefix[:-1]
        if len(sites) > keys.MAX_NODES:
            raise InputError(f"{top.path} has more than the limit of {keys.MAX_NODES:,} nodes")
    if not sites:
        raise InputError(f"{top.path} has no nodes", "add [[nodes]], with `id` and `firmware`")
    duration = keys.time_at(top, "duration", USUAL_DURATION_NS)
    if not duration:
        raise top.error("duration", "must be more than 0")
    if settings.time_limit:
        if settings.time_limit * 1e9 > keys.LONGEST_NS:
            raise InputError("--time-limit is past a network's limit of 100 days")
        duration = max(round(settings.time_limit * 1e9), 1)
    links, positions = read_links(top, sorted(sites), settings.seed)
    is_meant = top.take("partitioned", bool, False)
    plan, sites = read_plan(top, sites), dict(sorted(sites.items()))
    return Layout(top.path, duration, sites, links, plan, is_meant, positions, stand_ins)


def _with_keys(table: Table, *own: str) -> Table:
    """As in a campaign file, `_` stands for `-`, and `elf` for `firmware`."""
    table = table.hyphenated()
    if "elf" in table.values:
        if "firmware" in table.values:
            raise table.error("elf", "is another name for `firmware`", "give only one of them")
        table.values["firmware"] = table.take("elf", str)
        del table.values["elf"]
    table.allow(*own, *_NODE_KEYS)
    return table


class _Entry:
    """One [[nodes]] table."""

    def __init__(self, own: Table, top: Table, settings: Settings) -> None:
        self._own, self._top, self._settings = own, top, settings
        self._folder = top.path.parent

    def _home(self, key: str, setting: object = None) -> Table | None:
        """The table whose value counts, if any does."""
        if key in self._own.values:
            return self._own
        return self._top if key in self._top.values and not setting else None

    def sites(self) -> Iterator[Site]:
        ids, build, supply = keys.ids_at(self._own, "id"), self._build(), self._settings.supply
        if table := self._home("supply", supply):
            text = table.take("supply", str)
            supply = keys.parsed(table, "supply", text, lambda t: parse_supply(t, self._folder))
        outages, flips, (earliest, latest) = self._outages(), self._flips(), self._start()
        if build.target:
            self._check_real(len(ids), supply=supply, outages=outages, flips=flips, start=latest)
        for id in ids:
            share = random.Random(f"start {self._settings.seed} {id}").random()
            start = earliest + round(share * (latest - earliest))
            late = ((0, start),) * bool(start)
            yield Site(id, build, supply, self._variables(id), late + outages, flips)

    def _check_real(self, count: int, **simulated: object) -> None:
        if count > 1:
            raise self._own.error("target", "is one device, so `id` must be one number")
        for key in (key for key, value in simulated.items() if value):
            hint = "on a real node, fail the power and flip bits from a script"
            raise self._own.error("target", f"is a real device, so it cannot have `{key}`", hint)

    def _build(self) -> Build:
        settings, own = self._settings, self._own
        firmware, chip, nv, fail_every = (
            settings.elf,
            settings.chip,
            settings.nv,
            settings.fail_every,
        )
        if table := self._home("firmware", firmware):
            firmware = self._folder / table.take("firmware", str)
        if firmware is None:
            raise own.error("firmware", "is missing", "name it here, at the top, or with --elf")
        if table := self._home("chip", chip):
            chip = table.take("chip", str)
            chip = str(self._folder / chip) if chip.lower().endswith(".toml") else chip
        if table := self._home("nv", nv):
            nv = tuple(keys.strings(table, "nv"))
        if table := self._home("fail-every", fail_every):
            text = "..".join(map(str, keys.listed(table, "fail-every")))
            fail_every = keys.parsed(table, "fail-every", text, cycle_range)
        scripts = (name for table in (self._top, own) for name in keys.strings(table, "scripts"))
        power = own.take("power", str, "reset")
        keys.parsed(own, "power", power, parse_power)
        return Build(
            firmware,
            chip,
            nv,
            tuple(self._folder / name for name in scripts),
            self._radio(),
            fail_every,
            keys.parsed(own, "target", own.take("target", str, "sim"), parse_target),
            power,
        )

    def _radio(self) -> SerialRadio | FunctionRadio | None:
        home = self._home("radio")
        if not home or not (table := home.table("radio")).values:
            return None
        if "uart" in table.values:
            if others := set(table) - {"uart"}:
                raise table.error("uart", f"does not go with {listing(sorted(others))}")
            return SerialRadio(table.take("uart", str))
        table.allow("uart", "send", "receive", "interrupt", "sent", "queue")
        send, receive = (_signature(table, key) for key in _ROLES)
        if not receive and (not send or "interrupt" in table.values):
            raise table.error("receive", "is missing")
        interrupt = table.take("interrupt", str) if "interrupt" in table.values else None
        sent, queue = table.number("sent", -128, 255, 0), table.number("queue", 1, 64, 8)
        return FunctionRadio(send, receive, interrupt, sent, queue)

    def _variables(self, id: int) -> dict[str, int]:
        values = {}
        for table in (home.table("variables", optional=True) for home in (self._top, self._own)):
            for name, value in table.values.items():
                if value != "id" and not isinstance(value, int):
                    hint = 'put a name with a dot in quotes, as "config.id"'
                    problem = 'must be an integer, or "id" for the node\'s own'
                    raise table.error(name, problem, hint if isinstance(value, dict) else None)
                values[name] = id if value == "id" else int(value)
        return values

    def _start(self) -> tuple[int, int]:
        if not (table := self._home("start")):
            return 0, 0
        text = str(table.values["start"])
        if ".." not in text:
            return keys.time_at(table, "start"), keys.time_at(table, "start")
        earliest, latest = keys.parsed(table, "start", text, keys.period)
        if latest is None:
            raise table.error("start", "needs an end", 'write it as "0..100ms"')
        return earliest, latest

    def _outages(self) -> tuple[tuple[int, int | None], ...]:
        if not (table := self._home("outages")):
            return ()
        texts = keys.strings(table, "outages")
        return tuple(keys.parsed(table, "outages", text, keys.period) for text in texts)

    def _flips(self) -> tuple[Flip, ...]:
        flips = []
        for table in keys.entries(self._home("flips") or self._own, "flips"):
            table.allow("at", "place", "bit")
            bit = table.number("bit", 0, 2**24)
            flips.append(Flip(keys.time_at(table, "at"), table.take("place", str), bit))
        return tuple(flips)


def _signature(table: Table, key: str) -> Signature | None:
    if key not in table.values:
        return None
    known = _ROLES[key]
    usage = f'write it as "radio_{key}({", ".join(known)})"'
    match = re.fullmatch(r"\s*([\w$.:/-]+)\s*(?:\((.*)\)\s*)?", table.take(key, str))
    if not match:
        raise table.error(key, "is not a function", usage)
    if match[2] is None:
        return Signature(match[1], None)
    roles = tuple(role.strip() for role in match[2].split(","))
    for role in roles:
        if role not in (*known, "_"):
            hint = did_you_mean(role, known) or f"{usage}, with _ for any other argument"
            raise table.error(key, f"has an unknown argument, `{role}`", hint)
        if role != "_" and roles.count(role) > 1:
            raise table.error(key, f"has `{role}` twice")
    for needed in ("buffer", "length") if key == "send" else ("buffer",):
        if needed not in roles:
            raise table.error(key, f"has no `{needed}`", usage)
    return Signature(match[1], roles)
