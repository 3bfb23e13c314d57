"""The speed benchmarks' input: the demo footage with one person, at any size and length."""

import itertools
from functools import cache

import cv2
import numpy as np

from pose3d_ros.capture.image import resized
from pose3d_ros.capture.video import VideoSets
from pose3d_ros.demo_footage import demo_videos
from pose3d_ros.results.movie import write_movie

# MediaPipe follows one person, so the bystander is painted out: left, top, right, bottom.
BYSTANDER = {0: (0, 250, 150, 800), 1: (770, 440, 900, 920)}


@cache
def _squares():
    sets = []
    for frames in list(VideoSets(demo_videos()))[::2]:
        images = [resized(frame.image, frame.image.size) for frame in frames.frames]
        for camera, (left, top, right, bottom) in BYSTANDER.items():
            images[camera][top:bottom, left:right] = 150
        sets.append([image[300:1388].copy() for image in images])
    return sets


@cache
def one_person(width, height):
    """Fifty sets of four RGB images at 30 Hz."""
    margin = ((0, 0), ((width - height) // 2,) * 2, (0, 0))
    return [
        [
            np.pad(cv2.resize(image, (height, height), interpolation=cv2.INTER_AREA), margin)
            for image in images
        ]
        for images in _squares()
    ]


def nobody(width, height):
    """A few sets of the floor alone, with a sensor's noise."""
    rng, frames = np.random.default_rng(0), next(iter(VideoSets(demo_videos()))).frames
    floors = [cv2.resize(resized(f.image, f.image.size)[1480:], (width, height)) for f in frames]
    return [
        [rng.normal(floor, 2).clip(0, 255).astype(np.uint8) for floor in floors] for _ in range(5)
    ]


def endless(sets):
    """Back and forth."""
    return itertools.cycle([*sets, *sets[-2:0:-1]])


def videos(folder, frames):
    """Four files of 1024 x 1024 pixels, made once."""
    paths = [folder / f"{frames}-{camera}.mp4" for camera in range(4)]
    for camera, path in enumerate(paths):
        if not path.exists():
            sets = itertools.islice(endless(one_person(1024, 1024)), frames)
            write_movie(path, (images[camera] for images in sets), np.arange(2) / 30)
    return paths
