"""Between arrays and ROS messages. Only `float` and `array.array` are safe on every distro."""

import array
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Quaternion, Vector3
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import MultiArrayDimension, UInt8MultiArray

from pose3d_ros.boxes import within
from pose3d_ros.errors import InputError
from pose3d_ros.fusion.tracks import Person
from pose3d_ros.limits import MAX_PEOPLE, check_image_size
from pose3d_ros.skeleton import FBI_BONES, FBI_SHAPE, JOINTS, Array
from pose3d_ros.views import View

JOINT_POINT = np.dtype(
    [
        *((name, "<f4") for name in ("x", "y", "z", "confidence")),
        ("person", "<u4"),
        ("joint", "<u4"),
    ]
)
KEYPOINT = np.dtype(
    [
        *((name, "<f4") for name in ("x", "y", "confidence", "image_width", "image_height")),
        ("fbi", "<f4", 6),
        ("held", "<f4"),
    ]
)
_FIELD_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), PointField.INT8))


def _fields(layout: Any) -> list[Any]:
    codes = {name: code for code, name in _FIELD_TYPES.items()}
    return [
        PointField(
            name=name, offset=offset, datatype=codes[kind.base.str[1:]], count=kind.itemsize // 4
        )
        for name, (kind, offset) in layout.fields.items()
    ]


_FIELDS = {layout: _fields(layout) for layout in (JOINT_POINT, KEYPOINT)}


