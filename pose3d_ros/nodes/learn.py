"""The node `pose3d_learner`: view pairs in, better lifters out. It never sees an image."""

import dataclasses
import logging
import os
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

import torch
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import UInt8MultiArray
from std_srvs.srv import Trigger

from pose3d_ros.errors import InputError
from pose3d_ros.files import write_atomically
from pose3d_ros.learning.learner import Learner
from pose3d_ros.learning.pairs import PERIOD, Pairs
from pose3d_ros.lifting.weights import pack_lifter, read_lifter, unpack_lifter
from pose3d_ros.nodes import parameters
from pose3d_ros.nodes.messages import read_site_bytes, site_bytes, status
from pose3d_ros.nodes.parameters import LearnParameters, optional_path
from pose3d_ros.nodes.process import run_node
from pose3d_ros.nodes.teaching import LATCHED, LIFTER_TOPIC, PAIRS_TOPIC
from pose3d_ros.site import Site
from pose3d_ros.tensor_file import read_bytes
from pose3d_ros.training.trainer import speed_up

_log = logging.getLogger("pose3d_ros.nodes.learn")


class LearnNode(Node):
    """Training has a thread of its own, which gives way to the services between two steps."""

    def __init__(self) -> None:
        super().__init__("pose3d_learner")
        parameters.declare(self, LearnParameters, lambda: True)
        self._chosen = parameters.read(self, LearnParameters)
        self._site = Site(self._chosen.site)
        self._pairs: queue.Queue[Pairs] = queue.Queue(3000)
        self._turn, self._wanted, self._paused = threading.Lock(), False, False
        self._bad_messages = 0
        self._publisher = self.create_publisher(UInt8MultiArray, LIFTER_TOPIC, LATCHED)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def start(self) -> None:
        """Pick up what was learned here, and begin."""
        self._base = read_lifter(optional_path(self._chosen.lifter))
        learned = None if self._chosen.lifter else self._site.load_lifter()
        self._learner = Learner(self._base, learned, self._chosen.targets)
        self._current = pack_lifter(learned) if learned else b""
        if learned:
            self._publisher.publish(site_bytes(self._site.name, self._current))
        self.create_subscription(UInt8MultiArray, PAIRS_TOPIC, self._on_pairs, 200)
        actions = {
            "pause": lambda: self._pause(True),
            "resume": lambda: self._pause(False),
            "roll_back": self._roll_back,
            "reset": self._reset,
        }
        for name, action in actions.items():
            self.create_service(Trigger, f"~/{name}", self._service(action))
        self.create_timer(1.0, self._report, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._thread = threading.Thread(target=self._train, name="pose3d-training", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Every lifter was saved when it was taken."""
        self._paused = True

    def _on_pairs(self, message: Any) -> None:
        try:
            pairs = Pairs.unpack(read_site_bytes(self._site.name, message))
        except InputError as error:
            self._bad_messages += 1
            if self._bad_messages.bit_count() == 1:
                _log.warning(
                    "refused view pairs (%d messages so far): %s", self._bad_messages, error
                )
            return
        if not self._paused and not self._pairs.full():
            self._pairs.put(pairs)

    def _train(self) -> None:
        rested = time.monotonic(), time.process_time()

        def go_on() -> bool:
            nonlocal rested
            used = time.process_time() - rested[1]
            time.sleep(
                min(max(used / self._chosen.cpu_share - (time.monotonic() - rested[0]), 0), 1.0)
            )
            rested = time.monotonic(), time.process_time()
            return not (self._wanted or self._paused)

        while True:
            with self._turn:
                self._learner.add([(PERIOD, self._pairs.get()) for _ in range(self._pairs.qsize())])
                if self._learner.has_work and go_on() and self._learner.round(go_on):
                    self._install(pack_lifter(self._learner.weights))
                    _log.info(
                        "took a better lifter: %.1f mm on held-out pairs",
                        1000 * self._learner.progress.site_error,
                    )
            time.sleep(0.5)

    def _install(self, data: bytes) -> None:
        """Empty data stands for the original lifter."""
        try:
            write_atomically(self._site.previous_path, self._current)
            self._site.save_lifter(data)
        except OSError as error:
            _log.error("can't save the lifter: %s", error)
        self._current = data
        self._publisher.publish(site_bytes(self._site.name, data))

    def _service(self, action: Callable[[], str]) -> Callable[[Any, Any], Any]:
        def serve(_: Any, response: Any) -> Any:
            self._wanted = True
            with self._turn:
                self._wanted = False
                try:
                    response.success, response.message = True, action()
                except InputError as error:
                    response.success, response.message = False, str(error)
            _log.info(response.message)
            return response

        return serve

    def _pause(self, paused: bool) -> str:
        self._paused = paused
        return "paused" if paused else "learning"

    def _roll_back(self) -> str:
        if not self._site.previous_path.exists():
            raise InputError("there is no earlier lifter")
        return self._go_back(read_bytes(self._site.previous_path), "the lifter before the last")

    def _reset(self) -> str:
        return (
            self._go_back(b"", "the original lifter")
            if self._current
            else "the original lifter is running"
        )

    def _go_back(self, data: bytes, name: str) -> str:
        """Pauses too: the same pairs would soon bring back what the user has just turned down."""
        self._learner.restart_from(unpack_lifter(data, name) if data else self._base)
        self._install(data)
        return f"went back to {name}, and {self._pause(True)}"

    def _report(self) -> None:
        learner, alive = self._learner, self._thread.is_alive()
        values = {
            "pairs_training": len(learner.training),
            "pairs_held_out": len(learner.held_out),
            **dataclasses.asdict(learner.progress),
            "bad_messages": self._bad_messages,
        }
        state = (
            "paused"
            if self._paused
            else "training"
            if learner.has_work
            else "waiting for new view pairs"
        )
        level = DiagnosticStatus.OK if alive else DiagnosticStatus.ERROR
        message = DiagnosticArray(
            status=[
                status(self.get_name(), level, state if alive else "training has crashed", values)
            ]
        )
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)


def main() -> None:
    """Run the node until a signal, on one core, behind all other work."""
    # Fast DDS can stall a writer for seconds when a reader on shared memory is killed.
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    torch.set_num_threads(1)
    speed_up()
    run_node(LearnNode)


if __name__ == "__main__":
    main()
