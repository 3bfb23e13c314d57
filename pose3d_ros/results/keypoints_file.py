"""The keypoints file: the 2D stage's output, which any detector can write."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from pose3d_ros.boxes import within
from pose3d_ros.errors import InputError
from pose3d_ros.limits import MAX_PEOPLE, check_camera_count, check_image_size
from pose3d_ros.results.archive import read_archive, write_archive
from pose3d_ros.skeleton import FBI_BONES, FBI_JOINT_NAMES, FBI_SHAPE, JOINTS, Array
from pose3d_ros.views import View, ViewSet

_VERSION = 1
_OPTIONAL = ("fbi", "fbi_focal", "fbi_bones", "view_stamps", "view_sizes", "camera_names", "held")
_BONE_NAMES = [(FBI_JOINT_NAMES[a], FBI_JOINT_NAMES[b]) for a, b in FBI_BONES]


def write_keypoints(path: Path, view_sets: Iterable[ViewSet], names: list[str]) -> None:
    """Save a recording's views."""
    sets = list(view_sets)
    views = [
        (t, c, view) for t, each in enumerate(sets) for c, view in enumerate(each.views) if view
    ]
    shape = (len(sets), len(names), max([1, *(len(view.keypoints) for *_, view in views)]))
    keypoints, fbi = (
        np.zeros((*shape, JOINTS, 3), np.float32),
        np.zeros((*shape, *FBI_SHAPE), np.float32),
    )
    stamps, sizes = np.full(shape[:2], np.nan), np.zeros((*shape[:2], 2), np.int32)
    held = np.zeros((*shape[:2], max([0, *(len(view.held) for *_, view in views)]), 4), np.float32)
    first_sizes = np.tile([640, 480], (len(names), 1))
    for t, c, view in reversed(views):
        count = len(view.keypoints)
        keypoints[t, c, :count], fbi[t, c, :count] = view.keypoints, view.fbi_or_zeros()
        held[t, c, : len(view.held)] = view.held
        stamps[t, c], sizes[t, c], first_sizes[c] = view.stamp, view.size, view.size
    arrays = {
        "keypoints": keypoints,
        "stamps": np.array([each.stamp for each in sets]),
        "image_size": first_sizes,
        "fbi": fbi[:, :, :, 0],
        "fbi_focal": fbi[:, :, :, 1],
        "fbi_bones": np.array(_BONE_NAMES),
        "view_stamps": stamps,
        "view_sizes": sizes,
        "camera_names": np.array(names),
        "held": held,
    }
    write_archive(path, arrays, _VERSION)


