"""A campaign's inputs and results in one file. docs/campaigns.md has the schema."""

import hashlib
import itertools
import json
import math
import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import msgspec

from wringerx.campaign.database import Database
from wringerx.campaign.faults import OUTCOMES, Row, as_rows
from wringerx.campaign.inputs import Inputs, Recipe
from wringerx.campaign.summary import Group, HuntSummary, RealDevice, Summary
from wringerx.errors import InputError
from wringerx.session.playback import Playback

T = TypeVar("T")

_ROW = "id, table_id, site, first_moment, last_moment, faults, outcome_id, detector_code"
_NAMES = {"places": "name, area", "lines": "function, file, line", "detectors": "name"}

Name = tuple[Any, ...]  # the columns of one of `_NAMES`


class Batch(NamedTuple):
    """A settled chunk. A row has a `Row`'s fields; then where its place, line and detector are in
    the lists of `names`; and then its bit and address."""

    chunk: int
    table: int
    experiments: int
    rows: list[tuple[Any, ...]]
    names: tuple[list[Name], list[Name], list[Name]]


@dataclass(frozen=True)
class Plan:
    """What the engine made of the inputs. Results by two plans are never mixed."""

    build: str
    engine: int
    chunks: int
    digest: str  # of the golden run and the chunks


@dataclass(frozen=True)
class DeviceNotes:
    """Of the real device that faults last ran on."""

    device: RealDevice
    warnings: list[str]


@dataclass(frozen=True)
class StoredHunt:
    summary: HuntSummary
    warnings: list[str]
    instructions: int  # of its steady run
    cycles: int


@dataclass(frozen=True)
class StoredFinding:
    hunt: int
    violation: str
    boot: int
    cycle: int
    points: int
    playback: Playback


