import dataclasses
import subprocess
import sys

import numpy as np
import pytest
import torch
from support import network_named

from pose3d_ros.errors import SetupError
from pose3d_ros.lifting.lifter import lifter_network
from pose3d_ros.runtime import engines
from pose3d_ros.runtime.build import disagreement, instantiate
from pose3d_ros.runtime.cuda_backend import run_padded

has_gpu = engines.uses_gpu("auto")


def test_a_damaged_engine_is_rebuilt_and_a_sound_one_is_not(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    caplog.set_level("INFO")
    for _ in range(2):
        engines.load_engine(lifter_network(), "openvino")
    assert caplog.text.count("building the") == 1
    next(tmp_path.rglob("model.bin")).write_bytes(b"rot")
    engine = engines.load_engine(lifter_network(), "openvino").engine
    assert "rebuilding the broken engine" in caplog.text
    module, (batch, weights) = instantiate(lifter_network())
    engine.set_weights(weights * np.float32(0.9))
    expected = module(torch.from_numpy(batch), torch.from_numpy(weights) * 0.9)[0]
    assert np.allclose(engine(batch)[0], expected, atol=1e-4)


def test_an_engine_that_disagrees_is_passed_over_loudly(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    exacting = dataclasses.replace(lifter_network(), tolerances=(1e-14,) * 4)
    with pytest.raises(SetupError, match="off the fp32 module's"):
        engines.load_engine(exacting, "openvino")
    assert "passing over" in caplog.text


@pytest.mark.skipif(has_gpu, reason="there is a GPU")
@pytest.mark.parametrize("name", ["cuda", "tensorrt"])
def test_a_back_end_asked_for_by_name_fails_clearly(name):
    with pytest.raises(SetupError, match=f"back end '{name}'.*(GPU|install)"):
        engines.load_engine(lifter_network(), name)


@pytest.mark.skipif(has_gpu, reason="a GPU needs torch")
def test_a_warm_start_imports_neither_torch_nor_telemetry():
    script = (
        "import sys; from pose3d_ros.pipeline import Pipeline; p = Pipeline(['a']); "
        "p.detector; p.close();"
        "print([m for m in ('torch', 'openvino_telemetry') if sys.modules.get(m)])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize("count", [1, 3, 8, 9, 20])
def test_batches_are_padded_and_split(count):
    staging, used = np.zeros((8, 1)), []

    def run(size):
        used.append(size)
        return [2 * staging[:size]]

    (found,) = run_padded(run, staging, (1, 4, 8), np.arange(count)[:, None])
    assert found[:, 0].tolist() == list(range(0, 2 * count, 2))
    assert set(used) <= {1, 4, 8}


@pytest.mark.gpu
@pytest.mark.skipif(not has_gpu, reason="needs an NVIDIA GPU")
@pytest.mark.parametrize("backend", ["cuda", "tensorrt"])
@pytest.mark.parametrize("name", ["lifter", "detr", "yolox", "full", "heavy"])
def test_gpu_engines_agree_with_their_modules_at_any_batch_size(backend, name):
    if backend == "tensorrt":
        pytest.importorskip("torch_tensorrt")
    network = network_named(name)
    engine, (module, example) = engines.load_engine(network, backend).engine, instantiate(network)
    if network.swappable:
        engine.set_weights(example[1])
    for size in (1,) if network.workload == "frame" else (1, 3, 19):
        batch = np.resize(example[0], (size, *example[0].shape[1:]))
        expected = [each.numpy() for each in module(*map(torch.from_numpy, [batch, *example[1:]]))]
        assert not disagreement(network, engine(batch), expected)
