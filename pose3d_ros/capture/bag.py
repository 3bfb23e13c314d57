"""A rosbag2, MCAP or SQLite, read as frame sets with no ROS installed."""

import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pose3d_ros.capture import discovery
from pose3d_ros.capture.bag_files import BagFile, open_files
from pose3d_ros.capture.frames import FrameSet
from pose3d_ros.capture.intake import Intake, lens_of
from pose3d_ros.errors import InputError
from pose3d_ros.lens import Lens
from pose3d_ros.limits import check_camera_count

_log = logging.getLogger(__name__)


class BagSets:
    """The bag's cameras, grouped as the node would have grouped them with time to spare."""

    def __init__(self, path: Path, topics: Sequence[str] = ()) -> None:
        """With no `topics`, the colour cameras are found by name."""
        self._path = path
        self._files: list[BagFile] = open_files(path)
        types = {topic: kind for file in self._files for topic, kind in file.types.items()}
        images = [t for t, kind in types.items() if kind in (discovery.IMAGE, discovery.COMPRESSED)]
        self.names = ["/" + t.lstrip("/") for t in topics] or discovery.choose_cameras(types)
        if not self.names or not set(self.names) <= set(images):
            wanted = ", ".join(name for name in self.names if name not in images) or "colour camera"
            raise InputError(
                f"{path} has no {wanted}; its image topics: {', '.join(images) or 'none'}"
            )
        check_camera_count(len(self.names))
        _log.info("cameras: %s", ", ".join(self.names))
        self.length = 0
        self.lenses: dict[int, Lens] = {}
        """From the `CameraInfo` that has been read so far."""

    def __iter__(self) -> Iterator[FrameSet]:
        intake, count = Intake(self.names), 0
        for frames in self._sets(intake):
            if any(frames.frames):
                count += 1
                yield frames
        if not count:
            problems = "; ".join(
                f"{feed.name}: {feed.problem or 'no messages'}" for feed in intake.feeds
            )
            raise InputError(f"{self._path} holds no usable frame ({problems})")

    def _sets(self, intake: Intake) -> Iterator[FrameSet]:
        def ready(until: float) -> Iterator[FrameSet]:
            while (deadline := intake.synchroniser.next_deadline()) < until:
                if batch := intake.synchroniser.take(deadline):
                    yield intake.frames(batch)

        infos = [discovery.info_topic(name) for name in self.names]
        for file in self._files:
            for topic, arrival, message in file.messages({*self.names, *infos}):
                yield from ready(arrival)
                if topic in self.names:
                    intake.add(self.names.index(topic), message, arrival)
                    if batch := intake.synchroniser.take(arrival):
                        yield intake.frames(batch)
                elif infos.count(topic) == 1:
                    self._read_lens(infos.index(topic), message)
        yield from ready(math.inf)

    def _read_lens(self, camera: int, info: Any) -> None:
        rectified = discovery.is_rectified(self.names[camera])
        if hasattr(info, "k") and (lens := lens_of(info, rectified)):
            self.lenses[camera] = lens
