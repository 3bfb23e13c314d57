"""The lift node's side of online learning: view pairs out, better lifters in."""

import logging
from concurrent.futures import Executor
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import UInt8MultiArray

from pose3d_ros.errors import InputError
from pose3d_ros.learning.pairs import PERIOD, pairs_of
from pose3d_ros.lifting.lifter import Lifter
from pose3d_ros.lifting.weights import read_lifter, unpack_lifter
from pose3d_ros.nodes.messages import read_site_bytes, site_bytes
from pose3d_ros.nodes.parameters import LiftParameters, optional_path
from pose3d_ros.nodes.scene import Scene, TopicOutput
from pose3d_ros.runtime.network import flatten
from pose3d_ros.site import Site

PAIRS_TOPIC, LIFTER_TOPIC = "pose3d/pairs", "pose3d/lifter"
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_MAX_DRIFT = 0.5
"""Fine-tuning moves the weights by a few percent. Zeros or noise are further off than this."""
_log = logging.getLogger(__name__)


class Teaching(TopicOutput):
    """Lifters are checked, compiled and saved on `chores`, so that no frame waits for them."""

    def __init__(
        self, node: Any, chosen: LiftParameters, site: Site, lifter: Lifter, chores: Executor
    ) -> None:
        super().__init__(node, UInt8MultiArray, PAIRS_TOPIC)
        self._site, self._lifter, self._base = (
            site,
            lifter,
            read_lifter(optional_path(chosen.lifter)),
        )
        self._rng, self._sent_at = np.random.default_rng(), -np.inf
        self._subscription = node.create_subscription(
            UInt8MultiArray, LIFTER_TOPIC, lambda m: chores.submit(self._take_up, m), LATCHED
        )

    def message(self, scene: Scene) -> Any:
        if abs(scene.result.stamp - self._sent_at) < 0.9 * PERIOD:
            return None
        self._sent_at, pairs = scene.result.stamp, pairs_of(scene.result, self._rng)
        return site_bytes(self._site.name, pairs.pack()) if len(pairs) else None

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)
        super().close()

    def _take_up(self, message: Any) -> None:
        try:
            data = read_site_bytes(self._site.name, message)
            weights = unpack_lifter(data, "it") if data else self._base
            base = flatten(self._base)
            if np.linalg.norm(flatten(weights) - base) > _MAX_DRIFT * np.linalg.norm(base):
                raise InputError("it isn't a fine-tuning of this node's lifter")
            self._lifter.set_weights(weights)
            _log.info("took up the %s lifter", "learner's" if data else "original")
            self._site.save_lifter(data)
        except InputError as error:
            _log.warning("refused a lifter: %s", error)
        except OSError as error:
            _log.error("can't save the lifter: %s", error)
