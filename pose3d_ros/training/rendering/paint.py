"""Random clothes, skin, light and backgrounds. Colours are RGB in [0, 1]."""

from dataclasses import dataclass

import cv2
import numpy as np

from pose3d_ros.geometry import norm, unit
from pose3d_ros.skeleton import (
    ANKLES,
    EARS,
    EYES,
    HIPS,
    NOSE,
    SHOULDERS,
    WRISTS,
    Array,
    neck,
    pelvis,
)
from pose3d_ros.training.rendering.mesh import Body, vertex_normals

_SKINS = np.array([[0.95, 0.78, 0.68], [0.8, 0.58, 0.44], [0.36, 0.23, 0.17]])


@dataclass(frozen=True)
class Outfit:
    """A dressed body at rest, by vertex."""

    vertices: Array
    normals: Array
    colours: Array
    cloth: Array
    """1 where there is fabric."""


def random_colour(rng: np.random.Generator) -> Array:
    """Mostly muted, often dark, as clothes and rooms are."""
    grey = rng.uniform(0.03, 0.95) ** 1.3
    return grey + rng.uniform(0, 1) ** 2 * (rng.random(3) - grey)


def ripples(rng: np.random.Generator, points: Array, wavelength: float, waves: int = 4) -> Array:
    """Smooth noise in about [-1, 1] over 3D points."""
    directions = np.float32(rng.normal(0, 4 / wavelength, (3, waves)))
    return np.sin(points @ directions + np.float32(rng.uniform(0, 7, waves))).sum(-1) / waves**0.5


def dress(rng: np.random.Generator, body: Body) -> Outfit:
    """Paint skin, hair, a face and clothes on a body, and let the clothes stand off it."""
    points, joints = body.vertices, body.joints
    sided = np.where(points[:, :1] > 0, 0, 1)[:, 0]

    def along(start: list[int], end: list[int]) -> Array:
        return norm(points - joints[start][sided]) / norm(joints[end[0]] - joints[start[0]])

    def near(centre: Array, radii: tuple[float, float, float]) -> Array:
        return norm((points - centre) / radii) < 1

    arm, head, foot = (
        body.shares[:, parts].sum(1) > 0.5 for parts in (slice(3, 7), [2], slice(11, 13))
    )
    above_waist = points[:, 2] > pelvis(joints)[2] + rng.uniform(-0.08, 0.14)
    collar = (points[:, 2] > neck(joints)[2] + rng.uniform(-0.06, 0.04)) & (
        np.abs(points[:, 0]) < 0.075
    )
    sleeve = along(SHOULDERS, WRISTS) < rng.choice([0.1, 0.35, 0.45, 0.75, 0.97, 0.97])
    top = np.where(arm, sleeve, above_waist & ~head & ~collar) & (rng.random() < 0.93)
    legs = ~arm & ~above_waist & ~foot & (along(HIPS, ANKLES) < rng.choice([0.3, 0.48, 0.97, 1, 1]))
    shoes = foot & (rng.random() < 0.85)
    ears, eyes = joints[EARS].mean(0), joints[EYES][sided]
    hairline = (
        points[:, 2]
        - ears[2]
        + rng.uniform(0.6, 1.3) * np.minimum(points[:, 1] - ears[1] + 0.0, 0.1).clip(-0.02)
    )
    hair = head & (hairline > 0.04) & (rng.random() < 0.93)

    tone = rng.uniform(0, 1) ** 1.5 * 2
    skin = np.array([np.interp(tone, range(3), channel) for channel in _SKINS.T])
    hair_colour = skin * rng.uniform(0.05, 0.6) if rng.random() < 0.8 else random_colour(rng)
    colours = np.tile(skin, (len(points), 1))
    for region, colour in (
        (near(eyes, (0.014, 0.03, 0.007)), skin * 0.2),
        (near(eyes + np.array([0, 0, 0.018]), (0.024, 0.03, 0.005)), hair_colour),
        (near(joints[NOSE] - [0, 0, 0.036], (0.026, 0.04, 0.008)), skin * [0.8, 0.5, 0.5]),
        (hair, hair_colour),
        (legs, random_colour(rng) * rng.uniform(0.4, 1)),
        (top, random_colour(rng)),
        (shoes, random_colour(rng)),
    ):
        colours[region] = colour
    cloth = top | legs | shoes
    slack = cloth * rng.uniform(0.003, 0.022) * (
        1 + 0.4 * ripples(rng, points, 0.2)
    ) + hair * rng.uniform(0, 0.02)
    dressed = points + vertex_normals(points, body.faces) * slack[:, None]
    return Outfit(
        *(
            x.astype(np.float32)
            for x in (dressed, vertex_normals(dressed, body.faces), colours, cloth)
        )
    )


def shade(
    rng: np.random.Generator, rest: Array, normals: Array, colours: Array, cloth: Array
) -> Array:
    """The colour of each surface point, with prints and folds, under lights mostly from above."""
    if rng.random() < 0.35:
        pattern = ripples(
            rng, rest, rng.uniform(0.03, 0.25), int(rng.integers(1, 5))
        ) > rng.uniform(0, 1)
        colours = colours + (pattern * cloth * rng.uniform(0.2, 1))[:, None] * (
            random_colour(rng) - colours
        )
    folds = 1 + rng.uniform(0, 0.15) * ripples(
        rng, rest * np.array([0.5, 0.5, 1], np.float32), 0.06
    ) * (0.2 + cloth)
    lights = unit(rng.normal(size=(3, 3)) + np.array([0, 0, 0.8]))
    direct = np.maximum(normals @ lights.T, 0) @ rng.uniform(0, 0.6, 3)
    return colours * (folds * (rng.uniform(0.25, 0.7) + 0.12 * normals[:, 2] + direct))[:, None]


def background(rng: np.random.Generator, side: int) -> Array:
    """Walls and clutter, as blotches, blocks and edges: (side, side, 3) bytes."""
    cells = int(rng.integers(2, 12))
    blotches = random_colour(rng) + rng.uniform(0, 0.25) * rng.normal(size=(cells, cells, 1))
    image = cv2.resize(
        np.uint8(255 * blotches.clip(0, 1)), (side, side), interpolation=cv2.INTER_LINEAR
    )
    for _ in range(rng.integers(0, 30)):
        add_clutter(rng, image, rng.uniform(0, side, 2), side * rng.uniform(0.1, 0.8) ** 2)
    return image


def add_clutter(rng: np.random.Generator, image: Array, centre: Array, size: float) -> None:
    """Draw one block or bar."""
    box = (
        tuple(centre),
        (size, size * rng.uniform(0.1, 1) ** 2),
        rng.choice([0, 90]) + rng.normal(0, 15),
    )
    cv2.fillConvexPoly(
        image, np.int32(cv2.boxPoints(box)), (255 * random_colour(rng)).tolist(), cv2.LINE_AA
    )
