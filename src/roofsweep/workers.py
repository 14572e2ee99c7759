"""Spreading work over processes that end quietly on Ctrl-C."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import Pipe, get_context, parent_process
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any, Self, TypeVar

from roofsweep.errors import RoofsweepError

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

_KILLED = "A process of roofsweep crashed or was killed. Run the command again."

_work: Callable[[Any], None]  # set in each worker


def in_parallel(
    work: Callable[[ItemT], None], items: Sequence[ItemT], workers: int, start: Callable[[], None] | None = None
) -> None:
    """The workers are forks, so `work` finds all that this process has loaded. Each calls `start` first."""
    if workers < 2 or len(items) < 2:
        for item in items:
            work(item)
        return
    pool = ProcessPoolExecutor(min(workers, len(items)), get_context("fork"), _start_worker, (work, start))
    try:
        for future in [pool.submit(_until_interrupted, item) for item in items]:
            future.result()
    except BrokenProcessPool:
        raise RoofsweepError(_KILLED) from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def meanwhile(work: Callable[[ItemT], None], items: Sequence[ItemT], start: Callable[[], None]) -> Iterator[None]:
    """One worker takes the items in turn while the block runs. It needs no thread here, so the block may fork."""
    in_turn = partial(in_parallel, work, workers=1)
    with Standby(partial(_start_worker, in_turn, start)) as worker:
        worker.begin(_until_interrupted, items)
        yield
        worker.result()


def _start_worker(work: Callable[[Any], None], start: Callable[[], None] | None) -> None:
    global _work
    _work = work
    # Ctrl-C reaches the workers too. Under the system's handler, one that is idle ends without a traceback.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is in a shell's background job
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    Thread(target=_end_with_parent, daemon=True).start()
    if start:
        start()


def _end_with_parent() -> None:
    """Or a worker whose parent was killed would wait for work for ever."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _until_interrupted(item: object) -> None:
    """A busy worker removes its half-written file first, and then ends rather than take the next item."""
    idle = signal.getsignal(signal.SIGINT)
    if idle != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        _work(item)
    except KeyboardInterrupt:
        os._exit(128 + signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, idle)


class Standby:
    """A forked process that runs `preparations` while this one is busy, and then takes calls from it.

    Once a call is waiting, it finishes the preparation in hand and leaves out the rest.
    """

    def __init__(self, *preparations: Callable[[], object]) -> None:
        self._pipe, its_end = Pipe()
        self._was_called = False
        self._process = get_context("fork").Process(target=self._serve, args=(preparations, its_end))
        self._process.start()
        its_end.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        if not self._was_called:
            self._process.kill()
        self._process.join()

    def call(self, function: Callable[[ItemT], ResultT], argument: ItemT) -> ResultT:
        self.begin(function, argument)
        result: ResultT = self.result()
        return result

    def begin(self, function: Callable[[ItemT], object], argument: ItemT) -> None:
        self._was_called = True
        with suppress(ConnectionError):  # `result` reports it
            self._pipe.send((function, argument))

    def result(self) -> Any:
        try:
            result = self._pipe.recv()
        except (EOFError, ConnectionError):
            raise RoofsweepError(_KILLED) from None
        if isinstance(result, Exception):
            raise result
        return result

    def _serve(self, preparations: Sequence[Callable[[], object]], pipe: Connection) -> None:
        """It ends when the caller's end of the pipe closes, even if the caller was killed."""
        self._pipe.close()
        with suppress(EOFError, ConnectionError, KeyboardInterrupt):
            for prepare in preparations:
                prepare()
                if pipe.poll():
                    break
            while True:
                function, argument = pipe.recv()
                try:
                    result = function(argument)
                except (RoofsweepError, OSError) as error:
                    result = error
                pipe.send(result)
