"""Settles chunks on this machine's cores."""

import threading
from collections import deque
from collections.abc import Generator, Sequence
from queue import Empty, SimpleQueue

from wringerx.campaign.faults import Chunk
from wringerx.campaign.inputs import Inputs
from wringerx.campaign.store import Batch
from wringerx.campaign.worker import AnyEngine, engine_for, settle
from wringerx.search.graph import core_count

TICK_SECONDS = 0.1


class Threads:
    """The first of them works with `engine`, and the others make their own."""

    def __init__(self, engine: AnyEngine, inputs: Inputs, digest: str, jobs: int | None) -> None:
        self._first, self._inputs, self._digest = engine, inputs, digest
        self.count = jobs or core_count()
        self._engines: list[AnyEngine] = []
        self._waiting: deque[Chunk] = deque()
        self._done: SimpleQueue[Batch | BaseException] = SimpleQueue()
        # Bounds the results in memory, if the disk is slower than the threads.
        self._room = threading.Semaphore(2 * self.count)

    def settle(self, chunks: Sequence[Chunk]) -> Generator[Batch | None, None, None]:
        """In any order, with None now and then while there is no other news."""
        self._waiting.extend(chunks)
        threads = [
            threading.Thread(target=self._work, args=(None if n else self._first,), daemon=True)
            for n in range(min(self.count, len(chunks)))
        ]
        left = len(chunks)
        try:
            for thread in threads:
                thread.start()
            while left:
                try:
                    result = self._done.get(timeout=TICK_SECONDS)
                except Empty:
                    yield None
                    continue
                if isinstance(result, BaseException):
                    raise result
                left -= 1
                yield result
                self._room.release()
        finally:
            self._waiting.clear()
            self._room.release(self.count)
            if left:
                for engine in self._engines:
                    engine.cancel()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()

    def _work(self, engine: AnyEngine | None) -> None:
        try:
            if engine is None and not self._waiting:
                return
            engine = engine or engine_for(self._inputs, self._digest)
            self._engines.append(engine)
            while self._room.acquire() and (chunk := self._next()):
                if (batch := settle(engine, chunk)) is None:
                    return
                self._done.put(batch)
        except BaseException as error:
            self._done.put(error)

    def _next(self) -> Chunk | None:
        try:
            return self._waiting.popleft()
        except IndexError:
            return None
