"""FBI-Pose's two heads, on the keypoint network's features."""

from pathlib import Path

import torch
from torch import Tensor, nn

from pose3d_ros.skeleton import FBI_SHAPE
from pose3d_ros.vision.weights import read_heads

FEATURES = 1152
WIDTH = 256


class FbiHeads(nn.Module):
    """The first head is trained with fixed class weights, the second with the focal loss."""

    def __init__(self) -> None:
        super().__init__()
        heads, bones, states = FBI_SHAPE
        self.hidden = nn.Sequential(nn.Linear(FEATURES, heads * WIDTH), nn.SiLU(), nn.Dropout(0.15))
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Linear(heads * WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, bones * states)
            )
            for _ in range(heads)
        )

    @classmethod
    def load(cls, path: Path, model: str) -> "FbiHeads":
        """From a file that was trained for this keypoint network."""
        module = cls()
        module.load_state_dict({k: torch.from_numpy(v) for k, v in read_heads(path, model).items()})
        return module

    def forward(self, features: Tensor) -> Tensor:
        """Logits (N, 2, 14, 3)."""
        return self.classify(self.hidden(features))

    def classify(self, hidden: Tensor) -> Tensor:
        """The layers that the heads don't share."""
        return torch.cat([head(hidden) for head in self.heads], -1).reshape(-1, *FBI_SHAPE)
