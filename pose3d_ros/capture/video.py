"""Video files, one to a camera, read as frame sets."""

import logging
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np

from pose3d_ros.capture.frames import Frame, FrameSet
from pose3d_ros.capture.image import Image, PackedImage, PlanarImage
from pose3d_ros.errors import InputError
from pose3d_ros.limits import check_camera_count, check_image_size
from pose3d_ros.skeleton import Array

_log = logging.getLogger(__name__)


class Video:
    """One file. Its first frame is at time zero, turned as its rotation tag says."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as container:
            stream = container.streams.video[0]
            check_image_size(stream.codec_context.width, stream.codec_context.height)
            self.rate = float(stream.average_rate or stream.guessed_rate or 30)
            self.length = stream.frames or round(
                (container.duration or 0) / av.time_base * self.rate
            )
            """The number of frames that the file claims; 0 if it doesn't say."""

    def __iter__(self) -> Iterator[Frame]:
        count, start, stamp, damage = 0, None, -1 / self.rate, ""
        with self._open() as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type = "AUTO"
            try:
                for packet in container.demux(stream):
                    try:
                        frames = stream.decode(packet)
                    except av.error.InvalidDataError as error:
                        frames, damage = [], str(error)
                    for frame in frames:
                        start = (frame.time or 0.0) if start is None else start
                        told = (frame.time or 0.0) - start
                        stamp = told if told > stamp else stamp + 1 / self.rate
                        count += 1
                        yield Frame(stamp, _image(frame))
            except av.error.FFmpegError as error:
                damage = str(error)
        if not count:
            raise InputError(f"{self.path} holds no frame that can be decoded")
        if damage or count < 0.98 * self.length - 2:
            _log.warning(
                "%s is cut off or damaged; using the %d frames that it holds", self.path, count
            )

    def _open(self) -> "av.container.InputContainer":
        try:
            # The prefix keeps a colon in a file's name from reading as a protocol.
            container = av.open(f"file:{self.path}")
        except av.error.FFmpegError as error:
            raise InputError(f"can't read {self.path} as a video: {error.strerror}") from error
        if not container.streams.video:
            container.close()
            raise InputError(f"{self.path} has no video stream")
        return container


def _image(frame: av.VideoFrame) -> Image:
    def upright(pixels: Array) -> Array:
        turns = round(frame.rotation / 90) % 4
        codes = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)
        return cv2.rotate(pixels, codes[turns - 1]) if turns else pixels

    if frame.format.name != "yuv420p":
        return PackedImage(upright(frame.to_ndarray(format="rgb24")))
    luma, *chroma = (
        upright(
            np.frombuffer(cast(bytes, plane), np.uint8).reshape(plane.height, -1)[:, : plane.width]
        )
        for plane in frame.planes
    )
    return PlanarImage(luma, tuple(chroma), cv2.COLOR_YUV2RGB_I420)


class VideoSets:
    """Videos that start together, as sets at the fastest one's rate."""

    def __init__(self, paths: Sequence[Path]) -> None:
        check_camera_count(len(paths))
        self._videos = [Video(path) for path in paths]
        self.names = [path.stem for path in paths]
        rate = max(video.rate for video in self._videos)
        self.length = round(max(video.length * rate / video.rate for video in self._videos))

    def __iter__(self) -> Generator[FrameSet, None, None]:
        readers = [iter(video) for video in self._videos]
        heads = [next(reader, None) for reader in readers]
        while live := [camera for camera, head in enumerate(heads) if head]:
            # Rates that differ by rounding alone shouldn't decide who leads.
            leader = max(live, key=lambda camera: round(self._videos[camera].rate))
            lead = heads[leader]
            assert lead is not None
            frames: list[Frame | None] = [None] * len(heads)
            for camera in live:
                reach = 0 if camera == leader else 0.5 / self._videos[leader].rate
                while (head := heads[camera]) and head.stamp <= lead.stamp + reach:
                    frames[camera], heads[camera] = head, next(readers[camera], None)
            yield FrameSet(lead.stamp, tuple(frames))
