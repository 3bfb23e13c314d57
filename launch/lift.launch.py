"""Starts the lift node and, if asked, the learner and RViz."""

import re
import socket
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from pose3d_ros.environment import dds_profile, node_python

CONFIG = Path(get_package_share_directory("pose3d_ros")) / "config"
# The arguments that set the parameter of the same name, if they are given.
PARAMETERS = {
    "cameras": (str, "Image topics, separated by commas; none finds the colour cameras"),
    "stage": (str, "all; detect beside the cameras; fuse on the one machine that joins them"),
    "site": (str, "The name under which this place's rig and lifter are kept"),
    "height": (float, "Metres, of the person seen most"),
    "camera_height": (float, "Metres from the floor to the first camera"),
    "rig": (str, "A rig or calibration TOML"),
    "backend": (str, "auto, tensorrt, cuda or openvino"),
    "model": (str, "auto, full or heavy"),
    "fixed_frame": (str, "A frame that stands still, such as odom, on a moving robot"),
    "hri": (bool, "Publish ROS4HRI"),
    "use_sim_time": (bool, "Follow /clock"),
}


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    values = {name: typed(name, given[name]) for name in PARAMETERS if given[name]}
    learn, detects = given["learn"].lower(), given["stage"] == "detect"
    if learn != "false":
        values["learn"] = True
    files = [str(CONFIG / "pose3d.yaml")]
    if given["config"]:
        files.append(str(Path(given["config"]).expanduser().resolve(strict=True)))

    def python_node(module: str, **more: object) -> Node:
        return Node(
            executable=node_python(),
            arguments=["-m", f"pose3d_ros.nodes.{module}"],
            exec_name=module,
            parameters=[*files, values],
            output="screen",
            **more,
        )

    host = re.sub(r"\W", "_", socket.gethostname(), flags=re.ASCII)
    name = f"pose3d_detect_{host}" if detects else "pose3d"
    profile = dds_profile(CONFIG / "fastdds.xml")
    started = [python_node("lift", name=name, additional_env=profile, on_exit=Shutdown())]
    if learn == "true" and not detects:
        started.append(python_node("learn", name="pose3d_learner"))
    if given["rviz"].lower() == "true":
        arguments = ["-d", str(CONFIG / "pose3d.rviz")]
        started.append(Node(package="rviz2", executable="rviz2", arguments=arguments))
    return started


def typed(name: str, text: str) -> object:
    """Text stays text. What isn't a number or a switch goes on as text, for the node to name."""
    kind = PARAMETERS[name][0]
    if kind is bool and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind is float and re.fullmatch(r"\d+\.?\d*", text):
        return float(text)
    return ParameterValue([TextSubstitution(text=text)], value_type=str)


def generate_launch_description() -> LaunchDescription:
    switch = ["true", "false", "True", "False"]
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=about)
                for name, (_, about) in PARAMETERS.items()
            ),
            DeclareLaunchArgument(
                "config", default_value="", description="A parameter file of your own"
            ),
            DeclareLaunchArgument(
                "learn",
                default_value="false",
                choices=[*switch, "remote"],
                description="Fine-tune the lifter; remote, if the learner runs on another machine",
            ),
            DeclareLaunchArgument(
                "rviz", default_value="false", choices=switch, description="Open RViz"
            ),
            OpaqueFunction(function=nodes),
        ]
    )
