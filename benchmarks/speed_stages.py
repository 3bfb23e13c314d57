"""The Python API: where a set's time goes, and how it grows."""

import itertools
import time
from functools import partial

import numpy as np
from scenes import endless, one_person

from pose3d_ros.capture.frames import Frame, FrameSet
from pose3d_ros.capture.image import PackedImage, resized
from pose3d_ros.lifting.inputs import FEATURES
from pose3d_ros.lifting.lifter import Lifter
from pose3d_ros.pipeline import Pipeline
from pose3d_ros.runtime.engines import load_engine, uses_gpu
from pose3d_ros.training.prior import sample_clips
from pose3d_ros.training.rooms import observe, random_people, random_rig
from pose3d_ros.vision.keypoints import KeypointReader, keypoint_network
from pose3d_ros.vision.probe import probe_images
from pose3d_ros.vision.weights import chosen_model, shipped_heads

MODEL = chosen_model("auto", "auto")


def medians(steps, count=60):
    """Seconds for each step, taken in turn so that all meet the same machine."""
    times = np.zeros((count, len(steps)))
    for row, column in np.ndindex(times.shape):
        start = time.perf_counter()
        steps[column]()
        times[row, column] = time.perf_counter() - start
    return np.median(times, 0)


def crops(count):
    return np.resize(probe_images(256), (count, 256, 256, 3))


def bare_seconds(count):
    """The keypoint network and the lifter alone, for so many people in views."""
    keypoints, lifter = KeypointReader(MODEL, "auto").loaded.engine, Lifter().loaded.engine
    return medians(
        [partial(keypoints, crops(count)), partial(lifter, np.ones((count, FEATURES), np.float32))]
    ).sum()


def stage_seconds(pipeline, sets, count=60):
    """Detecting, lifting and fusing. Medians leave out the rig's solves and the searches."""
    times = []
    for index, item in enumerate(itertools.islice(sets, count)):
        marks = [time.perf_counter()]
        if isinstance(item, list):
            item = pipeline.detect(
                FrameSet(index / 30, tuple(Frame(index / 30, PackedImage(i)) for i in item))
            )
        marks.append(time.perf_counter())
        lifted = pipeline.witness(item)
        marks.append(time.perf_counter())
        pipeline.fuse(item, lifted)
        times.append(np.diff([*marks, time.perf_counter()]))
    pipeline.close()
    return np.median(times[count // 3 :], 0)


def simulated(cameras, people):
    rng = np.random.default_rng(0)
    clips = [clip.joints for clip in sample_clips(rng, 50)]
    room = observe(rng, random_rig(rng, cameras), random_people(rng, clips, people, 3, 2.5))
    return stage_seconds(Pipeline(room.rig), room.view_sets(), 90)


def filmed(cameras, size):
    sets = [
        [resized(PackedImage(images[c % 4]), size) for c in range(cameras)]
        for images in one_person(640, 480)[:12]
    ]
    return stage_seconds(Pipeline([str(c) for c in range(cameras)]), endless(sets), 40)


def rows():
    detect, lift, fuse = 1000 * filmed(4, (640, 480))
    yield (
        "One set of 4 cameras",
        f"2D {detect:.1f} ms, lifting {lift:.2f} ms, fusion {fuse:.2f} ms; the bare "
        f"networks {1000 * bare_seconds(4):.1f} ms",
    )
    engines = [
        load_engine(keypoint_network(MODEL, heads)).engine for heads in (shipped_heads(MODEL), None)
    ]
    full, headless, sixteen = 1000 * medians(
        [*(partial(each, crops(4)) for each in engines), partial(engines[0], crops(16))], 100
    )
    yield (
        "The lifter and the FBI heads",
        f"{(lift + max(full - headless, 0)) / (detect + lift + fuse):.0%} of a set's time",
    )
    yield (
        "Matching, fusion and tracking of 4 people in 4 views",
        f"{1000 * simulated(4, 4)[2] / sixteen:.0%} of the keypoint network's time",
    )
    yield (
        "1, 2, 4 and 8 cameras",
        ", ".join(f"{1000 * filmed(n, (640, 480)).sum():.1f}" for n in (1, 2, 4, 8)) + " ms a set",
    )
    yield (
        "VGA, 1080p and 4K in 4 cameras",
        ", ".join(
            f"{1000 * filmed(4, size).sum():.1f}"
            for size in ((640, 480), (1920, 1080), (3840, 2160))
        )
        + " ms a set",
    )
    yield (
        "Lifting and fusion of 1, 2, 5 and 10 people in 4 views",
        ", ".join(f"{1000 * simulated(4, n).sum():.1f}" for n in (1, 2, 5, 10)) + " ms a set",
    )
    yield (
        "The GPU's engine against eager fp32 torch, 4 crops",
        against_eager(engines[0]) if uses_gpu("auto") else "not run: no GPU",
    )


def against_eager(engine):
    import torch

    from pose3d_ros.runtime.build import instantiate

    module = instantiate(keypoint_network(MODEL, shipped_heads(MODEL)))[0].cuda()
    ours, eager = medians(
        [
            partial(engine, crops(4)),
            lambda: [each.cpu() for each in module(torch.from_numpy(crops(4)).cuda())],
        ]
    )
    return f"{eager / ours:.1f}x"
