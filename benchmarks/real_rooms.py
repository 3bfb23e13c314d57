"""The rig, the lock, the ids and who was kept, for each recording in a folder of real ones."""

import argparse
import itertools
import os
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from recordings import FORMS, clips_in, forms_of

from pose3d_ros.fusion.anatomy import Posture, posture
from pose3d_ros.geometry import rotation_angle, transpose
from pose3d_ros.recordings import Recording
from pose3d_ros.results.keypoints_file import write_keypoints
from pose3d_ros.results.movie import result_pictures, view_pictures, write_movie
from pose3d_ros.training.scoring import rotation_errors


def pair_errors(found, published):
    """Degrees (C, C) by which each pair of cameras' relative rotation is off."""
    return np.degrees(rotation_angle(*(r[:, None] @ transpose(r) for r in (found, published))))


def pair_report(found, published):
    errors = pair_errors(found, published)
    return (
        f"pairs off by {errors.max():.1f}° ({errors[1:, 1:].max():.1f}° without the first), "
        f"cameras by {rotation_errors(found, published).max():.1f}°"
    )


def rig_report(result, rig, published):
    parts = [] if published is None else [pair_report(result.R, published)]
    first = int(result.locked.argmax())
    since, share = result.stamps[first] - result.stamps[0], result.locked[first:].mean()
    parts.append(f"locked from {since:.1f} s, in {share:.0%}" if share else "never locked")
    return [*parts, f"clocks within {np.ptp(rig.delays):.2f} s"]


def people_report(result):
    count = len(result.stamps)
    shares = np.sort(np.unique(result.person, return_counts=True)[1])[::-1] / count
    lying = np.array([posture(joints) == Posture.LAYING for joints in result.joints], bool)
    last = result.frame == count - 1
    return [
        f"{len(shares)} ids ({', '.join(f'{share:.0%}' for share in shares[:6])})",
        f"someone in {len(np.unique(result.frame)) / count:.0%}",
        f"held {np.mean(result.source == 'held') if len(shares) else 0:.0%}",
        f"lying in {len(np.unique(result.frame[lying])) / count:.0%}",
        f"at the end {last.sum()}, {(last & lying).sum()} lying",
        f"lowest joint {result.joints[..., 2].min(initial=9):.2f} m",
    ]


def stays(result):
    """When each id is published, in seconds."""
    times = {p: result.stamps[result.frame[result.person == p]] for p in np.unique(result.person)}
    return ", ".join(f"{p}: {t[0]:.1f} to {t[-1]:.1f}" for p, t in times.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=clips_in.__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of recordings' names")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=["plain"])
    parser.add_argument(
        "--modes", nargs="+", choices=["offline", "live"], default=["offline", "live"]
    )
    parser.add_argument("--stays", action="store_true", help="print when each id comes and goes")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for keypoints and results")
    parser.add_argument("--draw", action="store_true", help="also keep a video of each result")
    options = parser.parse_args()
    chosen = [c for c in clips_in(options.folder) if any(part in c.name for part in options.only)]
    clips = (each for clip in chosen for form in options.forms for each in forms_of(clip, form))
    for clip, mode in itertools.product(clips, options.modes):
        start, recording = time.perf_counter(), Recording(clip.videos, every_view=False)
        result = recording.lift(mode == "live")
        parts = rig_report(result, recording.rig, clip.rotations) if len(clip.videos) > 1 else []
        parts += [*people_report(result), f"{time.perf_counter() - start:.0f} s"]
        print(f"{clip.name}, {mode}: {'; '.join(parts)}", flush=True)
        if options.stays:
            print(f"  {stays(result)}")
        if options.keep:
            keep(options.keep / f"{clip.name}, {mode}", recording, result, options.draw)


def keep(folder, recording, result, draw):
    write_keypoints(folder / "keypoints.npz", recording.views(), recording.names)
    result.save(folder / "result.npz")
    if draw:
        views = view_pictures(recording.views(), recording.frames)
        write_movie(
            folder / "result.mp4", result_pictures(views, result, recording.rig), result.stamps
        )


if __name__ == "__main__":
    main()