def time_of(seconds: float) -> Any:
    """A `builtin_interfaces/Time`."""
    whole, nanoseconds = divmod(max(round(seconds * 1e9), 0), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def points(rows: Array) -> list[Any]:
    """`geometry_msgs/Point`s from (N, 3)."""
    return [Point(x=x, y=y, z=z) for x, y, z in rows.astype(float).tolist()]


def vector(values: Array | Sequence[float]) -> Any:
    """A `geometry_msgs/Vector3`."""
    x, y, z = map(float, values)
    return Vector3(x=x, y=y, z=z)


def quaternion(rotation: Array) -> Any:
    """A `geometry_msgs/Quaternion` from a matrix."""
    turn = cv2.Rodrigues(rotation)[0].ravel()
    half = float(np.linalg.norm(turn)) / 2
    x, y, z = (turn * np.sinc(half / np.pi) / 2).tolist()
    return Quaternion(x=x, y=y, z=z, w=float(np.cos(half)))


def _cloud(header: Any, rows: Array) -> Any:
    return PointCloud2(
        header=header,
        height=1,
        width=rows.size,
        fields=_FIELDS[rows.dtype],
        point_step=rows.itemsize,
        row_step=rows.nbytes,
        data=array.array("B", rows.tobytes()),
        is_dense=True,
    )


def joints_cloud(header: Any, people: Sequence[Person]) -> Any:
    """One point for each joint of each person."""
    rows = np.empty((len(people), JOINTS), JOINT_POINT)
    for row, person in zip(rows, people, strict=True):
        row["x"], row["y"], row["z"] = person.joints.T
        row["confidence"], row["person"], row["joint"] = person.confidence, person.id, range(JOINTS)
    return _cloud(header, rows)


def keypoints_cloud(header: Any, view: View) -> Any:
    """Seventeen points for each person; bone k's FBI rides on point k.

    Someone held has no confidence, and the corners of their box on the first two points.
    """
    rows = np.zeros((len(view.keypoints) + len(view.held), JOINTS), KEYPOINT)
    read, held = rows[: len(view.keypoints)], rows[len(view.keypoints) :]
    rows["image_width"], rows["image_height"] = view.size
    read["x"], read["y"], read["confidence"] = np.moveaxis(view.keypoints, -1, 0)
    read["fbi"][:, : len(FBI_BONES)] = (
        view.fbi_or_zeros().swapaxes(1, 2).reshape(-1, len(FBI_BONES), 6)
    )
    held["x"][:, :2], held["y"][:, :2], held["held"] = view.held[:, ::2], view.held[:, 1::2], 1
    return _cloud(header, rows)


def read_cloud(cloud: Any) -> Array:
    """A `PointCloud2`'s points, as a record array."""
    order = ">" if cloud.is_bigendian else "<"
    try:
        formats = [
            (order + _FIELD_TYPES[f.datatype], (f.count,) * (f.count > 1)) for f in cloud.fields
        ]
        names, offsets = [f.name for f in cloud.fields], [f.offset for f in cloud.fields]
        layout = np.dtype(
            {"names": names, "formats": formats, "offsets": offsets, "itemsize": cloud.point_step}
        )  # type: ignore[call-overload]
        return np.frombuffer(cloud.data, layout, cloud.width * cloud.height)
    except (KeyError, ValueError) as error:
        raise InputError(f"the point cloud is malformed: {error}") from error


def read_people(cloud: Any) -> dict[int, Array]:
    """The joints (17, 3) in a `joints_cloud`, by id."""
    rows = read_cloud(cloud).reshape(-1, JOINTS)
    return {int(row["person"][0]): np.stack([row[axis] for axis in "xyz"], -1) for row in rows}


def read_keypoints(stamp: float, cloud: Any) -> View:
    """The inverse of `keypoints_cloud`, for anyone's detector: `fbi` and `held` are optional."""
    people, spare = divmod(cloud.width * cloud.height, JOINTS)
    if spare or people > MAX_PEOPLE:
        raise InputError(
            f"got {cloud.width * cloud.height} keypoints; send 17 for each of at most "
            f"{MAX_PEOPLE} people"
        )
    if not people:
        return View(stamp, (0, 0), np.zeros((0, JOINTS, 3)))
    rows = read_cloud(cloud).reshape(people, JOINTS)
    shapes = {name: rows[name].shape[2:] for name in rows.dtype.names or ()}
    required = ("x", "y", "confidence", "image_width", "image_height")
    if missing := [name for name in required if shapes.get(name) != ()]:
        raise InputError(f"the keypoints lack the fields {', '.join(missing)}")
    width, height = (float(rows[name][0, 0]) for name in required[3:])
    check_image_size(width, height)
    is_held = rows["held"][:, 0] == 1 if shapes.get("held") == () else np.zeros(people, bool)
    boxes = np.stack([rows["x"][is_held, :2], rows["y"][is_held, :2]], -1).reshape(-1, 4)
    rows, fbi = rows[~is_held], None
    if shapes.get("fbi") == (6,):
        fbi = rows["fbi"][:, : len(FBI_BONES)].reshape(-1, len(FBI_BONES), FBI_SHAPE[0], 3)
        fbi = np.nan_to_num(fbi.swapaxes(1, 2)).clip(0, 1).astype(np.float32)
    size, keypoints = (int(width), int(height)), np.stack([rows[n] for n in required[:3]], -1)
    return View(stamp, size, keypoints.astype(float), fbi, within(boxes, size))


def rgb_image(header: Any, pixels: Array) -> Any:
    """A `sensor_msgs/Image`."""
    height, width, _ = pixels.shape
    data = array.array("B", pixels.tobytes())
    return Image(
        header=header, height=height, width=width, encoding="rgb8", step=3 * width, data=data
    )


def site_bytes(site: str, data: bytes) -> Any:
    """Bytes, labelled with the site that they belong to."""
    message = UInt8MultiArray(data=array.array("B", data))
    message.layout.dim = [MultiArrayDimension(label=site, size=len(data), stride=len(data))]
    return message


def read_site_bytes(site: str, message: Any) -> bytes:
    """The inverse of `site_bytes`."""
    sender = message.layout.dim[0].label if message.layout.dim else ""
    if sender != site:
        raise InputError(f"it is from the site {sender!r}, and this is {site!r}")
    return bytes(message.data)


def status(name: str, level: bytes, message: str, values: dict[str, Any]) -> Any:
    """A `DiagnosticStatus`."""
    texts = {
        key: f"{value:.4g}" if isinstance(value, float) else str(value)
        for key, value in values.items()
    }
    pairs = [KeyValue(key=key, value=text) for key, text in texts.items()]
    return DiagnosticStatus(
        level=level, name=name, message=message, hardware_id="pose3d", values=pairs
    )
