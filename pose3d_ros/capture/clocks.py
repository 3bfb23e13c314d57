"""Puts every camera's stamps on one timeline, whatever their clocks do.

Arrival times group the frames into sets. They prove a clock wrong only where no transport could
explain them; otherwise a frame keeps its own stamp, and the rig judges that by the geometry.
"""

import logging
import statistics
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

_MIN_OFFSET = 0.08
"""Seconds. Frames that differ by less are grouped as their stamps say."""
_SLOWEST_TRANSPORT = 1.0
_JUMP = 1.0
_MIN_SAMPLES = 3
_SILENCE = 0.5
_log = logging.getLogger(__name__)


@dataclass
class _Clock:
    name: str
    stamp: float | None = None
    arrival: float = -float("inf")
    period: float = 1 / 30
    offset: float = 0.0
    skews: deque[float] = field(default_factory=lambda: deque(maxlen=21))
    compared: float = 0.0
    strays: list[float] = field(default_factory=list)
    """The last frames' stamps, while they don't follow from `stamp`."""
    repeats: tuple[float, int] = (-1.0, 0)
    unstamped: bool = False


class Clocks:
    """The timeline is the clock that most cameras share."""

    def __init__(self, names: Sequence[str]) -> None:
        self._clocks = [_Clock(name) for name in names]
        self._reference: _Clock | None = None
        self._said: set[str] = set()
        self.restarts = 0
        """Counts the times that the timeline has jumped, as when a bag loops."""

    def offset(self, camera: int) -> float:
        """Seconds that are added to a camera's stamps."""
        return self._clocks[camera].offset

    def lateness(self, camera: int) -> float:
        """The part of `offset` that may be the transport's, so that the stamps may be true."""
        return self._lateness(self._clocks[camera])

    def _lateness(self, clock: _Clock) -> float:
        reference = self._reference or clock
        own, other = ((each.stamp or 0.0) - each.arrival for each in (clock, reference))
        # No transport delivers a frame before it is taken.
        from_the_future = own > _MIN_OFFSET / 2 > other > -_SLOWEST_TRANSPORT
        proven = clock.unstamped or reference.unstamped or from_the_future
        return 0.0 if proven or abs(clock.offset) > _SLOWEST_TRANSPORT else clock.offset

    def is_own(self, camera: int) -> bool:
        """Whether a camera's stamps are taken as they are."""
        return not (self._clocks[camera].offset or self._clocks[camera].unstamped)

    @property
    def runs_on_arrival(self) -> bool:
        """Whether no camera has stamps, so that the timeline is our own clock."""
        return self._reference is not None and self._reference.unstamped

    def place(self, camera: int, stamp: float, arrival: float) -> float | None:
        """A frame's time, or None if its stamp can't be believed yet."""
        clock = self._clocks[camera]
        stamp = self._usable(clock, stamp, arrival)
        if not self._follows(clock, stamp, arrival):
            return None
        clock.stamp, clock.arrival = stamp, arrival
        reference = self._reference
        if reference is None or (arrival - reference.arrival > _SILENCE and not reference.strays):
            self._reference = reference = clock
        if clock is not reference and not self._compare(clock, reference):
            return None
        return stamp + clock.offset

    def _usable(self, clock: _Clock, stamp: float, arrival: float) -> float:
        clock.repeats = stamp, clock.repeats[1] + 1 if stamp == clock.repeats[0] else 0
        # A recording may well start at zero, so only the second zero is a missing stamp.
        unstamped = clock.repeats[1] >= (1 if stamp == 0 else 4)
        if unstamped and not clock.unstamped:
            clock.stamp = None
            self._jumped(clock, arrival)
        clock.unstamped = unstamped
        if clock.unstamped and clock.name not in self._said:
            self._said.add(clock.name)
            _log.warning("%s stamps every frame %g; using the time of arrival", clock.name, stamp)
        return arrival if clock.unstamped else stamp

    def _follows(self, clock: _Clock, stamp: float, arrival: float) -> bool:
        """One stray stamp is ignored. Those that go on from it are a jump of the clock."""
        if clock.stamp is None:
            return True
        step, longest = stamp - clock.stamp, arrival - clock.arrival + _JUMP
        if 0 < step < longest:
            clock.strays, clock.period = [], min(step, _SILENCE)
            return True
        goes_on = clock.strays and 0 < stamp - clock.strays[-1] < longest
        clock.strays = [*clock.strays, stamp] if goes_on else [stamp] * bool(step)
        if len(clock.strays) < (2 if abs(step) > _SILENCE else 4):
            return False
        self._jumped(clock, arrival)
        return True

    def _jumped(self, clock: _Clock, now: float) -> None:
        clock.strays, reference = [], self._reference or clock
        clock.skews.clear()
        if clock is reference or now - reference.arrival > _SILENCE:
            self._restart(clock)

    def _restart(self, reference: _Clock) -> None:
        self._reference = reference
        self.restarts += 1
        for clock in self._clocks:
            clock.skews.clear()
        reference.offset = 0.0

    def _compare(self, clock: _Clock, reference: _Clock) -> bool:
        """Update a camera's offset; False while too few frames speak for a new one."""
        assert clock.stamp is not None
        if reference.stamp is None:
            return False
        # Never more than a period, so that a player that pauses or runs slow shows no skew.
        since = min(clock.arrival - reference.arrival, reference.period)
        # Once for each of the reference's frames, since it may have just died.
        if not clock.skews or clock.compared != reference.arrival:
            clock.skews.append(reference.stamp + reference.offset + since - clock.stamp)
        clock.compared = reference.arrival
        skew = statistics.median(clock.skews)
        if abs(skew - clock.offset) < _MIN_OFFSET:
            return True
        if len(clock.skews) < _MIN_SAMPLES:
            return False
        clock.offset = skew if abs(skew) > _MIN_OFFSET else 0.0
        if self._support(clock) > self._support(reference):
            clock, reference = reference, clock
            shift = reference.offset
            self._restart(reference)
            for each in self._clocks:
                each.offset = 0.0 if abs(each.offset - shift) < _MIN_OFFSET else each.offset - shift
            reference.offset = 0.0
        if clock.offset and not clock.unstamped and f"offset {clock.name}" not in self._said:
            self._said.add(f"offset {clock.name}")
            cause = "its clock or its transport" if self._lateness(clock) else "its clock"
            _log.warning("%s: %s is %+.2f s off; allowing for it", clock.name, cause, -clock.offset)
        return True

    def _support(self, clock: _Clock) -> tuple[bool, int, float]:
        """Real stamps first, then the most cameras that agree, then the nearest to our clock."""
        active = [each for each in self._clocks if each.skews or each is self._reference]
        peers = sum(abs(each.offset - clock.offset) < _MIN_OFFSET for each in active)
        return not clock.unstamped, peers, -abs((clock.stamp or 0.0) - clock.arrival)
