"""What the runtime needs to know of a network, without importing torch."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from pose3d_ros.skeleton import Array

Workload = Literal["crops", "frame", "rows"]
"""Several mid-sized inputs at a time; one large input; or many tiny ones, in full precision."""


@dataclass(frozen=True)
class Network:
    """A recipe for a torch module with one batched input and a tuple of batched outputs."""

    name: str
    builder: str
    """`module:function`. Called with `arguments`, it returns the module and a realistic batch."""
    arguments: tuple[str, ...]
    fingerprint: str
    """Changes whenever the module's code or built-in weights do."""
    workload: Workload
    tolerances: tuple[float, ...]
    """For each output, the largest mean difference from the fp32 module that is still trusted."""
    swappable: bool = False
    """Whether the weights are an input of the engine, so that new ones need no rebuild."""


class Engine(Protocol):
    """A compiled network. Make it and run it in one thread."""

    def __call__(self, batch: Iterable[Array]) -> list[Array]:
        """Run one or more inputs. A generator's items may be made while earlier ones run."""

    def set_weights(self, weights: Array) -> None:
        """Replace a swappable network's weights with the result of `flatten`, from any thread."""


def flatten(weights: dict[str, Array]) -> Array:
    """A module's state as the one vector that a swappable engine takes."""
    return np.concatenate([weights[name].ravel() for name in sorted(weights)], dtype=np.float32)


def fingerprint(*parts: str | Path) -> str:
    """A short hash of strings and of files' contents; relative paths start at the package."""
    digest = hashlib.sha256()
    for part in parts:
        is_file = isinstance(part, Path)
        digest.update(
            (Path(__file__).parents[1] / part).read_bytes() if is_file else str(part).encode()
        )
    return digest.hexdigest()[:16]
