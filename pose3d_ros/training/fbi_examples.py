"""What the FBI heads learn from: the keypoint network's features, and each bone's true tilt."""

import importlib.util
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pose3d_ros.capture.frames import FrameSet
from pose3d_ros.errors import InputError, SetupError
from pose3d_ros.fbi import bone_tilts
from pose3d_ros.recordings import Recording
from pose3d_ros.runtime.engines import load_engine
from pose3d_ros.skeleton import FBI_BONES, FBI_MIRROR, Array, with_midpoints
from pose3d_ros.tensor_file import read_tensors, write_tensors
from pose3d_ros.training.fbi_trainer import Examples
from pose3d_ros.training.labels import Labels
from pose3d_ros.training.views import PoseSampler
from pose3d_ros.vision.crops import Crop
from pose3d_ros.vision.keypoints import keypoint_network

_SHARD = 2000
_EVERY, _SURE = 3, 0.8
_CLASS_TILTS = np.radians([55, -55, 0, np.nan])


def rendered_examples(
    poses: PoseSampler, model: str, count: int, folder: Path, seed: int = 0
) -> Examples:
    """Of rendered people. Finished shards in `folder` are used again."""
    if not importlib.util.find_spec("anny"):
        raise SetupError("rendering people needs the body model: pip install anny")
    from pose3d_ros.training.rendering.pictures import pictures

    shards = []
    for start in tqdm(range(0, count, _SHARD), "rendering", disable=None, unit="shard"):
        size = min(_SHARD, count - start)
        path = folder / f"{model}-{seed}-{start}-{size}.safetensors"
        if not path.exists():
            drawn = islice(pictures(np.random.default_rng([seed, start]), poses), (size + 1) // 2)
            shard = _examples(((crop, bone_tilts(joints)) for crop, joints in drawn), model, "")
            write_tensors(
                path, {k: v.astype(np.float16) for k, v in vars(shard).items()}, "examples", 1
            )
        shards.append(read_tensors(path, "examples", 1))
    return Examples(
        *(np.concatenate([shard[key] for shard in shards]) for key in ("features", "tilts"))
    )


def recorded_examples(recording: Recording, model: str) -> Examples:
    """Of real people, labelled by triangulation with the recording's own rig."""

    def crops() -> Iterator[tuple[Array, Array]]:
        for index, (result, frames) in enumerate(
            zip(recording.results(), _images(recording), strict=True)
        ):
            for person in result.people if not index % _EVERY else ():
                sure = with_midpoints(person.confidence[:, None])[FBI_BONES, 0].min(-1) > _SURE
                for number in person.keypoints if person.source == "triangulated" else ():
                    camera, frame = result.rig.cameras[number], frames.frames[number]
                    if frame and result.rig.fixed[number]:
                        crop = Crop.around_joints(camera.project(person.joints)[0]).cut(frame.image)
                        yield (
                            crop,
                            np.where(sure, bone_tilts(camera.from_world(person.joints)), np.nan),
                        )

    return _examples(crops(), model, "the recording has nobody whom two calibrated cameras see")


def labelled_examples(labels: Labels, model: str) -> Examples:
    """Of the images that a labels file names. A label stands for a typical tilt of its class."""

    def crops() -> Iterator[tuple[Array, Array]]:
        by_frame = defaultdict(list)
        for item in labels.items:
            by_frame[item.frame].append(item)
        for index, frames in enumerate(_images(Recording(labels.inputs, topics=labels.topics))):
            for item in by_frame.get(index, ()):
                if frame := frames.frames[item.camera]:
                    crop = Crop.around_joints(np.array(item.keypoints)[:, :2])
                    yield crop.cut(frame.image), _CLASS_TILTS[item.classes]

    return _examples(crops(), model, "the labels file has no label for a frame of its recording")


def _images(recording: Recording) -> Iterable[FrameSet]:
    if recording.frames is None:
        raise InputError("FBI heads learn from images, and a keypoints file has none")
    return recording.frames


def _examples(crops: Iterator[tuple[Array, Array]], model: str, if_none: str) -> Examples:
    engine = load_engine(keypoint_network(model, None)).engine
    rows = [(engine([crop])[-1][0], tilts) for crop, tilts in _both_sides(crops)]
    if not rows:
        raise InputError(if_none)
    return Examples(*(np.array(column, np.float32) for column in zip(*rows, strict=True)))


def _both_sides(crops: Iterator[tuple[Array, Array]]) -> Iterator[tuple[Array, Array]]:
    for crop, tilts in crops:
        yield crop, tilts
        yield crop[:, ::-1], tilts[FBI_MIRROR]
