"""Groups frames into sets by stamp, at the fastest camera's rate, and never waits for long."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, field
from typing import Any

_QUEUE = 4
_LONGEST_WAIT = 0.2


@dataclass(frozen=True)
class Arrival:
    """One camera's message."""

    stamp: float
    arrival: float
    message: Any
    lateness: float = 0.0
    """Seconds by which `stamp` was moved only to find the message a set."""


@dataclass(frozen=True)
class Batch:
    """One set of messages."""

    leader: int
    """The camera whose stamp the set has."""
    arrivals: tuple[Arrival | None, ...]

    @property
    def lead(self) -> Arrival:
        """The leader's message."""
        lead = self.arrivals[self.leader]
        assert lead is not None
        return lead


@dataclass
class _Stream:
    queue: deque[Arrival] = field(default_factory=lambda: deque(maxlen=_QUEUE))
    steps: deque[float] = field(default_factory=lambda: deque(maxlen=5))
    stamp: float = -math.inf
    arrival: float = -math.inf
    period: float = 1 / 30
    gap: float = 0.0
    """Seconds between arrivals, which a player may stretch."""
    punctual: bool = True


class Synchroniser:
    """A set goes out once every punctual camera's frame for it is in, or at its deadline.

    A camera that misses a deadline isn't waited for until it is on time again. Its late frames
    join the next set, under their own stamps.
    """

    def __init__(self, cameras: int, deadline: float = 0.05) -> None:
        self._streams = [_Stream() for _ in range(cameras)]
        self._deadline = deadline
        self._leader = 0
        self.overload = 0.0
        """About the share of recent sets that were dropped."""
        self._sent = Arrival(-math.inf, -math.inf, None)

    def add(self, camera: int, item: Arrival) -> None:
        """Stamps must rise for each camera."""
        stream = self._streams[camera]
        if item.stamp > stream.stamp > -math.inf:
            stream.steps.append(item.stamp - stream.stamp)
            stream.period = statistics.median(stream.steps)
            stream.gap = item.arrival - stream.arrival
        stream.stamp, stream.arrival = item.stamp, item.arrival
        stream.queue.append(item)
        behind = self._sent.stamp - item.stamp
        stream.punctual = (
            behind < -self._reach or item.arrival - self._sent.arrival + behind < self._wait
        )

    def take(self, now: float) -> Batch | None:
        """The newest set that is ready. Older ones are dropped, so that latency can't build up."""
        self._elect(now)
        for skipped, anchor in reversed(
            list(enumerate(self._anchors(self._streams[self._leader])))
        ):
            awaited = [stream for stream in self._streams if self._is_due(stream, anchor)]
            if not awaited or now >= anchor.arrival + self._wait:
                for stream in awaited:
                    stream.punctual = False
                self.overload += 0.05 * (skipped / (1 + skipped) - self.overload)
                self._sent = Arrival(anchor.stamp, anchor.arrival, None)
                return Batch(self._leader, tuple(self._pop(s, anchor) for s in self._streams))
        return None

    def next_deadline(self) -> float:
        """When `take` may have a set although nothing more arrives."""
        leader = self._streams[self._leader]
        if anchors := self._anchors(leader):
            return anchors[0].arrival + self._wait
        return self._expiry(leader) if any(map(self._anchors, self._streams)) else math.inf

    @property
    def _wait(self) -> float:
        return max(self._deadline, min(0.75 * self._streams[self._leader].gap, _LONGEST_WAIT))

    @property
    def _reach(self) -> float:
        return self._streams[self._leader].period / 2

    def _expiry(self, stream: _Stream) -> float:
        return stream.arrival + min(stream.gap, 2 * stream.period) + self._deadline

    def _anchors(self, stream: _Stream) -> list[Arrival]:
        return [item for item in stream.queue if item.stamp > self._sent.stamp + self._reach / 4]

    def _elect(self, now: float) -> None:
        waiting = [c for c, stream in enumerate(self._streams) if self._anchors(stream)]
        if waiting:
            fastest = min(waiting, key=lambda camera: self._streams[camera].period)
            leader, rival = self._streams[self._leader], self._streams[fastest]
            gone = self._leader not in waiting and now >= self._expiry(leader)
            if gone or (len(rival.steps) > 2 and rival.period < 0.8 * leader.period):
                self._leader = fastest

    def _is_due(self, stream: _Stream, anchor: Arrival) -> bool:
        if not stream.punctual or abs(stream.stamp - anchor.stamp) < self._reach:
            return False
        return stream.stamp + stream.period < anchor.stamp + self._reach

    def _pop(self, stream: _Stream, anchor: Arrival) -> Arrival | None:
        found = []
        while stream.queue and stream.queue[0].stamp < anchor.stamp + self._reach:
            found.append(stream.queue.popleft())
        return min(found, key=lambda item: abs(item.stamp - anchor.stamp), default=None)
