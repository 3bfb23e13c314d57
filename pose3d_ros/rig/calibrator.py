"""Keeps the rig up to date while people move: collects, solves, locks, and notices bumps."""

import logging
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from dataclasses import replace
from functools import partial

import numpy as np

from pose3d_ros.lens import Lens
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.lifting.timeline import Timeline
from pose3d_ros.rig.alone import has_tilted, solve_alone
from pose3d_ros.rig.cameras import FOREIGN, Rig, Trust
from pose3d_ros.rig.delays import find_delays
from pose3d_ros.rig.floor import Gravity
from pose3d_ros.rig.health import Agreement, Health
from pose3d_ros.rig.instant import place_loose_cameras
from pose3d_ros.rig.keyframes import RECENT, SETTLING, Keyframes, cut_keyframe
from pose3d_ros.rig.refining import blend, hold_frame
from pose3d_ros.rig.scale import Scale
from pose3d_ros.rig.solver import level_known_rig, solve
from pose3d_ros.skeleton import Array

MOTION_WINDOW = 8.0
"""Seconds of motion that clocks are compared on."""

_KEYFRAME_PERIOD = 0.08
_FIRST_SOLVE, _UNLOCKED_PERIOD, _LOCKED_PERIOD = 0.25, 1.0, 10.0
_MOST_PATIENCE = 4.0
_BLEND_SECONDS = 1.0
_LEVEL = np.radians(1.0)
_TILT_PERIOD, _TILT_NOTICE = 0.5, 20.0
"""Seconds between a lone camera's checks, and for which a tilt is reported."""
_CLOCK_PERIODS = (1.6, 30.0)
"""Seconds between comparisons of the clocks: at first, and once all is settled."""
_log = logging.getLogger(__name__)


def _solve_job(
    solver: Callable[[Rig, Sightings], Rig] | None,
    rig: Rig,
    keyframes: Sightings,
    motion: Timeline | None,
) -> tuple[Rig | None, Array | None]:
    """A better rig; or new delays, under which the keyframes are void."""
    if motion and ((delays := find_delays(rig, motion)) != rig.delays).any():
        return None, delays
    return solver(rig, keyframes) if solver else None, None


