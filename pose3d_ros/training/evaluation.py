"""Measuring a lifter, one view at a time, where the 3D poses are known."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pose3d_ros.errors import InputError
from pose3d_ros.files import atomic_path
from pose3d_ros.lens import Lens
from pose3d_ros.lifting.lifter import Lifter
from pose3d_ros.results.archive import read_archive
from pose3d_ros.results.keypoints_file import KeypointsFile
from pose3d_ros.skeleton import BODY, JOINT_NAMES, JOINTS, Array
from pose3d_ros.training.metrics import PCK_THRESHOLDS, Errors
from pose3d_ros.training.rooms import Room, observe, random_people, random_rig
from pose3d_ros.views import ViewSet

Case = tuple[Iterable[ViewSet], Array]
"""One person's views, and their true joints (T, C, 17, 3) in each camera's frame."""


def file_case(path: Path) -> Case:
    """A keypoints file of one person, with the added key `joints3d`."""
    views = KeypointsFile(path)
    truth = read_archive(path, "keypoints", ("joints3d",), (), 1)["joints3d"]
    expected = (views.length, len(views.names), JOINTS, 3)
    if truth.shape != expected or truth.dtype.kind != "f":
        raise InputError(f"{path}: joints3d must be numbers of shape {expected}, not {truth.shape}")
    if np.nanmedian(np.abs(truth[..., BODY, 2])) > 100:
        raise InputError(f"{path}: joints3d looks like millimetres; give metres")
    return views, truth


def room_case(room: Room) -> Case:
    """A simulated room of one person."""
    truth = [camera.from_world(room.joints[:, 0]) for camera in room.rig.cameras]
    return room.view_sets(), np.stack(truth, 1)


def simulated_cases(clips: Sequence[Array], rooms: int, rich: bool = True) -> Iterator[Case]:
    """Four random cameras and twenty seconds in each room."""
    for seed in range(rooms):
        rng = np.random.default_rng([7, seed])
        yield room_case(
            observe(rng, random_rig(rng, 4), random_people(rng, clips, 1, 20), rich=rich)
        )


def one_view_errors(lifter: Lifter, cases: Iterable[Case]) -> Errors:
    """As the node lifts them: causally, and knowing nothing of the lens."""
    found, wanted = [np.zeros((0, JOINTS, 3))], [np.zeros((0, JOINTS, 3))]
    for view_sets, truth in cases:
        lifter.linker.forget()
        for views, joints in zip(view_sets, truth, strict=True):
            if any(view and len(view.keypoints) > 1 for view in views.views):
                raise InputError("a view holds several people; evaluation takes one")
            lenses = [Lens.guess(view.size if view else (1, 1)) for view in views.views]
            sightings = lifter(views, lenses).sightings
            found.append(sightings.pose)
            wanted.append(joints[sightings.camera])
    poses, truths = np.concatenate(found), np.concatenate(wanted)
    known = np.isfinite(truths[:, BODY]).all((1, 2))
    if not known.any():
        raise InputError("no view has both keypoints and all twelve true body joints")
    return Errors.between(poses[known], np.nan_to_num(truths[known]))


def plot_errors(path: Path, errors: Errors) -> None:
    """The PCK curve, and each joint's error."""
    figure = Figure((10, 4), layout="constrained")
    curve, bars = figure.subplots(1, 2)
    curve.plot(1000 * PCK_THRESHOLDS, 100 * errors.pck)
    curve.set(xlabel="threshold, mm", ylabel="joints within it, %", ylim=(0, 100))
    bars.barh(JOINT_NAMES[BODY], 1000 * errors.plain.mean(0), label="MPJPE")
    bars.barh(JOINT_NAMES[BODY], 1000 * errors.procrustes.mean(0), 0.4, label="Procrustes")
    bars.set(xlabel="mm")
    bars.legend()
    with atomic_path(path) as partial:
        figure.savefig(partial)