class Store:
    def __init__(self, path: Path, to_write: bool = False) -> None:
        self.path, self._file = path, Database(path, to_write)
        self._sql = self._file.sql
        self._ids: dict[str, dict[Name, int]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def is_empty(self) -> bool:
        return self._file.is_empty

    def check(self) -> None:
        self._file.check()

    def begin(self, inputs: Inputs, plan: Plan, warnings: Sequence[str] = ()) -> None:
        """In place of all that it held. The warnings are for its summary."""
        outcomes = (*OUTCOMES, *["unjudged"] * inputs.recipe.is_for_device)
        with self._file.transaction():
            self._file.lay_out()
            self._put("recipe", inputs.recipe)
            self._put("plan", plan)
            self._put("warnings", warnings)
            self._put("files", list(inputs.files))
            self._put("elf", inputs.elf)
            for number, data in enumerate(inputs.files.values()):
                self._put(f"file {number}", data)
            self._sql.executemany("INSERT INTO outcomes VALUES (?, ?)", enumerate(outcomes))
            self._sql.executemany(
                "INSERT INTO fault_tables VALUES (?, ?, ?, ?)",
                ((n, t.name, t.model, t.weight) for n, t in enumerate(inputs.recipe.tables)),
            )
        if not self.is_empty:
            with self._file.explained():
                self._sql.execute("VACUUM")
        self._file.is_empty, self._ids = False, {}

    def set_aside(self) -> Path:
        """Copies it to a name that is free."""
        names = (self.path.with_stem(f"{self.path.stem}.old-{n}") for n in itertools.count(1))
        copy = next(name for name in names if not os.path.lexists(name))
        self._query("VACUUM INTO CAST(? AS TEXT)", os.fsencode(copy.absolute()))
        return copy

    def recipe(self) -> Recipe:
        return self._get("recipe", Recipe)

    def plan(self) -> Plan:
        return self._get("plan", Plan)

    def warnings(self) -> list[str]:
        return self._get("warnings", list[str]) if self._has("warnings") else []

    def inputs(self) -> Inputs:
        names = self._get("files", list[str])
        files = {name: self._bytes(f"file {number}") for number, name in enumerate(names)}
        return Inputs(self.recipe(), self._bytes("elf"), files)

    def settled_chunks(self) -> set[int]:
        return {number for (number,) in self._query("SELECT id FROM chunks")}

    def add(self, batch: Batch, seconds: float) -> None:
        ids, faults = [row[0] for row in batch.rows], sum(row[5] for row in batch.rows)
        span = (min(ids, default=None), max(ids, default=None))
        head = batch.chunk, batch.table, batch.experiments, *span, len(ids), faults, float(seconds)
        checksum = _checksum(head, sorted(row[:8] for row in batch.rows))
        with self._file.transaction():
            self._sql.execute(f"INSERT INTO chunks VALUES ({'?, ' * 8}?)", (*head, checksum))
            places, lines, detectors = map(self._ids_of, _NAMES, batch.names)
            self._sql.executemany(
                f"INSERT INTO fault_rows VALUES ({', '.join('?' * 13)})",
                [
                    (*r[:8], places[r[8]], lines[r[9]], detectors[r[10]], r[11], r[12])
                    for r in batch.rows
                ],
            )

    def _ids_of(self, table: str, names: Sequence[Name]) -> list[int]:
        if table not in self._ids:
            stored = self._query(f"SELECT id, {_NAMES[table]} FROM {table}")
            self._ids[table] = {row[1:]: row[0] for row in stored}
        known, ids = self._ids[table], []
        for name in (tuple(map(_storable, name)) for name in names):
            if name not in known:
                marks = ", ?" * len(name)
                self._sql.execute(f"INSERT INTO {table} VALUES (?{marks})", (len(known), *name))
                known[name] = len(known)
            ids.append(known[name])
        return ids

    def experiments(self, table: int) -> int:
        query = "SELECT ifnull(sum(experiments), 0) FROM chunks WHERE table_id = ?"
        return int(self._query(query, table)[0][0])

    def row_count(self) -> int:
        return int(self._query("SELECT total(row_count) FROM chunks")[0][0])

    def seconds(self) -> float:
        query = "SELECT total(seconds) + (SELECT total(seconds) FROM hunts) FROM chunks"
        if not 0 <= (seconds := self._query(query)[0][0] or 0.0) < math.inf:
            raise self._file.damaged(f"its work has taken {seconds} s")
        return float(seconds)

    def pages_of_rows(self, table: int) -> Iterator[list[Row]]:
        """By id. A chunk that has changed is an error, and so is one that is in no table."""
        others = ", ".join(str(n) for n in range(len(self.recipe().tables)) if n != table)
        chunks = f"SELECT * FROM chunks WHERE table_id NOT IN ({others}) ORDER BY id"
        query = f"SELECT {_ROW} FROM fault_rows WHERE id BETWEEN ? AND ? ORDER BY id"
        for *head, checksum in self._query(chunks):
            number, _, _, first, last, *_ = head
            rows = self._query(query, first, last)
            if _checksum(head, rows) != checksum:
                raise self._file.damaged(f"the rows of chunk {number} are not as they were stored")
            if rows:
                yield as_rows(rows)

    def row(self, id: int) -> Row | None:
        found = self._query(f"SELECT {_ROW} FROM fault_rows WHERE id = ?", id)
        return Row._make(found[0]) if found else None

    def names_of(self, row: int) -> dict[str, Any] | None:
        columns = ("place", "area", "address", "bit", "file", "line")
        found = self._query(f"SELECT {', '.join(columns)} FROM results WHERE id = ?", row)
        return dict(zip(columns, found[0], strict=True)) if found else None

    def losses(self) -> list[int]:
        """The chunks in whose runs a real device was lost, once for each time."""
        return self._get("losses", list[int]) if self._has("losses") else []

    def note_loss(self, chunk: int) -> None:
        with self._file.transaction():
            self._put("losses", [*self.losses(), chunk])

    def device_notes(self) -> DeviceNotes | None:
        return self._get("device", DeviceNotes) if self._has("device") else None

    def note_device(self, notes: DeviceNotes) -> None:
        with self._file.transaction():
            self._put("device", notes)

    def hunt_bounds(self) -> dict[int, str]:
        """Of the hunts that are done."""
        return dict(self._query("SELECT id, bounds FROM hunts"))

    def add_hunt(
        self,
        number: int,
        bounds: str,
        hunt: StoredHunt,
        findings: Sequence[StoredFinding],
        seconds: float,
    ) -> None:
        """In place of any earlier result of it. Its summary gets the findings, with their ids."""
        with self._file.transaction():
            self._sql.execute(
                "DELETE FROM documents WHERE name = 'summary' "
                "OR name IN (SELECT 'finding ' || id FROM findings WHERE hunt_id = ?)",
                (number,),
            )
            self._sql.execute("DELETE FROM findings WHERE hunt_id = ?", (number,))
            groups = []
            for finding in findings:
                id = self._sql.execute(
                    "INSERT INTO findings VALUES (NULL, ?, ?, ?)",
                    (number, _storable(finding.violation), finding.points),
                ).lastrowid
                assert id is not None
                self._put(f"finding {id}", finding)
                groups.append(Group(finding.violation, {"points": finding.points}, {"finding": id}))
            summary = replace(hunt.summary, findings=groups)
            self._put(f"hunt {number}", replace(hunt, summary=summary))
            self._sql.execute(
                "REPLACE INTO hunts VALUES (?, ?, ?, ?, ?)",
                (number, _storable(summary.name), summary.verdict, bounds, seconds),
            )

    def hunt(self, number: int) -> StoredHunt:
        return self._get(f"hunt {number}", StoredHunt)

    def finding(self, id: int) -> StoredFinding | None:
        return self._get(f"finding {id}", StoredFinding) if self._has(f"finding {id}") else None

    @property
    def is_finished(self) -> bool:
        return self._has("summary")

    def finish(self, summary: Summary) -> None:
        with self._file.transaction():
            self._put("summary", summary)

    def summary(self) -> Summary:
        if not self.is_finished:
            done, chunks = len(self.settled_chunks()), self.plan().chunks
            raise InputError(
                f"the campaign in {self.path} is not finished: "
                f"it has {done:,} of its {chunks:,} chunks",
                "`wringerx campaign run` goes on with it",
            )
        return self._get("summary", Summary)

    def _query(self, query: str, *values: object) -> list[Any]:
        with self._file.explained():
            return self._sql.execute(query, values).fetchall()

    def _has(self, name: str) -> bool:
        return bool(self._query("SELECT 1 FROM documents WHERE name = ?", name))

    def _put(self, name: str, value: object) -> None:
        """Bytes as they are, and all else as JSON."""
        content = value if isinstance(value, bytes) else json.dumps(value, default=_fields)
        digest = hashlib.sha256(content.encode() if isinstance(content, str) else content)
        query = "REPLACE INTO documents VALUES (?, ?, ?)"
        self._sql.execute(query, (name, content, digest.hexdigest()))

    def _bytes(self, name: str) -> bytes:
        query = "SELECT CAST(content AS BLOB), sha256 FROM documents WHERE name = ?"
        for content, digest in self._query(query, name):
            if hashlib.sha256(content or b"").hexdigest() == digest:
                return bytes(content)
        raise self._file.damaged(f"its `{name}` is missing or does not match its checksum")

    def _get(self, name: str, kind: type[T]) -> T:
        try:
            return msgspec.convert(json.loads(self._bytes(name)), kind)
        except (msgspec.ValidationError, ValueError) as error:
            raise self._file.damaged(f"its `{name}` cannot be read: {error}") from None


def _checksum(head: Sequence[object], rows: Sequence[object]) -> int:
    """SQLite checks the structure of its pages, and not the values in them."""
    return zlib.crc32(msgspec.msgpack.encode((head, rows)))


def _storable(value: object) -> object:
    """A file's name need not be valid Unicode, which SQLite's text must be."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def _fields(record: Any) -> dict[str, object]:
    """Unlike `asdict`, it copies nothing."""
    return {field.name: getattr(record, field.name) for field in fields(record)}
