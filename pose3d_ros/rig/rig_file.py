"""The rig file: Anipose's and Pose2Sim's calibration TOML, with our own keys added."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tomli

from pose3d_ros.errors import InputError
from pose3d_ros.files import atomic_path
from pose3d_ros.geometry import norm, rotation_from_vector
from pose3d_ros.lens import Lens
from pose3d_ros.limits import check_camera_count, check_image_size
from pose3d_ros.rig.cameras import FOREIGN, Camera, Rig, Trust
from pose3d_ros.skeleton import Array

_VERSION = 1
_MAX_BYTES = 1 << 20
_LONGEST_BASELINE = 60.0
"""Cameras that stand further apart than this are in millimetres, as Anipose's often are."""


def write_rig(path: Path, rig: Rig) -> None:
    """Save atomically. Delays aren't kept: clocks differ at each start."""
    about = {
        "pose3d_version": _VERSION,
        "cameras": len(rig.cameras),
        "scale_source": rig.scale_source,
        "floor_is_guess": rig.floor_is_guess,
        "floor_height": rig.floor_height,
    }
    tables: dict[str, dict[str, Any]] = {"metadata": about}
    for index, camera in enumerate(rig.cameras):
        tables[f"cam_{index}"] = {
            "name": camera.name,
            "size": list(camera.lens.size),
            "matrix": camera.lens.matrix.tolist(),
            "distortions": [*camera.lens.distortion, *[0.0] * (4 - len(camera.lens.distortion))],
            "rotation": cv2.Rodrigues(camera.R_camera_world)[0].ravel().tolist(),
            "translation": camera.translation.tolist(),
            "fisheye": camera.lens.fisheye,
            "lens_is_measured": camera.lens.measured,
            "trust": camera.trust.name.lower(),
        }
    lines = []
    for title, table in tables.items():
        lines += [
            f"[{title}]",
            *(f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in table.items()),
            "",
        ]
    with atomic_path(path) as partial:
        # TOML takes JSON's values, but for this one character.
        partial.write_text("\n".join(lines).replace("\x7f", "\\u007f"), "utf-8", "replace")


def read_rig(path: Path) -> Rig:
    """Ours, or a checkerboard's. The cameras come in the file's order."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError("it is over 1 MB")
        return _parse(tomli.loads(path.read_text("utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"can't use the rig file {path}: {error}") from error


def for_cameras(rig: Rig, names: Sequence[str]) -> Rig:
    """A given rig in the inputs' order: by name where the names match, else by position."""
    known = {camera.name: camera for camera in rig.cameras}
    if (
        len(known) == len(rig.cameras)
        and len(set(names)) == len(names)
        and set(names) <= set(known)
    ):
        return replace(rig, cameras=tuple(known[name] for name in names))
    if len(names) != len(rig.cameras):
        raise InputError(
            f"the rig has {len(rig.cameras)} cameras ({', '.join(known)}), "
            f"but the input has {len(names)} ({', '.join(names)})"
        )
    return replace(
        rig, cameras=tuple(replace(c, name=n) for c, n in zip(rig.cameras, names, strict=True))
    )


def _parse(document: dict[str, Any]) -> Rig:
    about = document.pop("metadata", {})
    ours = isinstance(about, dict) and "pose3d_version" in about
    if ours and about["pose3d_version"] != _VERSION:
        raise InputError(
            f"it has format {about['pose3d_version']}, and this release reads "
            f"{_VERSION}: upgrade pose3d_ros"
        )
    tables = {
        k: v
        for k, v in document.items()
        if isinstance(v, dict) and {"matrix", "size", "rotation", "name"} & v.keys()
    }
    if not tables:
        raise InputError("it has no camera table")
    if ours and len(tables) != about.get("cameras"):
        raise InputError(
            f"it is cut off: it has {len(tables)} of its {about.get('cameras')} cameras"
        )
    check_camera_count(len(tables))
    cameras = []
    for title, table in tables.items():
        try:
            cameras.append(_camera(title, table, ours))
        except InputError as error:
            raise InputError(f"[{title}]: {error}") from error
    if ours:
        return Rig(
            tuple(cameras),
            str(about.get("scale_source", Rig.scale_source)),
            bool(about.get("floor_is_guess")),
            floor_height=float(_numbers({"floor_height": 0, **about}, "floor_height", (1,))[0]),
        )
    rig = Rig(tuple(cameras), FOREIGN)
    in_millimetres = norm(rig.positions - rig.positions[0]).max() > _LONGEST_BASELINE
    return rig.transformed(np.eye(3), np.zeros(3), 0.001 if in_millimetres else 1.0)


def _camera(title: str, table: dict[str, Any], ours: bool) -> Camera:
    width, height = _numbers(table, "size", (2,)).tolist()
    check_image_size(width, height)
    matrix, distortion = (
        _numbers(table, "matrix", (9,)),
        _numbers(table, "distortions", (4, 5, 8, 12, 14)),
    )
    lens = Lens.from_calibration(
        (round(width), round(height)), matrix, distortion, table.get("fisheye") is True
    )
    if lens is None:
        raise InputError(
            f"matrix {matrix.tolist()} is not a camera matrix for {width:g}x{height:g} pixels"
        )
    trust = str(table.get("trust", "" if ours else "locked")).upper()
    if trust not in Trust.__members__:
        raise InputError(f"trust is missing, or not one of {', '.join(Trust.__members__).lower()}")
    rotation = rotation_from_vector(_numbers(table, "rotation", (3,)))
    position = -rotation.T @ _numbers(table, "translation", (3,))
    lens = replace(lens, measured=table.get("lens_is_measured") is not False)
    return Camera(str(table.get("name", title)), lens, rotation, position, Trust[trust])


def _numbers(table: dict[str, Any], key: str, counts: tuple[int, ...]) -> Array:
    if key not in table:
        raise InputError(f"{key} is missing")
    try:
        values = np.array(table[key], float).ravel()
    except (TypeError, ValueError):
        values = np.zeros(0)
    if len(values) not in counts or not np.isfinite(values).all():
        raise InputError(
            f"{key} must be {' or '.join(map(str, counts))} numbers, not {table[key]!r}"
        )
    return values
