"""BlazePose as a torch module, cut down to the outputs that we use."""

from pathlib import Path

from torch import Tensor, nn

from pose3d_ros.runtime.downloads import fetch
from pose3d_ros.skeleton import Array
from pose3d_ros.vision.crops import CROP_SIDE
from pose3d_ros.vision.fbi_heads import FbiHeads
from pose3d_ros.vision.probe import probe_images
from pose3d_ros.vision.tflite_module import TfliteModule
from pose3d_ros.vision.weights import KEYPOINT_MODELS

# BlazePose's landmarks for COCO's joints, then the two that give the next crop.
COCO_LANDMARKS = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
_LANDMARKS = [*COCO_LANDMARKS, 33, 34]
# Tensors in each file: landmarks, presence, heatmaps, and the features behind the first two.
_TENSORS = {"full": (336, 340, 298, 335), "heavy": (695, 699, 641, 694)}


class BlazePose(nn.Module):
    """RGB crops (N, 256, 256, 3) of bytes in; what `vision.keypoints` decodes out."""

    def __init__(self, model: str, heads: FbiHeads | None) -> None:
        super().__init__()
        self.heads = heads
        landmarks, _, heatmaps, _ = _TENSORS[model]
        self.network = TfliteModule(fetch([KEYPOINT_MODELS[model]])[0], _TENSORS[model])
        self._keep_channels(landmarks, [5 * index + k for index in _LANDMARKS for k in range(5)])
        self._keep_channels(heatmaps, COCO_LANDMARKS)

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        """Landmarks (N, 19, 5), presence logits (N,), heatmap logits (N, 17, 64, 64), and FBI.

        With no heads, the features that they learn from take the place of the FBI.
        """
        pixels = crops.to(next(self.parameters()).dtype).permute(0, 3, 1, 2) * (1 / 255)
        landmarks, presence, heatmaps, features = self.network(pixels)
        features = features.flatten(1)
        fbi = self.heads(features).softmax(-1) if self.heads else features
        return landmarks.reshape(-1, len(_LANDMARKS), 5), presence.reshape(-1), heatmaps, fbi

    def _keep_channels(self, tensor: int, channels: list[int]) -> None:
        layer = self.network.convolutions[str(tensor)]
        assert isinstance(layer, nn.Conv2d)
        assert layer.bias is not None
        layer.weight, layer.bias = (
            nn.Parameter(layer.weight[channels]),
            nn.Parameter(layer.bias[channels]),
        )


def build(model: str, heads: str = "") -> tuple[nn.Module, Array]:
    """The module, and crops of a person to check its engines on."""
    return BlazePose(model, FbiHeads.load(Path(heads), model) if heads else None), probe_images(
        CROP_SIDE
    )
