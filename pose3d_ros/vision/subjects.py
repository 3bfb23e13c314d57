"""The people in one camera: who is taken on, who is kept, and who has been seen to leave."""

from dataclasses import dataclass

import numpy as np

from pose3d_ros.assignment import cheapest_pairs
from pose3d_ros.boxes import area, clipped, grown, overlap, share_inside
from pose3d_ros.capture.frames import Frame
from pose3d_ros.geometry import norm
from pose3d_ros.limits import MAX_PEOPLE
from pose3d_ros.skeleton import FBI_SHAPE, JOINTS, MIRROR, SHOULDERS, Array
from pose3d_ros.views import View
from pose3d_ros.vision.background import Background
from pose3d_ros.vision.crops import Crop
from pose3d_ros.vision.finder import Search
from pose3d_ros.vision.keypoints import SURE, KeypointReader, Reading
from pose3d_ros.vision.locking import PLAUSIBLE, body_box, lock_on, quality

# A newcomer's log odds of being a person are a sum: each finder's, the pose's, and the motion's.
_FINDER_LIMIT = 2.0
"""Either way; a finder that draws no box at all says the least."""
_EVEN_SHARPNESS, _PER_SHARPNESS, _UNREADABLE = 0.5, 12.0, -2.9
"""Locks on chairs reach about the first."""
_MOVED = 1.5
_BEYOND_DOUBT, _WORTH_ASKING = 0.7, 1.6
"""Between the first and minus the second, the second opinion is asked. Doubt then means a person."""

_FAINT = 0.33
"""The least sharpness of a pose that is passed on."""
_PATIENCE = 0.4
"""Seconds for which someone stays, and their crop is tried, with nothing to speak for them."""
_HIDDEN_PATIENCE = 2.0
"""The same behind another person."""
_MISSES = 2
"""Searches that must fail before a faint pose that nothing else supports is given up."""
_RELOCK_WAITS = (0.3, 5.0)
"""Seconds between attempts to read someone better: at first, and after many."""
_SAME_BOX = 0.3
_SAME_POSE = 0.045
"""Two readings whose joints are this share of a crop apart are of one person."""
_UNCHANGED = 0.12
"""The share of a box that may change while whatever is in it stays."""
_LEAST_BULK = 0.08
"""The share of a person's box that they still fill when curled up or lying end on."""
_MARGIN = 0.12
"""Around a body, as a share of its size: what it may hide or change by its next frame."""


@dataclass(eq=False)
class Subject:
    """A person, or something that has been taken for one."""

    box: Array
    vouched: tuple[Array, Array]
    """Their box and the whole picture, when a finder or a sharp pose last spoke of them."""
    supported_at: float
    """When anything last said that they are there."""
    reading: Reading | None = None
    read_at: float = -np.inf
    bulk: float = 0.0
    """The area of their box over the last second in which they were read."""
    misses: int = 0
    relock_at: float = -np.inf
    relock_wait: float = _RELOCK_WAITS[0]
    odds: float = 0.0
    """Of something that isn't taken for a person yet."""


