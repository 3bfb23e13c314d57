"""The people in one camera, from frame to frame. They leave only by being seen to leave."""

from dataclasses import dataclass

import numpy as np

from pose3d_ros.boxes import area, clipped, grown, overlap, share_inside
from pose3d_ros.geometry import norm
from pose3d_ros.limits import MAX_PEOPLE
from pose3d_ros.skeleton import FBI_SHAPE, JOINTS, MIRROR, SHOULDERS, Array
from pose3d_ros.views import View
from pose3d_ros.vision.background import UNCHANGED, Background
from pose3d_ros.vision.crops import Crop
from pose3d_ros.vision.keypoints import SURE, Reading
from pose3d_ros.vision.locking import body_box, quality

SAME_BOX = 0.3
"""Two boxes that overlap by more may be one person's."""
FIRST_RETRY = 0.3
"""Seconds until a new lock is tried on someone who is read poorly. Each failure doubles it."""

_FAINT = 0.33
"""The least sharpness of a pose that is passed on."""
_PATIENCE = 0.4
"""Seconds for which someone stays, and their crop is tried, with nothing to speak for them."""
_HIDDEN_PATIENCE = 2.0
"""The same behind another person."""
_MISSES = 2
"""Searches that must fail before a faint pose that nothing else supports is given up."""
_SAME_POSE = 0.045
"""Two readings whose joints are this share of a crop apart are of one person."""
_LEAST_BULK = 0.08
"""The share of a person's box that they still fill when curled up or lying end on."""
_MARGIN = 0.12
"""Around a body, as a share of its size: what it may hide or change by its next frame."""


@dataclass(eq=False)
class Subject:
    """One person in one camera. Times are on that camera's `Subjects.clock`."""

    box: Array
    vouched: tuple[Array, Array]
    """Their box and the whole picture, when they were last plainly there."""
    supported_at: float
    """When anything last said that they are there."""
    reading: Reading | None = None
    is_read: bool = False
    """Whether `reading` is of the newest frame that has been read."""
    read_at: float = -np.inf
    bulk: float = 0.0
    """The area of their box over the last second in which they were read."""
    misses: int = 0
    retry_at: float = -np.inf
    retry_wait: float = FIRST_RETRY


