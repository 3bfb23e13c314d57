"""Writing pictures as a video."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import PIL.Image

from pose3d_ros.capture.frames import FrameSet
from pose3d_ros.capture.image import Image, PackedImage
from pose3d_ros.errors import InputError
from pose3d_ros.files import atomic_path
from pose3d_ros.results.drawing import draw_room, draw_views, rig_outlines, room_viewpoint
from pose3d_ros.results.result_file import Skeletons
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.skeleton import Array
from pose3d_ros.views import View, ViewSet

_CONTAINERS = (".mp4", ".mkv", ".mov", ".avi")


def check_movie_path(path: Path) -> None:
    """Refuse now what `write_movie` would fail on."""
    if path.suffix.lower() not in _CONTAINERS:
        raise InputError(f"can't write a video as {path}; end its name in {', '.join(_CONTAINERS)}")


def check_picture_path(path: Path) -> None:
    """Refuse now what `write_picture` would fail on."""
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"can't write a picture as {path}; end its name in .png or .jpg")


def write_picture(path: Path, picture: Array) -> None:
    """One RGB picture."""
    with atomic_path(path) as partial:
        PIL.Image.fromarray(picture).save(partial)


def write_movie(path: Path, pictures: Iterable[Array], stamps: Array) -> None:
    """RGB pictures as H.264, at the first one's size and the stamps' usual rate."""
    rate = float(np.clip(1 / np.median(np.diff(stamps)), 1, 240)) if len(stamps) > 1 else 30.0
    with atomic_path(path) as partial, av.open(f"file:{partial}", "w") as container:
        stream = container.add_stream(
            "h264", Fraction(rate).limit_denominator(1001), {"preset": "veryfast"}
        )
        codec = stream.codec_context
        for index, picture in enumerate(pictures):
            if not index:
                codec.height, codec.width = picture.shape[:2]
            picture = cv2.resize(picture, (codec.width, codec.height))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())


def view_pictures(
    view_sets: Iterable[ViewSet], frame_sets: Iterable[FrameSet] | None
) -> Iterator[Array]:
    """The keypoints over their images, or over black where there are none."""
    frames = iter(frame_sets or ())
    shown: dict[int, tuple[Image, View]] = {}
    for views in view_sets:
        frame_set = next(frames, None)
        for camera, view in enumerate(views.views):
            if view:
                frame = frame_set.frames[camera] if frame_set else None
                image = (
                    frame.image if frame else PackedImage(np.zeros((*view.size[::-1], 3), np.uint8))
                )
                shown[camera] = image, view
        images, seen = zip(
            *(shown.get(c, (None, None)) for c in range(len(views.views))), strict=True
        )
        yield draw_views(images, seen)


def result_pictures(views: Iterable[Array], result: Skeletons, rig: Rig) -> Iterator[Array]:
    """Each of `view_pictures` beside the room."""
    viewer, outlines = room_viewpoint(rig, result.joints), rig_outlines(rig)
    for frame, left in enumerate(views):
        rows = slice(*np.searchsorted(result.frame, [frame, frame + 1]))
        people = dict(zip(result.person[rows].tolist(), result.joints[rows], strict=True))
        yield np.hstack([left, draw_room(viewer, people, outlines)])
