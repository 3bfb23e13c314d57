"""What the user knows of true sizes."""

from dataclasses import dataclass

from pose3d_ros.errors import InputError


@dataclass(frozen=True)
class Scale:
    """In metres. Of several, `camera_distance` counts first and `height` last."""

    height: float | None = None
    """Of the person who is seen most."""
    camera_distance: float | None = None
    """Between the first two cameras."""
    camera_height: float | None = None
    """Of the first camera, over the floor."""

    def __post_init__(self) -> None:
        for name, value, low, high in (
            ("height", self.height, 0.5, 2.6),
            ("camera distance", self.camera_distance, 0.05, 100),
            ("camera height", self.camera_height, 0.1, 30),
        ):
            if value is not None and not low <= value <= high:
                raise InputError(f"the {name} must be {low} to {high} metres, not {value:g}")
