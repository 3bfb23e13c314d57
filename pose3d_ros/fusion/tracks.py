"""What is remembered of each person from one frame set to the next."""

from dataclasses import dataclass, field

import numpy as np

from pose3d_ros.geometry import dot
from pose3d_ros.skeleton import BODY, BONE_SEGMENT, JOINTS, TYPICAL_LENGTHS, Array, bone_lengths

_SMOOTHING = 0.045
"""Seconds over which jitter is averaged. A joint that really moves passes through at once."""
_VELOCITY_SMOOTHING = 0.07
_TRAVEL_SMOOTHING = 0.25
_BONE_MEMORY = 20.0
_SIZE_MEMORY = 2.0
_HELD_CONFIDENCE = 0.1
_SEGMENT_OF = np.eye(len(TYPICAL_LENGTHS))[BONE_SEGMENT]


@dataclass(frozen=True)
class Person:
    """One tracked body."""

    id: int
    joints: Array
    """(17, 3) metres."""
    confidence: Array
    """(17,): the probability that a joint is within 15 cm of its true place on the body."""
    velocity: Array
    """(3,) metres per second, of the body's centre."""
    source: str
    """`triangulated`, `merged` or `lifted`; `held` or `predicted` if no camera read the pose."""
    keypoints: dict[int, Array]
    """(17, 3) pixels and confidence, by the index of each camera that sees the person."""


@dataclass(eq=False)
class Track:
    """A person's state. It gets an id when it is first reported."""

    born: float
    seen_at: float
    """When their pose was last read."""
    size: float
    """Height over the typical, as the lifter needs it to place this person."""
    joints: Array = field(default_factory=lambda: np.zeros((JOINTS, 3)))
    joint_velocity: Array = field(default_factory=lambda: np.zeros((JOINTS, 3)))
    centre: Array = field(default_factory=lambda: np.zeros(3))
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    covariance: Array = field(default_factory=lambda: np.eye(3))
    """Of the centre as last measured: long along the line of sight if one camera saw it."""
    confidence: Array = field(default_factory=lambda: np.zeros(JOINTS))
    tracklets: dict[int, int] = field(default_factory=dict)
    """The tracklet that last showed this person, by camera."""
    id: int | None = None
    present_at: float = -np.inf
    """When they were last read or held."""
    cameras: set[int] = field(default_factory=set)
    """Those that then saw them."""
    keypoints: dict[int, Array] = field(default_factory=dict)
    source: str = "lifted"
    agreeing: list[int] = field(default_factory=list)
    """The tracklets that last agreed on them with no side swapped."""
    last_read: Array | None = None
    sunk: float = 0.0
    """Metres by which their last lift lay under the floor, as a child's does."""
    _size_evidence: float = 0.0
    _segments: Array = field(default_factory=TYPICAL_LENGTHS.copy)
    _segment_evidence: Array = field(default_factory=lambda: np.zeros(len(TYPICAL_LENGTHS)))

    def expected_centre(self, stamp: float) -> Array:
        """People who are out of sight keep walking, but not for ever."""
        return self.centre + self.velocity * min(stamp - self.present_at, 1.0)

    def bones(self) -> tuple[Array, Array]:
        """Each bone's length, and from 0 to 1 how well it is known."""
        evidence = self._segment_evidence[BONE_SEGMENT]
        return self._segments[BONE_SEGMENT], evidence / (evidence + 0.4)

    def learn_bones(self, joints: Array, measured: Array, elapsed: float) -> None:
        """Average in the bones (12,) that were measured at both ends."""
        weights = measured * elapsed
        errors = bone_lengths(joints) - self._segments[BONE_SEGMENT]
        # Once a length is known, a wild joint moves it no more than a fair one.
        limit = np.where(self._segment_evidence[BONE_SEGMENT] > 0.5, 0.04, 1.0)
        self._segment_evidence = np.minimum(
            self._segment_evidence + weights @ _SEGMENT_OF, _BONE_MEMORY
        )
        step = (weights * np.minimum(np.maximum(errors, -limit), limit)) @ _SEGMENT_OF
        self._segments = self._segments + step / np.maximum(self._segment_evidence, 1e-9)

    def learn_size(self, size: float, weight: float) -> None:
        """Average in a measurement of `size` that is worth `weight` seconds."""
        self._size_evidence = min(self._size_evidence + weight, _SIZE_MEMORY)
        self.size += (size - self.size) * weight / (self._size_evidence + 0.03)

    def forget_lengths(self) -> None:
        """Lengths measured with an earlier rig soon give way."""
        self._segment_evidence = np.minimum(self._segment_evidence, 0.2)
        self._size_evidence = min(self._size_evidence, 0.1)

    def observe(self, stamp: float, joints: Array, spread: Array, smooth: bool) -> None:
        """An alpha-beta filter whose gain rises for joints that move more than their noise."""
        elapsed = stamp - self.seen_at if self.seen_at == self.present_at else 0.0
        centre = joints[BODY].sum(0) / (BODY.stop - BODY.start)
        if elapsed > 0:
            travel = (centre - self.centre) / elapsed
            memory = min(_TRAVEL_SMOOTHING, self.seen_at - self.born + 0.05)
            self.velocity = self.velocity + (travel - self.velocity) * (
                elapsed / (elapsed + memory)
            )
        if 0 < elapsed < 0.25:
            predicted = self.joints + self.joint_velocity * elapsed
            surprise = joints - predicted
            moved = dot(surprise, surprise) / spread**2
            lag = _SMOOTHING / (1 + 2 * moved) if smooth else np.zeros(JOINTS)
            joints = predicted + surprise * (elapsed / (elapsed + lag))[:, None]
            change = (joints - self.joints) / elapsed - self.joint_velocity
            self.joint_velocity = self.joint_velocity + change * (
                elapsed / (elapsed + _VELOCITY_SMOOTHING)
            )
        else:
            self.joint_velocity = np.zeros((JOINTS, 3))
        self.joints = self.last_read = joints
        self.centre, self.seen_at, self.present_at = centre, stamp, stamp

    def hold(self, stamp: float, joints: Array, cameras: set[int]) -> None:
        """They are there, unread, and `joints` is a guess."""
        self.joints, self.centre = joints, joints[BODY].mean(0)
        self.velocity, self.confidence = np.zeros(3), np.minimum(self.confidence, _HELD_CONFIDENCE)
        self.present_at, self.cameras = stamp, cameras
        self.source, self.keypoints, self.agreeing = "held", {}, []

    def carry(self, rotation: Array, shift: Array) -> None:
        """Into the frame x' = R x + shift."""
        self.joints, self.centre = self.joints @ rotation.T + shift, rotation @ self.centre + shift
        self.joint_velocity, self.velocity = (
            self.joint_velocity @ rotation.T,
            rotation @ self.velocity,
        )
        if self.last_read is not None:
            self.last_read = self.last_read @ rotation.T + shift
        self.covariance = rotation @ self.covariance @ rotation.T
