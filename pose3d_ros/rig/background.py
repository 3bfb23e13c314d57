"""A process of low priority to solve rigs in, so that they don't hold the caller's interpreter."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

_NICENESS = 3
"""On a machine that the networks fill, any nicer would put the lock off by many seconds."""


def _prepare() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(_NICENESS)
    threading.Thread(target=end_with_parent, daemon=True).start()


class SolverProcess(Executor):
    """Starts at the first job, and again after it has been killed."""

    def __init__(self) -> None:
        self._pool = self._new_pool()

    @staticmethod
    def _new_pool() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            return self._pool.submit(fn, *args, **kwargs)
        except BrokenProcessPool:
            self._pool = self._new_pool()
            return self._pool.submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Ends a solve that is under way."""
        # Python has `terminate_workers` only from 3.14.
        for process in (self._pool._processes or {}).values():
            process.terminate()
        self._pool.shutdown(wait, cancel_futures=cancel_futures)
