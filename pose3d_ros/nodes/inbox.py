"""Where the executor's thread leaves messages for the worker's."""

import threading
import time
from collections.abc import Sequence
from typing import Any

from pose3d_ros.capture.intake import Intake
from pose3d_ros.capture.synchroniser import Batch
from pose3d_ros.lens import Lens

_EPOCH = time.time() - time.monotonic()


def now() -> float:
    """Wall time that never steps."""
    return _EPOCH + time.monotonic()


class Inbox:
    """A new list of cameras brings a new `intake`, by which the worker notices."""

    def __init__(self, deadline: float) -> None:
        self._deadline, self._changed, self._closed = deadline, threading.Condition(), False
        self.lenses: dict[str, Lens] = {}
        """From `CameraInfo`, by camera."""
        self.set_cameras([])

    def set_cameras(self, names: Sequence[str]) -> None:
        """Drops the messages that are waiting."""
        with self._changed:
            self._index = {name: index for index, name in enumerate(names)}
            self.intake = Intake(names, self._deadline)

    def put(self, name: str, message: Any) -> None:
        """A subscription's callback."""
        with self._changed:
            if name in self._index:
                self.intake.add(self._index[name], message, now())
                self._changed.notify()

    def take(self) -> tuple[Intake, Batch] | None:
        """Waits for the next set; None once closed."""
        with self._changed:
            while not self._closed:
                wait = 1.0
                if self.intake.feeds:
                    if batch := self.intake.synchroniser.take(now()):
                        return self.intake, batch
                    wait = min(self.intake.synchroniser.next_deadline() - now(), wait)
                self._changed.wait(max(wait, 0.001))
        return None

    def close(self) -> None:
        """Ends `take`."""
        with self._changed:
            self._closed = True
            self._changed.notify()
