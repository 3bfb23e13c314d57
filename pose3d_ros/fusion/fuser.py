"""Sightings in, tracked people out."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from pose3d_ros.boxes import clipped, keypoint_box
from pose3d_ros.fusion.agreement import agreement_of
from pose3d_ros.fusion.association import adrift, assign_tracks, echoes, group_views
from pose3d_ros.fusion.holding import owners
from pose3d_ros.fusion.keeping import keep
from pose3d_ros.fusion.tracks import Person, Track
from pose3d_ros.fusion.triangulation import Bodies, centre_information, fuse
from pose3d_ros.geometry import dot, norm, unit
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig.cameras import Rig, Trust
from pose3d_ros.rig.health import Agreement
from pose3d_ros.rig.witnesses import Witnesses, witnesses_of
from pose3d_ros.skeleton import ANKLE_HEIGHT, ANKLES, BONES, JOINTS, Array, neck, pelvis, swap_sides

_MEMORY = 2.0
"""Seconds for which someone out of sight keeps their id."""
_COAST = 0.1
"""Seconds for which they are still reported."""
_PROBATION = 0.35
"""Seconds for which a newcomer whom only one of several cameras sees must last."""
_AGREED = 0.1
"""Metres within which a camera is taken to agree with the others."""
_DEPTH_SMOOTHING = 0.12
_TOLERANCE = 0.15
_SIZES = (0.5, 1.3)
_REFUTED = 0.25
"""Metres. A known person's lone view that sinks this far at once is a misreading."""
_BEYOND_DOUBT = 0.78
"""A view that is this confident is believed over the floor."""
_LOWEST_HEAD = 0.68
"""Metres: the eyes of someone who sits slumped on the floor."""


@dataclass(frozen=True)
class Fused:
    """One frame set's result."""

    people: list[Person]
    agreement: Agreement
    groups: list[list[int]] = field(default_factory=list)
    """For the first people, the tracklets whose views agreed with no side swapped."""


def confidence_of(spread: Array) -> Array:
    """The chance of an error under 15 cm, with the long tails of real detectors."""
    return 1 / (1 + (1.25 * spread / _TOLERANCE) ** 3)


