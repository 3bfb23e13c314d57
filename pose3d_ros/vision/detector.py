"""The 2D stage: finds people now and then, and follows them in every frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pose3d_ros.capture.frames import Frame, FrameSet, RepeatFilter
from pose3d_ros.geometry import norm
from pose3d_ros.limits import MAX_PEOPLE
from pose3d_ros.runtime.engines import uses_gpu
from pose3d_ros.skeleton import FBI_SHAPE, JOINTS, MIRROR, Array
from pose3d_ros.views import View, ViewSet
from pose3d_ros.vision.attention import Attention
from pose3d_ros.vision.crops import Crop
from pose3d_ros.vision.finder import Search
from pose3d_ros.vision.keypoints import KeypointReader, Reading
from pose3d_ros.vision.locking import PLAUSIBLE, SURE, keypoint_box, lock_on, overlap, share_inside
from pose3d_ros.vision.rota import Rota
from pose3d_ros.vision.scout import Scout
from pose3d_ros.vision.weights import chosen_model

_PATIENCE = 0.35
"""Seconds for which a crop is tried again after its person was last seen in it."""
_FAINT = 0.3
_DOUBT_LIMIT = 1.0
"""Seconds of implausibly faint readings after which the finder must vouch for a person again."""
_SAME_PERSON = 0.045
"""Two readings whose joints are this share of a crop apart are of one person."""
_HINT_PERIOD = 0.3


@dataclass(frozen=True)
class Hint:
    """Where a person who is known in 3D should appear in a camera that doesn't see them."""

    camera: int
    person: int
    joints: Array
    """(17, 2) pixels."""


@dataclass
class _Subject:
    reading: Reading
    seen_at: float
    plausible_at: float
    missed_searches: int = 0


