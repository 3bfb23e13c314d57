"""The command line on video files, whole process."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from scenes import videos

from pose3d_ros.geometry import align, norm
from pose3d_ros.results.result_file import Skeletons
from pose3d_ros.skeleton import BODY


def timed(*commands):
    """Seconds until all have ended, and the largest peak memory in MB."""
    start, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    processes = [subprocess.Popen(command, **quiet) for command in commands]
    while alive := [each.pid for each in processes if each.poll() is None]:
        status = "".join(Path(f"/proc/{pid}/status").read_text() for pid in alive)
        peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
        time.sleep(0.05)
    assert not any(each.returncode for each in processes), f"{commands} failed"
    return time.perf_counter() - start, peak / 1024


def lift(paths, output, *more):
    return timed([sys.executable, "-m", "pose3d_ros.cli", "lift", *paths, "-o", output, *more])


def rows(folder, peer):
    paths, output = videos(folder, 800), folder / "result.npz"
    parts = np.array_split(np.array(paths), min(len(os.sched_getaffinity(0)), 4))
    theirs, _ = timed(
        *([*peer, "videos", folder / f"peer{n}.npy", *part] for n, part in enumerate(parts))
    )
    for name, more in (
        (f"pose3d lift {flag}".strip(), flag.split()) for flag in ("--live", "--every-view", "")
    ):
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