class Fuser:
    """Holds the tracks."""

    def __init__(self, size: float = 1.0, smooth: bool = True) -> None:
        """`size` is the expected height over the typical."""
        self._size = self._given_size = size
        self.smooth = smooth
        self.ids = itertools.count(1)
        self.tracks: list[Track] = []

    def update(
        self,
        sightings: Sightings,
        held: Mapping[int, Array],
        rig: Rig,
        stamp: float,
        elapsed: float,
    ) -> Fused:
        """Fuse one set. `held` has each working camera's boxes of people whom it can't read.

        Whenever a working camera sees someone, someone is given.
        """
        self.tracks = [t for t in self.tracks if stamp - t.present_at < (_MEMORY if t.id else 0.3)]
        self._size = rig.body_size or self._given_size
        unplaced = rig.trusts[sightings.camera] == Trust.UNPLACED
        if unplaced.any():
            # Its people may be anyone's, unless the other cameras see nobody.
            first = sightings.camera == sightings.camera[0]
            sightings = sightings[first if unplaced.all() else ~unplaced]
        fused = Fused([], Agreement(np.full(len(rig.cameras), np.nan), np.zeros(len(rig.cameras))))
        boxes = dict(held)
        if len(sightings):
            fused = self._fuse(sightings, boxes, rig, stamp, min(elapsed, 0.2))
        for track in keep(self.tracks, boxes, rig, stamp, self._size):
            track.id = next(self.ids)
            self.tracks.append(track)
        for track in self.tracks:
            unseen = stamp - track.seen_at
            if track.id and unseen > 0 and track.present_at == stamp:
                fused.people.append(_person(track, track.joints, "held", {}, rig))
            elif track.id and 0 < unseen < _COAST < track.seen_at - track.born:
                person = _person(
                    track, track.joints + track.velocity * unseen, "predicted", {}, rig
                )
                fused.people.append(replace(person, confidence=track.confidence / 2))
        return fused

    def _fuse(
        self, sightings: Sightings, boxes: dict[int, Array], rig: Rig, stamp: float, elapsed: float
    ) -> Fused:
        """Misreadings are added to `boxes`."""
        witnesses = witnesses_of(sightings, rig)
        groups = group_views(sightings, witnesses, self.tracks)
        witnesses = _unswapped(witnesses, groups.swapped)
        members = np.zeros((len(groups.rows), len(sightings)))
        for index, together in enumerate(groups.rows):
            members[index, together] = 1
        precision, pull = centre_information(witnesses, members, np.full(len(members), self._size))
        covariances = np.linalg.inv(
            precision / np.where(members @ witnesses.fixed, 1, 1e-3)[:, None, None]
        )
        centres = np.linalg.solve(precision, pull[..., None])[..., 0]

        dropped = echoes(groups.rows, sightings.camera, centres, covariances)
        dropped |= adrift(groups.rows, witnesses)
        kept = [index for index in range(len(members)) if index not in dropped]
        tracklets = [set(sightings.tracklet[groups.rows[index]].tolist()) for index in kept]
        assigned = assign_tracks(tracklets, centres[kept], covariances[kept], self.tracks, stamp)
        for k, index in enumerate(kept):
            if k not in assigned and len(groups.rows[index]) == 1:
                assigned |= self._by_outline(k, sightings[groups.rows[index]], assigned, rig, stamp)
        tracks = [
            self.tracks[assigned[k]]
            if k in assigned
            else Track(stamp, stamp, self._size, present_at=stamp)
            for k in range(len(kept))
        ]
        self.tracks += [track for k, track in enumerate(tracks) if k not in assigned]

        used = members[kept].any(0)
        bodies = self._solve(
            witnesses[used] if dropped else witnesses, members[kept][:, used], tracks, stamp
        )
        offsets, crossing = np.full(len(sightings), np.nan), members[kept] @ witnesses.fixed > 1
        offsets[used] = bodies.offsets
        agreement = agreement_of(rig, witnesses, members, centres, offsets, bodies.joints[crossing])

        read, agreeing = [], []
        for index, track in enumerate(tracks):
            rows = np.flatnonzero(members[kept[index]])
            cameras, joints = sightings.camera[rows].tolist(), bodies.joints[index]
            self._claim(track, dict(zip(cameras, sightings.tracklet[rows].tolist(), strict=True)))
            track.covariance = covariances[kept[index]]
            sunk = 0.0 if crossing[index] else max(rig.floor - joints[:, 2].min(), 0.0)
            if (
                track.id
                and track.last_read is not None
                and len(rows) == 1
                and witnesses.clarity[rows[0]] < _BEYOND_DOUBT
                and _is_refuted(joints, sunk, track, rig)
            ):
                box = clipped(
                    keypoint_box(sightings.keypoints[rows[0]], 0.1),
                    rig.cameras[cameras[0]].lens.size,
                )
                boxes[cameras[0]] = np.vstack([boxes.get(cameras[0], np.zeros((0, 4))), box])
                continue
            # The likeliest move that brings them up: along the line of sight, if that is steep.
            joints, track.sunk = (
                joints + track.covariance[2] * (sunk / track.covariance[2, 2]),
                sunk,
            )
            self._learn(track, witnesses, rows, bodies, index, rig, elapsed)
            track.observe(stamp, joints, bodies.spread[index], self.smooth)
            track.confidence = confidence_of(bodies.spread[index]) * (
                rig.trusts[cameras[0]] > Trust.UNPLACED
            )
            track.cameras = set(cameras)
            track.keypoints = dict(zip(cameras, sightings.keypoints[rows], strict=True))
            read.append(
                (
                    track,
                    "triangulated" if crossing[index] else "merged" if len(rows) > 1 else "lifted",
                )
            )
            agreeing.append(sightings.tracklet[rows[~groups.swapped[rows].any(-1)]].tolist())
        for track, _ in sorted(read, key=lambda each: -len(each[0].cameras)):
            if track.id is None and self._is_new(track, rig, agreement, stamp):
                track.id = next(self.ids)
        people = [_person(t, t.joints, source, t.keypoints, rig) for t, source in read if t.id]
        return Fused(
            people, agreement, [each for each, (t, _) in zip(agreeing, read, strict=True) if t.id]
        )

    def _by_outline(
        self, group: int, view: Sightings, assigned: dict[int, int], rig: Rig, stamp: float
    ) -> dict[int, int]:
        """A lone view's distance may be far off, but it still shows whom it showed just now."""
        camera = int(view.camera[0])
        free = [
            index
            for index, track in enumerate(self.tracks)
            if index not in assigned.values()
            and camera in track.cameras
            and stamp - track.present_at < _PROBATION
        ]
        bodies = np.array([self.tracks[index].joints for index in free]).reshape(-1, JOINTS, 3)
        found = owners(rig.cameras[camera], keypoint_box(view.keypoints[0], 0.1)[None], bodies)
        return {group: free[found[0]]} if found else {}

    def _is_new(self, track: Track, rig: Rig, agreement: Agreement, stamp: float) -> bool:
        """Someone whom only one of several cameras sees may be a known person, seen wrongly."""
        known = [t for t in self.tracks if t.id and t.present_at == stamp]
        if len(track.cameras) > 1 or (rig.trusts > Trust.UNPLACED).sum() < 2 or not known:
            return True
        ((index, keypoints),) = track.keypoints.items()
        missed = np.array([t.joints for t in known if index not in t.cameras]).reshape(
            -1, JOINTS, 3
        )
        covered = owners(rig.cameras[index], keypoint_box(keypoints, 0.1)[None], missed)
        return not (
            covered or stamp - track.born < _PROBATION or agreement.offsets[index] > _AGREED
        )

    def _solve(
        self, witnesses: Witnesses, members: Array, tracks: list[Track], stamp: float
    ) -> Bodies:
        sizes = np.array([track.size for track in tracks])
        precision, pull = centre_information(witnesses, members, sizes)
        centres = np.linalg.solve(precision, pull[..., None])[..., 0]
        for index in np.flatnonzero(members @ witnesses.fixed < 2).tolist():
            # One camera's sense of distance jitters; steady it along the line of sight.
            track, row = tracks[index], int(np.argmax(members[index] * (1 + witnesses.fixed)))
            if 0 < (unseen := stamp - track.seen_at) < 0.5:
                sight = unit(witnesses.reach[row])
                ahead = (track.expected_centre(stamp) - centres[index]) @ sight
                centres[index] += sight * ahead * _DEPTH_SMOOTHING / (_DEPTH_SMOOTHING + unseen)
        lengths, firmness = map(np.array, zip(*(track.bones() for track in tracks), strict=True))
        return fuse(witnesses, members, centres, sizes, lengths, firmness)

    def _learn(
        self,
        track: Track,
        witnesses: Witnesses,
        rows: Array,
        bodies: Bodies,
        index: int,
        rig: Rig,
        elapsed: float,
    ) -> None:
        """Bones and size: from crossing rays, or else from where the feet meet the floor."""
        joints, crossed, row = bodies.joints[index], bodies.crossed[index], rows[0]
        if crossed.any():
            track.learn_bones(joints, crossed[BONES].all(-1), elapsed)
            rows = rows[witnesses.fixed[rows]]
            reach, centre = witnesses.reach[rows], joints[5:].sum(0) / 12
            size = dot(centre - witnesses.origin[rows], reach).sum() / dot(reach, reach).sum()
            track.learn_size(min(max(size, _SIZES[0]), _SIZES[1]), elapsed)
        elif (
            not rig.floor_is_guess
            and witnesses.fixed[row]
            and witnesses.weights[row, ANKLES].min() > 500
        ):
            drop = -(witnesses.reach[row, 2] + witnesses.shape[row, ANKLES, 2].min())
            size = (witnesses.origin[row, 2] - ANKLE_HEIGHT) / max(drop, 1e-6)
            # Only a camera that looks well down on the feet can tell.
            if drop > 0.25 * norm(witnesses.reach[row]) and _SIZES[0] < size < _SIZES[1]:
                track.learn_size((2 * size + self._size) / 3, elapsed / 8)

    def _claim(self, track: Track, tracklets: dict[int, int]) -> None:
        if not tracklets.items() <= track.tracklets.items():
            for other in self.tracks:
                other.tracklets = {
                    c: n for c, n in other.tracklets.items() if tracklets.get(c) != n
                }
            track.tracklets.update(tracklets)

    def carry(self, rotation: Array, shift: Array) -> None:
        """Move all tracks into the frame x' = R x + shift."""
        for track in self.tracks:
            track.carry(rotation, shift)


