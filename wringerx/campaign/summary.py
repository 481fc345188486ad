"""What a finished campaign found, by name. Reports and `campaign diff` need nothing else."""

from dataclasses import dataclass, field

Counts = dict[str, int]  # of faults, by outcome; every outcome is there


@dataclass(frozen=True)
class Group:
    """`rows` has, for each outcome that it can, the id of a row that shows it."""

    name: str
    outcomes: Counts
    rows: dict[str, int]
    area: str | None = None  # one of AREAS; None for a model that strikes no place
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Strip:
    """One place over the time of the run, in equal bins."""

    name: str
    bins: list[Counts]


@dataclass(frozen=True)
class TableSummary:
    """If `faults` is less than `space`, they are a sample, and so are all the counts."""

    name: str
    model: str
    weight: str
    moments: int  # instructions or cycles in the golden run
    space: int
    faults: int
    experiments: int
    outcomes: Counts
    areas: list[Group]
    places: list[Group]  # variables, functions' code, registers, and the rest of each area
    functions: list[Group]  # that ran when the fault struck: one for each function and area
    lines: list[Group]  # the same by source line, across areas; the name is the function's
    detectors: list[Group]  # by the id of the violation
    strips: list[Strip]  # the places with the most failures, and then all the others as one
    tells_diverged: bool = True  # if not, those are among `not-manifested`
    unjudged: dict[str, int] = field(default_factory=dict)  # by cause; no part of `faults`


@dataclass(frozen=True)
class HuntSummary:
    name: str
    verdict: str
    depth: int
    states: int
    findings: list[Group]  # by id, with `outcomes` of {"points": N} and `rows` of {"finding": N}
    doubts: list[str]


@dataclass(frozen=True)
class RealDevice:
    """Only for the reader: nothing is ever reached by these."""

    target: str
    power: str
    has_blind_spot: bool = False  # in any of its runs


@dataclass(frozen=True)
class Summary:
    campaign: str  # its file's name
    firmware: str
    sha256: str
    chip: str
    seed: int
    until: str
    instructions: int  # of the golden run
    cycles: int
    judged_by: str  # such as "its outputs"
    seconds: float  # of work, over all the times that it was run
    tables: list[TableSummary]
    hunts: list[HuntSummary] = field(default_factory=list)
    limits: list["Limit"] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    device: RealDevice | None = None  # None: the simulator
    supply: str | None = None
    nv: list[tuple[int, int]] = field(default_factory=list)  # each with its start and size


@dataclass(frozen=True)
class Limit:
    """One of the file's limits, and how the campaign did by it."""

    table: str | None  # None for the whole campaign
    outcome: str
    most: str  # as it was written
    found: str
    holds: bool
    is_undecided: bool = False  # it lies within the interval of a sample, and so does not hold
