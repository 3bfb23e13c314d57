"""FBI-Pose's labelling tool: one image, one bone, one key."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from pose3d_ros.boxes import keypoint_box
from pose3d_ros.capture.image import Image, resized
from pose3d_ros.skeleton import DRAWN_BONES, FBI_BONES, FBI_JOINT_NAMES, with_midpoints
from pose3d_ros.training.labels import Label

KEYS = {"f": "forward", "b": "backward", "u": "uncertain", " ": ""}
_HELP = (
    "Is the arrow's head clearly nearer (f), further (b), or neither (u)?\nspace skips, "
    "backspace goes back, escape ends"
)


class LabelWindow:
    """Draws on a Matplotlib figure, and hands over each person as soon as their bones are done."""

    def __init__(
        self,
        figure: Any,
        tasks: Iterator[tuple[Image, Label]],
        done: Callable[[Label], None],
        close: Callable[[], None],
    ) -> None:
        self._axes, self._tasks, self._done, self._close = figure.subplots(), tasks, done, close
        figure.canvas.mpl_connect("key_press_event", self._on_key)
        self.task = next(tasks, None)
        self._draw()

    def _on_key(self, event: Any) -> None:
        if self.task is None or event.key == "escape":
            self._close()
            return
        label = self.task[1]
        if event.key == "backspace":
            del label.bones[-1:]
        elif event.key in KEYS:
            label.bones.append(KEYS[event.key])
        if len(label.bones) == len(FBI_BONES):
            self._done(label)
            self.task = next(self._tasks, None)
        self._draw()

    def _draw(self) -> None:
        if self.task is None:
            self._close()
            return
        (image, label), axes = self.task, self._axes
        keypoints = np.array(label.keypoints)
        points, (start, end) = with_midpoints(keypoints[:, :2]), FBI_BONES[len(label.bones)]
        left, top, right, bottom = keypoint_box(keypoints, 0.25)
        axes.clear()
        axes.imshow(resized(image, image.size))
        axes.plot(*points[DRAWN_BONES].T, color="white", linewidth=0.7, alpha=0.6)
        axes.annotate("", points[end], points[start], arrowprops={"color": "red", "width": 2})
        bone = f"{FBI_JOINT_NAMES[start]} to {FBI_JOINT_NAMES[end]}".replace("_", " ")
        axes.set(
            xlim=(left, right), ylim=(bottom, top), title=f"{bone}\n{_HELP}", xticks=[], yticks=[]
        )
        axes.figure.canvas.draw_idle()
