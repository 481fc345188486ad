"""Which checks never ran, and on which nodes."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from wringerx.lang.invariants import USUAL_START
from wringerx.lang.module import Role, Rule
from wringerx.native import lib
from wringerx.network.member import Member
from wringerx.network.outcome import NetworkOutcome
from wringerx.network.wording import named
from wringerx.probe.events import decoding
from wringerx.session.run import never_fired


@dataclass
class _Use:
    """Of one rule, whichever firmwares have it."""

    rule: Rule
    is_at_finish: bool
    has_fired: bool = False
    unfired: list[int] = field(default_factory=list)  # handlers, for each node that has any
    idle: list[Member] = field(default_factory=list)  # which have it, and never fired it


class Coverage:
    def __init__(self, members: Iterable[Member]) -> None:
        self._uses: dict[object, _Use] = {}
        for member in members:
            self._add(member)

    def _add(self, member: Member) -> None:
        seen = Counter[object]()
        for hits in member.tally():
            with decoding():
                module = member.run.programs[hits.slot].module
                rule = module.rules[hits.rule]
            place = rule.span.source.name, rule.span.start, rule.trigger_text
            seen[place] += 1
            if member.kind.is_own(rule.span.source):
                continue
            if not (use := self._uses.get(key := (place, seen[place]))):
                kinds = [module.signals[number].kind for number in rule.signals]
                use = self._uses[key] = _Use(rule, lib.WX_SOURCE_FINISH in kinds)
            use.has_fired |= bool(hits.count)
            if hits.count or hits.unfired_handlers:
                use.unfired.append(hits.unfired_handlers)
                use.idle += [member] * (not hits.count)

    def judge(self, outcome: NetworkOutcome) -> None:
        for use in self._uses.values():
            if handlers := min(use.unfired, default=0):
                never_fired(outcome, use.rule, handlers, use.has_fired, " on any node")
        if outcome.stop != "finished":
            return
        checks = [use for use in self._uses.values() if use.rule.role is Role.CHECK]
        for use in (one for one in checks if one.has_fired):
            _judge_idle_nodes(outcome, use)
        # Beside checks that ran, it may well be meant for another network.
        texts = outcome.warnings if any(use.unfired for use in checks) else outcome.doubts
        spans = (use.rule.span for use in checks if not use.unfired)
        for place in dict.fromkeys(str(span) for span in spans if not span.source.bundled):
            texts.append(f"{place}: no node came to this check as it loaded, so it never ran")


def _judge_idle_nodes(outcome: NetworkOutcome, use: _Use) -> None:
    """A trigger may be meant for some nodes only, so the others leave a doubt only if they had no
    chance. They are named, unless a library or the trigger itself has chosen the nodes."""
    rule, missing, unfired = use.rule, defaultdict(list), []
    for member in use.idle:
        if not member.outcome.boots:
            missing["which never had power", True].append(member.id)
        elif use.is_at_finish and member.state != "finished":
            missing["which did not live to `finish`", True].append(member.id)
        elif rule.follows_registers:  # Only an invariant with no `at` does.
            start = rule.trigger_text
            missing[f"where `{start}` never fired", start == USUAL_START].append(member.id)
        elif not (rule.span.source.bundled or "node-id" in rule.trigger_text):
            unfired.append(member.id)
    if unfired:
        text = f"{rule.span}: this check never ran on {named(unfired)}"
        text += f", where `{rule.trigger_text}` never fired"
        outcome.warnings += [text] * (text not in outcome.warnings)
    for (why, is_doubt), ids in missing.items():
        outcome.has_blind_spot = True
        text = f"{rule.span}: this check never ran on {named(ids)}, {why}"
        if is_doubt:
            text += f"; if that is meant, put it inside (unless (= node-id {ids[0]}) ...)"
        texts = outcome.doubts if is_doubt else outcome.warnings
        texts += [text] * (text not in texts)
