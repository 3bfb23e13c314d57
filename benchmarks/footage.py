"""Accuracy on Pose2Sim's real footage, against triangulation with its checkerboard calibration."""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from pose3d_ros.demo_footage import demo_videos
from pose3d_ros.fbi import BACKWARD, FORWARD, UNCERTAIN_ANGLE, bone_tilts
from pose3d_ros.geometry import align, norm, rotation_about, rotation_between, unit
from pose3d_ros.lens import Lens
from pose3d_ros.lifting.lifter import Lifter
from pose3d_ros.pipeline import Settings
from pose3d_ros.recordings import Recording
from pose3d_ros.results.keypoints_file import write_keypoints
from pose3d_ros.rig.rig_file import read_rig
from pose3d_ros.rig.triangulating import triangulate
from pose3d_ros.runtime.downloads import fetch
from pose3d_ros.skeleton import BODY, FBI_BONES, MIRROR, with_midpoints
from pose3d_ros.training.metrics import Errors
from pose3d_ros.training.scoring import rotation_errors
from pose3d_ros.views import View, ViewSet
from pose3d_ros.vision.blazepose import COCO_LANDMARKS
from pose3d_ros.vision.crops import Crop
from pose3d_ros.vision.keypoints import KeypointReader
from pose3d_ros.vision.tflite_module import TfliteModule
from pose3d_ros.vision.weights import KEYPOINT_MODELS

# In each of BlazePose's files: the landmarks with their depth, and the 3D ones.
BLAZEPOSE_TENSORS = {"full": (336, 338), "heavy": (695, 697)}
SIZE, RATE = (1088, 1920), 60


def largest(keypoints):
    """Of people (P, 17, 3), the index of the one who fills most of the image."""
    return int(
        np.argmax(
            [np.ptp(k[k[:, 2] > 0, :2], axis=0).prod() if k[:, 2].any() else 0 for k in keypoints]
        )
    )


def read_openpose(folder):
    """The main person, (T, C, 17, 3). BODY_25B starts with COCO's joints."""

    def person(path):
        people = [
            np.reshape(p["pose_keypoints_2d"], (-1, 3))[:17]
            for p in json.loads(path.read_text())["people"]
        ]
        return people[largest(people)]

    cameras = sorted({path.parent for path in folder.rglob("*.json")})
    return np.array(
        [[person(path) for path in sorted(each.glob("*.json"))] for each in cameras]
    ).swapaxes(0, 1)


def reference(rig, keypoints):
    """(T, 17, 3), after putting right the views whose sides are swapped."""
    for _ in range(2):
        joints = triangulate(rig, keypoints)
        pixels = np.stack([camera.project(np.nan_to_num(joints))[0] for camera in rig.cameras], 1)
        straight, swapped = (
            np.median(norm(k[..., :2] - pixels)[..., BODY], -1)
            for k in (keypoints, keypoints[:, :, MIRROR])
        )
        keypoints = np.where(
            (swapped < straight)[..., None, None], keypoints[:, :, MIRROR], keypoints
        )
    return triangulate(rig, keypoints)


def main_views(settings):
    """The first scene's main person: keypoints (T, C, 17, 3) and FBI."""
    sets = list(Recording(demo_videos(), settings).views())
    picked = [[(view, largest(view.keypoints)) for view in each.views] for each in sets]
    return tuple(
        np.array([[getattr(v, name)[i] for v, i in row] for row in picked])
        for name in ("keypoints", "fbi")
    )


def lift_singly(lifter, keypoints, fbi=None):
    """(T, C, 17, 3): each view on its own, with a guessed lens."""
    lifter.linker.forget()
    poses = []
    for t, row in enumerate(keypoints):
        views = (
            View(t / RATE, SIZE, k[None], None if fbi is None else fbi[t, c][None])
            for c, k in enumerate(row)
        )
        poses.append(
            lifter(ViewSet(t / RATE, tuple(views)), [Lens.guess(SIZE)] * len(row)).sightings.pose
        )
    return np.array(poses)


def blazepose_3d(model, keypoints):
    """BlazePose's depths (T, C, 17) and its 3D landmarks, turned to the camera's axes."""
    network = TfliteModule(
        fetch([KEYPOINT_MODELS[model]])[0], BLAZEPOSE_TENSORS[model]
    ).requires_grad_(False)
    reader, lens, depths, poses = KeypointReader(model, "auto"), Lens.guess(SIZE), [], []
    for frames, row in zip(Recording(demo_videos()).frames, keypoints, strict=True):
        images = [frame.image for frame in frames.frames]
        readings = reader(
            [(image, Crop.around_joints(k[:, :2])) for image, k in zip(images, row, strict=True)]
        )
        crops = [reading.next_crop for reading in readings]
        pixels = torch.from_numpy(
            np.stack([crop.cut(image) for crop, image in zip(crops, images, strict=True)])
        )
        flat, solid = (
            out.reshape(len(crops), 39, -1)[:, COCO_LANDMARKS].numpy()
            for out in network(pixels.permute(0, 3, 1, 2) / 255)
        )
        roll = rotation_about(2, np.angle([1j * crop.up for crop in crops]))
        sight = unit(lens.rays(np.array([[crop.centre.real, crop.centre.imag] for crop in crops])))
        poses.append(solid @ (rotation_between(np.array([0, 0, 1.0]), sight) @ roll).swapaxes(1, 2))
        depths.append(flat[..., 2])
    return np.array(depths), np.array(poses)


