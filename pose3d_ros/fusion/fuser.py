"""Sightings in, tracked people out."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pose3d_ros.fusion import lone_views
from pose3d_ros.fusion.agreement import agreement_of
from pose3d_ros.fusion.association import adrift, assign_tracks, echoes, group_views
from pose3d_ros.fusion.keeping import hold_in_box, keep
from pose3d_ros.fusion.tracks import Person, Track
from pose3d_ros.fusion.triangulation import Bodies, centre_information, fuse
from pose3d_ros.geometry import dot, norm, unit
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig.cameras import Rig, Trust
from pose3d_ros.rig.health import Agreement
from pose3d_ros.rig.witnesses import Witnesses, witnesses_of
from pose3d_ros.skeleton import ANKLE_HEIGHT, ANKLES, BONES, Array, swap_sides

_MEMORY = 2.0
"""Seconds for which someone out of sight keeps their id."""
_COAST = 0.1
"""Seconds for which they are still reported."""
_DEPTH_SMOOTHING = 0.12
_TOLERANCE = 0.15
_SIZES = (0.5, 1.3)


@dataclass(frozen=True)
class Fused:
    """One frame set's result."""

    people: list[Person]
    agreement: Agreement
    groups: list[list[int]]
    """For each person, the tracklets whose views agreed with no side swapped."""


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
        agreement = Agreement.none(len(rig.cameras))
        if len(sightings):
            agreement = self._fuse(sightings, rig, stamp, min(elapsed, 0.2))
        for track in sorted(self.tracks, key=lambda t: -len(t.cameras)):
            if (
                not track.id
                and track.seen_at == stamp
                and lone_views.is_new(track, self.tracks, rig, agreement)
            ):
                track.id = next(self.ids)
        for track in keep(self.tracks, held, rig, stamp, self._size):
            track.id = next(self.ids)
            self.tracks.append(track)
        given = [(person, t.agreeing) for t in self.tracks if (person := _person(t, stamp, rig))]
        return Fused(
            [person for person, _ in given],
            agreement,
            [rows if person.keypoints else [] for person, rows in given],
        )

    def _fuse(self, sightings: Sightings, rig: Rig, stamp: float, elapsed: float) -> Agreement:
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
        rows_of = [groups.rows[index] for index in kept]
        tracks = self._tracks_for(sightings, rows_of, centres[kept], covariances[kept], rig, stamp)

        used = members[kept].any(0)
        bodies = self._solve(
            witnesses[used] if dropped else witnesses, members[kept][:, used], tracks, stamp
        )
        offsets, crossing = np.full(len(sightings), np.nan), members[kept] @ witnesses.fixed > 1
        offsets[used] = bodies.offsets
        agreement = agreement_of(rig, witnesses, members, centres, offsets, bodies.joints[crossing])

        for index, (track, rows) in enumerate(zip(tracks, map(np.array, rows_of), strict=True)):
            cameras, joints = sightings.camera[rows].tolist(), bodies.joints[index]
            self._claim(track, dict(zip(cameras, sightings.tracklet[rows].tolist(), strict=True)))
            track.covariance, first = covariances[kept[index]], rig.cameras[cameras[0]]
            if len(rows) == 1 and lone_views.is_refuted(
                track, joints, witnesses.clarity[rows[0]], rig.floor
            ):
                box = lone_views.box_of(first, sightings.keypoints[rows[0]])
                hold_in_box(track, box, cameras[0], rig, stamp)
                continue
            joints = lone_views.raised(track, joints, -np.inf if crossing[index] else rig.floor)
            self._learn(track, witnesses, rows, bodies, index, rig, elapsed)
            track.observe(stamp, joints, bodies.spread[index], self.smooth)
            track.confidence = confidence_of(bodies.spread[index]) * (first.trust > Trust.UNPLACED)
            track.source = (
                "triangulated" if crossing[index] else "merged" if len(rows) > 1 else "lifted"
            )
            track.cameras = set(cameras)
            track.keypoints = dict(zip(cameras, sightings.keypoints[rows], strict=True))
            track.agreeing = sightings.tracklet[rows[~groups.swapped[rows].any(-1)]].tolist()
        return agreement

    def _tracks_for(
        self,
        sightings: Sightings,
        groups: list[list[int]],
        centres: Array,
        covariances: Array,
        rig: Rig,
        stamp: float,
    ) -> list[Track]:
        """Each group's track; a new one if it has none."""
        tracklets = [set(sightings.tracklet[rows].tolist()) for rows in groups]
        assigned = assign_tracks(tracklets, centres, covariances, self.tracks, stamp)
        found = {group: self.tracks[index] for group, index in assigned.items()}
        for group, (row, *more) in enumerate(groups):
            if group in found:
                continue
            camera = int(sightings.camera[row])
            lost = [
                t
                for t in lone_views.just_lost(self.tracks, camera, stamp)
                if t not in found.values()
            ]
            known = (
                None
                if more
                else lone_views.shown_in(rig.cameras[camera], sightings.keypoints[row], lost)
            )
            found[group] = known or Track(stamp, stamp, self._size, present_at=stamp)
            self.tracks += [] if known else [found[group]]
        return [found[group] for group in range(len(groups))]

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


def _person(track: Track, stamp: float, rig: Rig) -> Person | None:
    """What is reported of a track, if anything."""
    absent = stamp - track.present_at
    if not track.id or (absent and not stamp - track.seen_at < _COAST < track.seen_at - track.born):
        return None
    joints = np.maximum(track.joints + track.velocity * absent, [-np.inf, -np.inf, rig.floor])
    if absent:
        return Person(track.id, joints, track.confidence / 2, track.velocity, "predicted", {})
    return Person(track.id, joints, track.confidence, track.velocity, track.source, track.keypoints)
