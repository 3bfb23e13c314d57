"""ROS image payloads to `Image`s, with no ROS imported, so that topics and bags share it."""

import io
from typing import Any

import cv2
import numpy as np
import PIL.Image

from pose3d_ros.capture.image import Image, MosaicImage, PackedImage, PlanarImage
from pose3d_ros.errors import InputError
from pose3d_ros.limits import check_image_size
from pose3d_ros.skeleton import Array

# Family: channels, and the conversion to RGB.
_PACKED = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
}
_MOSAIC = {
    # OpenCV names a Bayer pattern by its second row and column, ROS by its first.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
}
_PLANAR = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
_ALIASES = {
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
}
_DEPTH = ("16uc1", "16sc1", "32fc1", "64fc1")


def is_depth(encoding: str) -> bool:
    """Whether an `Image.encoding` or a `CompressedImage.format` stands for a depth map."""
    return encoding.lower().partition(";")[0].strip() in _DEPTH


def decode_message(message: Any) -> Image:
    """Read a `sensor_msgs` `Image` or `CompressedImage`, from rclpy or from a bag."""
    if hasattr(message, "format"):
        return decode_compressed(message.data, message.format)
    size = (message.width, message.height)
    return decode_raw(
        message.data, message.encoding, size, message.step, bool(message.is_bigendian)
    )


def decode_raw(
    data: Any, encoding: str, size: tuple[int, int], step: int, big_endian: bool = False
) -> Image:
    """Wrap a raw buffer; 8-bit formats aren't copied."""
    name = _ALIASES.get(encoding.lower(), encoding.lower())
    if is_depth(name):
        raise InputError(f"{encoding} is a depth image; subscribe to the colour stream")
    check_image_size(*size)
    width, height = size
    if name in _PLANAR:
        if width % 2 or height % 2:
            raise InputError(f"{encoding} needs an even width and height, not {width}x{height}")
        # Some drivers count the colour plane into the step.
        if 2 * step == 3 * width and len(data) == step * height:
            step = width
        rows = _rows(data, encoding, height * 3 // 2, width, step)
        return PlanarImage(
            rows[:height], (rows[height:].reshape(height // 2, -1, 2),), _PLANAR[name]
        )

    wide = name.endswith("16")
    family = name.removesuffix("16" if wide else "8")
    if family not in _PACKED | _MOSAIC:
        known = ", ".join([*_PACKED, *_MOSAIC, *_PLANAR])
        raise InputError(f"unknown encoding {encoding!r}; these work, in 8 or 16 bits: {known}")
    channels, conversion = (_PACKED | _MOSAIC)[family]
    rows = _rows(data, encoding, height, width * channels * (1 + wide), step)
    if wide:
        rows = _to_8_bits(np.ascontiguousarray(rows).view(">u2" if big_endian else "<u2"))
    kind = PackedImage if family in _PACKED else MosaicImage
    return kind(rows.reshape(height, width, channels), conversion)


def decode_compressed(data: Any, format_name: str = "") -> Image:
    """Decode by what the payload is; drivers often mislabel it."""
    try:
        picture = PIL.Image.open(io.BytesIO(data), formats=["JPEG", "PNG", "WEBP", "BMP", "TIFF"])
        check_image_size(*picture.size)
        picture.load()
    except (OSError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        if is_depth(format_name):
            raise InputError(
                f"{format_name!r} is a depth image; subscribe to the colour stream"
            ) from error
        reason = "it isn't JPEG or PNG" if isinstance(error, PIL.UnidentifiedImageError) else error
        raise InputError(f"broken compressed image (format {format_name!r}): {reason}") from error
    if picture.mode.startswith("I"):
        if is_depth(format_name):
            raise InputError(f"{format_name!r} is a depth image; subscribe to the colour stream")
        return PackedImage(_to_8_bits(np.asarray(picture)), cv2.COLOR_GRAY2RGB)
    family = format_name.lower().partition(";")[0].removesuffix("8")
    if picture.mode == "L" and family.startswith("bayer") and family in _MOSAIC:
        return MosaicImage(np.asarray(picture), _MOSAIC[family][1])
    return PackedImage(np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB")))


def _rows(data: Any, encoding: str, count: int, length: int, step: int) -> Array:
    """`count` rows of `length` bytes, without their padding."""
    if step < length:
        raise InputError(
            f"a row of this {encoding} image needs {length} bytes, but its step is {step}"
        )
    if len(data) < count * step:
        raise InputError(
            f"the {encoding} image's buffer is short: {len(data)} of {count * step} bytes"
        )
    return np.frombuffer(data, np.uint8, count * step).reshape(count, step)[:, :length]


def _to_8_bits(pixels: Array) -> Array:
    """Keep the top bits in use: 10- and 12-bit sensors leave the highest ones empty."""
    return (pixels >> max(int(pixels.max()).bit_length() - 8, 0)).astype(np.uint8)