class Subjects:
    """A sharp pose, a finder or the pixels must speak for someone; any one is enough."""

    def __init__(self, frame: Frame, small: Array) -> None:
        self.size = frame.image.size
        self.stamp = self._previous = frame.stamp
        self.background = Background(self.size, small)
        self.people: list[Subject] = []
        self.doubtful: list[Subject] = []
        """Waiting for the second opinion."""
        self._things: list[Subject] = []
        self._turns = np.array([1.0, 0, 0, 0])

    @property
    def turn(self) -> int:
        """The quarter turns at which people who move about have been read most."""
        return int(self._turns.argmax())

    def advance(self, stamp: float) -> None:
        """Go on to a new frame. Time in which the camera saw nothing counts against nobody."""
        if not 0 <= (gap := stamp - self.stamp) <= _PATIENCE:
            for each in self.people:
                each.supported_at, each.read_at = each.supported_at + gap, each.read_at + gap
                each.relock_at += gap
        self._previous, self.stamp = self.stamp, stamp

    def glance(self, small: Array, elapsed: float) -> None:
        """Ask the pixels."""
        background = self.background
        background.update(small, (grown(each.box, _MARGIN) for each in self.people), elapsed)
        others = self._cells_of_read(_MARGIN / 2)
        for each in self.people:
            if self._is_read(each):
                each.bulk = max(float(area(each.box)), each.bulk * (1 - min(elapsed, 1)))
                stands_out = background.is_filled(each.box, background.mask([]))
            else:
                blob = background.blob(each.box, others, 2 * _MARGIN)
                stands_out = background.area_of(blob) > _LEAST_BULK * max(
                    each.bulk, float(area(each.box))
                )
                each.box = background.box_of(blob) if stands_out else each.box
            stays = background.unknown_share(each.box) > 0.5 and self._is_unchanged(each)
            if (stands_out or stays) and not self._is_hidden(each):
                each.supported_at, each.misses = self.stamp, 0

    def unexplained_motion(self) -> Array:
        """Cells that have just changed, away from those who are being read."""
        return self.background.moving & ~self._cells_of_read(2 * _MARGIN)

    def in_need(self) -> list[Subject]:
        """Those whom a finder should look at: unsupported, or unread and due for another try."""
        return [
            each
            for each in self.people
            if self.stamp - each.supported_at > _PATIENCE / 2
            or (not self._is_read(each) and self.stamp >= each.relock_at)
        ]

    def crops(self) -> list[tuple[Subject, Crop]]:
        """Where to read each person. A crop moves only if pixels have, so it can't creep away."""
        moving = self.background.moving
        return [
            (
                each,
                each.reading.next_crop
                if (moving & self.background.mask([each.box])).any()
                else each.reading.crop,
            )
            for each in self.people
            if each.reading and self.stamp - each.read_at < _PATIENCE
        ]

    def follow(self, readings: list[tuple[Subject | None, Reading]]) -> None:
        """Take this frame's readings; those of nobody yet are where other cameras see someone."""
        taken: list[Reading] = []
        usable = [(s, r) for s, r in readings if r.holds_person and r.sharpness > _FAINT]
        # Of two crops that have ended up on one person, the one that moved less has the right.
        usable.sort(key=lambda pair: -quality(pair[1], pair[0].box, self.size) if pair[0] else 0)
        for subject, reading in usable:
            if any(_same_pose(reading, other) for other in taken):
                continue
            taken.append(reading)
            box = body_box(reading, self.size)
            if subject is None:
                subject = self._unread_at(box) or self._take_on(
                    Subject(box, (box, self.background.picture), self.stamp)
                )
            moved = 1 - overlap(box, subject.box)
            subject.reading, subject.read_at, subject.box = reading, self.stamp, box
            if reading.sharpness > SURE:
                self._vouch(subject)
                self._turns[reading.next_crop.turn] += moved
        self.people = [each for each in self.people if not self._has_left(each)][:MAX_PEOPLE]

    def view(self) -> View:
        """This frame's people."""
        readings = [
            each.reading for each in self.people if each.reading and each.read_at == self.stamp
        ]
        return View(
            self.stamp,
            self.size,
            np.array([reading.keypoints for reading in readings]).reshape(-1, JOINTS, 3),
            np.array([reading.fbi for reading in readings], np.float32).reshape(-1, *FBI_SHAPE),
            np.array([each.box for each in self.people if each.read_at != self.stamp]).reshape(
                -1, 4
            ),
        )

    def adopt(self, read: KeypointReader, search: Search, boxes: Array, final: bool) -> bool:
        """Take a search's boxes (N, 5); True if someone is new. A `final` one ends doubts."""
        before, boxes = set(self.people), boxes[: 2 * MAX_PEOPLE]
        asked = [
            each for each in self.doubtful if final and share_inside(each.box, search.region) > 0.9
        ]
        known = [*self.people, *asked]
        places = np.array([each.box for each in known]).reshape(-1, 4)
        fits = overlap(places[:, None], boxes[:, :4])
        # The pixels may hold only a part of someone.
        unread = np.array([not self._is_read(each) for each in known], bool)
        fits[unread] = np.maximum(fits, share_inside(places[:, None], boxes[:, :4]) / 2)[unread]
        owners = cheapest_pairs(
            -(fits > _SAME_BOX).astype(float) * fits * (2 + np.tanh(boxes[:, 4])), 0
        )
        for index, each in enumerate(known):
            box, odds = (
                np.split(boxes[owners[index]], [4]) if index in owners else (None, [-np.inf])
            )
            if each in asked:
                self.doubtful.remove(each)
                self._judge(
                    each, each.odds + max(min(odds[0], _FINDER_LIMIT), -_FINDER_LIMIT), True
                )
            elif box is not None and self._is_hidden(each):
                self._relock(read, search, each, box)
            elif (
                box is not None
                and odds[0] + _FINDER_LIMIT * self.background.unknown_share(each.box) > 0
            ):
                self._vouch(each)
                self._relock(read, search, each, box)
            elif share_inside(each.box, search.region) > 0.9:
                each.misses += 1
                self._relock(read, search, each, None)
        for row, found in enumerate(boxes):
            if row not in owners.values():
                self._examine(read, search, found[:4], min(found[4], _FINDER_LIMIT), final)
        return not before.issuperset(self.people)

    def _examine(
        self, read: KeypointReader, search: Search, box: Array, odds: float, final: bool
    ) -> None:
        """A box that is nobody's yet."""
        background = self.background
        self._things = [each for each in self._things if self._is_unchanged(each)][
            -4 * MAX_PEOPLE :
        ]
        judged = [each for each in self._things if each.odds > odds - _BEYOND_DOUBT] + self.doubtful
        if any(overlap(each.box, box) > 0.5 for each in judged):
            return
        shared = max(
            (max(share_inside(box, e.box), share_inside(e.box, box)) for e in self.people),
            default=0.0,
        )
        # Finders also draw boxes around parts of people, and around people with their chairs.
        prior = (
            odds
            - _FINDER_LIMIT * shared
            + _MOVED * background.is_filled(box, self._cells_of_read(_MARGIN / 2))
        )
        if prior < -_BEYOND_DOUBT or (shared and search.cuts(box)):
            return
        reading = lock_on(read, search.image, box, search.turn)
        subject = Subject(box, (box, background.picture), self.stamp, reading, odds=odds)
        if reading is None:
            return self._judge(subject, prior + _UNREADABLE, final)
        if self._is_known(reading, subject):
            return self._things.append(subject)
        return self._judge(
            subject,
            prior + _PER_SHARPNESS * (quality(reading, box, self.size) - _EVEN_SHARPNESS),
            final,
        )

    def _judge(self, subject: Subject, odds: float, final: bool) -> None:
        if odds > (-_BEYOND_DOUBT if final else _BEYOND_DOUBT):
            self._take_on(subject)
        elif odds > -_WORTH_ASKING and not final:
            subject.odds = odds
            self.doubtful = [*self.doubtful, subject][-MAX_PEOPLE:]
        else:
            self._things.append(subject)

    def _take_on(self, subject: Subject) -> Subject:
        self.background.doubt(subject.box)
        subject.supported_at, subject.relock_at = self.stamp, self.stamp + subject.relock_wait
        if subject.reading:
            subject.read_at = self._previous
        self.people.append(subject)
        return subject

    def _relock(
        self, read: KeypointReader, search: Search, subject: Subject, box: Array | None
    ) -> None:
        """Try to read someone better: in the finder's box, or else where the pixels hold them."""
        is_read = self._is_read(subject)
        if self.stamp < subject.relock_at or (search.cuts(box) if box is not None else is_read):
            return
        box = subject.box if box is None else box
        present = quality(subject.reading, box, self.size) if subject.reading and is_read else 0.0
        if present > (SURE + PLAUSIBLE) / 2:
            return
        reading = lock_on(read, search.image, box, search.turn)
        if (
            reading
            and quality(reading, box, self.size) > present + 0.05
            and not self._is_known(reading, subject)
        ):
            subject.reading, subject.read_at, subject.box = reading, self._previous, box
        elif not is_read:
            subject.box = box
        subject.relock_at = self.stamp + subject.relock_wait
        subject.relock_wait = min(2 * subject.relock_wait, _RELOCK_WAITS[1])

    def _vouch(self, subject: Subject) -> None:
        subject.supported_at, subject.misses = self.stamp, 0
        subject.vouched = subject.box, self.background.picture
        if subject.reading and subject.reading.sharpness > SURE and self._is_read(subject):
            subject.relock_wait, subject.relock_at = (
                _RELOCK_WAITS[0],
                min(subject.relock_at, self.stamp + _RELOCK_WAITS[0]),
            )

    def _has_left(self, subject: Subject) -> bool:
        if subject.read_at == self.stamp:
            return subject.misses >= _MISSES and self.stamp - subject.supported_at > _PATIENCE
        at_edge = (grown(subject.box, 0.02) != clipped(grown(subject.box, 0.02), self.size)).any()
        seen_empty = self.background.unknown_share(subject.box) < 0.5
        # The more reason there is to think them gone, the sooner they go.
        patience = _PATIENCE * 2 ** (
            1 - bool(subject.misses or seen_empty) - bool(at_edge and seen_empty)
        )
        patience = _HIDDEN_PATIENCE if self._is_hidden(subject) else patience
        return self.stamp - subject.supported_at > patience

    def _is_read(self, subject: Subject) -> bool:
        return subject.read_at in (self._previous, self.stamp)

    def _is_known(self, reading: Reading, but: Subject) -> bool:
        others = (e.reading for e in self.people if e is not but and self._is_read(e))
        return any(other and _same_pose(reading, other) for other in others)

    def _is_hidden(self, subject: Subject) -> bool:
        """Whatever speaks for someone who overlaps a person in plain view may be that person."""
        return not self._is_read(subject) and any(
            max(share_inside(subject.box, e.box), share_inside(e.box, subject.box)) > 0.5
            for e in self.people
            if self._is_read(e)
        )

    def _is_unchanged(self, subject: Subject) -> bool:
        return self.background.changed_share(*subject.vouched) < _UNCHANGED

    def _unread_at(self, box: Array) -> Subject | None:
        return next(
            (e for e in self.people if e.read_at != self.stamp and overlap(e.box, box) > _SAME_BOX),
            None,
        )

    def _cells_of_read(self, margin: float) -> Array:
        return self.background.mask(grown(e.box, margin) for e in self.people if self._is_read(e))


def _same_pose(a: Reading, b: Reading) -> bool:
    side = max(a.next_crop.side, b.next_crop.side)
    if abs(a.next_crop.centre - b.next_crop.centre) > side / 2:
        return False
    apart = np.minimum(
        *(norm(a.keypoints[:, :2] - b.keypoints[order, :2]) for order in (slice(None), MIRROR))
    )
    seen = a.keypoints[:, 2] > 0
    # Two readings may share a head and trunk and disagree on the rest.
    return bool(
        min(np.median(apart[seen]), 1.5 * apart[: SHOULDERS[1] + 1].mean()) < _SAME_POSE * side
    )