class Subjects:
    """A sharp pose, a finder or the pixels must speak for someone; any one is enough."""

    def __init__(self, size: tuple[int, int], stamp: float, small: Array) -> None:
        self.size, self._stamp = size, stamp
        self.clock = 0.0
        """Seconds, less those in which the camera saw nothing: they count against nobody."""
        self.background = Background(size, small)
        self.people: list[Subject] = []
        self._turns = np.array([1.0, 0, 0, 0])

    @property
    def turn(self) -> int:
        """The quarter turns at which people who move about have been read most."""
        return int(self._turns.argmax())

    def advance(self, stamp: float) -> None:
        """Go on to a new frame."""
        self.clock += min(abs(stamp - self._stamp), _PATIENCE / 2)
        self._stamp = stamp

    def glance(self, small: Array, elapsed: float) -> None:
        """Ask the pixels: someone is there while they stand out, or while nothing changes."""
        background = self.background
        background.update(small, (grown(each.box, _MARGIN) for each in self.people), elapsed)
        others = self.cells_of_read()
        for each in self.people:
            size = float(area(each.box))
            if each.is_read:
                each.bulk = max(size, each.bulk * (1 - min(elapsed, 1)))
                stands_out = background.is_filled(each.box, background.mask([]))
            else:
                blob = background.blob(each.box, others, 2 * _MARGIN)
                stands_out = background.area_of(blob) > _LEAST_BULK * max(each.bulk, size)
                each.box = background.box_of(blob) if stands_out else each.box
            if stands_out and (each.is_read or background.is_unknown(each.box)):
                each.vouched = each.box, background.picture
            # Against a known background, leaving changes at least what stood out.
            slack = UNCHANGED if background.is_unknown(each.box) else _LEAST_BULK / 2
            if (stands_out or background.is_unchanged(*each.vouched, slack)) and not self.is_hidden(
                each
            ):
                each.supported_at, each.misses = self.clock, 0

    def cells_of_read(self, margin: float = _MARGIN / 2) -> Array:
        """The background's cells that people in plain view account for."""
        return self.background.mask(grown(e.box, margin) for e in self.people if e.is_read)

    def unexplained_motion(self) -> Array:
        """Cells that have just changed, away from those who are being read."""
        return self.background.moving & ~self.cells_of_read(2 * _MARGIN)

    def in_need(self) -> list[Subject]:
        """Those whom a finder should look at: unsupported, or unread and due for another try."""
        return [
            each
            for each in self.people
            if self.clock - each.supported_at > _PATIENCE / 2
            or (not each.is_read and self.clock >= each.retry_at)
        ]

    def crops(self) -> list[tuple[Subject, Crop]]:
        """Where to read each person. A crop moves only if pixels have, so it can't creep away."""
        found = []
        for each in self.people:
            if each.reading and self.clock - each.read_at < _PATIENCE:
                moves = self.background.moves(each.box)
                found.append((each, each.reading.next_crop if moves else each.reading.crop))
        return found

    def follow(self, readings: list[tuple[Subject | None, Reading]]) -> View:
        """Take this frame's readings; those of nobody yet are where other cameras see someone."""
        for each in self.people:
            each.is_read = False
        usable = [(s, r) for s, r in readings if r.holds_person and r.sharpness > _FAINT]
        if len(usable) > 1:
            # Of two crops that have ended up on one person, the one that moved less has the right.
            usable.sort(
                key=lambda pair: -quality(pair[1], pair[0].box, self.size) if pair[0] else 0
            )
        for subject, reading in usable:
            if self.is_taken(reading):
                continue
            box = body_box(reading, self.size)
            unread = (e for e in self.people if not e.is_read and overlap(e.box, box) > SAME_BOX)
            subject = (
                subject or next(unread, None) or self.take_on(box, None, self.background.picture)
            )
            moved = 1 - overlap(box, subject.box)
            self.aim(subject, box, reading)
            if reading.sharpness > SURE:
                self.vouch(subject, self.background.picture)
                subject.retry_at, subject.retry_wait = self.clock, FIRST_RETRY
                self._turns[reading.next_crop.turn] += moved
        self.people = [each for each in self.people if not self._has_left(each)][:MAX_PEOPLE]
        read = [each.reading for each in self.people if each.reading and each.is_read]
        return View(
            self._stamp,
            self.size,
            np.array([reading.keypoints for reading in read]).reshape(-1, JOINTS, 3),
            np.array([reading.fbi for reading in read], np.float32).reshape(-1, *FBI_SHAPE),
            np.array([each.box for each in self.people if not each.is_read]).reshape(-1, 4),
        )

    def take_on(self, box: Array, reading: Reading | None, picture: Array) -> Subject:
        """A newcomer, who was seen in this picture of the background's."""
        self.background.doubt(box)
        subject = Subject(box, (box, picture), self.clock, retry_at=self.clock + FIRST_RETRY)
        if reading:
            self.aim(subject, box, reading)
        self.people.append(subject)
        return subject

    def aim(self, subject: Subject, box: Array, reading: Reading) -> None:
        """Follow someone on from this reading."""
        subject.box, subject.reading, subject.is_read, subject.read_at = (
            box,
            reading,
            True,
            self.clock,
        )

    def vouch(self, subject: Subject, picture: Array) -> None:
        """A finder or a sharp pose has spoken for someone."""
        subject.supported_at, subject.misses = self.clock, 0
        subject.vouched = subject.box, picture

    def is_taken(self, reading: Reading, but: Subject | None = None) -> bool:
        """Whether a reading shows someone who is being read already."""
        others = (each.reading for each in self.people if each.is_read and each is not but)
        return any(other and _same_pose(reading, other) for other in others)

    def is_hidden(self, subject: Subject) -> bool:
        """Whatever speaks for someone who overlaps a person in plain view may be that person."""
        return not subject.is_read and self.shared(subject.box, read_only=True) > 0.5

    def shared(self, box: Array, read_only: bool = False) -> float:
        """The most of a box that lies in someone's, or of someone's in it."""
        boxes = np.array([e.box for e in self.people if e.is_read or not read_only]).reshape(-1, 4)
        return float(np.maximum(share_inside(box, boxes), share_inside(boxes, box)).max(initial=0))

    def _has_left(self, subject: Subject) -> bool:
        unsupported = self.clock - subject.supported_at
        if subject.is_read:
            return subject.misses >= _MISSES and unsupported > _PATIENCE
        if self.is_hidden(subject):
            return unsupported > _HIDDEN_PATIENCE
        around, seen_empty = grown(subject.box, 0.02), not self.background.is_unknown(subject.box)
        at_edge = bool((around != clipped(around, self.size)).any())
        # Each reason to think them gone halves the wait.
        reasons = (subject.misses > 0 or seen_empty) + (at_edge and seen_empty)
        return bool(unsupported > 2 * _PATIENCE / 2**reasons)


def _same_pose(a: Reading, b: Reading) -> bool:
    side = max(a.next_crop.side, b.next_crop.side)
    if abs(a.next_crop.centre - b.next_crop.centre) > side / 2:
        return False
    apart = np.minimum(
        *(norm(a.keypoints[:, :2] - b.keypoints[order, :2]) for order in (slice(None), MIRROR))
    )
    # Two readings may share a head and trunk and disagree on the rest.
    whole, top = np.median(apart[a.keypoints[:, 2] > 0]), apart[: SHOULDERS[1] + 1].mean()
    return bool(min(whole, 1.5 * top) < _SAME_POSE * side)