def _unswapped(witnesses: Witnesses, swapped: Array) -> Witnesses:
    """Put the rays right. The lift of a swapped view is reversed in depth, so it hardly counts."""
    if not swapped.any():
        return witnesses
    return replace(
        witnesses,
        rays=swap_sides(witnesses.rays, swapped),
        weights=swap_sides(witnesses.weights[..., None], swapped)[..., 0]
        * np.where(swapped.any(-1), 0.6, 1)[:, None],
        error=witnesses.error * np.where(swapped.any(-1), 5.0, 1.0)[:, None],
    )


def _person(
    track: Track, joints: Array, source: str, keypoints: dict[int, Array], rig: Rig
) -> Person:
    assert track.id
    joints = np.maximum(joints, [-np.inf, -np.inf, rig.floor])
    return Person(track.id, joints, track.confidence, track.velocity, source, keypoints)


def _is_refuted(joints: Array, sunk: float, track: Track, rig: Rig) -> bool:
    """Whether a lone view's pose can't be: suddenly under the floor, or upright with no room."""
    upright = unit(neck(joints) - pelvis(joints))[2] > 0.5
    cramped = joints[:, 2].max() + track.sunk - rig.floor < _LOWEST_HEAD * track.size
    return bool(sunk > track.sunk + _REFUTED or (upright and cramped))
