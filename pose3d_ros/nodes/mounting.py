"""Which camera the world frame hangs from, and where it is in a frame that stands still."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from rclpy.duration import Duration
from rclpy.time import Time

from pose3d_ros.errors import InputError
from pose3d_ros.fusion.tracks import Person
from pose3d_ros.geometry import cross_matrix
from pose3d_ros.nodes.scene import Mount
from pose3d_ros.pipeline import Pipeline, Result
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.skeleton import Array

_WAIT = 0.03
_STALE = 0.5
"""Seconds by which the robot's newest pose may lag an image and still stand in for it."""
_log = logging.getLogger(__name__)


def choose_mount(
    rig: Rig, frame_ids: Sequence[str], before: Mount | None, world: str
) -> Mount | None:
    """The first camera that has a frame and has ever held the world; it stays if it dies."""
    for index, frame_id in enumerate(each.lstrip("/") for each in frame_ids):
        was_mount = before and before.camera == index
        if frame_id not in ("", world) and (rig.fixed[index] or was_mount):
            return Mount(index, frame_id)
    # Until someone is seen, the first camera's guessed pose is all that there is.
    first = frame_ids[0].lstrip("/")
    return Mount(0, first) if first not in ("", world) and not rig.fixed.any() else None


class FixedFrame:
    """Follows a moving robot through TF."""

    def __init__(self, node: Any, name: str) -> None:
        import tf2_ros

        self.name, self.problem = name, ""
        self._buffer, self._failure = tf2_ros.Buffer(), tf2_ros.TransformException
        self._listener = tf2_ros.TransformListener(self._buffer, node)
        self._pose: tuple[Mount, Array, Array] | None = None

    def follow(self, pipeline: Pipeline, mount: Mount | None, stamp: Any) -> None:
        """Before a set is fused: take the robot's movement out of the tracks; pass on gravity."""
        before, self._pose = self._pose, None
        try:
            self._pose, self.problem = self._look_up(mount, Time.from_msg(stamp)), ""
        except InputError as error:
            if not self.problem:
                _log.warning("publishing in the world frame until TF has %s: %s", self.name, error)
            self.problem = f"TF doesn't reach {self.name}: {error}"
        if before and self._pose and before[0] == self._pose[0]:
            (_, old_axes, old_origin), (mount, axes, origin) = before, self._pose
            pipeline.ride(mount.camera, axes.T @ old_axes, axes.T @ (old_origin - origin))
        if self._pose:
            pipeline.set_gravity(self._pose[0].camera, self._pose[1][2])

    def express(self, result: Result) -> tuple[list[Person], Rig] | None:
        """The people and cameras in the fixed frame; None if TF can't say."""
        if self._pose is None:
            return None
        mount, axes, origin = self._pose
        camera = result.rig.cameras[mount.camera]
        turn, shift = axes @ camera.R_camera_world, axes @ camera.translation + origin
        people = [
            replace(p, joints=p.joints @ turn.T + shift, velocity=turn @ p.velocity)
            for p in result.people
        ]
        return people, result.rig.transformed(turn, shift)

    def close(self) -> None:
        """Unsubscribe."""
        self._listener.unregister()

    def _look_up(self, mount: Mount | None, when: Any) -> tuple[Mount, Array, Array]:
        if mount is None:
            raise InputError("no camera with a frame_id has seen anyone yet")
        try:
            # Waiting is worth it only while TF is known to keep up.
            wait = Duration(seconds=0.0 if self.problem else _WAIT)
            found = self._buffer.lookup_transform(self.name, mount.frame_id, when, wait)
        except self._failure as error:
            if not self._buffer.can_transform(self.name, mount.frame_id, Time()):
                raise InputError(str(error)) from error
            found = self._buffer.lookup_transform(self.name, mount.frame_id, Time())
            if abs(Time.from_msg(found.header.stamp).nanoseconds - when.nanoseconds) > _STALE * 1e9:
                if when < Time.from_msg(found.header.stamp):
                    self._buffer.clear()  # a bag has looped, and TF would ignore its past
                raise InputError(str(error)) from error
        turn, shift = found.transform.rotation, found.transform.translation
        cross = cross_matrix(np.array([turn.x, turn.y, turn.z]))
        return (
            mount,
            np.eye(3) + 2 * turn.w * cross + 2 * cross @ cross,
            np.array([shift.x, shift.y, shift.z]),
        )
