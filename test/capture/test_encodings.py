import contextlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose3d_ros.capture.encodings import decode_compressed, decode_raw
from pose3d_ros.capture.image import resized
from pose3d_ros.errors import InputError

W, H = 64, 48
_Y, _X = np.mgrid[:H, :W]
RGB = np.stack([40 + 3 * _X, 200 - 3 * _Y, 60 + _X + _Y], -1).astype(np.uint8)


def encode(name):
    yuv = cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_I420).ravel()
    y, (u, v) = yuv[: W * H].reshape(H, W), yuv[W * H :].reshape(2, H // 2, W // 2)
    chroma = np.stack([u, v], -1).reshape(H // 2, W)
    if name.startswith("bayer"):
        channel = np.array(["rgb".index(letter) for letter in name[6:10]]).reshape(2, 2)
        pixels = RGB[_Y, _X, channel[_Y % 2, _X % 2]]
    else:
        pixels = {
            "rgb": RGB,
            "bgr": RGB[..., ::-1],
            "rgba": RGB[..., [0, 1, 2, 0]],
            "bgra": RGB[..., [2, 1, 0, 0]],
            "mono": RGB[..., 0],
            "yuv422": np.stack([chroma.repeat(2, 0), y], -1),
            "yuv422_yuy2": np.stack([y, chroma.repeat(2, 0)], -1),
            "nv12": np.vstack([y, chroma]),
            "nv21": np.vstack([y, np.stack([v, u], -1).reshape(H // 2, W)]),
        }[name.removesuffix("8").removesuffix("16")]
    if name.endswith("16"):
        pixels = pixels.astype("<u2") << 8
    return np.ascontiguousarray(pixels.reshape(len(pixels), -1)).view(np.uint8)


FAMILIES = [
    "rgb",
    "bgr",
    "rgba",
    "bgra",
    "mono",
    "bayer_rggb",
    "bayer_bggr",
    "bayer_gbrg",
    "bayer_grbg",
]
ENCODINGS = [f + bits for f in FAMILIES for bits in ("8", "16")] + [
    "yuv422",
    "yuv422_yuy2",
    "nv12",
    "nv21",
]


def distance(image, expected):
    return np.abs(resized(image, (W, H)).astype(int) - expected)[2:-2, 2:-2].max()


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_gives_the_same_picture(name, padding):
    rows = np.pad(encode(name), ((0, 0), (0, padding)), constant_values=255)
    image = decode_raw(rows.tobytes(), name, (W, H), rows.shape[1])
    assert distance(image, RGB[..., :1] if name.startswith("mono") else RGB) <= 6


@pytest.mark.parametrize(
    "name", ["rgb8", "bgr8", "rgba8", "bgra8", "mono8", "yuv422", "bayer_rggb8", "bayer_grbg8"]
)
def test_healthy_images_decode_as_rosbags_image_does(name):
    from rosbags.image import image_to_cvimage

    rows = encode(name)
    message = SimpleNamespace(
        __msgtype__="sensor_msgs/msg/Image",
        encoding=name,
        width=W,
        height=H,
        step=rows.shape[1],
        is_bigendian=0,
        data=rows.ravel(),
    )
    assert (
        distance(
            decode_raw(rows.tobytes(), name, (W, H), rows.shape[1]),
            image_to_cvimage(message, "rgb8"),
        )
        == 0
    )


def test_twelve_big_endian_bits_are_not_dark():
    data = (RGB[..., 0].astype(">u2") * 16).astype(">u2").tobytes()
    assert distance(decode_raw(data, "mono16", (W, H), 2 * W, True), RGB[..., :1]) == 0


@pytest.mark.parametrize(
    ("name", "size", "step", "length", "cause"),
    [
        ("rgb8", (W, H), 2 * W, 2 * W * H, "its step is 128"),
        ("rgb8", (W, H), 3 * W, 100, "buffer is short"),
        ("16UC1", (W, H), 2 * W, 2 * W * H, "depth image"),
        ("32FC1", (W, H), 4 * W, 4 * W * H, "depth image"),
        ("hsv", (W, H), 3 * W, 3 * W * H, "unknown encoding"),
        ("rgb8", (100000, H), 300000, 10, "each side must be"),
    ],
)
def test_a_bad_frame_names_its_cause(name, size, step, length, cause):
    with pytest.raises(InputError, match=cause):
        decode_raw(bytes(length), name, size, step)


@pytest.mark.parametrize("label", ["png", "jpeg", "", "rgb8; jpeg compressed bgr8", "h264"])
@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_the_payload_is_trusted_over_its_label(label, suffix):
    assert (
        distance(decode_compressed(cv2.imencode(suffix, RGB[..., ::-1])[1].tobytes(), label), RGB)
        <= 6
    )


@given(st.floats(0, 0.95))
def test_a_cut_off_jpeg_is_refused(share):
    data = cv2.imencode(".jpg", RGB)[1].tobytes()
    with pytest.raises(InputError, match="broken compressed image"):
        decode_compressed(data[: int(share * len(data))], "jpeg")


@given(
    st.sampled_from(ENCODINGS),
    st.integers(0, 70),
    st.integers(0, 40),
    st.integers(0, 600),
    st.integers(0, 24000),
)
def test_any_header_is_read_or_refused(name, width, height, step, length):
    with contextlib.suppress(InputError):
        assert resized(decode_raw(bytes(length), name, (width, height), step), (8, 8)).shape == (
            8,
            8,
            3,
        )
