"""The command line on video files, whole process."""

import os
import subprocess
import sys
import time

import numpy as np
from scenes import videos

from pose3d_ros.geometry import align, norm
from pose3d_ros.results.result_file import Skeletons
from pose3d_ros.skeleton import BODY


def timed(*commands):
    """Seconds until all have ended, and the largest peak memory in MB."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    ends = [os.wait4(each.pid, 0) for each in [subprocess.Popen(c, **quiet) for c in commands]]
    assert not any(status for _, status, _ in ends), f"{commands} failed"
    return time.perf_counter() - start, max(usage.ru_maxrss for *_, usage in ends) / 1024


def lift(paths, output, *more):
    # Through a shell's exec, the peak memory isn't this process's own.
    return timed(
        [
            "sh",
            "-c",
            '"$@"',
            "sh",
            sys.executable,
            "-m",
            "pose3d_ros.cli",
            "lift",
            *paths,
            "-o",
            output,
            *more,
        ]
    )


def rows(folder, peer):
    paths, output = videos(folder, 800), folder / "result.npz"
    parts = np.array_split(np.array(paths), min(len(os.sched_getaffinity(0)), 4))
    theirs, _ = timed(
        *([*peer, "videos", folder / f"peer{n}.npy", *part] for n, part in enumerate(parts))
    )
    for name, more in (("pose3d lift --live", ["--live"]), ("pose3d lift", [])):
        ours, memory = lift(paths, output, *more)
        yield (
            f"`{name}`, 4 videos of 1024 px and 800 frames",
            f"{theirs / ours:.2f}x MediaPipe ({ours:.1f} s against {theirs:.1f} s), "
            f"{memory:.0f} MB",
        )
    (short, small), (long, large) = (
        lift(videos(folder, count), folder / "other.npz") for count in (160, 1600)
    )
    yield "Ten times the length", f"{long / short:.1f}x the time, {large / small:.2f}x the memory"


def agreement(folder, calibration):
    """Our joints against MediaPipe's, triangulated with the true calibration, on the demo."""
    from footage import reference

    from pose3d_ros.rig.rig_file import read_rig

    keypoints = np.concatenate(
        [np.load(path) for path in sorted(folder.glob("peer*.npy"))]
    ).swapaxes(0, 1)
    keypoints[..., :2] = keypoints[..., :2] * 1088 / 1024 + [0, 300]
    result = Skeletons.load(folder / "result.npz")
    ours, theirs = (
        result.joints[:, BODY].reshape(-1, 3),
        reference(read_rig(calibration), keypoints)[result.frame, BODY].reshape(-1, 3),
    )
    known = np.isfinite(theirs[:, 0])
    yield (
        "Joints against MediaPipe's, triangulated",
        f"{1000 * norm(align(ours[known], theirs[known]) - theirs[known]).mean():.0f} mm",
    )
