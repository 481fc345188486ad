"""A campaign's summary as JSON."""

from wringerx.campaign.faults import OUTCOMES
from wringerx.campaign.statistics import (
    failures,
    hit_ratio,
    is_sampled,
    scaled,
    summed,
    told,
    wilson,
)
from wringerx.campaign.summary import Counts, Group, HuntSummary, Limit, Summary, TableSummary
from wringerx.report.campaign.ranking import worst_first
from wringerx.report.campaign.verdict import doubts, verdict
from wringerx.report.documents import Document, nv_fields, run_document, success
from wringerx.session.outcome import Outcome


def _counts(counts: Counts, table: TableSummary) -> Document:
    faults, failed = sum(counts.values()), failures(counts)
    fields: Document = {
        "faults": faults,
        "outcomes": told(counts, table.tells_diverged),
        "failures": failed,
        "hit_ratio": hit_ratio(counts) if table.tells_diverged else None,
    }
    if is_sampled(table):
        named = {**counts, "failures": failed}.items()
        untold: Document = {} if table.tells_diverged else {"diverged": None}
        fields["intervals"] = {name: list(wilson(count, faults)) for name, count in named} | untold
        fields["scaled"] = {name: scaled(count, table)._asdict() for name, count in named} | untold
    return fields


def _groups(groups: list[Group], table: TableSummary) -> list[Document]:
    return [
        {
            "name": group.name,
            "area": group.area,
            "file": group.file,
            "line": group.line,
            **_counts(group.outcomes, table),
            "rows": group.rows,
        }
        for group in worst_first(groups)
    ]


def _table(table: TableSummary) -> Document:
    return {
        "name": table.name,
        "model": table.model,
        "weight": table.weight,
        "moments": table.moments,
        "space": table.space,
        "sampled": is_sampled(table),
        "experiments": table.experiments,
        "unjudged": table.unjudged,
        **_counts(table.outcomes, table),
        "areas": _groups(table.areas, table),
        "places": _groups(table.places, table),
        "functions": _groups(table.functions, table),
        "lines": _groups(table.lines, table),
        "detectors": _groups(table.detectors, table),
        "map": [
            {
                "name": strip.name,
                "outcomes": {name: [counts[name] for counts in strip.bins] for name in OUTCOMES}
                | ({} if table.tells_diverged else {"diverged": None}),
            }
            for strip in table.strips
        ],
    }


def _limit(limit: Limit) -> Document:
    names = ("table", "outcome", "most", "found", "holds")
    return {name: getattr(limit, name) for name in names} | {"undecided": limit.is_undecided}


def _hunt(hunt: HuntSummary) -> Document:
    return {
        "name": hunt.name,
        "verdict": hunt.verdict,
        "depth": hunt.depth,
        "states": hunt.states,
        "findings": [
            {"id": g.name, "points": g.outcomes.get("points"), "finding": g.rows.get("finding")}
            for g in hunt.findings
        ],
        "doubts": hunt.doubts,
    }


def campaign_document(summary: Summary) -> Document:
    doubted, device = doubts(summary), summary.device
    is_complete = not doubted and not (device and device.has_blind_spot)
    return success([*doubted, *summary.warnings], is_complete) | {
        "faults": sum(table.faults for table in summary.tables),
        "experiments": sum(table.experiments for table in summary.tables),
        "outcomes": told(summed(table.outcomes for table in summary.tables), not device),
        "unjudged": sum(sum(table.unjudged.values()) for table in summary.tables),
        "verdict": verdict(summary).word,
        "campaign": summary.campaign,
        "firmware": summary.firmware,
        "sha256": summary.sha256,
        "chip": summary.chip,
        "nv": nv_fields(summary.nv),
        "target": device.target if device else "sim",
        "power": device and device.power,
        "seed": summary.seed,
        "until": summary.until,
        "supply": summary.supply,
        "golden": {"instructions": summary.instructions, "cycles": summary.cycles},
        "judged_by": summary.judged_by,
        "elapsed_seconds": round(summary.seconds, 3),
        "tables": list(map(_table, summary.tables)),
        "limits": list(map(_limit, summary.limits)),
        "hunts": list(map(_hunt, summary.hunts)),
    }


def untried_document(golden: Outcome) -> Document:
    """Of a campaign whose run with no fault is wrong, or has no end."""
    return run_document(golden) | {
        "complete": False,
        "faults": 0,
        "experiments": 0,
        "outcomes": summed([]),
        "verdict": "failed" if golden.failures else "inconclusive",
    }
