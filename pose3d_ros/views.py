"""2D keypoints, as any detector gives them: what passes from the 2D stage to the 3D one."""

from dataclasses import dataclass, field

import numpy as np

from pose3d_ros.skeleton import FBI_SHAPE, Array


@dataclass(frozen=True)
class View:
    """The P people in one camera's frame, in no particular order."""

    stamp: float
    size: tuple[int, int]
    """The image's width and height."""
    keypoints: Array
    """(P, 17, 3): x and y in pixels, and confidence; 0 means not seen."""
    fbi: Array | None = None
    """(P, 2, 14, 3): both heads' probabilities."""
    held: Array = field(default_factory=lambda: np.zeros((0, 4)))
    """(H, 4): boxes of further people, who are there but whose pose can't be read."""

    def fbi_or_zeros(self) -> Array:
        """All zeros stand for a detector that gives no FBI."""
        return (
            np.zeros((len(self.keypoints), *FBI_SHAPE), np.float32)
            if self.fbi is None
            else self.fbi
        )


@dataclass(frozen=True)
class ViewSet:
    """What the cameras saw at one moment."""

    stamp: float
    views: tuple[View | None, ...]
    """One for each camera; None where it delivered nothing, which is not an empty room."""
