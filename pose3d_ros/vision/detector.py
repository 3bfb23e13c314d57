"""The 2D stage: finds people now and then, and follows them in every frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pose3d_ros.capture.faults import BLANK, FROZEN, RepeatFilter, is_blank
from pose3d_ros.capture.frames import Frame, FrameSet
from pose3d_ros.geometry import norm
from pose3d_ros.runtime.engines import uses_gpu
from pose3d_ros.skeleton import Array
from pose3d_ros.views import View, ViewSet
from pose3d_ros.vision.admission import Admission
from pose3d_ros.vision.background import thumbnail
from pose3d_ros.vision.crops import Crop
from pose3d_ros.vision.keypoints import KeypointReader, Reading
from pose3d_ros.vision.rota import Rota
from pose3d_ros.vision.schedule import Budget, Schedule
from pose3d_ros.vision.scout import Scout
from pose3d_ros.vision.subjects import Subject, Subjects
from pose3d_ros.vision.weights import chosen_model

_GLANCE_PERIOD = 0.09
"""Seconds between looks at a camera's whole picture."""
_HINT_PERIOD = 0.3
_HINT_SHARPNESS, _HINT_MISS = 0.5, 0.1
"""A hinted crop holds its person if it is this sharp, and within this share of its side."""


@dataclass(frozen=True)
class Hint:
    """Where a person who is known in 3D should appear in a camera that doesn't see them."""

    camera: int
    person: int
    joints: Array
    """(17, 2) pixels."""


@dataclass
class _Watch:
    """All that is known of one camera."""

    subjects: Subjects
    admission: Admission
    schedule: Schedule
    glanced_at: float


class Detector:
    """Frame sets in, keypoints out. Make it and call it in one thread."""

    def __init__(
        self,
        model: str = "auto",
        backend: str = "auto",
        heads: Path | None = None,
        live: bool = False,
    ) -> None:
        """With `live`, searches run in the background; without, results are repeatable."""
        self.model = chosen_model(model, backend)
        self._scout = Scout(backend, background=live)
        if uses_gpu(backend):
            self._scout.wait_until_loaded()  # CUDA graphs are recorded one at a time
        self.reader = KeypointReader(self.model, backend, heads)
        self._scout.wait_until_loaded()
        self.forget()

    def forget(self) -> None:
        """Start afresh, as when the list of cameras changes."""
        self._repeats, self._rota = RepeatFilter(), Rota()
        self._budget = Budget(self._scout.models)
        self._watches: dict[int, _Watch] = {}
        self._blank: set[int] = set()
        self._hinted_at: dict[tuple[int, int], tuple[float, float]] = {}

    def fault(self, camera: int) -> str:
        """Why a camera that delivers frames counts as dead; empty if it doesn't."""
        return BLANK if camera in self._blank else FROZEN if camera in self._repeats.frozen else ""

    def __call__(
        self, frame_set: FrameSet, hints: Sequence[Hint] = (), spare: bool = False
    ) -> ViewSet:
        """A camera that is blank or frozen has no view. Nor, with `spare`, has one that rests."""
        frame_set = self._repeats(frame_set)
        frame_set = self._rota.thin(frame_set) if spare else frame_set
        frames = {c: f for c, f in enumerate(frame_set.frames) if f and self._glance(c, f)}
        self._budget.advance(frame_set.stamp)
        self._search(frames)
        views = self._follow(frames, self._due_hints(hints, frames, frame_set.stamp))
        view_set = ViewSet(frame_set.stamp, tuple(map(views.get, range(len(frame_set.frames)))))
        if spare:
            self._rota.note(view_set)
        return view_set

    def close(self) -> None:
        """Stop the background search."""
        self._scout.close()

    def _glance(self, camera: int, frame: Frame) -> bool:
        """Whether the camera has a picture."""
        watch = self._watches.get(camera)
        watch = watch if watch and watch.subjects.size == frame.image.size else None
        elapsed = abs(frame.stamp - watch.glanced_at) if watch else np.inf
        if watch and elapsed < _GLANCE_PERIOD and camera not in self._blank:
            watch.subjects.advance(frame.stamp)
            return True
        if is_blank(small := thumbnail(frame.image)):
            self._blank.add(camera)
            return False
        self._blank.discard(camera)
        if watch:
            watch.glanced_at = frame.stamp
            watch.subjects.advance(frame.stamp)
            watch.subjects.glance(small, elapsed)
            watch.schedule.glance(elapsed)
        else:
            subjects = Subjects(frame.image.size, frame.stamp, small)
            admission = Admission(subjects, self.reader)
            schedule = Schedule(camera, subjects, admission, self._scout.models)
            self._watches[camera] = _Watch(subjects, admission, schedule, frame.stamp)
        return True

    def _search(self, frames: dict[int, Frame]) -> None:
        while True:
            if finished := self._scout.collect():
                (search, boxes), count = finished, self.reader.count
                watch = self._watches.get(search.camera)
                if watch and watch.subjects.size == search.image.size:
                    final = search.model is self._scout.models[-1]
                    watch.schedule.end(watch.admission.take(search, boxes, final))
                self._budget.pay(search.model, self.reader.count - count)
            wishes = [
                (wish[:2], -camera)
                for camera in frames
                if (wish := self._watches[camera].schedule.wish())
                and self._budget.allows(wish[2], wish[0])
            ]
            if not self._scout.idle or not wishes:
                return
            camera = -max(wishes)[1]
            self._scout.start(self._watches[camera].schedule.begin(frames[camera].image))

    def _due_hints(
        self, hints: Sequence[Hint], frames: dict[int, Frame], stamp: float
    ) -> list[Hint]:
        """Each hint costs a crop, so one that keeps failing is tried less and less."""
        due, tried = [], {}
        for hint in hints:
            key = hint.camera, hint.person
            tried[key] = when, wait = self._hinted_at.get(key, (-np.inf, _HINT_PERIOD / 3))
            if hint.camera in frames and abs(stamp - when) >= wait:
                tried[key] = stamp, min(1.5 * wait, 5 * _HINT_PERIOD)
                due.append(hint)
        self._hinted_at = tried
        return due

    def _follow(self, frames: dict[int, Frame], hints: list[Hint]) -> dict[int, View]:
        """All cameras' crops go through the network together."""
        followed = [(c, *each) for c in frames for each in self._watches[c].subjects.crops()]
        crops = [(frames[camera].image, crop) for camera, _, crop in followed]
        crops += [(frames[hint.camera].image, Crop.around_joints(hint.joints)) for hint in hints]
        readings = self.reader(crops)
        found: dict[int, list[tuple[Subject | None, Reading]]] = {camera: [] for camera in frames}
        for (camera, subject, _), reading in zip(followed, readings, strict=False):
            found[camera].append((subject, reading))
        for hint, reading in zip(hints, readings[len(followed) :], strict=True):
            miss = np.median(norm(reading.keypoints[:, :2] - hint.joints)) / reading.crop.side
            if reading.sharpness > _HINT_SHARPNESS and miss < _HINT_MISS:
                found[hint.camera].append((None, reading))
        return {camera: self._watches[camera].subjects.follow(own) for camera, own in found.items()}
