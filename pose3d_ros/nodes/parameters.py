"""The nodes' parameters: one table of defaults, descriptions and valid values."""

import re
from collections.abc import Callable
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult

from pose3d_ros.errors import InputError
from pose3d_ros.limits import check_camera_count
from pose3d_ros.pipeline import Settings
from pose3d_ros.rig.scale import Scale
from pose3d_ros.runtime.engines import BACKENDS
from pose3d_ros.site import check_site_name
from pose3d_ros.vision.weights import KEYPOINT_MODELS

T = TypeVar("T")


def _parameter(default: Any, about: str, **valid: Any) -> Any:
    return field(default=default, metadata={"about": about, **valid})


def optional_path(text: str) -> Path | None:
    """An empty parameter names no file."""
    return Path(text).expanduser() if text else None


def _check_frame(name: str) -> None:
    if not re.fullmatch(r"[^/\s]\S*", name):
        raise InputError(f"{name!r} is not a TF frame: it must have no spaces or leading slash")


def _check_topics(topics: tuple[str, ...]) -> None:
    if topics:
        check_camera_count(len(topics))
    for topic in topics:
        if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", topic, re.ASCII):
            raise InputError(f"{topic!r} is not a topic name")
        if topics.count(topic) > 1:
            raise InputError(f"{topic} is given twice")


@dataclass(frozen=True)
class SharedParameters:
    """What the lift node and the learner must agree on."""

    site: str = _parameter(
        "default",
        "Names the folder under $ROS_HOME/pose3d for this place's rig and lifter",
        check=check_site_name,
    )
    lifter: str = _parameter("", "A lifter file, in place of the site's and the shipped one")


@dataclass(frozen=True)
class LiftParameters(SharedParameters):
    """Of the node `pose3d`."""

    cameras: tuple[str, ...] = _parameter(
        (), "Image or CompressedImage topics; none finds the colour cameras", check=_check_topics
    )
    stage: str = _parameter(
        "all",
        "all; detect publishes only keypoints; fuse takes keypoints",
        choices=("all", "detect", "fuse"),
    )
    autostart: bool = _parameter(True, "Configure and activate without a lifecycle manager")
    backend: str = _parameter("auto", "What runs the networks", choices=("auto", *BACKENDS))
    model: str = _parameter("auto", "The keypoint network", choices=("auto", *KEYPOINT_MODELS))
    fbi_heads: str = _parameter("", "A file of FBI heads, in place of the shipped ones")
    rig: str = _parameter(
        "", "A rig or calibration TOML, in place of the site's; it is never written"
    )
    height: float = _parameter(
        0.0,
        "Metres, of the person seen most; 0 assumes a typical body",
        check=lambda v: Scale(height=v or None),
    )
    camera_distance: float = _parameter(
        0.0,
        "Metres between the first two cameras; 0 if unknown",
        check=lambda v: Scale(camera_distance=v or None),
    )
    camera_height: float = _parameter(
        0.0,
        "Metres from the floor to the first camera; 0 if unknown",
        check=lambda v: Scale(camera_height=v or None),
    )
    deadline: float = _parameter(
        0.05, "Seconds that a frame set waits for a camera", bounds=(0.001, 0.2)
    )
    world_frame: str = _parameter("pose3d_world", "The room's frame", check=_check_frame)
    fixed_frame: str = _parameter(
        "",
        "A frame that stands still, such as odom, with z up, to track and publish in",
        check=lambda v: _check_frame(v or "none"),
    )
    joints: bool = _parameter(True, "Publish ~/joints")
    markers: bool = _parameter(True, "Publish ~/markers")
    overlay: bool = _parameter(True, "Publish ~/overlay")
    tf: bool = _parameter(True, "Broadcast the world, the cameras and the bodies")
    hri: bool = _parameter(False, "Publish ROS4HRI's /humans/bodies; needs hri_msgs")
    diagnostics: bool = _parameter(True, "Publish /diagnostics")
    learn: bool = _parameter(False, "Publish view pairs, and take up the learner's lifters")

    @property
    def settings(self) -> Settings:
        """For the pipeline."""
        scale = Scale(self.height or None, self.camera_distance or None, self.camera_height or None)
        return Settings(
            self.backend,
            self.model,
            optional_path(self.lifter),
            optional_path(self.fbi_heads),
            scale,
        )


@dataclass(frozen=True)
class LearnParameters(SharedParameters):
    """Of the node `pose3d_learner`."""

    cpu_share: float = _parameter(
        0.3, "The most of one core that training uses", bounds=(0.01, 1.0)
    )
    targets: bool = _parameter(True, "Also learn from triangulated poses, where the rig is good")


def _convert(spec: Field[Any], value: Any) -> Any:
    """Takes what people type: 2 for 2.0, a site called 12, and topics in one string."""
    kind = type(spec.default)
    if value is None:
        return spec.default
    if kind is tuple and (
        isinstance(value, str)
        or (isinstance(value, list) and all(isinstance(v, str) for v in value))
    ):
        value = tuple(
            re.findall(r"""[^\s,\[\]'"]+""", value if isinstance(value, str) else ",".join(value))
        )
    elif kind in (float, str) and type(value) is int:
        value = kind(value)
    valid = spec.metadata
    try:
        if type(value) is not kind:
            wanted = {
                bool: "true or false",
                float: "a number",
                str: "text",
                tuple: "a list of topics",
            }
            raise InputError(f"{value!r} is not {wanted[kind]}")
        if value not in valid.get("choices", [value]):
            raise InputError(f"{value!r} is not one of {', '.join(valid['choices'])}")
        if "bounds" in valid and not valid["bounds"][0] <= value <= valid["bounds"][1]:
            raise InputError("{} is not between {} and {}".format(value, *valid["bounds"]))
        valid.get("check", str)(value)
    except InputError as error:
        raise InputError(f"parameter {spec.name}: {error}") from error
    return value


def declare(node: Any, table: Any, in_use: Callable[[], bool]) -> None:
    """Declare a table's parameters. Changes are refused while the node is `in_use`."""
    specs = {spec.name: spec for spec in fields(table)}
    for name, spec in specs.items():
        about = ParameterDescriptor(description=spec.metadata["about"], dynamic_typing=True)
        about.additional_constraints = ", ".join(map(str, spec.metadata.get("choices", ())))
        node.declare_parameter(name, "" if spec.default == () else spec.default, about)

    def on_set(parameters: list[Any]) -> Any:
        try:
            for each in parameters:
                if each.name in specs:
                    _convert(specs[each.name], each.value)
                    if in_use():
                        raise InputError(f"{each.name} is in use; clean up the node or restart it")
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)


def read(node: Any, table: type[T]) -> T:
    """The checked values."""
    specs = fields(table)  # type: ignore[arg-type]
    return table(**{s.name: _convert(s, node.get_parameter(s.name).value) for s in specs})
