"""Runs searches one at a time: beside the hot path when live, in line for recordings."""

from concurrent.futures import Future, ThreadPoolExecutor

from pose3d_ros.capture.prefetch import step_back
from pose3d_ros.skeleton import Array
from pose3d_ros.vision.finder import Finder, Search


class Scout:
    """Owns the finder and the one thread that makes and runs it."""

    def __init__(self, backend: str, background: bool) -> None:
        self._background = background
        self._thread = ThreadPoolExecutor(1, "pose3d-finder", step_back if background else None)
        self._finder = self._thread.submit(Finder, backend)
        self._running: tuple[Search, Future[Array]] | None = None

    def wait_until_loaded(self) -> None:
        """Raises if the finder can't be loaded."""
        self._finder.result()

    @property
    def idle(self) -> bool:
        """Whether `start` may be called."""
        return self._running is None

    def start(self, search: Search) -> None:
        """Begin a search."""
        self._running = search, self._thread.submit(self._finder.result(), search)

    def collect(self) -> tuple[Search, Array] | None:
        """A finished search and its boxes."""
        if self._running is None or (self._background and not self._running[1].done()):
            return None
        (search, boxes), self._running = self._running, None
        return search, boxes.result()

    def close(self) -> None:
        """End the thread."""
        self._thread.shutdown(cancel_futures=True)
