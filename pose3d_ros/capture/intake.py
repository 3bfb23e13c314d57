"""Cameras' messages in, decoded sets out. Topics and bags share it, so it imports no ROS."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from pose3d_ros.capture.clocks import Clocks
from pose3d_ros.capture.encodings import decode_message
from pose3d_ros.capture.frames import Frame, FrameSet
from pose3d_ros.capture.synchroniser import Arrival, Batch, Synchroniser
from pose3d_ros.errors import InputError
from pose3d_ros.lens import Lens

_COMPLAINT_PERIOD = 30.0
_log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass
class Feed:
    """What one camera has delivered."""

    name: str
    frame_id: str = ""
    received: int = 0
    used: int = 0
    arrival: float = -math.inf
    used_at: float = -math.inf
    problem: str = ""
    """Why its last frame was dropped; empty if it wasn't."""
    complained_at: float = -math.inf


def seconds(stamp: Any) -> float:
    """Of a `builtin_interfaces/Time`."""
    return stamp.sec + stamp.nanosec * 1e-9


def lens_of(info: Any, rectified: bool) -> Lens | None:
    """From a `sensor_msgs/CameraInfo`; None unless it is real and for the whole image."""
    size = (info.width, info.height)
    if info.roi.width not in (0, info.width) or min(size) < 1:
        return None
    if rectified:
        return Lens.from_calibration(size, np.reshape(info.p, (3, 4))[:, :3], np.zeros(0), False)
    fisheye = info.distortion_model in ("equidistant", "fisheye")
    return Lens.from_calibration(size, np.array(info.k), np.array(info.d), fisheye)


class Intake:
    """`add` and `take` are cheap; `decode` is not, and touches nothing that they do."""

    def __init__(self, names: Sequence[str], deadline: float = 0.05) -> None:
        self.feeds = [Feed(name) for name in names]
        self.clocks = Clocks(names)
        self._deadline = deadline
        self.synchroniser = Synchroniser(len(names), deadline)

    def add(self, camera: int, message: Any, arrival: float) -> None:
        """Take in any message that has a header."""
        feed, restarts = self.feeds[camera], self.clocks.restarts
        feed.received, feed.arrival = feed.received + 1, arrival
        feed.frame_id = message.header.frame_id
        stamp = self.clocks.place(camera, seconds(message.header.stamp), arrival)
        if self.clocks.restarts != restarts:
            self.synchroniser = Synchroniser(len(self.feeds), self._deadline)
        if stamp is None:
            feed.problem = "its stamps don't rise steadily"
        else:
            self.synchroniser.add(
                camera, Arrival(stamp, arrival, message, self.clocks.lateness(camera))
            )

    def decode(
        self, batch: Batch, read: Callable[[float, Any], T]
    ) -> tuple[float, tuple[T | None, ...]]:
        """The set's stamp and what `read` makes of each message; None where it refuses one."""
        items: list[T | None] = [None] * len(self.feeds)
        for camera, (feed, item) in enumerate(zip(self.feeds, batch.arrivals, strict=True)):
            if item is None:
                continue
            try:
                items[camera] = read(item.stamp - item.lateness, item.message)
                feed.used, feed.used_at, feed.problem = feed.used + 1, item.arrival, ""
            except InputError as error:
                feed.problem = str(error)
                if item.arrival - feed.complained_at > _COMPLAINT_PERIOD:
                    feed.complained_at = item.arrival
                    _log.warning("%s: dropping frames: %s", feed.name, error)
        return batch.lead.stamp, tuple(items)

    def frames(self, batch: Batch) -> FrameSet:
        """`decode` for images."""
        return FrameSet(
            *self.decode(batch, lambda stamp, message: Frame(stamp, decode_message(message)))
        )
