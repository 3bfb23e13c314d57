"""A folder of real recordings, their published calibrations, and other forms of them."""

import json
import re
from dataclasses import dataclass, replace

import av
import numpy as np
import tomli

from pose3d_ros.files import atomic_path, cache_folder
from pose3d_ros.rig.rig_file import read_rig

AXES = {"mirrored": np.diag([-1.0, 1, 1]), "turned": np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]])}
VIDEO_ENDINGS = (".mp4", ".avi", ".mkv", ".mov")


@dataclass(frozen=True)
class Clip:
    name: str
    videos: list
    rotations: np.ndarray | None
    """(C, 3, 3) world to camera, as published."""


def published_rotations(folder):
    """From Caliscope's file, from one JSON with a 4 x 4 matrix for each camera, or from ours."""
    if (path := folder / "camera_array.toml").exists():
        cameras = tomli.loads(path.read_text())["cameras"]
        return np.array([cameras[key]["rotation"] for key in sorted(cameras)])
    if paths := sorted(folder.glob("[0-9].json")):
        poses = [json.loads(path.read_text())["extrinsic"][0]["tf"]["doubles"] for path in paths]
        return np.reshape(poses, (-1, 4, 4))[:, :3, :3]
    return read_rig(path).rotations if (path := folder / "rig.toml").exists() else None


def clips_in(folder):
    """A subfolder is one recording with a video for each camera, unless it is called `*_1cam`."""
    for each in sorted(path for path in folder.iterdir() if path.is_dir()):
        videos = sorted(path for path in each.iterdir() if path.suffix in VIDEO_ENDINGS)
        if re.search(r"_1cam$", each.name):
            yield from (Clip(f"{each.name}/{video.stem}", [video], None) for video in videos)
        elif videos:
            yield Clip(each.name, videos, published_rotations(each))


def _filtered(video, name, filters):
    """Made once."""
    target = cache_folder() / "benchmark" / name / video.parent.name / f"{video.stem}.mp4"
    if target.exists():
        return target
    with av.open(str(video)) as source, atomic_path(target) as path, av.open(path, "w") as out:
        stream = out.add_stream(
            "h264", source.streams.video[0].average_rate, {"preset": "ultrafast", "crf": "16"}
        )
        images = (frame.to_ndarray(format="rgb24") for frame in source.decode(video=0))
        for image in filters(images):
            if not stream.codec_context.is_open:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            out.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image))))
        out.mux(stream.encode())
    return target


FILTERS = {
    "mirrored": lambda images: (image[:, ::-1] for image in images),
    "reversed": lambda images: list(images)[::-1],
    "end": lambda images: list(images)[-45:],
    "turned": lambda images: map(np.rot90, images),
    "dim": lambda images: (image // 2 for image in images),
}
FORMS = ("plain", *FILTERS, "fewer")


def forms_of(clip, form):
    """`fewer` leaves out each camera in turn."""
    known = clip.rotations is not None
    if form == "plain":
        yield clip
    elif form in FILTERS:
        videos = [_filtered(video, form, FILTERS[form]) for video in clip.videos]
        axes = AXES.get(form, np.eye(3))
        yield Clip(
            f"{clip.name}, {form}", videos, axes @ clip.rotations @ axes.T if known else None
        )
    elif len(clip.videos) > 2:
        for left_out, video in enumerate(clip.videos):
            yield replace(
                clip,
                name=f"{clip.name} without {video.stem}",
                videos=[each for each in clip.videos if each != video],
                rotations=np.delete(clip.rotations, left_out, 0) if known else None,
            )
