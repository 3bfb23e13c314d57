"""`~/markers`: skeletons, their ids, and the cameras."""

from collections.abc import Sequence
from typing import Any

from builtin_interfaces.msg import Duration
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from pose3d_ros.nodes.messages import points, vector
from pose3d_ros.nodes.scene import Scene, TopicOutput
from pose3d_ros.results.drawing import SIDE_COLOURS, TRUST_COLOURS, frustum
from pose3d_ros.rig.cameras import Camera, Trust
from pose3d_ros.skeleton import BONE_SIDES, DRAWN_BONES, JOINT_NAMES, NOSE


def _colour(rgb: Sequence[int]) -> Any:
    return ColorRGBA(r=rgb[0] / 255, g=rgb[1] / 255, b=rgb[2] / 255, a=1.0)


_SIDES = {side: _colour(rgb) for side, rgb in SIDE_COLOURS.items()}
_BONE_COLOURS = [_SIDES[side] for side in BONE_SIDES.repeat(2).tolist()]
_JOINT_COLOURS = [_SIDES.get(name.partition("_")[0], _SIDES["middle"]) for name in JOINT_NAMES]
_BONE_ENDS = DRAWN_BONES.ravel().tolist()


def _marker(namespace: str, number: int, kind: int, scale: Sequence[float], **more: Any) -> Any:
    # The lifetime clears the display should the node die.
    return Marker(
        ns=namespace,
        id=number,
        type=kind,
        scale=vector(scale),
        color=_SIDES["middle"],
        lifetime=Duration(sec=1),
        **more,
    )


class Markers(TopicOutput):
    """Markers are kept from set to set, since making one costs more than filling it."""

    def __init__(self, node: Any) -> None:
        super().__init__(node, MarkerArray, "~/markers")
        self._people: dict[int, list[Any]] = {}
        self._cameras: dict[int, tuple[Camera, list[Any]]] = {}

    def message(self, scene: Scene) -> Any:
        before = self._shown()
        self._people = {p.id: self._people.get(p.id) or _person_markers(p.id) for p in scene.people}
        for person in scene.people:
            bones, joints, label = self._people[person.id]
            joints.points = corners = points(person.joints)
            bones.points = [corners[index] for index in _BONE_ENDS]
            label.pose.position = points(person.joints[[NOSE]] + [0, 0, 0.3])[0]
        drawn, self._cameras = self._cameras, {}
        for number, camera in enumerate(scene.rig.cameras, 1):
            if camera.trust > Trust.UNPLACED:
                same = number in drawn and drawn[number][0] is camera
                self._cameras[number] = (
                    drawn[number] if same else (camera, _camera_markers(number, camera))
                )
        shown = self._shown()
        gone = [
            Marker(ns=ns, id=number, action=Marker.DELETE)
            for ns, number in before.keys() - shown.keys()
        ]
        markers = [*shown.values(), *gone]
        for marker in markers:
            marker.header = scene.header
        return MarkerArray(markers=markers)

    def _shown(self) -> dict[tuple[str, int], Any]:
        groups = (*self._people.values(), *(markers for _, markers in self._cameras.values()))
        return {(marker.ns, marker.id): marker for group in groups for marker in group}


def _person_markers(number: int) -> list[Any]:
    return [
        _marker("bones", number, Marker.LINE_LIST, (0.025, 0, 0), colors=_BONE_COLOURS),
        _marker("joints", number, Marker.SPHERE_LIST, (0.05,) * 3, colors=_JOINT_COLOURS),
        _marker("labels", number, Marker.TEXT_VIEW_FACING, (0, 0, 0.15), text=str(number)),
    ]


def _camera_markers(number: int, camera: Camera) -> list[Any]:
    outline = _marker(
        "cameras",
        number,
        Marker.LINE_LIST,
        (0.01, 0, 0),
        points=points(frustum(camera).reshape(-1, 3)),
    )
    label = _marker(
        "camera_labels", number, Marker.TEXT_VIEW_FACING, (0, 0, 0.12), text=f"camera_{number}"
    )
    label.pose.position = points(camera.position[None] + [0, 0, 0.25])[0]
    outline.color = label.color = _colour(TRUST_COLOURS[camera.trust])
    return [outline, label]
