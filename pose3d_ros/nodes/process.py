"""What a node's process needs around it: set-up, logging and a prompt exit."""

import ctypes
import logging
import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from pose3d_ros.errors import Pose3dError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class _RosHandler(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to each line of code that logs.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


def prepare_for_images() -> None:
    """Call before `rclpy.init`, in any process that sends or receives large images."""
    # Else glibc maps and faults in fresh pages for every image, which triples its cost.
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def run_node(make: Callable[[], Any]) -> NoReturn:
    """Spin a node, which has `start` and `stop`, until a signal; then exit with status 0."""

    def interrupt(*_: Any) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        raise SystemExit(0)

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    prepare_for_images()
    node, status = None, 1
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = make()
        logger = logging.getLogger("pose3d_ros")
        logger.addHandler(_RosHandler(node.get_logger()))
        logger.setLevel(logging.INFO)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        node.start()
        while True:
            executor.spin_once(0.2)  # Python handles signals only between waits
    except SystemExit:
        status = 0
    except Pose3dError as error:
        print(f"pose3d: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        if node:
            node.stop()
            node.destroy_node()
        rclpy.try_shutdown()
    sys.stderr.flush()
    # A search or a training step may still be running, and has nothing to save.
    os._exit(status)
