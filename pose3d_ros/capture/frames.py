"""Frames, and sets of them from about the same moment."""

from dataclasses import dataclass

from pose3d_ros.capture.image import Image


@dataclass(frozen=True)
class Frame:
    """One camera's picture."""

    stamp: float
    """Seconds."""
    image: Image


@dataclass(frozen=True)
class FrameSet:
    """What the cameras saw at one moment."""

    stamp: float
    frames: tuple[Frame | None, ...]
    """One for each camera; None where it has nothing new."""
