"""Campaigns on Dask, with a scheduler and workers that the tests start on loopback."""

import json
import socket
import subprocess
import sys
import time

import pytest

from tests.campaign.projects import ENVIRONMENT, Project
from wringerx.campaign import cluster

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

LOOPBACK = "127.0.0.1"
# A scheduler needs no wringerx, and a worker that lacks it must be told apart.
NO_WRINGERX = "import sys; sys.modules['wringerx'] = None"
DIE_IN_THE_SECOND_CHUNK = """
import os, signal
from wringerx.campaign.engine import Engine
run, chunks = Engine.run, []
def dying(engine, chunk):
    chunks.append(chunk)
    return os.kill(os.getpid(), signal.SIGKILL) if chunks[1:] else run(engine, chunk)
Engine.run = dying
"""
KILL_THE_SCHEDULER = """
import os, signal
from wringerx.campaign.store import Store
add = Store.add
Store.add = lambda *arguments: (add(*arguments), os.kill({pid}, signal.SIGKILL))
"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Dask:
    """Its processes run in a folder that has none of the campaign's files."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def _start(self, role, prelude, *arguments):
        program = f"{prelude}\nfrom distributed.cli.dask_{role} import main\nmain()"
        local = ("--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0")
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            command = [sys.executable, "-c", program, *local, *arguments]
            process = subprocess.Popen(command, cwd=self.folder, env=ENVIRONMENT, stderr=log)
        self.processes.append(process)
        return process

    def kill_all_but(self, count):
        while len(self.processes) > count:
            (process := self.processes.pop()).kill()
            process.wait()

    def start_scheduler(self):
        (file := self.folder / "scheduler.json").unlink(missing_ok=True)
        self._start("scheduler", NO_WRINGERX, "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("\n}"))
        self.address = json.loads(file.read_text())["address"]

    def start_workers(self, *preludes):
        flags = ("--no-nanny", "--nthreads", "1", "--local-directory", self.folder)
        workers = [self._start("worker", prelude, self.address, *flags) for prelude in preludes]
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(len(workers), timeout=120)
        return workers


@pytest.fixture(scope="module")
def lasting_dask(tmp_path_factory):
    dask = Dask(tmp_path_factory.mktemp("dask"))
    yield dask
    dask.kill_all_but(0)


@pytest.fixture
def dask(lasting_dask):
    """With no workers. The scheduler serves the next test too, unless this one kills it."""
    dask = lasting_dask
    if not dask.processes or dask.processes[0].poll() is not None:
        dask.kill_all_but(0)
        dask.start_scheduler()
    else:
        dask.kill_all_but(1)
        with distributed.Client(dask.address, set_as_default=False) as client:
            wait_for(lambda: not client.nthreads())
    return dask


@pytest.fixture
def project(tmp_path):
    return Project.at(tmp_path)


@pytest.fixture(scope="module")
def on_threads(tmp_path_factory):
    project = Project.at(tmp_path_factory.mktemp("threads"))
    project.run()
    return project.result()


def test_a_worker_that_dies_loses_nothing(dask, project, on_threads):
    doomed, _ = dask.start_workers(DIE_IN_THE_SECOND_CHUNK, "")
    assert project.run("--scheduler", dask.address)[0] == 0
    assert doomed.wait(60) == -9
    assert project.result() == on_threads


@pytest.mark.parametrize(
    ("prelude", "message"),
    [
        (NO_WRINGERX, "a Dask worker has no wringerx"),
        (
            "import wringerx.version as v; v.__version__ = '0.0.0'",
            "a Dask worker has wringerx 0.0.0",
        ),
    ],
)
def test_a_worker_must_have_the_same_wringerx(dask, project, prelude, message):
    dask.start_workers(prelude)
    code, report = project.run("--scheduler", dask.address)
    assert code == 3 and message in report["error"]
    assert project.sql("SELECT count(*) FROM chunks") == [(0,)]


def test_it_does_not_wait_for_workers_for_ever(dask, project, monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_WITHOUT_WORKERS", 0)
    code, report = project.run("--scheduler", dask.address)
    assert code == 3 and "has had no worker" in report["error"]


def test_no_store_is_made_without_a_scheduler(project, monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:
        deaf.bind((LOOPBACK, 0))
        address = f"{LOOPBACK}:{deaf.getsockname()[1]}"
        for given, code, message in (
            (address, 3, "cannot reach a Dask scheduler"),
            (f"nonsense://{address}", 2, "is not an address"),
            ("", 2, "is not an address"),
        ):
            ended, report = project.run("--scheduler", given)
            assert ended == code and message in report["error"]
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "wringerx[dask]" in project.run("--scheduler", address)[1]["error"]
    assert not (project.folder / "c.db").exists()


def test_what_a_lost_scheduler_settled_is_kept(dask, project, on_threads):
    dask.start_workers("")
    prelude = KILL_THE_SCHEDULER.format(pid=dask.processes[0].pid)
    ended = project.run_apart(prelude, "--scheduler", dask.address)
    assert ended.returncode == 3 and "lost the Dask scheduler" in ended.stderr
    assert "Traceback" not in ended.stderr
    assert project.sql("SELECT count(*) > 0 FROM chunks") == [(1,)]
    project.run()
    assert project.result() == on_threads
