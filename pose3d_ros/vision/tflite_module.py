"""A TensorFlow Lite graph as a torch module, for the few operators that BlazePose uses."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tflite
import torch
from torch import Tensor, nn
from torch.nn import functional

from pose3d_ros.skeleton import Array

_Op = tflite.BuiltinOperator
_TYPES = {
    tflite.TensorType.FLOAT32: "<f4",
    tflite.TensorType.FLOAT16: "<f2",
    tflite.TensorType.INT32: "<i4",
}
_ACTIVATIONS: dict[int, Callable[[Tensor], Tensor]] = {
    tflite.ActivationFunctionType.RELU: functional.relu,
    tflite.ActivationFunctionType.RELU6: functional.relu6,
}


class TfliteModule(nn.Module):
    """Computes the wanted tensors, channels first, and nothing that they don't depend on."""

    def __init__(self, path: Path, wanted: Sequence[int]) -> None:
        """`wanted` holds tensor indices in the file's graph."""
        super().__init__()
        model = tflite.Model.GetRootAs(path.read_bytes())
        graph = model.Subgraphs(0)
        self._input, self._wanted = graph.Inputs(0), list(wanted)
        self.convolutions = nn.ModuleDict()
        self._steps: list[tuple[Callable[..., Tensor] | None, list[int], int, int]] = []
        makers = {
            graph.Operators(i).Outputs(0): graph.Operators(i)
            for i in range(graph.OperatorsLength())
        }

        def constant(index: int) -> Array:
            tensor = graph.Tensors(makers[index].Inputs(0) if index in makers else index)
            data = model.Buffers(tensor.Buffer()).DataAsNumpy()
            return data.view(_TYPES[tensor.Type()]).reshape(tensor.ShapeAsNumpy())

        needed = set(wanted)
        for output, operator in reversed(makers.items()):
            if output in needed:
                code = model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()
                side = graph.Tensors(operator.Inputs(0)).Shape(1)
                function, activation = self._translate(code, operator, constant, side)
                inputs = operator.InputsAsNumpy()[: 2 if code == _Op.ADD else 1].tolist()
                self._steps.insert(0, (function, inputs, output, activation))
                needed.update(inputs)

    def forward(self, image: Tensor) -> list[Tensor]:
        values = {self._input: image}
        for function, inputs, output, activation in self._steps:
            value = (function or self.convolutions[str(output)])(*(values[i] for i in inputs))
            values[output] = _ACTIVATIONS[activation](value) if activation else value
        return [values[index] for index in self._wanted]

    def _translate(
        self, code: int, operator: Any, constant: Callable[[int], Array], side: int
    ) -> tuple[Callable[..., Tensor] | None, int]:
        """The operator's function (None for a convolution) and its fused activation."""
        if code in (_Op.CONV_2D, _Op.DEPTHWISE_CONV_2D):
            depthwise = code == _Op.DEPTHWISE_CONV_2D
            options = _options(
                operator, tflite.DepthwiseConv2DOptions if depthwise else tflite.Conv2DOptions
            )
            weight, bias = (constant(operator.Inputs(i)).astype(np.float32) for i in (1, 2))
            weight = weight.transpose((3, 0, 1, 2) if depthwise else (0, 3, 1, 2))
            same = options.Padding() == tflite.Padding.SAME
            layer = _convolution(weight, bias, depthwise, options.StrideH(), side if same else None)
            self.convolutions[str(operator.Outputs(0))] = layer
            return None, options.FusedActivationFunction()
        if code == _Op.ADD:
            return torch.add, _options(operator, tflite.AddOptions).FusedActivationFunction()
        if code == _Op.PAD:
            _, rows, columns, channels = constant(operator.Inputs(1)).tolist()
            return partial(
                functional.pad, pad=columns + rows + (channels if any(channels) else [])
            ), 0
        if code == _Op.MAX_POOL_2D:
            options = _options(operator, tflite.Pool2DOptions)
            return partial(
                functional.max_pool2d, kernel_size=options.FilterHeight(), stride=options.StrideH()
            ), 0
        if code == _Op.RESIZE_BILINEAR:
            return partial(
                functional.interpolate, size=constant(operator.Inputs(1)).tolist(), mode="bilinear"
            ), 0
        raise ValueError(f"unsupported TensorFlow Lite operator {code}")


def _options(operator: Any, kind: Any) -> Any:
    options, table = kind(), operator.BuiltinOptions()
    options.Init(table.Bytes, table.Pos)
    return options


def _convolution(
    weight: Array, bias: Array, depthwise: bool, stride: int, side: int | None
) -> nn.Module:
    """`side` is the input's size where padding is SAME, which puts an odd pixel at the far end."""
    channels, per_group, kernel, _ = weight.shape
    total = max((-(-side // stride) - 1) * stride + kernel - side, 0) if side else 0
    groups = channels if depthwise else 1
    layer = nn.Conv2d(
        per_group * groups, channels, kernel, stride, 0 if total % 2 else total // 2, groups=groups
    )
    layer.load_state_dict({"weight": torch.from_numpy(weight), "bias": torch.from_numpy(bias)})
    if total % 2:
        return nn.Sequential(nn.ZeroPad2d((total // 2, total - total // 2) * 2), layer)
    return layer
