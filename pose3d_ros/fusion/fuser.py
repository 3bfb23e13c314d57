"""Sightings in, tracked people out."""

import itertools
from dataclasses import dataclass, field, replace

import numpy as np

from pose3d_ros.fusion.association import adrift, assign_tracks, echoes, group_views
from pose3d_ros.fusion.tracks import Person, Track
from pose3d_ros.fusion.triangulation import Bodies, centre_information, fuse
from pose3d_ros.geometry import dot, norm, unit
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig.cameras import Rig, Trust
from pose3d_ros.rig.health import UNMATCHED
from pose3d_ros.rig.witnesses import Witnesses, witnesses_of
from pose3d_ros.skeleton import ANKLE_HEIGHT, ANKLES, BONES, Array, swap_sides

_MEMORY = 2.0
"""Seconds for which someone out of sight keeps their id."""
_COAST = 0.1
"""Seconds for which they are still reported."""
_PROBATION = 0.1
"""Seconds for which a newcomer whom only one of several cameras sees must last."""
_DEPTH_SMOOTHING = 0.12
_TOLERANCE = 0.15
_SIZES = (0.5, 1.3)


@dataclass(frozen=True)
class Fused:
    """One frame set's result."""

    people: list[Person]
    offsets: Array
    """(C,): each fixed camera's disagreement with the others, for `Health.update`."""
    groups: list[list[int]] = field(default_factory=list)
    """For the first people, the tracklets whose views agreed with no side swapped."""


def confidence_of(spread: Array) -> Array:
    """The chance of an error under 15 cm, with the long tails of real detectors."""
    return 1 / (1 + (1.25 * spread / _TOLERANCE) ** 3)


class Fuser:
    """Holds the tracks."""

    def __init__(self, size: float = 1.0, smooth: bool = True) -> None:
        """`size` is the expected height over the typical."""
        self._size, self.smooth = size, smooth
        self.ids = itertools.count(1)
        self.tracks: list[Track] = []

    def update(self, sightings: Sightings, rig: Rig, stamp: float, elapsed: float) -> Fused:
        """Fuse one set."""
        self.tracks = [
            track for track in self.tracks if stamp - track.seen_at < (_MEMORY if track.id else 0.3)
        ]
        if (unplaced := rig.trusts[sightings.camera] == Trust.UNPLACED).any():
            sightings = sightings[~unplaced]
        fused = Fused([], np.full(len(rig.cameras), np.nan))
        if len(sightings):
            fused = self._fuse(sightings, rig, stamp, min(elapsed, 0.2))
        for track in self.tracks:
            unseen = stamp - track.seen_at
            if track.id and 0 < unseen < _COAST < track.seen_at - track.born:
                joints = track.joints + track.velocity * unseen
                fused.people.append(
                    Person(track.id, joints, track.confidence / 2, track.velocity, "predicted", {})
                )
        return fused

    def _fuse(self, sightings: Sightings, rig: Rig, stamp: float, elapsed: float) -> Fused:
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
        tracks = [
            self.tracks[assigned[k]] if k in assigned else Track(stamp, stamp, self._size)
            for k in range(len(kept))
        ]
        self.tracks += [track for k, track in enumerate(tracks) if k not in assigned]

        offsets = _unmatched_offsets(witnesses, members, centres, rig)
        if dropped:
            used = members[kept].any(0)
            sightings, witnesses, members = sightings[used], witnesses[used], members[kept][:, used]
            groups = replace(groups, swapped=groups.swapped[used])
        bodies = self._solve(witnesses, members, tracks, stamp)
        compared = witnesses.fixed & (members @ witnesses.fixed @ members > 1)
        np.fmin.at(offsets, sightings.camera[compared], bodies.offsets[compared])

        people, agreeing = [], []
        for index, track in enumerate(tracks):
            rows = np.flatnonzero(members[index])
            own = witnesses.fixed[rows].sum()
            track.covariance = covariances[kept[index]]
            self._learn(track, witnesses, rows, bodies, index, rig, elapsed)
            track.observe(stamp, bodies.joints[index], bodies.spread[index], self.smooth)
            track.confidence = confidence_of(bodies.spread[index])
            cameras = sightings.camera[rows].tolist()
            self._claim(track, dict(zip(cameras, sightings.tracklet[rows].tolist(), strict=True)))
            alone = len(rows) == 1 and (rig.trusts > Trust.UNPLACED).sum() > 1
            # A camera that matches nobody may have moved, and then sees a known person elsewhere.
            doubtful = stamp - track.born < _PROBATION or offsets[cameras[0]] == UNMATCHED
            if track.id is None and not (alone and doubtful):
                track.id = next(self.ids)
            if track.id is not None:
                source = "triangulated" if own > 1 else "merged" if len(rows) > 1 else "lifted"
                keypoints = dict(zip(cameras, sightings.keypoints[rows], strict=True))
                people.append(
                    Person(
                        track.id, track.joints, track.confidence, track.velocity, source, keypoints
                    )
                )
                agreeing.append(sightings.tracklet[rows[~groups.swapped[rows].any(-1)]].tolist())
        return Fused(people, offsets, agreeing)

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


def _unmatched_offsets(witnesses: Witnesses, members: Array, centres: Array, rig: Rig) -> Array:
    """(C,): `UNMATCHED` for each camera that sees someone and should share someone, but doesn't."""
    offsets = np.full(len(rig.cameras), np.nan)
    views = members @ witnesses.fixed
    seeing, sharing = (
        set(witnesses.camera[witnesses.fixed & (views @ members > k)].tolist()) for k in (0, 1)
    )
    for camera in seeing - sharing:
        own = members @ (witnesses.camera == camera) > 0
        should_see = rig.cameras[camera].project(centres[~own & (views > 0)])[1].any()
        should_be_seen = any(
            rig.cameras[other].project(centres[own])[1].any() for other in seeing - {camera}
        )
        if should_see and should_be_seen:
            offsets[camera] = UNMATCHED
    return offsets