class Calibrator:
    """Solves on `executor` if given one; else in line, which makes results repeatable."""

    def __init__(
        self, rig: Rig, scale: Scale, timeline: Timeline, executor: Executor | None = None
    ) -> None:
        """Cameras that come locked are used at once, but count as locked only once they agree."""
        self.unproven = rig.trusts == Trust.LOCKED
        rig = replace(rig, cameras=tuple(replace(c, uncertainty=np.inf) for c in rig.cameras))
        self.rig, self._scale, self._timeline, self._executor = rig, scale, timeline, executor
        self._refine, self._patience = True, _UNLOCKED_PERIOD
        self._has_locked = bool(self.unproven.any())
        """From then on the world only glides."""
        self.world_changes = 0
        """Counts the times that the world frame or the cameras in it jumped."""
        self.solves = 0
        self.tilts = 0
        """Counts the times that a lone camera was found to have been tilted."""
        self._gravity: Gravity | None = None
        self._keyframes, self._health = Keyframes(len(rig.cameras)), Health(self.unproven)
        self._job: Future[tuple[Rig | None, Array | None]] | None = None
        self._target: Rig | None = None
        self._blend_left = self._since_keyframe = self._since_solve = self._unsettled = (
            self._since_delays
        ) = 0.0
        self._since_tilt_check = 0.0
        self._sized: set[int] = set()

    @property
    def locked(self) -> bool:
        """Whether the rig is well determined and agrees with what is seen."""
        return self.rig.locked and (
            self.unproven.sum() <= (self.rig.trusts == Trust.LOCKED).sum() - 2
        )

    def adopt(self, rig: Rig) -> None:
        """Use a rig solved from the whole recording; solve again only if a camera moves."""
        self.rig, self._refine, self._unsettled = rig, False, 5 * _LOCKED_PERIOD
        self._has_locked = bool((rig.trusts == Trust.LOCKED).any())

    def set_gravity(self, gravity: Gravity) -> None:
        """The world is kept level by it, about that camera, also while the camera tilts."""
        self._gravity, camera = gravity, self.rig.cameras[gravity.camera]
        up = gravity.up @ camera.R_camera_world
        if self.rig.fixed[gravity.camera] and up[2] < np.cos(_LEVEL):
            floor = camera.position @ up - (camera.position[2] - self.rig.floor_height)
            self._jump(self.rig.levelled(up, float(floor), gravity.camera))
            self._job = None
            if self.rig.fixed.sum() == 1:
                self._keyframes.forget(gravity.camera)

    def set_lens(self, index: int, size: tuple[int, int], measured: Lens | None = None) -> bool:
        """Follow a camera's image size and its driver's calibration; True if its past is void."""
        camera, first_sight = self.rig.cameras[index], index not in self._sized
        self._sized.add(index)
        if camera.lens.size == size and (measured is None or camera.lens == measured):
            return False
        scaled = camera.lens.resized(size) if camera.trust == Trust.LOCKED and first_sight else None
        if scaled and (measured is None or camera.lens.measured):
            self.rig = self.rig.with_camera(index, lens=measured or scaled)
            return False
        if camera.trust > Trust.LOOSE:
            _log.warning(
                "camera %d (%s) has another lens or image size now; solving it again",
                index + 1,
                camera.name,
            )
        self.rig = self.rig.with_camera(index, lens=measured or Lens.guess(size))
        self._demote(index)
        return True

    def update(self, sightings: Sightings, moment: float, elapsed: float) -> None:
        """Take in a set's sightings, and bring `rig` up to date for it."""
        if self._job and self._job.done():
            job, self._job = self._job, None
            self._accept(job)
        if self._target:
            share = elapsed / max(self._blend_left, elapsed, 1e-9)
            self.rig, self._blend_left = (
                blend(self.rig, self._target, share),
                self._blend_left - elapsed,
            )
            self._target = self._target if self._blend_left > 0 else None
        if not len(sightings):
            return
        if (
            not self.rig.fixed[sightings.camera].any()
            and self.rig.fixed.sum() <= 1
            and not (self.rig.trusts[sightings.camera] == Trust.LOOSE).any()
        ):
            self._jump(solve_alone(self.rig, sightings, self._scale, self._gravity))
        self.rig = place_loose_cameras(self.rig, sightings)
        self._collect(moment, elapsed)
        self._watch_tilt(elapsed)
        self._since_solve += elapsed
        self._since_delays += elapsed
        self._unsettled += elapsed
        if self._job is None and len(self._keyframes):
            self._start_job()

    def check(self, agreement: Agreement, elapsed: float) -> None:
        """Take each camera's disagreement with the fused bodies."""
        self._health.update(agreement, elapsed)
        self.unproven &= ~self._health.proven()
        suspect = self._health.suspect()
        if suspect is None or self.rig.fixed.sum() < 2:
            return
        camera = self.rig.cameras[suspect]
        if camera.trust == Trust.LOCKED:
            _log.warning(
                "camera %d (%s) no longer agrees with the others; solving it again",
                suspect + 1,
                camera.name,
            )
            self._demote(suspect)
        else:
            self.rig, self._target = self.rig.with_camera(suspect, trust=Trust.LOOSE), None
        self._health.reset(np.arange(len(self.rig.cameras)))

    def _demote(self, index: int) -> None:
        self.rig = self.rig.with_camera(
            index, trust=min(self.rig.cameras[index].trust, Trust.LOOSE)
        )
        if (self.rig.trusts == Trust.LOCKED).sum() == 1:
            self.rig = self.rig.with_camera(int(self.rig.trusts.argmax()), trust=Trust.PROVISIONAL)
        self.unproven &= self.rig.trusts == Trust.LOCKED
        self._keyframes.forget(index)
        self._job = self._target = None
        self._since_solve = self._unsettled = 0.0

    def _watch_tilt(self, elapsed: float) -> None:
        """No other camera can tell that a lone one has moved, but the people do."""
        self._since_tilt_check += elapsed
        if self._since_tilt_check < _TILT_PERIOD or self.rig.fixed.sum() != 1 or self._gravity:
            return
        self._since_tilt_check, index = 0.0, int(np.argmax(self.rig.fixed))
        if self._unsettled > 2 * RECENT and has_tilted(
            self.rig, recent := self._keyframes.recent()
        ):
            _log.warning(
                "camera %d (%s) has been tilted; finding the floor again",
                index + 1,
                self.rig.cameras[index].name,
            )
            self._keyframes.forget(index)
            self._job, self._refine, self._unsettled = None, True, 0.0
            self.tilts += 1
            self._jump(solve_alone(self.rig, recent, self._scale))

    def _collect(self, moment: float, elapsed: float) -> None:
        self._since_keyframe += elapsed
        period = _KEYFRAME_PERIOD * (3 if self.rig.locked else 1)
        if self._since_keyframe >= period:
            settled = self._timeline.newest(moment, self.rig.delays) - SETTLING
            self._keyframes.add(
                cut_keyframe(self._timeline, settled, self.rig.delays), self._since_keyframe
            )
            self._since_keyframe = 0.0

    def _period(self) -> float:
        """Seconds of seeing people between solves: short at first, longer as less changes."""
        misplaced = (self.rig.trusts == Trust.LOOSE).any()
        if self._is_foreign and self.rig.floor_is_guess:
            return max(_UNLOCKED_PERIOD / 2, min(self._unsettled / 4, _LOCKED_PERIOD))
        if (self._is_foreign or not self._refine) and not misplaced and self.rig.fixed.any():
            return np.inf
        if self.rig.locked:
            return max(_LOCKED_PERIOD / 3, min(self._unsettled / 3, 6 * _LOCKED_PERIOD))
        longest = max(self._patience, min(self._unsettled / 10, _LOCKED_PERIOD))
        return min(max(self._unsettled / 2, _FIRST_SOLVE), longest)

    @property
    def _is_foreign(self) -> bool:
        """Whether the rig is a checkerboard's, which people's joints wouldn't improve."""
        return self.rig.scale_source == FOREIGN and bool((self.rig.trusts == Trust.LOCKED).all())

    def _start_job(self) -> None:
        solver: Callable[[Rig, Sightings], Rig] | None = None
        motion = None
        if self._since_solve >= self._period():
            self._since_solve, solver = (
                0.0,
                partial(solve, scale=self._scale, gravity=self._gravity),
            )
            solver = partial(level_known_rig, gravity=self._gravity) if self._is_foreign else solver
        wait = np.clip(self._unsettled / 2, *_CLOCK_PERIODS) if self._refine else np.inf
        if self._since_delays > wait and len(self.rig.cameras) > 1:
            self._since_delays, motion = 0.0, self._timeline.snapshot()
        if not (solver or motion):
            return
        keyframes = self._keyframes.sightings() if solver else Sightings.none()
        arguments = solver, self._target or self.rig, keyframes, motion
        if self._executor:
            self._job = self._executor.submit(_solve_job, *arguments)
        else:
            self._job = Future()
            try:
                self._job.set_result(_solve_job(*arguments))
            except np.linalg.LinAlgError as error:
                self._job.set_exception(error)

    def _accept(self, job: Future[tuple[Rig | None, Array | None]]) -> None:
        try:
            solved, delays = job.result()
        except (np.linalg.LinAlgError, BrokenExecutor) as error:
            _log.warning("a solve of the rig failed, and will be tried again: %s", error)
            return
        if delays is not None:
            self._retime(delays)
        if solved is None:
            return
        self.solves += 1
        before = self.rig
        # Solving again is wasted on people who repeat themselves.
        old, new = (max(c.uncertainty for c in each.cameras) for each in (before, solved))
        stalled = new >= 0.97 * old
        self._patience = min(1.6 * self._patience, _MOST_PATIENCE) if stalled else _UNLOCKED_PERIOD
        if self._has_locked and (before.trusts == Trust.LOCKED).any() and not self._is_foreign:
            self._target, self._blend_left = hold_frame(solved, before), _BLEND_SECONDS
            self._health.reset(np.flatnonzero(~before.fixed))
            self.rig = blend(before, self._target, 0.0)
        else:
            self._jump(solved)
        self._has_locked |= self.rig.locked
        if self.rig.locked and not before.locked:
            _log.info("the rig is locked; scale from %s", self.rig.scale_source)

    def _jump(self, rig: Rig) -> None:
        if self.tilts and self._unsettled < _TILT_NOTICE and not rig.advice:
            rig = replace(rig, advice="the camera was tilted; walk around to show it the floor")
        self.rig, self._target = rig, None
        self.world_changes += 1
        self._health.reset(np.flatnonzero(~self.unproven))

    def _retime(self, delays: Array) -> None:
        """Keyframes cut with the old delays show different moments, so they go."""
        for index in np.flatnonzero(np.abs(delays - self.rig.delays) > 0.05).tolist():
            camera = self.rig.cameras[index]
            _log.info(
                "camera %d (%s): its clock is %+.2f s off, by the motion",
                index + 1,
                camera.name,
                -delays[index],
            )
            self.rig = self.rig.with_camera(index, delay=float(delays[index]))
            self._keyframes.forget(index)
            self._health.reset(index)
        self._target, self._unsettled = None, 0.0