def errors(found, truth):
    whole = np.isfinite(truth[..., BODY, :]).all((-1, -2))
    return Errors.between(found[whole], np.nan_to_num(truth[whole]))


def report_fbi(truth, fbi, depths):
    tilts = bone_tilts(truth)
    ends = with_midpoints(depths[..., None])[..., 0]
    own = (fbi[..., FORWARD] - fbi[..., BACKWARD]).sum(-2)
    for name, bones in (("all 14", slice(None)), ("arm and leg", slice(8))):
        clear = np.abs(tilts[..., bones]) > UNCERTAIN_ANGLE
        shares = [
            ((vote > 0) == (tilts > 0))[..., bones][clear].mean()
            for vote in (own, ends[..., FBI_BONES[:, 0]] - ends[..., FBI_BONES[:, 1]])
        ]
        print(
            f"  of {clear.sum()} clearly tilted bones ({name}): FBI {shares[0]:.1%} "
            f"right, BlazePose's depth {shares[1]:.1%}"
        )


def report_one_view(rig, settings, openpose):
    keypoints, fbi = main_views(settings)
    lifter = Lifter(settings.lifter)
    truth = np.stack([camera.from_world(reference(rig, keypoints)) for camera in rig.cameras], 1)
    depths, landmarks = blazepose_3d(settings.model, keypoints)
    print(f"one view ({settings.model}) against four")
    report_fbi(truth, fbi, depths)
    print("  with FBI:   ", errors(lift_singly(lifter, keypoints, fbi), truth))
    print("  without FBI:", errors(lift_singly(lifter, keypoints), truth))
    print("  BlazePose:  ", errors(landmarks, truth))
    if openpose is not None:
        truth = np.stack([camera.from_world(reference(rig, openpose)) for camera in rig.cameras], 1)
        print("  OpenPose's: ", errors(lift_singly(lifter, openpose), truth))


def report_each_camera(settings):
    for video in demo_videos():
        results = list(Recording([video], settings).results())
        ids = [
            r.people[largest([p.keypoints.get(0, np.zeros((17, 3))) for p in r.people])].id
            for r in results
            if r.people
        ]
        print(
            f"{video.name} alone: the main person under one id in "
            f"{np.bincount(ids).max()} of {len(results)} frames"
        )


def report_rigs(rig, settings, openpose):
    for scene in ("SinglePerson", "MultiPerson"):
        with tempfile.TemporaryDirectory() as folder:
            videos = Recording(demo_videos(scene), settings)
            write_keypoints(path := Path(folder) / "keypoints.npz", videos.views(), videos.names)
            for live in (False, True):
                result = Recording([path], settings).lift(live)
                turns = rotation_errors(result.R, rig.rotations)
                up = np.degrees(
                    np.arccos((result.R[:, :, 2] * rig.rotations[:, :, 2]).sum(-1).mean())
                )
                frames = np.unique(result.person, return_counts=True)[1]
                print(
                    f"{scene}{', live' * live}: rotations off by {turns.mean():.2f}° "
                    f"(most {turns.max():.2f}°), up by {up:.1f}°; frames for each id {frames}"
                )
                if scene == "SinglePerson" and openpose is not None:
                    truth = reference(rig, openpose)[:, BODY]
                    fits = []
                    for person in np.unique(result.person):
                        rows = result.person == person
                        pair = np.stack(
                            [result.joints[rows, BODY], truth[result.frame[rows]]]
                        ).reshape(2, -1, 3)
                        found, wanted = pair[:, np.isfinite(pair[1, :, 0])]
                        fits.append(norm(align(found, wanted) - wanted).mean())
                    print(f"  joints {1000 * min(fits):.1f} mm from OpenPose's, triangulated")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "calibration", type=Path, help="Pose2Sim's calibration of its demo, as TOML"
    )
    parser.add_argument("--openpose", type=Path, help="its OpenPose JSON of the first scene")
    parser.add_argument("--model", choices=KEYPOINT_MODELS, default="full")
    parser.add_argument("--lifter", type=Path)
    options = parser.parse_args()
    rig, settings = (
        read_rig(options.calibration),
        replace(Settings(), model=options.model, lifter=options.lifter),
    )
    openpose = read_openpose(options.openpose) if options.openpose else None
    report_one_view(rig, settings, openpose)
    report_each_camera(settings)
    report_rigs(rig, settings, openpose)


if __name__ == "__main__":
    main()
