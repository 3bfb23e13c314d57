"""With no GPU, TensorRT for RTX still builds engines. That shows the operators convert, no more."""

import types

import pytest
import torch
from support import network_named

from pose3d_ros.runtime import cuda_backend
from pose3d_ros.runtime.build import instantiate

pytestmark = pytest.mark.tensorrt


@pytest.fixture
def torch_tensorrt(monkeypatch):
    """Torch-TensorRT asks a few things of the GPU before it hands over to the builder."""
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda *_: (8, 6))
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda *_: (8 << 30, 8 << 30))
    monkeypatch.setattr(torch._C, "_CudaDeviceProperties", types.SimpleNamespace, raising=False)
    import torch_tensorrt

    return torch_tensorrt


@pytest.mark.parametrize("name", ["lifter", "full", "heavy", "detr", "yolox"])
def test_every_network_builds_as_one_engine(torch_tensorrt, monkeypatch, name):
    from pose3d_ros.runtime.tensorrt_backend import compile_options

    network = network_named(name)
    precision = cuda_backend.precisions(network)[0]
    program, inputs = cuda_backend.export(network, *instantiate(network), precision, "cpu")
    import tensorrt

    # Loading is the first step that needs a GPU, so stop there with the engine in hand.
    def load(_, engine):
        raise Built(engine.nbytes)

    monkeypatch.setattr(tensorrt.Runtime, "deserialize_cuda_engine", load)
    with pytest.raises(Built) as built:
        torch_tensorrt.dynamo.compile(program, **compile_options(network, inputs))
    assert built.value.args[0] > 100_000


class Built(BaseException):
    pass
