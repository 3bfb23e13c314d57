"""Reads ahead on a thread of low priority, so that decoding fills the gaps between inferences."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
_AHEAD = 4


def step_back() -> None:
    """Lower the calling thread's priority."""
    thread = threading.get_native_id()
    os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, thread) + 6)


def prefetched(items: Iterable[T]) -> Iterator[T]:
    """The same items, none of which may be None."""
    source = iter(items)
    with ThreadPoolExecutor(1, "pose3d-reader", step_back) as thread:
        waiting = deque(thread.submit(next, source, None) for _ in range(_AHEAD))
        while (item := waiting.popleft().result()) is not None:
            waiting.append(thread.submit(next, source, None))
            yield item