@dataclass
class _Watch:
    """All that is known of one camera."""

    attention: Attention
    size: tuple[int, int]
    subjects: list[_Subject] = field(default_factory=list)
    stamp: float = 0.0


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
        self.repeats, self._rota = RepeatFilter(), Rota()
        self._watches: dict[int, _Watch] = {}
        self._hinted_at: dict[tuple[int, int], tuple[float, float]] = {}

    def __call__(
        self, frame_set: FrameSet, hints: Sequence[Hint] = (), spare: bool = False
    ) -> ViewSet:
        """With `spare`, cameras take turns, and those that rest have no view."""
        frame_set = self.repeats(frame_set)
        frame_set = self._rota.thin(frame_set) if spare else frame_set
        frames = {c: frame for c, frame in enumerate(frame_set.frames) if frame}
        for camera, frame in frames.items():
            self._glance(camera, frame)
        self._search(frames)
        self._follow(frames, self._due_hints(hints, frames, frame_set.stamp))
        cameras = range(len(frame_set.frames))
        views = (self._view(c, frames[c]) if c in frames else None for c in cameras)
        view_set = ViewSet(frame_set.stamp, tuple(views))
        if spare:
            self._rota.note(view_set)
        return view_set

    def close(self) -> None:
        """Stop the background search."""
        self._scout.close()

    def _glance(self, camera: int, frame: Frame) -> None:
        if camera not in self._watches or self._watches[camera].size != frame.image.size:
            self._watches[camera] = _Watch(Attention(camera), frame.image.size)
        watch = self._watches[camera]
        if abs(frame.stamp - watch.stamp) > _PATIENCE or frame.stamp < watch.stamp:
            # After a gap or a jump in time, the old crops get one more try and the finder is asked.
            for subject in watch.subjects:
                subject.seen_at = subject.plausible_at = frame.stamp - _PATIENCE
        watch.stamp = frame.stamp
        boxes = (keypoint_box(subject.reading.keypoints, 0.25) for subject in watch.subjects)
        watch.attention.glance(frame.image, frame.stamp, boxes)

    def _search(self, frames: dict[int, Frame]) -> None:
        while True:
            if finished := self._scout.collect():
                self._adopt(*finished)
            if not self._scout.idle or not frames:
                return
            urgency, camera = max(
                (self._watches[c].attention.urgency(f.stamp), -c) for c, f in frames.items()
            )
            if urgency <= 0:
                return
            frame = frames[-camera]
            self._scout.start(
                self._watches[-camera].attention.begin_search(frame.image, frame.stamp)
            )

    def _adopt(self, search: Search, boxes: Array) -> None:
        """Follow the newcomers among the boxes, and drop whom the finder keeps not finding."""
        watch = self._watches.get(search.camera)
        if watch is None or watch.size != search.image.size:
            return
        known = [
            (subject, keypoint_box(subject.reading.keypoints, 0.1)) for subject in watch.subjects
        ]
        for subject, own in known:
            searched = (own[:2] >= search.region[:2]).all() and (own[2:] <= search.region[2:]).all()
            vouched = (
                any(overlap(own, box[:4]) > 0.2 for box in boxes)
                or subject.reading.sharpness > SURE
            )
            subject.missed_searches = 0 if vouched else subject.missed_searches + bool(searched)
        watch.subjects = [subject for subject in watch.subjects if subject.missed_searches < 2]

        before = len(watch.subjects)
        for box in boxes[:MAX_PEOPLE, :4]:
            sound = [own for subject, own in known if subject.reading.sharpness > PLAUSIBLE]
            within = any(share_inside(box, own) > 0.6 for own in sound)
            # What the search's edge has cut off a known person looks like someone else.
            cut = (np.abs(box - search.region) < 0.01 * (search.region[2] - search.region[0]))[
                search.inner_edges
            ].any()
            if (within and cut) or any(overlap(own, box) > 0.45 for own in sound):
                continue
            turn = search.turn if watch.attention.turn is None else watch.attention.turn
            reading = lock_on(self.reader, search.image, box, turn)
            if reading and (reading.sharpness > SURE or not (within or cut)):
                watch.subjects.append(_Subject(reading, watch.stamp, watch.stamp))
                if watch.attention.turn is None or reading.sharpness > SURE + 0.1:
                    watch.attention.turn = reading.next_crop.turn
        watch.subjects = _distinct(watch.subjects)
        watch.attention.end_search(len(watch.subjects) > before)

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

    def _follow(self, frames: dict[int, Frame], hints: list[Hint]) -> None:
        followed = [(frame, s) for c, frame in frames.items() for s in self._watches[c].subjects]
        crops = [(frame.image, subject.reading.next_crop) for frame, subject in followed]
        crops += [(frames[hint.camera].image, Crop.around_joints(hint.joints)) for hint in hints]
        readings = self.reader(crops)
        for (frame, subject), reading in zip(followed, readings, strict=False):
            if reading.holds_person and reading.sharpness > _FAINT:
                subject.reading, subject.seen_at = reading, frame.stamp
                if reading.sharpness > PLAUSIBLE:
                    subject.plausible_at = frame.stamp
        for hint, reading in zip(hints, readings[len(followed) :], strict=True):
            near = (
                np.median(norm(reading.keypoints[:, :2] - hint.joints))
                < 0.12 * reading.next_crop.side
            )
            if reading.holds_person and reading.sharpness > SURE and near:
                stamp = frames[hint.camera].stamp
                self._watches[hint.camera].subjects.append(_Subject(reading, stamp, stamp))
        for camera, frame in frames.items():
            watch = self._watches[camera]
            kept = [
                subject
                for subject in watch.subjects
                if frame.stamp - subject.seen_at < _PATIENCE
                and frame.stamp - subject.plausible_at < _DOUBT_LIMIT
            ]
            if len(kept) < len(watch.subjects):
                watch.attention.lost_someone()
            watch.subjects = _distinct(kept)

    def _view(self, camera: int, frame: Frame) -> View:
        readings = [s.reading for s in self._watches[camera].subjects if s.seen_at == frame.stamp]
        keypoints = np.array([reading.keypoints for reading in readings]).reshape(-1, JOINTS, 3)
        fbi = np.array([reading.fbi for reading in readings], np.float32).reshape(-1, *FBI_SHAPE)
        return View(frame.stamp, frame.image.size, keypoints, fbi)


def _distinct(subjects: list[_Subject]) -> list[_Subject]:
    """Of two crops that have ended up on one person, keep the better."""
    kept: list[_Subject] = []
    for subject in sorted(subjects, key=lambda s: (-s.seen_at, -s.reading.sharpness)):
        if not any(_same_person(subject.reading, other.reading) for other in kept):
            kept.append(subject)
    return kept[:MAX_PEOPLE]


def _same_person(a: Reading, b: Reading) -> bool:
    side = max(a.next_crop.side, b.next_crop.side)
    if abs(a.next_crop.centre - b.next_crop.centre) > side / 2:
        return False
    apart = np.minimum(
        *(norm(a.keypoints[:, :2] - b.keypoints[order, :2]) for order in (slice(None), MIRROR))
    )
    seen = a.keypoints[:, 2] > 0
    # Two readings may share a head and trunk and disagree on the rest.
    return bool(min(np.median(apart[seen]), 1.5 * apart[:7].mean()) < _SAME_PERSON * side)
