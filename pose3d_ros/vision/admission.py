"""What one camera makes of a finder's boxes: known people, newcomers, or chairs.

A newcomer's log odds of being a person are a sum: each finder's, the pose's, and the motion's.
"""

from dataclasses import dataclass, replace

import numpy as np

from pose3d_ros.assignment import cheapest_pairs
from pose3d_ros.boxes import overlap, share_inside
from pose3d_ros.limits import MAX_PEOPLE
from pose3d_ros.skeleton import Array
from pose3d_ros.vision.finder import Search
from pose3d_ros.vision.keypoints import KeypointReader, Reading
from pose3d_ros.vision.locking import lock_on, quality
from pose3d_ros.vision.subjects import SAME_BOX, Subject, Subjects

_FINDER_LIMIT = 2.0
"""The most that one finder says, either way. Drawing no box at all says the least."""
_EVEN_SHARPNESS, _PER_SHARPNESS, _UNREADABLE = 0.5, 12.0, -2.9
"""Locks on chairs reach about the first."""
_MOVED = 1.5
_DOUBT = 0.7
"""Odds within this of even are in doubt. Doubt that the second opinion leaves means a person."""
_WORTH_ASKING = -1.6
"""Over these odds the second opinion is asked, unless nothing that it says could matter."""
_CLEARLY_SHARPER = 0.05
_LONGEST_RETRY = 5.0
_WHOLLY = 0.9


@dataclass(frozen=True, eq=False)
class _Candidate:
    box: Array
    picture: Array
    """The background's, when the box was drawn."""
    reading: Reading | None
    finder_odds: float
    odds: float


class Admission:
    """Remembers what it has turned down for as long as those pixels stay."""

    def __init__(self, subjects: Subjects, read: KeypointReader) -> None:
        self._subjects, self._read = subjects, read
        self._waiting: list[_Candidate] = []
        self._refused: list[_Candidate] = []
        self.picture = subjects.background.picture
        """The background's when the search began. Live, someone may have gone before it ends."""

    @property
    def doubtful(self) -> list[Array]:
        """The boxes that wait for the second opinion."""
        return [each.box for each in self._waiting]

    def take(self, search: Search, boxes: Array, final: bool) -> bool:
        """A search's boxes (N, 5); True if someone is new. No opinion follows a `final` one."""
        subjects, boxes = self._subjects, boxes[: 2 * MAX_PEOPLE]
        people = subjects.people.copy()
        asked = [e for e in self._waiting if final and share_inside(e.box, search.region) > _WHOLLY]
        self._waiting = [each for each in self._waiting if each not in asked]
        self._refused = [
            e for e in self._refused if subjects.background.is_unchanged(e.box, e.picture)
        ]

        places = np.array([*(e.box for e in people), *(e.box for e in asked)]).reshape(-1, 1, 4)
        fits = overlap(places, boxes[:, :4])
        # The pixels may hold only a part of someone.
        unread = [index for index, each in enumerate(people) if not each.is_read]
        fits[unread] = np.maximum(fits, share_inside(places, boxes[:, :4]) / 2)[unread]
        owners = cheapest_pairs(fits * (fits > SAME_BOX) * (-2 - np.tanh(boxes[:, 4])), 0)
        odds = boxes[:, 4].clip(-_FINDER_LIMIT, _FINDER_LIMIT).tolist()

        for index, subject in enumerate(people):
            row = owners.get(index)
            self._check(
                search,
                subject,
                *((None, -_FINDER_LIMIT) if row is None else (boxes[row, :4], odds[row])),
            )
        for index, each in enumerate(asked, len(people)):
            second = odds[owners[index]] if index in owners else -_FINDER_LIMIT
            self._judge(replace(each, odds=each.odds + second), final=True)
        for row in sorted(set(range(len(boxes))) - set(owners.values())):
            self._examine(search, boxes[row, :4], odds[row], final)
        return len(subjects.people) > len(people)

    def _check(self, search: Search, subject: Subject, box: Array | None, odds: float) -> None:
        """Someone who has covered their place from the start needs less of a finder."""
        subjects = self._subjects
        if box is not None and subjects.is_hidden(subject):
            self._retry(search, subject, box)
        elif (
            box is not None
            and odds + _FINDER_LIMIT * subjects.background.unknown_share(subject.box) > 0
        ):
            subjects.vouch(subject, self.picture)
            self._retry(search, subject, box)
        elif share_inside(subject.box, search.region) > _WHOLLY:
            subject.misses += 1
            if not subject.is_read:
                self._retry(search, subject, subject.box)

    def _retry(self, search: Search, subject: Subject, box: Array) -> None:
        """Try to read someone better."""
        subjects, reading = self._subjects, subject.reading
        present = quality(reading, box, subjects.size) if reading and subject.is_read else 0.0
        if subjects.clock < subject.retry_at or search.cuts(box) or present > _EVEN_SHARPNESS:
            return
        reading = lock_on(self._read, search.image, box, search.turn)
        gain = quality(reading, box, subjects.size) - present if reading else 0.0
        if reading and gain > _CLEARLY_SHARPER and not subjects.is_taken(reading, but=subject):
            subjects.aim(subject, box, reading)
        elif not subject.is_read:
            subject.box = box
        subject.retry_at = subjects.clock + subject.retry_wait
        subject.retry_wait = min(2 * subject.retry_wait, _LONGEST_RETRY)

    def _examine(self, search: Search, box: Array, finder_odds: float, final: bool) -> None:
        """A box that is nobody's yet."""
        subjects = self._subjects
        settled = [each for each in self._refused if each.finder_odds > finder_odds - _DOUBT]
        if any(overlap(each.box, box) > 0.5 for each in (*settled, *self._waiting)):
            return
        # Finders also draw boxes around parts of people, and around people with their chairs.
        shared, moved = (
            subjects.shared(box),
            subjects.background.is_filled(box, subjects.cells_of_read()),
        )
        odds = finder_odds - _FINDER_LIMIT * shared + _MOVED * moved
        if odds < -_DOUBT or (shared and search.cuts(box)):
            return
        if (reading := lock_on(self._read, search.image, box, search.turn)) is None:
            odds += _UNREADABLE
        else:
            odds += _PER_SHARPNESS * (quality(reading, box, subjects.size) - _EVEN_SHARPNESS)
        self._judge(_Candidate(box, self.picture, reading, finder_odds, odds), final)

    def _judge(self, candidate: _Candidate, final: bool) -> None:
        is_new = not (candidate.reading and self._subjects.is_taken(candidate.reading))
        if is_new and candidate.odds > (0 if final else _FINDER_LIMIT) - _DOUBT:
            self._subjects.take_on(candidate.box, candidate.reading, candidate.picture)
        elif is_new and candidate.odds > _WORTH_ASKING and not final:
            self._waiting = [*self._waiting, candidate][-MAX_PEOPLE:]
        else:
            self._refused = [*self._refused, candidate][-4 * MAX_PEOPLE :]
