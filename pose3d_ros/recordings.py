"""Recorded input of every kind: one video for each camera, one rosbag2, or one keypoints file."""

import itertools
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tqdm import tqdm

from pose3d_ros import offline
from pose3d_ros.capture.frames import FrameSet
from pose3d_ros.capture.prefetch import prefetched
from pose3d_ros.capture.video import VideoSets
from pose3d_ros.errors import InputError
from pose3d_ros.lens import Lens
from pose3d_ros.pipeline import Pipeline, Result, Settings
from pose3d_ros.results.keypoints_file import KeypointsFile
from pose3d_ros.results.result_file import Recorder, Skeletons
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.rig.rig_file import for_cameras
from pose3d_ros.views import ViewSet

if TYPE_CHECKING:
    from pose3d_ros.capture.bag import BagSets

T = TypeVar("T")


def _is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".mcap", ".db3") or path.name == "metadata.yaml"


class _Spool:
    """View sets in a nameless temporary file that only we can write, so that memory stays flat."""

    def __init__(self) -> None:
        self._file, self._count = tempfile.TemporaryFile(), 0  # noqa: SIM115

    def __del__(self) -> None:
        self._file.close()

    def add(self, views: ViewSet) -> ViewSet:
        pickle.dump(views, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1
        return views

    def __iter__(self) -> Iterator[ViewSet]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


class Recording:
    """One recording, and the pipeline that lifts it."""

    def __init__(
        self,
        paths: Sequence[Path | str],
        settings: Settings | None = None,
        rig: Rig | None = None,
        topics: Sequence[str] = (),
        every_view: bool = True,
    ) -> None:
        """`rig` is a known one; `topics` picks a bag's cameras.

        Without `every_view`, three or more cameras take turns while people move slowly.
        """
        self._spare = not every_view
        self.frames: VideoSets | BagSets | None = None
        """The images, unless the recording is a keypoints file."""
        self._views: Iterable[ViewSet] | None = None
        source = self._open([Path(path) for path in paths], topics)
        self.names, self._length = source.names, source.length
        self._start = for_cameras(rig, self.names) if rig else Rig.unknown(self.names)
        self.rig = self._start
        """The best rig so far."""
        self.pipeline = Pipeline(self._start, settings)
        lenses: Mapping[int, Lens] = getattr(source, "lenses", {})
        self.pipeline.lenses = lenses

    def _open(
        self, paths: list[Path], topics: Sequence[str]
    ) -> "VideoSets | BagSets | KeypointsFile":
        for path in paths:
            if not path.exists():
                raise InputError(f"{path} doesn't exist")
            if len(paths) > 1 and (_is_bag(path) or path.suffix.lower() == ".npz"):
                raise InputError(f"{path} is a whole recording, so it must be the only input")
        if len({path.resolve() for path in paths}) < len(paths):
            raise InputError("the same video is given twice; give one for each camera")
        if paths and _is_bag(paths[0]):
            from pose3d_ros.capture.bag import BagSets

            self.frames = BagSets(paths[0], topics)
        elif topics:
            raise InputError("camera topics can be chosen only for a rosbag2")
        elif paths and paths[0].suffix.lower() == ".npz":
            self._views = KeypointsFile(paths[0])
            return self._views
        else:
            self.frames = VideoSets(paths)
        return self.frames

    def views(self) -> Iterable[ViewSet]:
        """The 2D keypoints. They are detected once, and can be read any number of times."""
        if self._views is None:
            for _ in self._detect(lambda sets: offline.watch(self.pipeline, sets, self._spare)):
                pass
        assert self._views is not None
        return self._views

    def calibrate(self) -> Rig:
        """Solve the rig from the whole recording."""
        views = self.views()
        self._restart()
        self.rig = offline.calibrate(self.pipeline, lambda: self._progress(views, "calibrating"))
        return self.rig

    def results(self, live: bool = False) -> Iterator[Result]:
        """Every frame set's result; with `live`, each from its past alone."""
        if not live:
            rig = self.calibrate()
            yield from offline.lift_all(self.pipeline, self._progress(self.views(), "lifting"), rig)
            return
        self._restart()
        views = (
            self._progress(self._views, "lifting")
            if self._views
            else self._detect(partial(map, self.pipeline.detect))
        )
        yield from map(self.pipeline.lift, views)

    def lift(self, live: bool = False) -> Skeletons:
        """All the skeletons, in the final world frame."""
        recorder = Recorder()
        for result in self.results(live):
            recorder.add(result)
            self.rig = result.rig
        return recorder.finish() if live else recorder.finish().smoothed(self.rig.floor)

    def _restart(self) -> None:
        self.pipeline.start(self._start)
        self.pipeline.fuser.ids = itertools.count(1)

    def _detect(
        self, detect: Callable[[Iterable[FrameSet]], Iterable[ViewSet]]
    ) -> Iterator[ViewSet]:
        assert self.frames is not None
        spool = _Spool()
        try:
            yield from map(spool.add, detect(self._progress(prefetched(self.frames), "detecting")))
        finally:
            self.pipeline.close()
        self._views = spool

    def _progress(self, items: Iterable[T], label: str) -> Iterable[T]:
        return tqdm(items, label, self._length or None, leave=False, disable=None, unit="set")
