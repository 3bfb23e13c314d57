"""What nodes are started with. The launch file imports this in a Python without our libraries."""

import importlib.util
import os
import sys
from pathlib import Path

from pose3d_ros.errors import SetupError

PYTHON_VARIABLE = "POSE3D_PYTHON"


def _note() -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return data / "pose3d_ros" / f"python{sys.version_info[0]}.{sys.version_info[1]}"


def remember_python() -> None:
    """Name this interpreter as the one for nodes. `make setup` calls it where ROS 2 is sourced."""
    _note().parent.mkdir(parents=True, exist_ok=True)
    partial = _note().with_suffix(f".{os.getpid()}")
    partial.write_text(sys.executable)
    partial.replace(_note())


def node_python() -> str:
    """`$POSE3D_PYTHON`; else this one, if it has the libraries; else that of `make setup`."""
    if chosen := os.environ.get(PYTHON_VARIABLE):
        return chosen
    if all(importlib.util.find_spec(name) for name in ("openvino", "tflite", "safetensors")):
        return sys.executable
    if _note().exists() and Path(remembered := _note().read_text()).exists():
        return remembered
    raise SetupError(
        "pose3d_ros's Python libraries aren't installed: with ROS 2 sourced, run `make setup` in "
        f"its source folder, or set {PYTHON_VARIABLE} to a Python that has them"
    )


def dds_profile(path: Path) -> dict[str, str]:
    """The variable that names a Fast DDS profile, unless the user has set one of their own."""
    old, new = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
    if old in os.environ or new in os.environ:
        return {}
    return {old if os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy") else new: str(path)}
