"""A frame set in, people out. No I/O: the node and the command line both call this."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pose3d_ros.capture.frames import FrameSet
from pose3d_ros.errors import InputError
from pose3d_ros.fusion.fuser import Fuser
from pose3d_ros.fusion.tracks import Person
from pose3d_ros.lens import Lens
from pose3d_ros.lifting.lifter import Lifted, Lifter
from pose3d_ros.lifting.timeline import Timeline
from pose3d_ros.limits import check_camera_count
from pose3d_ros.rig.calibrator import MOTION_WINDOW, Calibrator
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.rig.floor import Gravity
from pose3d_ros.rig.scale import Scale
from pose3d_ros.skeleton import BODY, TYPICAL_HEIGHT, Array
from pose3d_ros.views import ViewSet
from pose3d_ros.vision.detector import Detector, Hint

_LONGEST_GAP = 2.0


@dataclass(frozen=True)
class Settings:
    """What users may choose."""

    backend: str = "auto"
    """`auto`, `tensorrt`, `cuda` or `openvino`."""
    model: str = "auto"
    """The keypoint network: `full`, `heavy`, or `auto` for Heavy on a GPU and Full on a CPU."""
    lifter: Path | None = None
    fbi_heads: Path | None = None
    scale: Scale = Scale()  # noqa: RUF009 - frozen


@dataclass(frozen=True)
class Result:
    """One frame set's people, in the world frame of its rig."""

    stamp: float
    people: list[Person]
    rig: Rig
    locked: bool
    views: ViewSet
    lifted: Lifted
    """This set's lifts, one for each person in each view."""
    matches: list[list[int]]
    """For each person, the tracklets of `lifted` that agree on them."""
    blind: bool = False
    """No camera works, so that an empty `people` doesn't mean an empty room."""
    tilts: int = 0
    """How often a lone camera has been tilted, so that its earlier poses say nothing of this."""


