"""Accuracy of calibration and fusion in simulated rooms, on motion that nothing was trained on."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from pose3d_ros import offline
from pose3d_ros.geometry import norm, rotation_from_vector, unit
from pose3d_ros.pipeline import Pipeline
from pose3d_ros.results.result_file import Recorder
from pose3d_ros.rig.cameras import Trust
from pose3d_ros.skeleton import pelvis
from pose3d_ros.training.faults import faulty_room
from pose3d_ros.training.motion import RATE, load_clips
from pose3d_ros.training.rooms import observe, random_people, random_rig
from pose3d_ros.training.scoring import lock_error, score, sees_someone
from pose3d_ros.training.walks import walking

WRONG_LOCK_DEGREES = 3.0


def pipeline_for(room):
    return Pipeline([camera.name for camera in room.rig.cameras])


def lift(room, live=False):
    pipeline, recorder = pipeline_for(room), Recorder()
    if live:
        results = map(pipeline.lift, room.view_sets())
    else:
        results = offline.lift_all(
            pipeline, room.view_sets(), offline.calibrate(pipeline, room.view_sets)
        )
    for result in results:
        recorder.add(result)
    return recorder.finish() if live else recorder.finish().smoothed()


def from_lock_on(room, result):
    """Live, the first moments rest on a guessed lens. A rig that never locks counts whole."""
    start = int(result.locked.argmax())
    rows = {
        key: getattr(result, key)[result.frame >= start]
        for key in ("frame", "person", "joints", "source")
    }
    rows["frame"] = rows["frame"] - start
    return replace(room, joints=room.joints[start:], keypoints=room.keypoints[start:]), replace(
        result, **rows
    )


def measure(room, live=False):
    result = lift(room, live)
    found = score(*from_lock_on(room, result)) if live else score(room, result)
    return {
        "error mm": 1000 * found.error,
        "ratio": found.ratio,
        "rotation °": found.rotation,
        "up °": found.up,
        "scale error %": 100 * abs(found.scale - 1),
        "floor mm": 1000 * abs(found.floor),
        "missed %": 100 * (1 - found.found),
        "switches": found.switches,
        "doubles": found.doubles,
        "locked": result.locked[-1],
    }


def detect(rng, rig, people):
    """Half the rooms have a detector with no face points and no confidences."""
    return observe(rng, rig, people, rich=rng.random() < 0.5)


def four_cameras(rng, clips, live=False):
    return measure(detect(rng, random_rig(rng, 4), random_people(rng, clips, 1, 30)), live)


def two_cameras(rng, clips):
    rig = random_rig(rng, [0.0, np.radians(rng.uniform(40, 140))])
    return measure(detect(rng, rig, random_people(rng, clips, 1, 30)))


def crowd(rng, clips, live=False):
    people = random_people(rng, clips, 4, 12, radius=2.3)
    people[: rng.integers(60, 150), 2] = np.nan
    people[-rng.integers(60, 150) :, 3] = np.nan
    return measure(detect(rng, random_rig(rng, 5), people), live)


def first_lock(room):
    pipeline = pipeline_for(room)
    for result in map(pipeline.lift, room.view_sets()):
        if result.locked:
            error = lock_error(result.rig, room.rig)
            return {
                "locked": 1,
                "seconds": result.stamp,
                "worst rotation °": error,
                "wrong": error > WRONG_LOCK_DEGREES,
            }
    return {"locked": 0, "seconds": np.nan, "worst rotation °": np.nan, "wrong": 0}


def lock_walking(rng, clips):
    return first_lock(
        detect(
            rng, random_rig(rng, int(rng.integers(3, 5))), random_people(rng, walking(clips), 1, 15)
        )
    )


def lock_staying(rng, clips):
    """The person sits, crouches or stands, and stays within a step of one place."""
    parts = [clip[start : start + 60] for clip in clips for start in range(0, len(clip) - 60, 30)]
    still = [part for part in parts if norm(np.ptp(pelvis(part)[:, :2], axis=0)) < 0.15]
    low = [part for part in still if pelvis(part)[:, 2].max() < 0.7]
    people = random_people(rng, low if low and rng.random() < 0.5 else still, 1, 15)
    return first_lock(detect(rng, random_rig(rng, int(rng.integers(2, 5))), people))


def bump(rng, clips):
    rig, people, start = random_rig(rng, 4), random_people(rng, walking(clips), 1, 36), 18
    index, axis = int(rng.integers(4)), unit(rng.normal(size=3) * [1, 1, 0])
    turned = rig.with_camera(
        index, R_camera_world=rotation_from_vector(np.radians(3) * axis) @ rig.rotations[index]
    )
    seed, cut = rng.integers(1 << 30), int(start * RATE)
    before, after = (detect(np.random.default_rng(seed), each, people) for each in (rig, turned))
    room = replace(
        before, keypoints=np.concatenate([before.keypoints[:cut], after.keypoints[cut:]])
    )
    trusts = np.array(
        [result.rig.trusts for result in map(pipeline_for(room).lift, room.view_sets())]
    )[cut:]
    lost = np.flatnonzero(trusts[:, index] < Trust.PROVISIONAL)
    first = lost[0] if len(lost) else len(trusts)
    back = np.flatnonzero(trusts[first:, index] == Trust.LOCKED)
    return {
        "distrusted after s": first / RATE if len(lost) else np.inf,
        "locked again after s": (first + back[0]) / RATE if len(back) else np.inf,
        "others distrusted": (np.delete(trusts, index, 1) < Trust.PROVISIONAL).any(),
    }


def faulty(rng, clips):
    rig, sets = faulty_room(rng, walking(clips), 12)
    results = list(map(Pipeline([camera.name for camera in rig.cameras]).lift, sets))
    errors = [lock_error(result.rig, rig) for result in results if result.locked]
    return {
        "blind sets": sum(sees_someone(result) and not result.people for result in results),
        "locked": bool(errors),
        "lock lost": bool(errors) and not results[-1].locked,
        "worst rotation while locked °": max(errors, default=np.nan),
        "wrong": max(errors, default=0) > WRONG_LOCK_DEGREES,
        "offset invented": max(np.ptp(result.rig.delays) for result in results) > 0.1,
    }


SCENES = {
    "four": (four_cameras, 12),
    "four-live": (lambda rng, clips: four_cameras(rng, clips, live=True), 6),
    "two": (two_cameras, 16),
    "crowd": (crowd, 8),
    "crowd-live": (lambda rng, clips: crowd(rng, clips, live=True), 4),
    "walking": (lock_walking, 60),
    "staying": (lock_staying, 40),
    "bump": (bump, 8),
    "faulty": (faulty, 500),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motion", type=Path, help="a folder of motion capture")
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--rooms", type=int, help="for each scene")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--each", action="store_true", help="print every room")
    arguments = parser.parse_args()
    clips = [clip.joints for clip in load_clips(arguments.motion, held_out=True)]
    for name in arguments.scenes:
        scene, count = SCENES[name]
        rooms = []
        for room in range(arguments.rooms or count):
            rooms.append(scene(np.random.default_rng([arguments.seed, room]), clips))
            if arguments.each:
                print(
                    room,
                    *(f"{key} {float(value):.3g}" for key, value in rooms[-1].items()),
                    sep=" | ",
                    flush=True,
                )
        print(f"{name}, {len(rooms)} rooms: mean (largest)")
        for key in rooms[0]:
            values = np.array([room[key] for room in rooms if not np.isnan(room[key])], float)
            if len(values):
                print(f"  {key}: {values.mean():.3g} ({values.max():.3g})", flush=True)


if __name__ == "__main__":
    main()
