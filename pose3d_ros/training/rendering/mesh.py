"""Bodies from NAVER's Anny model, posed from COCO joints."""

from dataclasses import dataclass

import numpy as np
import torch

from pose3d_ros.errors import SetupError
from pose3d_ros.geometry import rotation_about, rotation_between, transpose, unit
from pose3d_ros.skeleton import (
    ANKLES,
    EARS,
    ELBOWS,
    EYES,
    HIPS,
    JOINT_NAMES,
    KNEES,
    SHOULDERS,
    WRISTS,
    Array,
    neck,
    pelvis,
    segment_lengths,
)
from pose3d_ros.training import bodies

PARTS = (
    "hips",
    "chest",
    "head",
    *(p + s for p in ("upperarm", "lowerarm", "upperleg", "lowerleg", "foot") for s in "LR"),
)
# Anny's bones, by the start of their names, that move with a part of another name.
_FOLLOWS = {
    "hips": ("root", "pelvis", "spine05", "spine04"),
    "chest": ("spine", "clavicle", "shoulder", "neck01"),
    "head": ("neck", "head", "eye"),
    "lowerarm": ("wrist", "finger", "meta"),
    "foot": ("toe",),
}


@dataclass(frozen=True)
class Body:
    """A mesh at rest: z up, facing -y, in metres."""

    vertices: Array
    joints: Array
    faces: Array
    shares: Array
    """(V, parts): how much of each vertex moves with each of `PARTS`."""


def random_bodies(rng: np.random.Generator, count: int) -> list[Body]:
    """Adults of every sex and build."""
    try:
        import anny
        from anny.keypoints import KeypointsRegressor
    except ImportError as error:
        raise SetupError("rendering needs the Anny body model: pip install anny") from error
    model = anny.Anny(skinning_method="lbs").to(dtype=torch.float32)
    ranges = {"gender": (0, 1), "age": (0.55, 0.95), "height": (0.3, 0.6)}
    shapes = {
        k: torch.tensor(rng.uniform(*ranges.get(k, (0.1, 1)), count)).float()
        for k in model.phenotype_labels
    }
    vertices = model(phenotype_kwargs=shapes)["rest_vertices"]
    joints = KeypointsRegressor.coco(model, list(JOINT_NAMES))({"vertices": vertices})
    part_of_bone = np.array([_part(label) for label in model.bone_labels])
    parts = np.eye(len(PARTS), dtype=np.float32)[part_of_bone[model.vertex_bone_indices.numpy()]]
    shares = (parts * model.vertex_bone_weights.numpy()[..., None]).sum(1)
    return [
        Body(v.numpy(), j.numpy(), model.faces.numpy(), shares)
        for v, j in zip(vertices, joints, strict=True)
    ]


def _part(bone: str) -> int:
    name = next((part for part, starts in _FOLLOWS.items() if bone.startswith(starts)), bone[:8])
    name = "foot" if name.startswith("foot") else name
    return PARTS.index(name if name in PARTS else name + bone[-1])


def vertex_normals(vertices: Array, faces: Array) -> Array:
    """Unit normals, by the areas of the faces around each vertex."""
    a, b, c = (vertices[faces[:, k]] for k in range(3))
    normals = np.cross(b - a, c - a)
    return unit(
        np.stack(
            [np.bincount(faces.ravel(), np.repeat(n, 3), len(vertices)) for n in normals.T], -1
        )
    )


def pose_body(rng: np.random.Generator, body: Body, pose: Array) -> tuple[Array, Array]:
    """Each vertex's transform (V, 3, 4) into the pose (17, 3), and the body's joints there."""
    joints = bodies.with_lengths(pose[None], segment_lengths(body.joints[None]))[0]
    (rest_origins, rest_axes), (origins, axes) = _part_frames(body.joints), _part_frames(joints)
    # Joints don't tell how a forearm is twisted.
    axes[5:7] = rotation_about(0, rng.normal(0, 0.5, 2)) @ axes[5:7]
    turns = transpose(axes) @ rest_axes
    for side in range(2):
        # A foot near the floor lies flat on it.
        if (
            joints[ANKLES[side], 2] < joints[ANKLES, 2].min() + 0.05
            and turns[11 + side, 2, 2] > 0.6
        ):
            turns[11 + side] = (
                rotation_between(turns[11 + side, :, 2], np.array([0, 0, 1.0])) @ turns[11 + side]
            )
    origins[2] = origins[1] + turns[1] @ (rest_origins[2] - rest_origins[1])
    transforms = np.concatenate([turns, origins[..., None] - turns @ rest_origins[..., None]], -1)
    joints[:5] = body.joints[:5] @ turns[2].T + transforms[2, :, 3]
    return (body.shares @ np.float32(transforms.reshape(len(PARTS), 12))).reshape(-1, 3, 4), joints


def _part_frames(joints: Array) -> tuple[Array, Array]:
    """For each of `PARTS`, a point and three axes (as rows) that move with it."""
    spine = neck(joints) - pelvis(joints)
    hips, shoulders, ears = (
        joints[left] - joints[right] for left, right in (HIPS, SHOULDERS, EARS)
    )
    head = joints[EARS].mean(0)
    origins = [pelvis(joints), neck(joints), (head + neck(joints)) / 2]
    pairs = [(spine, hips), (spine, shoulders), (joints[EYES].mean(0) - head, ears)]
    for root, middle, end, usual_hinge in (
        (SHOULDERS, ELBOWS, WRISTS, -shoulders),
        (HIPS, KNEES, ANKLES, hips),
    ):
        upper, lower = unit(joints[middle] - joints[root]), unit(joints[end] - joints[middle])
        hinge = np.cross(upper, lower) + 0.2 * unit(usual_hinge)
        origins += [*joints[root], *joints[middle]]
        pairs += [*zip(upper, hinge, strict=True), *zip(lower, hinge, strict=True)]
    origins += [*joints[ANKLES]]
    first, second = np.moveaxis(np.array(pairs + pairs[-2:]), 1, 0)
    third = unit(np.cross(first, second))
    return np.array(origins), np.stack([unit(first), np.cross(third, unit(first)), third], 1)
