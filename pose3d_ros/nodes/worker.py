"""The thread that makes and runs the networks, so that the executor only ever moves messages."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from pose3d_ros.capture.intake import Intake
from pose3d_ros.nodes.inbox import Inbox, now
from pose3d_ros.nodes.stages import DetectStage, LiftStage

_log = logging.getLogger(__name__)
Stage = DetectStage | LiftStage


class Worker:
    """Starts at once, and waits for `make` to load the stage."""

    def __init__(self, inbox: Inbox, make: Callable[[], Stage]) -> None:
        self._inbox = inbox
        self.sets = self.faults = 0
        self.published_at = -float("inf")
        self.latencies: deque[float] = deque(maxlen=200)
        """Seconds from a set's last message to its results."""
        loading: Future[Stage] = Future()
        self._thread = threading.Thread(
            target=self._run, args=(make, loading), name="pose3d-worker", daemon=True
        )
        self._thread.start()
        self.stage = loading.result()

    def close(self, timeout: float | None = None) -> None:
        """Finish the set in hand, and close the stage."""
        self._inbox.close()
        self._thread.join(timeout)

    def _run(self, make: Callable[[], Stage], loading: Future[Stage]) -> None:
        try:
            stage = make()
        except Exception as error:
            loading.set_exception(error)
            return
        loading.set_result(stage)
        current: Intake | None = None
        names: list[str] = []
        restarts = 0
        while taken := self._inbox.take():
            intake, batch = taken
            try:
                if names != (names := [feed.name for feed in intake.feeds]):
                    stage.start(names)
                    if stage.detector:
                        stage.detector.forget()
                if (intake, intake.clocks.restarts) != (current, restarts):
                    current, restarts = intake, intake.clocks.restarts
                    stage.restart()
                if stage.process(intake, batch):
                    self.sets, self.published_at = self.sets + 1, now()
                    self.latencies.append(
                        now() - max(item.arrival for item in batch.arrivals if item)
                    )
            except Exception:  # no frame may stop the node
                self.faults += 1
                if self.faults.bit_count() == 1:
                    _log.exception(
                        "dropped a frame set (%d so far) because of a fault in pose3d", self.faults
                    )
                stage.restart()
        stage.close()
