"""The lifecycle node `pose3d`: camera images in, skeletons out."""

import gc
import logging
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from pose3d_ros.errors import Pose3dError, SetupError
from pose3d_ros.nodes import parameters
from pose3d_ros.nodes.cameras import CameraTopics
from pose3d_ros.nodes.diagnostics import Diagnostics
from pose3d_ros.nodes.inbox import Inbox
from pose3d_ros.nodes.outputs import check_packages
from pose3d_ros.nodes.parameters import LiftParameters
from pose3d_ros.nodes.process import run_node
from pose3d_ros.nodes.stages import DetectStage, LiftStage
from pose3d_ros.nodes.worker import Worker

_POLL_PERIOD = 0.2
_log = logging.getLogger("pose3d_ros.nodes.lift")


class LiftNode(LifecycleNode):
    """Configuring loads the networks; activating subscribes to the cameras."""

    def __init__(self) -> None:
        super().__init__("pose3d")
        self._worker: Worker | None = None
        self._active: tuple[CameraTopics, Diagnostics, list[Any]] | None = None
        parameters.declare(self, LiftParameters, lambda: self._worker is not None)

    def start(self) -> None:
        """Go to the active state, unless a lifecycle manager is to do it."""
        if parameters.read(self, LiftParameters).autostart:
            self.trigger_configure()
            if self._worker is None:
                raise SetupError("the node couldn't be configured")
            self.trigger_activate()

    def stop(self) -> None:
        """Before the process ends."""
        if self._worker:
            self._worker.close(timeout=1.0)

    def on_configure(self, state: Any) -> Any:
        # Humble swallows what a transition raises.
        try:
            self._chosen = chosen = parameters.read(self, LiftParameters)
            check_packages(chosen)
            self._inbox = inbox = Inbox(chosen.deadline)
            detects = chosen.stage == "detect"
            self._worker = Worker(
                inbox,
                lambda: DetectStage(self, chosen) if detects else LiftStage(self, chosen, inbox),
            )
        except Exception as error:
            _log.error("%s", error, exc_info=not isinstance(error, Pose3dError))
            return TransitionCallbackReturn.FAILURE
        loaded = self._worker.stage.loaded
        _log.info("running on %s %s", loaded.backend, loaded.precision)
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> Any:
        assert self._worker
        chosen = self._chosen
        topics = CameraTopics(self, self._inbox, chosen.cameras, chosen.stage == "fuse")
        diagnostics = Diagnostics(self, self._inbox, topics, self._worker, chosen.diagnostics)
        # On a clock of their own, these go on while simulated time is paused.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        timers = [
            self.create_timer(_POLL_PERIOD, topics.poll, clock=steady),
            self.create_timer(1.0, diagnostics.report, clock=steady),
        ]
        self._active = topics, diagnostics, timers
        topics.poll()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        if self._active:
            (topics, diagnostics, timers), self._active = self._active, None
            for timer in timers:
                self.destroy_timer(timer)
            topics.close()
            diagnostics.close()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        if self._worker:
            self._worker.close()
        self._worker = None
        gc.collect()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: Any) -> Any:
        self.on_deactivate(state)
        return self.on_cleanup(state)


def main() -> None:
    """Run the node until a signal."""
    run_node(LiftNode)


if __name__ == "__main__":
    main()