class Pipeline:
    """Make it and call it in one thread."""

    def __init__(
        self,
        cameras: Sequence[str] | Rig,
        settings: Settings | None = None,
        solver: Executor | None = None,
    ) -> None:
        """Start from the cameras' names, or from a known rig.

        With a `solver` to calibrate on, no call waits for a search or a solve, as live cameras
        need. Without one, the same input always gives the same result.
        """
        self.settings, self._solver = settings or Settings(), solver
        self.lifter = Lifter(self.settings.lifter, self.settings.backend)
        self.fuser = Fuser((self.settings.scale.height or TYPICAL_HEIGHT) / TYPICAL_HEIGHT)
        self.lenses: Mapping[int, Lens] = {}
        """Lenses that the cameras' drivers report, by camera. Used while the image size matches."""
        self._detector: Detector | None = None
        self._last: Result | None = None
        self._stamp: float | None = None
        self.start(cameras if isinstance(cameras, Rig) else Rig.unknown(cameras))

    def start(self, rig: Rig) -> None:
        """Begin afresh from this rig, of any cameras. The networks stay loaded."""
        check_camera_count(len(rig.cameras))
        self.timeline = Timeline(len(rig.cameras), MOTION_WINDOW)
        self.calibrator = Calibrator(rig, self.settings.scale, self.timeline, self._solver)
        self.fuser.smooth, self._witnessed = True, -np.inf
        self.restart_tracks()

    @property
    def detector(self) -> Detector:
        """The 2D stage, loaded at first use: keypoints from elsewhere don't need it."""
        if self._detector is None:
            chosen, live = self.settings, self._solver is not None
            self._detector = Detector(chosen.model, chosen.backend, chosen.fbi_heads, live)
        return self._detector

    def process(self, frames: FrameSet) -> Result:
        """From images."""
        return self.lift(self.detect(frames))

    def detect(self, frames: FrameSet, spare: bool = False) -> ViewSet:
        """The 2D stage, which also looks where the last result expects people.

        With `spare`, three or more cameras take turns while people move slowly.
        """
        self._check_count(len(frames.frames))
        return self.detector(frames, self._hints(), spare)

    def lift(self, views: ViewSet) -> Result:
        """From any detector's keypoints."""
        return self.fuse(views, self.witness(views))

    def witness(self, views: ViewSet) -> Lifted:
        """Lift each view on its own, and add the lifts to the timeline."""
        self._check_count(len(views.views))
        if not -0.2 < views.stamp - self._witnessed < _LONGEST_GAP:
            self.restart_tracks()
        self._witnessed = views.stamp
        self._follow_lenses(views)
        lifted = self.lifter(views, self.calibrator.rig.lenses)
        self.timeline.add(views, lifted.sightings)
        return lifted

    def fuse(self, views: ViewSet, own: Lifted) -> Result:
        """Improve the rig with the timeline's sightings at this set's time, and fuse them."""
        stamp = views.stamp if self._stamp is None else max(views.stamp, self._stamp + 1e-6)
        elapsed, self._stamp = 1 / 30 if self._stamp is None else stamp - self._stamp, stamp
        calibrator = self.calibrator
        before, changes = calibrator.rig, calibrator.world_changes
        sightings = self.timeline.at(stamp, before.delays)
        if not len(sightings) and len(own.sightings):
            # Whatever the clocks are thought to be, what is seen now is never withheld.
            moment = np.full(len(own.sightings), stamp)
            sightings = replace(
                own.sightings, moment=moment, stamp=moment - before.delays[own.sightings.camera]
            )
        working = self.timeline.views_at(stamp, before.delays) | {
            c: v for c, v in enumerate(views.views) if v
        }
        calibrator.update(sightings, stamp, elapsed)
        rig = calibrator.rig
        if calibrator.world_changes != changes:
            self._carry_tracks(before, rig)
        if (sightings.focal != rig.focals[sightings.camera]).any():
            sightings = sightings.refocused(rig.focals)
        fused = self.fuser.update(
            sightings, {c: v.held for c, v in working.items()}, rig, stamp, elapsed
        )
        calibrator.check(fused.agreement, elapsed)
        self._last = Result(
            views.stamp,
            fused.people if working else [],
            rig,
            calibrator.locked,
            views,
            own,
            fused.groups,
            not working,
            calibrator.tilts,
        )
        return self._last

    def restart_tracks(self) -> None:
        """Forget the people and keep the rig, as when a recording loops."""
        self.fuser.tracks.clear()
        self.lifter.linker.forget()
        self.timeline.forget()
        self._stamp = self._last = None

    def ride(self, camera: int, rotation: Array, shift: Array) -> None:
        """The whole rig has moved: what stood still at x in a camera's frame is now at R x + shift.

        Tracks are carried back, so that their filters and velocities are over the ground.
        """
        rider = self.calibrator.rig.cameras[camera]
        turn = rider.R_camera_world.T @ rotation @ rider.R_camera_world
        self.fuser.carry(turn, rider.to_world(rotation @ rider.translation + shift))

    def set_gravity(self, camera: int, up: Array) -> None:
        """Up (3,) is known in this camera's frame, as from TF, and needn't be found from people."""
        before, changes = self.calibrator.rig, self.calibrator.world_changes
        self.calibrator.set_gravity(Gravity(camera, up))
        if self.calibrator.world_changes != changes:
            self._carry_tracks(before, self.calibrator.rig)

    def close(self) -> None:
        """Stop the detector's thread and free its networks."""
        if self._detector:
            self._detector.close()
        self._detector = None

    def _check_count(self, count: int) -> None:
        if count != (expected := len(self.calibrator.rig.cameras)):
            raise InputError(
                f"this set has {count} cameras, but the pipeline was made for {expected}"
            )

    def _follow_lenses(self, views: ViewSet) -> None:
        for index, view in enumerate(views.views):
            if view is not None and (len(view.keypoints) or len(view.held)):
                lens = self.lenses.get(index)
                measured = lens if lens and lens.size == view.size else None
                if self.calibrator.set_lens(index, view.size, measured):
                    self.lifter.linker.forget(index)
                    self.timeline.forget(index)

    def _carry_tracks(self, before: Rig, after: Rig) -> None:
        """Keep each person where the first fixed camera sees them, at the new lens's depth."""
        anchor = int(np.argmax(1 * before.fixed + after.fixed))
        old, new = before.cameras[anchor], after.cameras[anchor]
        rotation = new.R_camera_world.T @ old.R_camera_world
        for track in self.fuser.tracks:
            (centre,) = new.carry(track.centre[None], old)
            track.carry(rotation, centre - rotation @ track.centre)
            track.forget_lengths()

    def _hints(self) -> list[Hint]:
        """Where the people tracked in 3D should be in the fixed cameras that don't see them."""
        if self._last is None:
            return []
        hints = []
        for index in np.flatnonzero(self._last.rig.fixed).tolist():
            for person in self._last.people:
                if person.keypoints and index not in person.keypoints:
                    pixels, inside = self._last.rig.cameras[index].project(person.joints)
                    if inside[BODY].sum() >= 6:
                        hints.append(Hint(index, person.id, pixels))
        return hints
