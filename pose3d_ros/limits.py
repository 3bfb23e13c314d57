"""The stated limits. Input past them is refused at once."""

from pose3d_ros.errors import InputError

MAX_CAMERAS = 8
MAX_PEOPLE = 16
"""In one camera's view."""
MAX_IMAGE_SIDE = 8192
MIN_IMAGE_SIDE = 16


def check_camera_count(count: int) -> None:
    """Raise unless the product can work with this many cameras."""
    if not 1 <= count <= MAX_CAMERAS:
        raise InputError(f"got {count} cameras; 1 to {MAX_CAMERAS} are supported")


def check_image_size(width: float, height: float) -> None:
    """Raise unless the product can work with images of this size."""
    if not all(MIN_IMAGE_SIDE <= side <= MAX_IMAGE_SIDE for side in (width, height)):
        raise InputError(
            f"the image is {width:g}x{height:g}; each side must be "
            f"{MIN_IMAGE_SIDE} to {MAX_IMAGE_SIDE} pixels"
        )
