"""The faults of one table on a network: a node, a site in it, and a microsecond."""

import hashlib
from bisect import bisect_right
from itertools import accumulate, count
from typing import NamedTuple

from wringerx.campaign.faults import Faults
from wringerx.campaign.space import Model, Target, space_of
from wringerx.errors import InputError
from wringerx.native import lib
from wringerx.network.medium import Medium
from wringerx.network.network import Network
from wringerx.network.wording import named

MOST_SAMPLES = 1_000_000
MOMENT_NS = 1000

_IN_REGISTER = {
    lib.WX_FAULT_FLIP: lib.WX_FAULT_FLIP_REGISTER,
    lib.WX_FAULT_STICK: lib.WX_FAULT_STICK_REGISTER,
}


class Site(NamedTuple):
    node: int
    model: Model
    target: Target
    bit: int  # of the target

    @property
    def address(self) -> int | None:
        is_in_memory = self.target.kind == lib.WX_IN_MEMORY
        return self.target.start + (self.target.first_bit + self.bit) // 8 if is_in_memory else None

    def plan(self, medium: Medium, ns: int) -> None:
        model, target = self.model, self.target
        if model.kind != lib.WX_FAULT_POWER_FAIL:
            is_register = target.kind in (lib.WX_IN_REGISTER, lib.WX_IN_PLAIN_REGISTER)
            first = self.bit if is_register else (target.first_bit + self.bit) % 8
            fault = {
                "fault_kind": _IN_REGISTER[model.kind] if is_register else model.kind,
                "address": target.start if self.address is None else self.address,
                "size": (first + model.width + 7) // 8,
                "mask": (1 << model.width) - 1 << first,
                "value": model.value << first,
            }
            if model.kind == lib.WX_FAULT_MODEL:
                fault |= {"mask": first, "value": model.value}
            medium.plan(self.node, ns, lib.WX_ACT_FAULT, b"", **fault)
        if model.fails_power:
            medium.plan(self.node, ns, lib.WX_ACT_POWER_OFF)
            medium.plan(self.node, ns, lib.WX_ACT_POWER_ON)


class NetworkSpace:
    def __init__(self, network: Network, faults: Faults) -> None:
        self.faults, sites = faults, network.layout.sites
        _refuse(faults, network)
        ids = faults.nodes or tuple(sites)
        spaces = {}
        for build in dict.fromkeys(sites[id].build for id in ids):
            with network.about(build):
                spaces[build] = space_of(network.kinds[build].session, faults)
        self.warnings = [text for space in spaces.values() for text in space.warnings]
        self.fails_power = any(space.model.fails_power for space in spaces.values())
        self._parts = [
            (id, spaces[sites[id].build].model, target)
            for id in ids
            for target in spaces[sites[id].build].targets
        ]
        sizes = (model.sites_in(target) for _, model, target in self._parts)
        self._starts = [0, *accumulate(sizes)]
        self.site_count = self._starts[-1]

    def site(self, number: int) -> Site:
        index = bisect_right(self._starts, number) - 1
        id, model, target = self._parts[index]
        return Site(id, model, target, (number - self._starts[index]) * model.stride)

    def draw(self, seed: int, moments: int) -> list[tuple[int, int]]:
        """Sites and moments, no pair twice."""
        size = self.site_count * moments
        if size >= 2**63:
            message = f"the faults `{self.faults.name}` are more than can be counted"
            raise InputError(message, "name fewer places or nodes")
        drawn: dict[int, None] = {}
        for attempt in count():
            if len(drawn) == min(self.faults.samples or 0, size):
                break
            digest = hashlib.sha256(ascii((seed, self.faults.name, attempt)).encode()).digest()
            drawn[int.from_bytes(digest, "little") % size] = None
        return [divmod(number, moments) for number in drawn]


def _refuse(faults: Faults, network: Network) -> None:
    def refusal(problem: str, hint: str) -> InputError:
        return InputError(f"the faults `{faults.name}`: {problem}", hint)

    if not faults.samples or faults.samples > MOST_SAMPLES:
        hint = f"give `samples` a number up to {MOST_SAMPLES:,}"
        raise refusal("on a network each fault takes a whole run, so they must be sampled", hint)
    if faults.during:
        raise refusal(
            "a network's faults strike at any time, so there is no `during`", "leave it out"
        )
    if "stack" in faults.areas:
        raise refusal("on a network `stack` is no area", "`ram` includes it")
    if unknown := set(faults.nodes) - set(network.layout.sites):
        hint = f"the network has {named(network.layout.sites)}"
        raise refusal(f"`nodes` names the unknown {named(unknown)}", hint)
