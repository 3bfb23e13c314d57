"""Recent sightings by camera, so that all can be read at one time, whatever their rates."""

import bisect
import copy
from dataclasses import replace

import numpy as np

from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.skeleton import Array
from pose3d_ros.views import View, ViewSet

HOLD = 0.25
"""Seconds for which a camera's last view stands in for the next."""
LONGEST_LAG = 1.3
"""Seconds by which a camera may run behind the others and still help to calibrate them."""


class Timeline:
    """Keeps `memory` seconds."""

    def __init__(self, cameras: int, memory: float) -> None:
        self._memory = memory
        self._stamps: list[list[float]] = [[] for _ in range(cameras)]
        self._sets: list[list[Sightings]] = [[] for _ in range(cameras)]
        self._views: list[list[View]] = [[] for _ in range(cameras)]

    def add(self, view_set: ViewSet, sightings: Sightings) -> None:
        """Record a set's sightings under each camera that delivered, even if it saw nobody."""
        for camera, (view, stamps) in enumerate(zip(view_set.views, self._stamps, strict=True)):
            if view is not None:
                if stamps and view.stamp < stamps[-1]:
                    self.forget(camera)
                stamps.append(view.stamp)
                self._sets[camera].append(sightings)
                self._views[camera].append(view)
            stale = bisect.bisect(stamps, view_set.stamp - self._memory)
            del stamps[:stale], self._sets[camera][:stale], self._views[camera][:stale]

    def forget(self, camera: int | None = None) -> None:
        """Drop one camera's past, or all."""
        for each in range(len(self._stamps)) if camera is None else (camera,):
            del self._stamps[each][:], self._sets[each][:], self._views[each][:]

    def snapshot(self) -> "Timeline":
        """A copy of the sightings that another thread may read."""
        frozen = copy.copy(self)
        frozen._stamps, frozen._sets = (
            [each[:] for each in self._stamps],
            [each[:] for each in self._sets],
        )
        frozen._views = []
        return frozen

    def newest(self, moment: float, delays: Array) -> float:
        """The last time, up to `moment`, that all the cameras which deliver have shown."""
        ends = [s[-1] + delay for s, delay in zip(self._stamps, delays.tolist(), strict=True) if s]
        return min([moment, *(end for end in ends if end > moment - LONGEST_LAG)])

    def _nearest(self, moment: float, delays: Array, reach: float) -> dict[int, int]:
        found = {}
        for camera, (stamps, delay) in enumerate(zip(self._stamps, delays.tolist(), strict=True)):
            wanted = moment - delay
            index = bisect.bisect(stamps, wanted)
            if index == len(stamps) or (
                index and wanted - stamps[index - 1] < stamps[index] - wanted
            ):
                index -= 1
            if stamps and abs(stamps[index] - wanted) <= reach:
                found[camera] = index
        return found

    def views_at(self, moment: float, delays: Array) -> dict[int, View]:
        """The views that `at` reads, by camera."""
        return {c: self._views[c][i] for c, i in self._nearest(moment, delays, HOLD).items()}

    def at(self, moment: float, delays: Array, reach: float = HOLD) -> Sightings:
        """Each camera's view nearest to `moment`, if it has one within `reach` seconds."""
        chosen: dict[int, tuple[Sightings, list[int]]] = {}
        for camera, index in self._nearest(moment, delays, reach).items():
            sightings = self._sets[camera][index]
            chosen.setdefault(id(sightings), (sightings, []))[1].append(camera)
        parts = [
            sightings
            if set(cameras) >= set(sightings.camera.tolist())
            else sightings[np.isin(sightings.camera, cameras)]
            for sightings, cameras in chosen.values()
        ]
        joined = Sightings.join(parts)
        return replace(joined, moment=np.full(len(joined), moment))

    def everything(self) -> Sightings:
        """Every row, once."""
        return Sightings.join(list({id(s): s for sets in self._sets for s in sets}.values()))
