"""A whole recording at once: first the rig from all of it, then every frame with that rig."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from pose3d_ros.capture.frames import FrameSet
from pose3d_ros.lifting.lifter import Lifted
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.pipeline import Pipeline, Result
from pose3d_ros.rig.cameras import FOREIGN, Rig, Trust
from pose3d_ros.rig.delays import find_delays
from pose3d_ros.rig.keyframes import SETTLING, Keyframes, cut_keyframe
from pose3d_ros.rig.solver import Scale, level_known_rig, solve
from pose3d_ros.views import ViewSet
from pose3d_ros.vision.rota import fill_rests

_KEYFRAME_PERIOD = 0.06
_MOTION_ROWS = 6000


def watch(pipeline: Pipeline, recording: Iterable[FrameSet], spare: bool) -> Iterator[ViewSet]:
    """The first pass. It goes on to 3D only while a camera may be missing someone.

    With `spare`, cameras take turns, and the views that they skip are interpolated.
    """

    def detect(frames: FrameSet) -> tuple[ViewSet, dict[int, float]]:
        views = pipeline.detect(frames, spare)
        counts.update({c: len(view.keypoints) for c, view in enumerate(views.views) if view})
        if len(set(counts.values())) > 1:
            pipeline.lift(views)
        else:
            pipeline.restart_tracks()
        return views, {c: f.stamp for c, f in enumerate(frames.frames) if f and not views.views[c]}

    counts: dict[int, int] = {}
    return fill_rests(map(detect, recording))


def calibrate(pipeline: Pipeline, recording: Callable[[], Iterable[ViewSet]]) -> Rig:
    """The best rig for a recording, which may be read twice. A known rig is only levelled."""
    keyframes, motion = _survey(pipeline, recording())
    calibrator = pipeline.calibrator
    delays = find_delays(motion, calibrator.rig.delays)
    if (delays != calibrator.rig.delays).any():
        for index, delay in enumerate(delays.tolist()):
            calibrator.rig = calibrator.rig.with_camera(index, delay=delay)
        keyframes, _ = _survey(pipeline, recording())
    rig = calibrator.rig
    if not len(keyframes):
        return replace(rig, advice="nobody was seen")
    known, scale = (rig.trusts == Trust.LOCKED).all(), pipeline.settings.scale
    if known and rig.scale_source == FOREIGN:
        return level_known_rig(rig, keyframes)
    return rig if known and scale == Scale() else solve(rig, keyframes, scale)


def _survey(pipeline: Pipeline, recording: Iterable[ViewSet]) -> tuple[Sightings, Sightings]:
    """Keyframes from the whole recording, and the motion in its first busy stretch."""
    pipeline.restart_tracks()
    delays = pipeline.calibrator.rig.delays
    keyframes, motion, rows = Keyframes(len(delays)), list[Sightings](), 0
    last = -np.inf
    for views in recording:
        sightings = pipeline.witness(views).sightings
        if (
            rows < _MOTION_ROWS
            and len(sightings) > 1
            and (not motion or 0 < views.stamp - motion[0].moment[0] < 60)
        ):
            motion.append(sightings)
            rows += len(sightings)
        if not 0 <= (elapsed := views.stamp - last) < _KEYFRAME_PERIOD:
            frame = cut_keyframe(
                pipeline.timeline, views.stamp - SETTLING + min(delays.min(), 0), delays
            )
            keyframes.add(
                frame if len(frame) else replace(sightings, fbi=sightings.fbi[:, :0]),
                min(abs(elapsed), 1.0),
            )
            last = views.stamp
    pipeline.restart_tracks()
    return keyframes.sightings(), Sightings.join(motion)


def lift_all(pipeline: Pipeline, recording: Iterable[ViewSet], rig: Rig) -> Iterator[Result]:
    """Every set, unfiltered, with the rig held unless a camera turns out to have moved."""
    pipeline.calibrator.adopt(rig)
    pipeline.fuser.smooth = False
    # A camera that runs late shows this moment in a later set.
    ahead = 0.1 - min(rig.delays.min(), 0)
    waiting: deque[tuple[ViewSet, Lifted]] = deque()
    for views in recording:
        while waiting and not 0 < views.stamp - waiting[0][0].stamp <= ahead:
            yield pipeline.fuse(*waiting.popleft())
        waiting.append((views, pipeline.witness(views)))
    while waiting:
        yield pipeline.fuse(*waiting.popleft())
