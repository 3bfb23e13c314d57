"""The online learner at a simulated site: steep cameras, other motions and an odd detector."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from pose3d_ros.learning.adapting import feed, run_rounds
from pose3d_ros.learning.learner import Learner
from pose3d_ros.lifting.lifter import Lifter
from pose3d_ros.lifting.weights import read_lifter
from pose3d_ros.recordings import Recording
from pose3d_ros.results.keypoints_file import write_keypoints
from pose3d_ros.training.bodies import random_definitions
from pose3d_ros.training.evaluation import one_view_errors, room_case, simulated_cases
from pose3d_ros.training.motion import load_clips
from pose3d_ros.training.rooms import observe, random_people, random_rig
from pose3d_ros.training.trainer import speed_up

STAFF, VISITORS = {"02", "13", "49", "86"}, {"38", "39", "91"}


def site_pairs(rooms, learners):
    """Through the same files and pipeline as `pose3d adapt`."""
    with tempfile.TemporaryDirectory() as folder:
        for room in rooms:
            write_keypoints(
                path := Path(folder) / "site.npz",
                room.view_sets(),
                [c.name for c in room.rig.cameras],
            )
            results = list(Recording([path]).results())
            for learner in learners:
                feed(learner, results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motion", type=Path, help="a folder of motion capture")
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=24)
    options = parser.parse_args()
    speed_up()
    rng, clips = np.random.default_rng(0), load_clips(options.motion, held_out=True)
    rig, definitions = random_rig(rng, 4, heights=(3.2, 4.8)), 1.5 * random_definitions(rng, 1)[0]

    def rooms(motions, count, seconds):
        for _ in range(count):
            yield observe(
                rng,
                rig,
                random_people(rng, motions, 1, seconds),
                rich=False,
                definitions=definitions,
            )

    def motions(subjects, half=slice(None)):
        return [clip.joints for clip in clips if clip.subject in subjects][half]

    tests = {
        "new bodies, other takes of the staff's tasks": list(
            rooms(motions(STAFF, slice(1, None, 2)), 8, 20)
        ),
        "new bodies, other subjects' motions": list(rooms(motions(VISITORS), 8, 20)),
    }
    lifter = Lifter()

    def measure(weights):
        lifter.set_weights(weights)
        cases = [
            *(map(room_case, each) for each in tests.values()),
            simulated_cases(motions(VISITORS), 12),
        ]
        return np.array([1000 * one_view_errors(lifter, each).scaled.mean() for each in cases])

    before, start = measure(read_lifter()), time.perf_counter()
    learners = {
        "DWSL alone": Learner(read_lifter(), targets=False),
        "with triangulated targets": Learner(read_lifter()),
    }
    site_pairs(
        rooms(motions(STAFF, slice(0, None, 2)), options.minutes // 2, 120), learners.values()
    )
    gathering = time.perf_counter() - start
    for name, learner in learners.items():
        start = time.perf_counter()
        run_rounds(learner, options.rounds)
        print(f"{name}: {gathering + time.perf_counter() - start:.0f} s; {learner.progress}")
        for test, old, new in zip(
            [*tests, "general rooms"], before, measure(learner.weights), strict=True
        ):
            print(
                f"  {test}: {old:.1f} to {new:.1f} mm scale-fitted ({new / old - 1:+.1%})",
                flush=True,
            )


if __name__ == "__main__":
    main()
