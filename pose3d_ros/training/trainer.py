"""The training loop, which can be stopped and picks up where it was."""

import logging
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from pose3d_ros.lifting.weights import check_architecture
from pose3d_ros.skeleton import Array
from pose3d_ros.tensor_file import read_tensors, write_tensors

_log = logging.getLogger(__name__)
_SAVE_EVERY = 1000
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


def speed_up() -> None:
    """For a process that trains: bf16 products where the processor has them, and no denormals."""
    torch.set_float32_matmul_precision("medium")
    torch.set_flush_denormal(True)


def weights_of(module: nn.Module) -> dict[str, Array]:
    """A copy of a module's state."""
    return {name: value.numpy().copy() for name, value in module.state_dict().items()}


def load_weights(module: nn.Module, weights: dict[str, Array]) -> None:
    """The inverse of `weights_of`."""
    module.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


def train(
    module: nn.Module,
    loss: Callable[[np.random.Generator], Tensor],
    steps: int,
    rate: float = 1.5e-3,
    checkpoint: Path | None = None,
    seed: int = 0,
) -> None:
    """Minimise `loss`, which draws its batch from the generator that it is given."""
    groups = [
        {
            "params": [p for p in module.parameters() if (p.ndim > 1) == decays],
            "weight_decay": 0.03 * decays,
        }
        for decays in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True)
    start = _resume(module, optimiser, checkpoint) if checkpoint and checkpoint.exists() else 0
    progress = tqdm(
        range(start, steps), "training", steps, initial=start, disable=None, unit="step"
    )
    average = 0.0
    for step in progress:
        for group in optimiser.param_groups:
            group["lr"] = rate * _schedule(step, steps)
        value = loss(np.random.default_rng([seed, step]))
        optimiser.zero_grad()
        value.backward()
        if nn.utils.clip_grad_norm_(module.parameters(), 1.0).isfinite():
            optimiser.step()
            average += (value.item() - average) / min(step - start + 1, 100)
        if checkpoint and (step + 1) % _SAVE_EVERY == 0:
            _log.info("step %d of %d: loss %.4f", step + 1, steps, average)
            _save(module, optimiser, checkpoint, step + 1)


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a decay over the last 60%."""
    warm_up = (step + 1) / min(300, steps / 10)
    return min(warm_up, 1.0, math.sin(math.pi / 2 * min(1.0, (1 - step / steps) / 0.6)) ** 2)


def _save(module: nn.Module, optimiser: torch.optim.Optimizer, path: Path, step: int) -> None:
    state = {**weights_of(module), "steps_done": np.array([step], np.float32)}
    for name, parameter in module.named_parameters():
        for moment, value in optimiser.state[parameter].items():
            state[f"{name}/{moment}"] = value.numpy()
    write_tensors(path, state, "checkpoint", 1)


def _resume(module: nn.Module, optimiser: torch.optim.Optimizer, path: Path) -> int:
    state = read_tensors(path, "checkpoint", 1)
    step = int(state.pop("steps_done")[0])
    weights = {name: value for name, value in state.items() if "/" not in name}
    check_architecture(weights, weights_of(module), str(path))
    load_weights(module, weights)
    for name, parameter in module.named_parameters():
        if f"{name}/step" in state:
            optimiser.state[parameter] = {m: torch.tensor(state[f"{name}/{m}"]) for m in _MOMENTS}
    _log.info("resuming from step %d of %s", step, path)
    return step
