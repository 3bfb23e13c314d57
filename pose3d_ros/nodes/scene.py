"""One set's result, as every output takes it."""

from dataclasses import dataclass
from typing import Any, Protocol

from pose3d_ros.capture.frames import FrameSet
from pose3d_ros.fusion.tracks import Person
from pose3d_ros.pipeline import Result
from pose3d_ros.rig.cameras import Rig


def body_id(person: Person) -> str:
    """REP-155's ids start with a letter."""
    return f"p{person.id}"


@dataclass(frozen=True)
class Mount:
    """The camera whose frame is the world frame's parent."""

    camera: int
    frame_id: str


@dataclass(frozen=True)
class Scene:
    """`people` and `rig` are in the header's frame; `result` is always in the world frame."""

    header: Any
    people: list[Person]
    rig: Rig
    result: Result
    frames: FrameSet | None
    frame_ids: list[str]
    """Each camera's own; empty if it has none."""
    mount: Mount | None


class Output(Protocol):
    """Called from the worker's thread."""

    def publish(self, scene: Scene) -> None:
        """Does no work that nobody would receive."""

    def close(self) -> None:
        """Destroy the publishers."""


class TopicOutput:
    """An output of one message for each set, made only while someone subscribes."""

    def __init__(self, node: Any, kind: Any, topic: str, depth: int = 10) -> None:
        self._node, self._publisher = node, node.create_publisher(kind, topic, depth)

    def message(self, scene: Scene) -> Any:
        """What to publish; None for nothing."""
        raise NotImplementedError

    def publish(self, scene: Scene) -> None:
        if (
            self._publisher.get_subscription_count()
            and (message := self.message(scene)) is not None
        ):
            self._publisher.publish(message)

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)
