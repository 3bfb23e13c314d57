"""Readers for motion capture as its owners publish it: ASF/AMC and BVH."""

import re
from pathlib import Path

import numpy as np

from pose3d_ros.errors import InputError
from pose3d_ros.geometry import rotate, rotation_about
from pose3d_ros.skeleton import Array

_CMU_RATE = 120.0
_CMU_METRES = 0.0254
_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])

# Nose, eyes and ears from the centre of the head; x is left, y up, z forward.
_FACE = np.array(
    [[0, -0.02, 0.1], [0.033, 0.015, 0.08], [-0.033, 0.015, 0.08], [0.075, 0, 0], [-0.075, 0, 0]]
)
# The ASF bones that end at the shoulders, elbows, wrists, hips, knees and ankles.
_ASF_ENDS = ("clavicle", "humerus", "radius", "hipjoint", "femur", "tibia")
# The BVH joints that start there, in the two common naming schemes.
_BVH_SCHEMES = (
    (("left", "right"), ("arm", "forearm", "hand", "upleg", "leg", "foot")),
    (("l", "r"), ("shldr", "forearm", "hand", "thigh", "shin", "foot")),
)


def read_motion(path: Path) -> tuple[Array, Array]:
    """Times (T,) in seconds and COCO joints (T, 17, 3) in metres, z up."""
    try:
        times, head, head_axes, body = (
            _read_amc(path) if path.suffix.lower() == ".amc" else _read_bvh(path)
        )
    except (ValueError, KeyError, IndexError, StopIteration) as error:
        raise InputError(f"can't read the motion in {path}: {error!r}") from error
    face = head[:, None] + rotate(head_axes[:, None], _FACE)
    return times, np.concatenate([face, np.stack(body, 1)], 1) @ _Y_UP_TO_Z_UP.T


def _euler(axes: str, degrees: Array) -> Array:
    """The product, left to right, of turns about the named axes; degrees is (T, len(axes))."""
    rotation = np.broadcast_to(np.eye(3), (len(degrees), 3, 3))
    for axis, angle in zip(axes, np.radians(degrees.T), strict=True):
        rotation = rotation @ rotation_about("xyz".index(axis), angle)
    return rotation


def _lines(text: str) -> list[list[str]]:
    return [words for line in text.splitlines() if (words := line.split("#")[0].split())]


def _read_amc(path: Path) -> tuple[Array, Array, Array, list[Array]]:
    skeleton_path = path.with_name(path.stem.split("_")[0] + ".asf")
    if not skeleton_path.exists():
        raise InputError(f"its skeleton {skeleton_path.name} is missing")
    text = skeleton_path.read_text("latin-1")
    sections = {part.split()[0]: part for part in re.split(r"(?m)^:", text)[1:]}
    metres = _CMU_METRES / next(float(w[1]) for w in _lines(sections["units"]) if w[0] == "length")
    blocks = [{w[0]: w[1:] for w in _lines(b)} for b in sections["bonedata"].split("begin")[1:]]
    bones = {block["name"][0]: block for block in blocks}

    numbers, rows = [], dict[str, list[list[str]]]()
    for name, *values in _lines(path.read_text("latin-1")):
        if name.isdigit():
            numbers.append(int(name))
        elif values:
            rows.setdefault(name, []).append(values)
    channels = {name: np.array(values, float) for name, values in rows.items()}

    ends = {"root": channels["root"][:, :3] * metres}
    axes = {"root": _euler("zyx", channels["root"][:, :2:-1])}
    for parent, *children in _lines(sections["hierarchy"]):
        for name in children:
            bone, axes[name] = bones[name], axes[parent]
            if "dof" in bone:
                frame = _euler("zyx", np.array([bone["axis"][2::-1]], float))[0]
                turn = _euler("".join(d[1] for d in bone["dof"][::-1]), channels[name][:, ::-1])
                axes[name] = axes[parent] @ frame @ turn @ frame.T
            offset = np.array(bone["direction"], float) * float(bone["length"][0]) * metres
            ends[name] = ends[parent] + axes[name] @ offset
    head = (ends["upperneck"] + ends["head"]) / 2
    body = [ends[side + name] for name in _ASF_ENDS for side in "lr"]
    return np.array(numbers) / _CMU_RATE, head, axes["head"], body


def _read_bvh(path: Path) -> tuple[Array, Array, Array, list[Array]]:
    """BVH states no unit; centimetres are assumed, and bodies are resized later anyway."""
    hierarchy, motion = path.read_text("latin-1").lower().split("motion\n")
    _, frame_time, *frames = _lines(motion)
    values = np.array(frames, float)
    starts, axes = {"": np.zeros((len(values), 3))}, {"": np.eye(3)[None]}
    stack, column, offset = [""], 0, np.zeros(3)
    for keyword, *words in _lines(hierarchy):
        if keyword in ("root", "joint", "end"):
            stack.append(words[0])
        elif keyword == "}":
            stack.pop()
        elif keyword == "offset":
            offset = np.array(words, float)
        elif keyword == "channels":
            parent, name = stack[-2:]
            columns = {channel: column + k for k, channel in enumerate(words[1:])}
            column += len(columns)
            if "xposition" in columns:
                offset = values[:, [columns[axis + "position"] for axis in "xyz"]]
            turns = [channel for channel in columns if channel.endswith("rotation")]
            turn = _euler("".join(c[0] for c in turns), values[:, [columns[c] for c in turns]])
            starts[name] = starts[parent] + rotate(axes[parent], offset / 100)
            axes[name] = axes[parent] @ turn
    for sides, names in _BVH_SCHEMES:
        wanted = [side + name for name in names for side in sides]
        if all(name in starts for name in wanted):
            head = starts["head"] + axes["head"] @ np.array([0, 0.06, 0.0])
            times = np.arange(len(values)) * float(frame_time[-1])
            return times, head, axes["head"], [starts[name] for name in wanted]
    raise InputError("its joints are named neither like LeftUpLeg nor like lThigh")
