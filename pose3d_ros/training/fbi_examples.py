"""What the FBI heads learn from: the keypoint network's features, and each bone's true tilt."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pose3d_ros.fbi import bone_tilts
from pose3d_ros.runtime.engines import load_engine
from pose3d_ros.skeleton import FBI_MIRROR, Array
from pose3d_ros.tensor_file import read_tensors, write_tensors
from pose3d_ros.training.rendering.pictures import pictures
from pose3d_ros.training.views import PoseSampler
from pose3d_ros.vision.keypoints import keypoint_network

_SHARD = 2000


def rendered_examples(
    poses: PoseSampler, model: str, count: int, folder: Path, seed: int = 0
) -> tuple[Array, Array]:
    """Features (count, F) and tilts (count, 14). Finished shards in `folder` are used again."""
    engine = load_engine(keypoint_network(model, None)).engine
    shards = []
    for start in tqdm(range(0, count, _SHARD), "rendering", disable=None, unit="shard"):
        size = min(_SHARD, count - start)
        path = folder / f"{model}-{seed}-{start}-{size}.safetensors"
        if not path.exists():
            examples = islice(
                _both_sides(pictures(np.random.default_rng([seed, start]), poses)), size
            )
            features, tilts = zip(
                *((engine([crop])[-1][0], tilt) for crop, tilt in examples), strict=True
            )
            write_tensors(
                path, {"features": np.float16(features), "tilts": np.float16(tilts)}, "examples", 1
            )
        shards.append(read_tensors(path, "examples", 1))
    return np.concatenate([s["features"] for s in shards]), np.concatenate(
        [s["tilts"] for s in shards]
    )


def _both_sides(rendered: Iterator[tuple[Array, Array]]) -> Iterator[tuple[Array, Array]]:
    for crop, joints in rendered:
        tilts = bone_tilts(joints)
        yield crop, tilts
        yield crop[:, ::-1], tilts[FBI_MIRROR]
