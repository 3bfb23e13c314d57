"""What can be checked of someone whom only one camera reads: the floor, and who else is there."""

from collections.abc import Sequence

import numpy as np

from pose3d_ros.boxes import clipped, keypoint_box
from pose3d_ros.fusion.holding import owners
from pose3d_ros.fusion.tracks import Track
from pose3d_ros.geometry import unit
from pose3d_ros.rig.cameras import Camera, Rig, Trust
from pose3d_ros.rig.health import Agreement
from pose3d_ros.skeleton import JOINTS, Array, neck, pelvis

_PROBATION = 0.35
"""Seconds for which a newcomer whom only one of several cameras sees must last."""
_AGREED = 0.1
"""Metres within which a camera is taken to agree with the others."""
_REFUTED = 0.25
"""Metres. A known person's lift that sinks this far at once is a misreading."""
_BEYOND_DOUBT = 0.78
"""A view that is this confident is believed over the floor."""
_LOWEST_HEAD = 0.68
"""Metres: the eyes of someone who sits slumped on the floor."""
_FLESH = 0.1


def box_of(camera: Camera, keypoints: Array) -> Array:
    """Around the body whose keypoints (17, 3) these are."""
    return clipped(keypoint_box(keypoints, _FLESH), camera.lens.size)


def shown_in(camera: Camera, keypoints: Array, tracks: Sequence[Track]) -> Track | None:
    """The track on whose outline a view lies. That holds even if its distance is far off."""
    bodies = np.array([track.joints for track in tracks]).reshape(-1, JOINTS, 3)
    found = owners(camera, box_of(camera, keypoints)[None], bodies) if tracks else {}
    return tracks[found[0]] if found else None


def just_lost(tracks: Sequence[Track], camera: int, stamp: float) -> list[Track]:
    """Those whom a camera saw a moment ago."""
    return [t for t in tracks if camera in t.cameras and stamp - t.present_at < _PROBATION]


def is_new(track: Track, tracks: Sequence[Track], rig: Rig, agreement: Agreement) -> bool:
    """Whether an unnamed track is surely no known person, misread or seen by a bumped camera."""
    known = [t for t in tracks if t.id and t.present_at == track.seen_at]
    if len(track.cameras) > 1 or (rig.trusts > Trust.UNPLACED).sum() < 2 or not known:
        return True
    ((index, keypoints),) = track.keypoints.items()
    if track.seen_at - track.born < _PROBATION or agreement.offsets[index] > _AGREED:
        return False
    return not shown_in(rig.cameras[index], keypoints, [t for t in known if index not in t.cameras])


def is_refuted(track: Track, joints: Array, clarity: float, floor: float) -> bool:
    """Whether a known person's pose can't be: suddenly under the floor, or upright with no room."""
    if not track.id or track.last_read is None or clarity > _BEYOND_DOUBT:
        return False
    heights = joints[:, 2] + track.sunk - floor
    upright = unit(neck(joints) - pelvis(joints))[2] > 0.5
    return bool(
        heights.min() < -_REFUTED or (upright and heights.max() < _LOWEST_HEAD * track.size)
    )


def raised(track: Track, joints: Array, floor: float) -> Array:
    """Out of the floor by the likeliest move: along the line of sight, if that is steep."""
    track.sunk = max(floor - float(joints[:, 2].min()), 0.0)
    return joints + track.covariance[2] * (track.sunk / track.covariance[2, 2])