class KeypointsFile:
    """A checked keypoints file, as view sets."""

    def __init__(self, path: Path) -> None:
        self._arrays = read_archive(
            path, "keypoints", ("keypoints", "stamps", "image_size"), _OPTIONAL, _VERSION
        )
        try:
            self._check()
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def _check(self) -> None:
        shape = self._arrays["keypoints"].shape
        if len(shape) != 5 or shape[3:] != (JOINTS, 3) or not shape[0]:
            raise InputError(f"keypoints has shape {shape}, not (frames, cameras, slots, 17, 3)")
        self.length, cameras = shape[:2]
        check_camera_count(cameras)
        self._keypoints = self._numbers("keypoints", shape)
        self._seen = (self._keypoints[..., 2] > 0).sum(-1) > 0
        if (most := self._seen.sum(-1).max(initial=0)) > MAX_PEOPLE:
            raise InputError(f"one view holds {most} people; the limit is {MAX_PEOPLE}")
        self._stamps = self._numbers("stamps", shape[:1]).astype(float)
        _check_stamps(self._stamps)
        self._view_stamps = self._numbers("view_stamps", shape[:2], self._stamps[:, None])
        sizes = self._numbers("image_size", (cameras, 2))
        self._sizes = self._numbers("view_sizes", (*shape[:2], 2), sizes)
        for size in np.unique(self._sizes[np.isfinite(self._view_stamps)], axis=0).tolist():
            check_image_size(*size)
        _check_pixels(self._keypoints, sizes)
        names = self._arrays.get("camera_names", np.array([]))
        self.names = (
            names.astype(str).tolist()
            if names.shape == (cameras,)
            else [f"camera_{c + 1}" for c in range(cameras)]
        )
        slots = self._arrays["held"].shape[2:3] if "held" in self._arrays else (0,)
        self._held = self._numbers("held", (*shape[:2], *slots, 4), np.zeros(4))
        if slots[0] > MAX_PEOPLE:
            raise InputError(f"held has {slots[0]} slots; the limit is {MAX_PEOPLE}")
        self._fbi = self._read_fbi(shape[:3]) if "fbi" in self._arrays else None

    def _numbers(self, key: str, shape: tuple[int, ...], default: Array | None = None) -> Array:
        values = (
            self._arrays[key]
            if key in self._arrays or default is None
            else np.broadcast_to(default, shape)
        )
        if values.shape != shape or values.dtype.kind not in "fiu":
            raise InputError(
                f"{key} must be numbers of shape {shape}, not {values.dtype} of shape "
                f"{values.shape}"
            )
        return values

    def _read_fbi(self, slots: tuple[int, ...]) -> Array:
        """In our order of bones. Those that the file lacks stay zero; reversed ones are turned."""
        bones = self._arrays.get("fbi_bones", np.array([]))
        if bones.ndim != 2 or bones.shape[1] != 2:
            raise InputError("fbi needs fbi_bones: two joint names for each bone")
        fixed = self._numbers("fbi", (*slots, len(bones), 3))
        heads = np.nan_to_num(
            np.stack([fixed, self._numbers("fbi_focal", fixed.shape, fixed)], 3)
        ).clip(0, 1)
        fbi = np.zeros((*slots, *FBI_SHAPE), np.float32)
        for index, (start, end) in enumerate(bones.astype(str).tolist()):
            for bone, states in (((start, end), [0, 1, 2]), ((end, start), [1, 0, 2])):
                if bone in _BONE_NAMES:
                    fbi[..., _BONE_NAMES.index(bone), :] = heads[..., index, states]
        return fbi

    def __iter__(self) -> Iterator[ViewSet]:
        for t, stamp in enumerate(self._stamps.tolist()):
            views: list[View | None] = []
            for c, (own, sides) in enumerate(
                zip(
                    self._view_stamps[t].tolist(),
                    np.nan_to_num(self._sizes[t]).astype(int).tolist(),
                    strict=True,
                )
            ):
                seen, held, size = self._seen[t, c], self._held[t, c], (sides[0], sides[1])
                fbi = None if self._fbi is None else self._fbi[t, c, seen]
                views.append(
                    View(own, size, self._keypoints[t, c, seen], fbi, within(held, size))
                    if np.isfinite(own)
                    else None
                )
            yield ViewSet(stamp, tuple(views))


def _check_stamps(stamps: Array) -> None:
    if not np.isfinite(stamps).all():
        raise InputError(f"stamps[{np.isfinite(stamps).argmin()}] is not a finite number")
    step = np.median(np.diff(stamps)) if len(stamps) > 1 else 0.1
    if not 0 < step < 2:
        raise InputError(f"stamps must be rising seconds, but their usual step is {step:g}")


def _check_pixels(keypoints: Array, sizes: Array) -> None:
    for camera, size in enumerate(sizes):
        points = keypoints[:: len(keypoints) // 200 + 1, camera]
        points = points[(points[..., 2] > 0) & np.isfinite(points).all(-1)]
        if len(points) and np.percentile(np.abs(points[:, :2]), 95) < 2:
            raise InputError(
                f"camera {camera + 1}'s keypoints look normalised; give them in pixels"
            )
        if len(points) and ((points[:, :2] < 0) | (points[:, :2] > size)).any(-1).mean() > 0.7:
            raise InputError(
                f"most of camera {camera + 1}'s keypoints lie outside its image_size "
                f"{size.tolist()} (width, height)"
            )
