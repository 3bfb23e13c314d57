"""YOLOX-Nano (Ge et al., 2021) as a torch module, from its makers' ONNX file, for people only."""

from collections.abc import Callable
from functools import partial
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from pose3d_ros.runtime.downloads import fetch
from pose3d_ros.skeleton import Array
from pose3d_ros.vision.probe import probe_images
from pose3d_ros.vision.weights import YOLOX

_STRIDES = (8, 16, 32)
_CLASSES = 80
_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "Mul": torch.mul,
    "Sigmoid": torch.sigmoid,
    "Concat": lambda *parts: torch.cat(parts, 1),
    "Resize": partial(functional.interpolate, scale_factor=2.0),
}


class Yolox(nn.Module):
    """One RGB image (1, side, side, 3) of bytes in; a candidate for a person in each cell out."""

    cells: Tensor
    steps: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        graph = onnx.load(fetch([YOLOX])[0]).graph
        weights = {w.name: torch.tensor(onnx.numpy_helper.to_array(w)) for w in graph.initializer}
        kinds = [node.op_type for node in graph.node]
        stem, *body = graph.node[kinds.index("Conv") : kinds.index("Reshape")]
        self._heads = [node.input[0] for node in graph.node if node.op_type == "Reshape"]
        self._first = stem.output[0]
        self.stem = _stem(*(weights[name] for name in stem.input[1:]))
        self.layers = nn.ModuleDict(
            {n.output[0]: _layer(n, weights) for n in body if n.op_type not in _FUNCTIONS}
        )
        self._steps = [
            (node.op_type, [name for name in node.input if name not in weights], node.output[0])
            for node in body
        ]
        grids = [torch.cartesian_prod(*[torch.arange(side // s)] * 2).flip(1) for s in _STRIDES]
        steps = [torch.full((len(g), 1), s / side) for g, s in zip(grids, _STRIDES, strict=True)]
        self.register_buffer("cells", torch.cat(grids).float())
        self.register_buffer("steps", torch.cat(steps))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Probabilities (1, N), and boxes (1, N, 4) as centre and size, from 0 to 1."""
        values = {self._first: self.stem(image.to(self.cells.dtype).permute(0, 3, 1, 2))}
        for kind, inputs, output in self._steps:
            function = _FUNCTIONS.get(kind) or self.layers[output]
            values[output] = function(*(values[name] for name in inputs))
        rows = torch.cat([values[name].flatten(2) for name in self._heads], 2).transpose(1, 2)
        boxes = torch.cat([rows[..., :2] + self.cells, rows[..., 2:4].exp()], -1) * self.steps
        return rows[..., 4] * rows[..., 5], boxes


def _stem(weight: Tensor, bias: Tensor) -> nn.Module:
    """The file stacks each 2 x 2 block of BGR pixels first. One wider convolution does the same."""
    blocks = weight.reshape(len(weight), 2, 2, 3, 3, 3)  # out, x and y in a block, colour, y, x
    wide = blocks.flip(3).permute(0, 3, 4, 2, 5, 1).reshape(len(weight), 3, 6, 6)
    layer = nn.Conv2d(3, len(weight), 6, 2, 2)
    layer.load_state_dict({"weight": wide, "bias": bias})
    return layer


def _layer(node: Any, weights: dict[str, Tensor]) -> nn.Module:
    options = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    kernel, stride = options["kernel_shape"][0], options["strides"][0]
    if node.op_type == "MaxPool":
        return nn.MaxPool2d(kernel, stride, kernel // 2)
    weight, bias = (weights[name] for name in node.input[1:])
    if len(weight) == _CLASSES:
        weight, bias = weight[:1], bias[:1]
    groups = options["group"]
    layer = nn.Conv2d(weight.shape[1] * groups, len(weight), kernel, stride, kernel // 2, 1, groups)
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def build(side: str) -> tuple[nn.Module, Array]:
    """The module, and a picture of a person to check its engines on."""
    return Yolox(int(side)), probe_images(int(side))[:1]
