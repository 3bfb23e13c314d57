"""A rendered person, on which every new engine is compared with its fp32 module."""

import numpy as np
import PIL.Image

from pose3d_ros.files import shipped_file
from pose3d_ros.skeleton import Array


def probe_images(side: int) -> Array:
    """The picture and its mirror image: (2, side, side, 3) RGB."""
    with PIL.Image.open(shipped_file("models/probe.jpg")) as picture:
        pixels = np.asarray(picture.resize((side, side)))
    return np.stack([pixels, pixels[:, ::-1]])
