"""A whole recording at once: first the rig from all of it, then every frame with that rig."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from pose3d_ros.capture.frames import FrameSet
from pose3d_ros.lifting.lifter import Lifted
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.lifting.timeline import LONGEST_LAG, Timeline
from pose3d_ros.pipeline import Pipeline, Result
from pose3d_ros.rig.cameras import FOREIGN, Rig, Trust
from pose3d_ros.rig.delays import find_delays
from pose3d_ros.rig.keyframes import SETTLING, Keyframes, cut_keyframe
from pose3d_ros.rig.scale import Scale
from pose3d_ros.rig.solver import level_known_rig, solve
from pose3d_ros.views import ViewSet
from pose3d_ros.vision.rota import fill_rests

_KEYFRAME_PERIOD = 0.06
_MOTION_ROWS, _MOTION_SECONDS = 20000, 30.0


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
    delays = find_delays(calibrator.rig, motion)
    if (delays != calibrator.rig.delays).any():
        calibrator.rig = calibrator.rig.with_delays(delays)
        keyframes, _ = _survey(pipeline, recording())
    rig = calibrator.rig
    if not len(keyframes):
        return replace(rig, advice="nobody was seen")
    known, scale = (rig.trusts == Trust.LOCKED).all(), pipeline.settings.scale
    if known and rig.scale_source == FOREIGN:
        return level_known_rig(rig, keyframes)
    return rig if known and scale == Scale() else solve(rig, keyframes, scale)


def _survey(pipeline: Pipeline, recording: Iterable[ViewSet]) -> tuple[Sightings, Timeline]:
    """Keyframes from the whole recording, and the motion in its first busy stretch."""
    pipeline.restart_tracks()
    delays = pipeline.calibrator.rig.delays
    keyframes, motion, rows = Keyframes(len(delays)), Timeline(len(delays), np.inf), 0
    last, began = -np.inf, np.nan
    for views in recording:
        sightings = pipeline.witness(views).sightings
        if not rows and len(set(sightings.camera.tolist())) > 1:
            began = views.stamp
        if rows < _MOTION_ROWS and 0 <= views.stamp - began < _MOTION_SECONDS:
            motion.add(views, sightings)
            rows += len(sightings)
        if not 0 <= (elapsed := views.stamp - last) < _KEYFRAME_PERIOD:
            settled = pipeline.timeline.newest(views.stamp, delays) - SETTLING
            frame = cut_keyframe(pipeline.timeline, settled, delays)
            keyframes.add(
                frame if len(frame) else replace(sightings, fbi=sightings.fbi[:, :0]),
                min(abs(elapsed), 1.0),
            )
            last = views.stamp
    pipeline.restart_tracks()
    return keyframes.sightings(), motion


def lift_all(pipeline: Pipeline, recording: Iterable[ViewSet], rig: Rig) -> Iterator[Result]:
    """Every set, unfiltered, with the rig held unless a camera turns out to have moved."""
    pipeline.calibrator.adopt(rig)
    pipeline.fuser.smooth = False
    # A camera that runs late shows this moment in a later set.
    waiting: deque[tuple[ViewSet, Lifted]] = deque()
    for views in recording:
        while waiting and not 0 < views.stamp - waiting[0][0].stamp <= LONGEST_LAG:
            yield pipeline.fuse(*waiting.popleft())
        waiting.append((views, pipeline.witness(views)))
    while waiting:
        yield pipeline.fuse(*waiting.popleft())
