"""Who stays although no camera has read them. A person leaves only by being seen to leave."""

from collections.abc import Mapping

import numpy as np

from pose3d_ros.fusion.holding import bottom_edge, owners, place_in_box
from pose3d_ros.fusion.tracks import Track
from pose3d_ros.rig.cameras import Rig, Trust
from pose3d_ros.skeleton import Array

_SETTLING = 0.2
"""Seconds for which someone who can't be read surely keeps their posture."""
_LEAVING = 1.5
"""Seconds for which a box at the image's side may hold just the heel of someone who walks out."""


def keep(
    tracks: list[Track], boxes: Mapping[int, Array], rig: Rig, stamp: float, size: float
) -> list[Track]:
    """Hold the tracks that `boxes` vouch for, or that no working camera could see leave.

    `boxes` has an entry (H, 4) for each working camera. If that leaves nobody, the boxes that are
    no known person's are returned as new tracks.
    """
    strangers = []
    for index in sorted(boxes, key=lambda c: -rig.trusts[c]):
        if not len(own := boxes[index]):
            continue
        camera = rig.cameras[index]
        unread = [t for t in tracks if t.id and not (t.seen_at == stamp and index in t.cameras)]
        placed = camera.trust > Trust.UNPLACED or not rig.fixed.any()
        found = (
            owners(camera, own, np.array([t.joints for t in unread])) if unread and placed else {}
        )
        for row, box in enumerate(own):
            if row not in found:
                strangers.append((index, box))
            elif (track := unread[found[row]]).present_at < stamp:
                hold_in_box(track, box, index, rig, stamp)
    for track in tracks:
        unwatched = track.id and track.present_at < stamp and track.cameras.isdisjoint(boxes)
        if unwatched and not any(
            rig.fixed[c] and rig.cameras[c].project(track.centre)[1] for c in boxes
        ):
            track.hold(stamp, track.joints, track.cameras)

    if any(track.id and track.present_at == stamp for track in tracks):
        return []
    # Boxes can't be matched between cameras, so only one camera's become people.
    new = []
    for index, box in strangers:
        if index == strangers[0][0]:
            new.append(track := Track(stamp, -np.inf, size))
            track.hold(
                stamp, place_in_box(rig.cameras[index], box, rig.floor_height, size, None), {index}
            )
    return new


def hold_in_box(track: Track, box: Array, index: int, rig: Rig, stamp: float) -> None:
    """Camera `index` says that this person is there, and no more."""
    camera, unread, joints = rig.cameras[index], stamp - track.seen_at, track.joints
    cut = np.abs(box - [0, 0, *camera.lens.size]) < 0.01 * max(camera.lens.size)
    if unread > _LEAVING or not np.delete(cut, bottom_edge(camera)).any():
        may_change = not rig.floor_is_guess and unread > _SETTLING
        joints = place_in_box(
            camera, box, rig.floor_height, track.size, track.last_read, may_change
        )
    track.hold(stamp, joints, {index})
