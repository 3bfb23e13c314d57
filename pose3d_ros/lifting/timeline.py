"""Recent sightings by camera, so that all can be read at one time, whatever their rates."""

import bisect
from dataclasses import replace

import numpy as np

from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.skeleton import Array
from pose3d_ros.views import ViewSet

HOLD = 0.25
"""Seconds for which a camera's last view stands in for the next."""


class Timeline:
    """Keeps `memory` seconds."""

    def __init__(self, cameras: int, memory: float) -> None:
        self._memory = memory
        self._stamps: list[list[float]] = [[] for _ in range(cameras)]
        self._sets: list[list[Sightings]] = [[] for _ in range(cameras)]

    def add(self, view_set: ViewSet, sightings: Sightings) -> None:
        """Record a set's sightings under each camera that delivered, even if it saw nobody."""
        for view, stamps, sets in zip(view_set.views, self._stamps, self._sets, strict=True):
            if view is not None:
                if stamps and view.stamp < stamps[-1]:
                    del stamps[:], sets[:]
                stamps.append(view.stamp)
                sets.append(sightings)
            stale = bisect.bisect(stamps, view_set.stamp - self._memory)
            del stamps[:stale], sets[:stale]

    def forget(self, camera: int | None = None) -> None:
        """Drop one camera's past, or all."""
        for each in range(len(self._stamps)) if camera is None else (camera,):
            del self._stamps[each][:], self._sets[each][:]

    def at(self, moment: float, delays: Array, reach: float = HOLD) -> Sightings:
        """Each camera's view nearest to `moment`, if it has one within `reach` seconds."""
        chosen: dict[int, tuple[Sightings, list[int]]] = {}
        for camera, (stamps, delay) in enumerate(zip(self._stamps, delays.tolist(), strict=True)):
            wanted = moment - delay
            index = bisect.bisect(stamps, wanted)
            if index == len(stamps) or (
                index and wanted - stamps[index - 1] < stamps[index] - wanted
            ):
                index -= 1
            if stamps and abs(stamps[index] - wanted) <= reach:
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

    def between(self, start: float, end: float) -> list[Sightings]:
        """Every set with a view in this stretch, each once."""
        found = {}
        for stamps, sets in zip(self._stamps, self._sets, strict=True):
            found.update(
                {
                    id(s): s
                    for s in sets[bisect.bisect_left(stamps, start) : bisect.bisect(stamps, end)]
                }
            )
        return list(found.values())
