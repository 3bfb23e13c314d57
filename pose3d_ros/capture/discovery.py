"""Which of a graph's or a bag's topics are cameras."""

import re
from collections.abc import Mapping

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
KEYPOINTS, CAMERA_INFO = "sensor_msgs/msg/PointCloud2", "sensor_msgs/msg/CameraInfo"

_NOT_COLOUR = re.compile(
    r"(^|[/_])(depth|disparity|confidence|infra\d?|ir|thermal|mask|segmentation|debug|overlay"
    r"|annotated|cropped|aligned|pose3d|humans)($|[/_])|compressedDepth$",
    re.IGNORECASE,
)
_TRANSPORT = re.compile(r"/(compressed|keypoints)$")
_STAGE = re.compile(r"(^|_)(raw|rect|rectified|color|colour|mono|gray|compressed|resized?)(?=$|_)")
_SUBSTREAMS = {"", "rgb", "image"}


def image_topic(topic: str) -> str:
    """The topic without the suffix of its transport."""
    return _TRANSPORT.sub("", topic)


def info_topic(topic: str) -> str:
    """Where a camera's driver publishes its `CameraInfo`."""
    return image_topic(topic).rpartition("/")[0] + "/camera_info"


def is_rectified(topic: str) -> bool:
    """Whether the name says that the distortion has been taken out."""
    return bool(re.search(r"(^|[/_])rect(ified)?($|[/_])", topic))


def physical_camera(topic: str) -> str:
    """The same for all of one camera's raw, rectified, resized and compressed topics."""
    parts = (_STAGE.sub("", part) for part in image_topic(topic).split("/"))
    return "/".join(part for part in parts if part not in _SUBSTREAMS)


def choose_cameras(types: Mapping[str, str], keypoints: bool = False) -> list[str]:
    """One topic for each colour camera, in natural order, from all topics and their types."""
    if keypoints:
        found = [t for t, kind in types.items() if kind == KEYPOINTS and t.endswith("/keypoints")]
    else:
        found = [
            t
            for t, kind in types.items()
            if kind in (IMAGE, COMPRESSED) and not _NOT_COLOUR.search(t)
        ]

    def drawbacks(topic: str) -> tuple[bool | int | str, ...]:
        grey, small = "mono" in topic or "gray" in topic, "resize" in topic
        return (
            grey,
            small,
            types[topic] == COMPRESSED,
            is_rectified(topic),
            "raw" not in topic,
            len(topic),
            topic,
        )

    best = {physical_camera(topic): topic for topic in sorted(found, key=drawbacks, reverse=True)}
    return sorted(best.values(), key=natural_order)


def natural_order(topic: str) -> str:
    """A key that puts `cam2` before `cam10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), topic)
