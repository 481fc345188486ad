"""Profiles one build or several, and holds each against a plain one."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from wringerx.energy.profile.bounds import Bounds, Hook, Pair, read_pairs, stopwatch_hooks
from wringerx.energy.profile.figures import Comparison, Missing, Profile, Work
from wringerx.energy.profile.ledger import Ledger
from wringerx.energy.profile.meters import (
    CounterMeter,
    Meter,
    PinMeter,
    SimulatorMeter,
    read_roles,
)
from wringerx.errors import InputError, TargetError
from wringerx.firmware import Function
from wringerx.hardware.own_probe import OwnProbe
from wringerx.lang.compiler import Script, compile_scripts
from wringerx.lang.module import HANDLER_RANK, Role
from wringerx.lang.source import ScriptError
from wringerx.session.device import open_device
from wringerx.session.playback import Playback
from wringerx.session.session import Session
from wringerx.session.settings import Settings
from wringerx.supply.spec import NOMINAL_VOLTS, Supply, Wave


@dataclass(frozen=True)
class Build:
    scripts: Sequence[Script]
    settings: Settings


class Profiler:
    def __init__(
        self,
        between: Sequence[Sequence[str]] = (),
        pins: Sequence[str] = (),
        log: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._pairs, self._roles, self._log = read_pairs(between), read_roles(pins), log
        if self._pairs and self._roles:
            hint = "--between stops the device, which would stretch the pulses; run twice"
            raise InputError("--between and --pin do not go together", hint)

    def compare(self, builds: Sequence[Build], plain: Build | None = None) -> Comparison:
        everyone = [*builds, *filter(None, [plain])]
        for build in everyone:
            self._check_target(build.settings, len(everyone))
        plans = [self._plan(build) for build in everyone]
        for pair in self._pairs:
            if all(pair in plan.refusals for plan in plans):
                raise plans[0].refusals[pair]
        base = self._measure(plans.pop(), is_steady=True) if plain else None
        profiles = [self._profile(plan, base) for plan in plans]
        return Comparison(profiles, base, builds[0].settings.allow_inconclusive)

    def _check_target(self, settings: Settings, builds: int) -> None:
        if self._roles and not (settings.target and settings.target.scheme == "serial"):
            hint = "add --target serial://DEVICE, or on the simulator use --between"
            raise InputError("--pin needs our own probe", hint)
        if settings.target and builds > 1 and not settings.flash:
            raise InputError("a real device must be given each build in turn", "add --flash")

    def _plan(self, build: Build) -> "_Plan":
        """A trigger of `--between` need make sense in only one of the builds."""
        code = open_device(build.settings)
        pairs, refusals = list(self._pairs), {}
        while True:
            hooks = list(stopwatch_hooks(pairs))
            scripts = [*(hook.script for hook in hooks), *build.scripts]
            try:
                context = compile_scripts(scripts, code, build.settings.until).context
                break
            except ScriptError as error:
                pair = next((h.pair for h in hooks if h.script.source is error.span.source), None)
                if pair is None:
                    raise
                pairs.remove(pair)
                refusals[pair] = error
        assert context
        bounds = Bounds.among(context.events, isinstance(code.firmware.lookup("main"), Function))
        return _Plan(build, bounds, pairs, refusals)

    def _profile(self, plan: "_Plan", plain: Profile | None) -> Profile:
        profile = self._measure(plan, is_steady=False)
        settings, outcome = plan.build.settings, profile.outcome
        steady = profile
        if outcome.boots > 1 or _steady(settings).supply != settings.supply:
            can_finish = settings.until is not None or outcome.stop == "finished"
            if not can_finish:
                profile.runtime = Missing("the run has no end; add --until")
            elif settings.target and not plain:
                profile.runtime = Missing("on a real device it needs steady power, or --against")
            else:
                steady = self._measure(plan, is_steady=True)
                profile.runtime = steady.runtime
                if steady.outcome.stop == "finished":
                    profile.steady = steady.total
                else:
                    profile.runtime = Missing("the run on steady power did not finish")
                known = {violation.id for violation in outcome.violations}
                outcome.doubts += (
                    f"the second run, on steady power, violates `{violation.name}`; "
                    "`wringerx load` with no failures shows it"
                    for violation in steady.outcome.failures
                    if violation.id not in known
                )
        if plain:
            _hold_against(profile, steady, plain)
        return profile

    def _measure(self, plan: "_Plan", is_steady: bool) -> Profile:
        hooks = [] if self._roles else [*plan.bounds.hooks(), *stopwatch_hooks(plan.pairs)]
        scripts = [*(hook.script for hook in hooks), *plan.build.scripts]
        settings = _steady(plan.build.settings) if is_steady else plan.build.settings
        with closing(Session(scripts, settings)) as session:
            meter = self._meter(session, plan, hooks)
            log = (lambda _: None) if is_steady else self._log
            # An empty playback takes the place of the scripts' own failures.
            playback = Playback() if is_steady else None
            profile = meter.read(session.run(log, playback=playback, prepare=meter.attach))
        refused = {pair: Missing(error.reason) for pair, error in plan.refusals.items()}
        profile.between = {pair: (profile.between | refused)[pair] for pair in self._pairs}
        return profile

    def _meter(self, session: Session, plan: "_Plan", hooks: Sequence[Hook]) -> Meter:
        if self._roles:
            return PinMeter(self._roles)
        by_source = {hook.script.source: hook for hook in hooks}
        rules = [
            (rule, by_source[rule.span.source])
            for rule in session.program.module.rules
            if rule.span.source in by_source and rule.rank == HANDLER_RANK
        ]
        for rule, _ in rules:
            rule.role = Role.SILENT  # The figure says so if it never fires.
        node = session.nodes[0]
        ledger = Ledger(plan.bounds, plan.pairs, node)
        if node.is_simulated:
            return SimulatorMeter(ledger, rules)
        if not node.counts_cycles:
            is_ours = isinstance(session.connection, OwnProbe)
            way = "time it with --pin" if is_ours else "time it by our own probe's pins"
            raise TargetError(
                "this target cannot count cycles, so it cannot be profiled by its triggers",
                f"{way}, or leave out --target",
            )
        return CounterMeter(ledger, hooks)


@dataclass(frozen=True)
class _Plan:
    build: Build
    bounds: Bounds
    pairs: Sequence[Pair]
    refusals: dict[Pair, ScriptError]


def _steady(settings: Settings) -> Settings:
    """A supply becomes a constant one, which still drives its pins and channels."""
    supply = settings.supply
    if supply is None or supply.is_steady:
        return replace(settings, fail_every=None)
    volts = Wave("constant", "V", max(NOMINAL_VOLTS, supply.on_volts or 0))
    constant = Supply(volts, dividers=supply.dividers, monitors=supply.monitors)
    return replace(settings.with_usual_limit(), fail_every=None, supply=constant)


def _hold_against(profile: Profile, steady: Profile, plain: Profile) -> None:
    outcome, work, base = profile.outcome, profile.runtime, plain.runtime
    if isinstance(work, Missing):
        outcome.doubts.append(f"there is no run-time overhead: {work.reason}")
    elif not isinstance(base, Work):
        outcome.doubts.append(f"there is no run-time overhead: in the plain build, {base.reason}")
    else:
        profile.runtime = replace(work, plain=base.cost)
        results = [[shown.json for shown in one.outcome.result] for one in (steady, plain)]
        if all(results) and results[0] != results[1]:
            outcome.warnings.append(
                "its outputs differ from the plain build's: is it the same job?"
            )
