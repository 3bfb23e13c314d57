"""`/diagnostics`, and the log's account of why nothing comes out."""

import logging
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from pose3d_ros.capture.intake import Feed
from pose3d_ros.nodes.cameras import CameraTopics
from pose3d_ros.nodes.inbox import Inbox, now
from pose3d_ros.nodes.messages import status
from pose3d_ros.nodes.stages import LiftStage
from pose3d_ros.nodes.worker import Worker
from pose3d_ros.rig.report import camera_summary, rig_summary

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_SILENCE = 1.0
_GRACE = 2.5
"""Seconds after activation before silence is logged: discovery takes a moment."""
_ADVICE_PERIOD = 15.0
_log = logging.getLogger(__name__)


class Diagnostics:
    """Call `report` once a second."""

    def __init__(
        self, node: Any, inbox: Inbox, topics: CameraTopics, worker: Worker, publish: bool
    ) -> None:
        self._node, self._inbox, self._topics, self._worker = node, inbox, topics, worker
        self._publisher = (
            node.create_publisher(DiagnosticArray, "/diagnostics", 10) if publish else None
        )
        self._started = self._reported = self._advised = now()
        self._counts: dict[str, int] = {}
        self._said: dict[str, str] = {}

    def report(self) -> None:
        """Publish, and log what has changed."""
        statuses = [
            self._output(),
            *(self._camera(c, feed) for c, feed in enumerate(self._inbox.intake.feeds)),
        ]
        if isinstance(stage := self._worker.stage, LiftStage):
            statuses.append(self._rig(stage))
        self._reported = now()
        if self._publisher:
            message = DiagnosticArray(status=statuses)
            message.header.stamp = self._node.get_clock().now().to_msg()
            self._publisher.publish(message)

    def close(self) -> None:
        """Destroy the publisher."""
        if self._publisher:
            self._node.destroy_publisher(self._publisher)

    def _status(self, part: str, level: bytes, message: str, values: dict[str, Any]) -> Any:
        return status(f"{self._node.get_name()}: {part}", level, message, values)

    def _rate(self, key: str, count: int) -> float:
        before, self._counts[key] = self._counts.get(key, 0), count
        return max(count - before, 0) / max(now() - self._reported, 1e-3)

    def _say(self, key: str, problem: str, recovery: str) -> None:
        if now() - self._started > _GRACE and problem != self._said.get(key, ""):
            self._said[key] = problem
            _log.log(logging.WARNING if problem else logging.INFO, problem or recovery)

    def _output(self) -> Any:
        worker, loaded = self._worker, self._worker.stage.loaded
        median, worst = np.percentile(list(worker.latencies) or [np.nan], [50, 99]).tolist()
        values = {
            "backend": f"{loaded.backend} {loaded.precision}",
            "model": worker.stage.detector.model if worker.stage.detector else "none",
            "rate_hz": self._rate("", worker.sets),
            "latency_median_ms": 1000 * median,
            "latency_p99_ms": 1000 * worst,
            "faults": worker.faults,
        }
        problem = ""
        if not self._topics.names:
            problem = "no camera was found; start one, or name its topic in the parameter `cameras`"
        elif now() - worker.published_at > _SILENCE:
            problem = "no camera delivers usable frames, so nothing is known about the room"
        elif (
            isinstance(worker.stage, LiftStage)
            and worker.stage.fixed
            and worker.stage.fixed.problem
        ):
            return self._status("output", ERROR, worker.stage.fixed.problem, values)
        self._say("", problem, "publishing")
        return self._status("output", ERROR if problem else OK, problem or "publishing", values)

    def _camera(self, index: int, feed: Feed) -> Any:
        stage, clocks, problem = self._worker.stage, self._inbox.intake.clocks, ""
        if now() - feed.arrival > _SILENCE:
            problem = self._topics.why_silent(feed.name)
        elif stage.detector and (fault := stage.detector.fault(index)):
            problem = f"{feed.name} {fault}"
        elif feed.problem and now() - feed.used_at > _SILENCE:
            problem = f"{feed.name}: {feed.problem}"
        self._say(feed.name, problem, f"{feed.name} delivers again")
        values = {
            "topic": feed.name,
            "rate_hz": self._rate(feed.name, feed.received),
            "skew_ms": -1000 * (clocks.offset(index) - clocks.lateness(index)),
            "late_ms": 1000 * clocks.lateness(index),
            "received": feed.received,
            "dropped": feed.received - feed.used,
        }
        if (
            isinstance(stage, LiftStage)
            and (result := stage.result)
            and index < len(result.rig.cameras)
        ):
            values["skew_ms"] -= 1000 * result.rig.cameras[index].delay  # type: ignore[operator]
            values["pose"] = camera_summary(result.rig.cameras[index])
        return self._status(
            f"camera {index + 1}", ERROR if problem else OK, problem or "delivering", values
        )

    def _rig(self, stage: LiftStage) -> Any:
        if (result := stage.result) is None:
            return self._status("rig", WARN, "no frames yet", {})
        rig, summary = result.rig, rig_summary(result.rig, result.locked)
        if (
            rig.advice
            and summary != self._said.get("rig")
            and now() - self._advised > _ADVICE_PERIOD
        ):
            self._said["rig"], self._advised = summary, now()
            _log.info("rig: %s", summary)
        values = {
            "locked": result.locked,
            "scale_source": rig.scale_source,
            "floor_is_guess": rig.floor_is_guess,
            "people": len(result.people),
        }
        return self._status(
            "rig",
            OK if result.locked or (len(rig.cameras) == 1 and not rig.advice) else WARN,
            summary,
            values,
        )
