"""Time and memory of `pose3d lift` at the stated limit: 8 cameras and 16 people, simulated."""

import argparse
import resource
import tempfile
from pathlib import Path

import numpy as np
from speed_files import lift

from pose3d_ros.limits import MAX_CAMERAS, MAX_PEOPLE
from pose3d_ros.results.result_file import Skeletons
from pose3d_ros.training.motion import RATE
from pose3d_ros.training.prior import sample_clips
from pose3d_ros.training.rooms import observe, random_people, random_rig
from pose3d_ros.training.scoring import rotation_errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", nargs="+", type=int, default=[20, 200])
    parser.add_argument("--live", action="store_true")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    clips = [clip.joints for clip in sample_clips(rng, 200)]
    room = observe(
        rng, random_rig(rng, MAX_CAMERAS), random_people(rng, clips, MAX_PEOPLE, 20, 3.0)
    )
    there_and_back = np.concatenate([room.keypoints, room.keypoints[::-1]], dtype=np.float32)
    for seconds in options.seconds:
        with tempfile.TemporaryDirectory() as folder:
            frames, source = np.arange(round(seconds * RATE)), Path(folder) / "keypoints.npz"
            np.savez(
                source,
                keypoints=there_and_back[frames % len(there_and_back)],
                stamps=frames / RATE,
                image_size=[lens.size for lens in room.rig.lenses],
            )
            before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
            _, memory = lift([source], output := Path(folder) / "r.npz", *["--live"] * options.live)
            spent = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
            result = Skeletons.load(output)
        print(
            f"{seconds} s: {spent:.0f} CPU seconds, {memory:.0f} MB; "
            f"{len(result.frame) / len(frames):.1f} people a set; "
            f"locked in {result.locked.mean():.0%}; "
            f"cameras within {rotation_errors(result.R, room.rig.rotations).max():.1f}°",
            flush=True,
        )


if __name__ == "__main__":
    main()
