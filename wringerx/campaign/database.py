"""The SQLite file under a store: its schema, its lock, and what its errors mean."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wringerx.errors import InputError
from wringerx.userfiles import peek

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"WRXC", "big")

_SECONDS_TO_WAIT = 1.0  # for a reader to be done

_SCHEMA = """
CREATE TABLE documents (name TEXT PRIMARY KEY, content BLOB NOT NULL, sha256 TEXT NOT NULL);
CREATE TABLE fault_tables (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, model TEXT NOT NULL, weight TEXT NOT NULL);
CREATE TABLE outcomes (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE places (id INTEGER PRIMARY KEY, name TEXT, area TEXT);
CREATE TABLE lines (id INTEGER PRIMARY KEY, function TEXT, file TEXT, line INTEGER);
CREATE TABLE detectors (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY, table_id INTEGER NOT NULL, experiments INTEGER NOT NULL,
    first_row INTEGER, last_row INTEGER, row_count INTEGER NOT NULL, faults INTEGER NOT NULL,
    seconds REAL NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE fault_rows (
    id INTEGER PRIMARY KEY, table_id INTEGER, site INTEGER, first_moment INTEGER,
    last_moment INTEGER, faults INTEGER, outcome_id INTEGER, detector_code INTEGER,
    place_id INTEGER, line_id INTEGER, detector_id INTEGER, bit INTEGER, address INTEGER);
CREATE TABLE hunts (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, verdict TEXT NOT NULL, bounds TEXT NOT NULL,
    seconds REAL NOT NULL);
CREATE TABLE findings (
    id INTEGER PRIMARY KEY, hunt_id INTEGER NOT NULL, violation TEXT NOT NULL,
    points INTEGER NOT NULL);
CREATE VIEW results AS SELECT
    r.id, t.name AS table_name, t.model, o.name AS outcome, r.faults, p.name AS place, p.area,
    r.address, r.bit, r.first_moment, r.last_moment, l.function, l.file, l.line,
    d.name AS detector
FROM fault_rows r
    JOIN fault_tables t ON t.id = r.table_id JOIN outcomes o ON o.id = r.outcome_id
    JOIN places p ON p.id = r.place_id JOIN lines l ON l.id = r.line_id
    JOIN detectors d ON d.id = r.detector_id
"""


def looks_like_a_store(path: Path) -> bool:
    return peek(path, 16) == b"SQLite format 3\0"


class Database:
    """One that is opened to write stays locked until it is closed, or the process ends."""

    def __init__(self, path: Path, to_write: bool) -> None:
        self.path = path
        if os.path.exists(path) and not os.path.isfile(path):
            raise InputError(f"{path} is not a campaign store, or even a regular file")
        if not to_write and not os.path.exists(path):
            raise InputError(f"cannot read {path}: No such file or directory")
        with self.explained():
            if to_write:
                path.parent.mkdir(parents=True, exist_ok=True)
            # Even a reader may have to undo the last transaction of a run that was killed.
            uri = f"{path.absolute().as_uri()}?mode={'rwc' if to_write else 'rw'}"
            self.sql = sqlite3.connect(uri, _SECONDS_TO_WAIT, isolation_level=None, uri=True)
            try:
                self.is_empty = self._admit(to_write)
            except BaseException:
                self.sql.close()
                raise

    def _admit(self, to_write: bool) -> bool:
        self.sql.execute("BEGIN EXCLUSIVE" if to_write else "BEGIN")
        application, version = self._pragma("application_id"), self._pragma("user_version")
        is_empty = to_write and not self.path.stat().st_size
        if not is_empty and application != APPLICATION_ID:
            raise self._foreign()
        if version > FORMAT:
            raise InputError(
                f"{self.path} has format {version}, and this wringerx reads up to {FORMAT}",
                "update wringerx",
            )
        if to_write:
            self.sql.execute("PRAGMA locking_mode = EXCLUSIVE")
            self.sql.execute("ROLLBACK")
        return is_empty

    def _pragma(self, name: str) -> int:
        return int(self.sql.execute(f"PRAGMA {name}").fetchone()[0])

    def close(self) -> None:
        self.sql.close()

    def lay_out(self) -> None:
        """Within a transaction. What it had is dropped."""
        for statement in _SCHEMA.split(";"):
            _, kind, name, *_ = statement.split()
            self.sql.execute(f"DROP {kind} IF EXISTS {name}")
            self.sql.execute(statement)
        self.sql.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        self.sql.execute(f"PRAGMA user_version = {FORMAT}")

    def check(self) -> None:
        with self.explained():
            (verdict,) = self.sql.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise self.damaged(verdict.splitlines()[-1])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.explained():
            self.sql.execute("BEGIN")
            try:
                yield
                self.sql.execute("COMMIT")
            except BaseException:
                with suppress(sqlite3.Error):  # Then the next to open it undoes it.
                    self.sql.rollback()
                raise

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._explanation(error) from None
        except OSError as error:
            raise InputError(f"cannot use {self.path}: {error.strerror}") from None

    def _explanation(self, error: sqlite3.Error) -> InputError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return InputError(
                f"{self.path} is in use by another run, or another program",
                "wait for that to end, or use another store",
            )
        if code == sqlite3.SQLITE_NOTADB:
            return self._foreign()
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return InputError(
                f"cannot write {self.path}: the disk is full, over a quota or failing ({error})",
                "what was stored is kept; make room, and run the same command to go on",
            )
        if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
            return InputError(
                f"cannot use {self.path}: {error}", "check its permissions, and its folder's"
            )
        return self.damaged(str(error))

    def _foreign(self) -> InputError:
        return InputError(
            f"{self.path} is not a campaign store",
            "`wringerx campaign run` makes them, where --db says, and overwrites no other file",
        )

    def damaged(self, cause: str) -> InputError:
        return InputError(
            f"the store {self.path} is damaged: {cause}",
            "delete it or use another --db, and run the campaign again",
        )
