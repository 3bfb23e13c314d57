"""Runs searches one at a time: beside the hot path when live, in line for recordings."""

from concurrent.futures import Future, ThreadPoolExecutor

from pose3d_ros.capture.prefetch import step_back
from pose3d_ros.skeleton import Array
from pose3d_ros.vision.finder import Finder, Search, finder_models


class Scout:
    """Owns the finders and the one thread that makes and runs them."""

    def __init__(self, backend: str, background: bool) -> None:
        self._background = background
        self._thread = ThreadPoolExecutor(1, "pose3d-finder", step_back if background else None)
        self.models = finder_models()
        self._finders = {each: self._thread.submit(Finder, each, backend) for each in self.models}
        self._running: tuple[Search, Future[Array]] | None = None

    def wait_until_loaded(self) -> None:
        """Raises if a finder can't be loaded."""
        for finder in self._finders.values():
            finder.result()

    @property
    def idle(self) -> bool:
        """Whether `start` may be called."""
        return self._running is None

    def start(self, search: Search) -> None:
        """Begin a search."""
        self._running = search, self._thread.submit(self._finders[search.model].result(), search)

    def collect(self) -> tuple[Search, Array] | None:
        """A finished search and its boxes."""
        if self._running is None or (self._background and not self._running[1].done()):
            return None
        (search, boxes), self._running = self._running, None
        return search, boxes.result()

    def close(self) -> None:
        """End the thread."""
        self._thread.shutdown(cancel_futures=True)
