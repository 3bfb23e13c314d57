"""DETR with a ResNet-50 (Carion et al., 2020), at one input size and for people only."""

import math

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from pose3d_ros.runtime.downloads import fetch
from pose3d_ros.skeleton import Array
from pose3d_ros.vision.probe import probe_images
from pose3d_ros.vision.weights import DETR

_WIDTH, _HEADS, _LAYERS, _PERSON = 256, 8, 6, 1
_BACKBONE = "model.backbone.conv_encoder.model."
_State = dict[str, Tensor]


def _filled(layer: nn.Module, state: _State, name: str) -> nn.Module:
    layer.load_state_dict({key: state[f"{name}.{key}"] for key in ("weight", "bias")})
    return layer


def _linear(state: _State, name: str) -> nn.Module:
    outputs, inputs = state[f"{name}.weight"].shape
    return _filled(nn.Linear(inputs, outputs), state, name)


def _folded(state: _State, convolution: str, norm: str, stride: int = 1) -> nn.Module:
    """A backbone convolution with its frozen batch norm folded in."""
    weight = state[f"{_BACKBONE}{convolution}.weight"]
    gain, bias, mean, variance = (
        state[f"{_BACKBONE}{norm}.{key}"]
        for key in ("weight", "bias", "running_mean", "running_var")
    )
    gain = gain / (variance + 1e-5).sqrt()
    outputs, inputs, kernel, _ = weight.shape
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2)
    layer.load_state_dict(
        {"weight": weight * gain[:, None, None, None], "bias": bias - mean * gain}
    )
    return layer


class _Bottleneck(nn.Module):
    def __init__(self, state: _State, stage: int, index: int) -> None:
        super().__init__()
        name, stride = f"layer{stage}.{index}.", 2 if stage > 1 and index == 0 else 1
        a, b, c = (
            _folded(state, f"{name}conv{k}", f"{name}bn{k}", stride if k == 2 else 1)
            for k in (1, 2, 3)
        )
        self.path = nn.Sequential(a, nn.ReLU(), b, nn.ReLU(), c)
        self.shortcut = (
            nn.Identity()
            if index
            else _folded(state, f"{name}downsample.0", f"{name}downsample.1", stride)
        )

    def forward(self, image: Tensor) -> Tensor:
        return functional.relu(self.path(image) + self.shortcut(image))


class _Attention(nn.Module):
    def __init__(self, state: _State, name: str) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (
            _linear(state, f"{name}.{p}_proj") for p in ("q", "k", "v", "out")
        )
        self.norm = _filled(nn.LayerNorm(_WIDTH), state, f"{name}_layer_norm")

    def forward(
        self, hidden: Tensor, places: Tensor, source: Tensor, source_places: Tensor
    ) -> Tensor:
        query, key, value = (
            tokens.reshape(-1, _HEADS, _WIDTH // _HEADS).transpose(0, 1)
            for tokens in (
                self.query(hidden + places),
                self.key(source + source_places),
                self.value(source),
            )
        )
        shares = (query * (_WIDTH // _HEADS) ** -0.5 @ key.transpose(1, 2)).softmax(-1)
        return self.norm(hidden + self.out((shares @ value).transpose(0, 1).reshape(-1, _WIDTH)))


class _Layer(nn.Module):
    def __init__(self, state: _State, name: str) -> None:
        super().__init__()
        self.own = _Attention(state, f"{name}.self_attn")
        self.cross = _Attention(state, f"{name}.encoder_attn") if "decoder" in name else None
        self.feed = nn.Sequential(
            _linear(state, f"{name}.fc1"), nn.ReLU(), _linear(state, f"{name}.fc2")
        )
        self.norm = _filled(nn.LayerNorm(_WIDTH), state, f"{name}.final_layer_norm")

    def forward(self, hidden: Tensor, places: Tensor, *memory: Tensor) -> Tensor:
        hidden = self.own(hidden, places, hidden, places)
        if self.cross is not None:
            hidden = self.cross(hidden, places, *memory)
        return self.norm(hidden + self.feed(hidden))


def _sine_places(cells: int) -> Tensor:
    """DETR's position code for a square grid: (cells², 256)."""
    angles = (
        torch.arange(1, cells + 1)[:, None] / cells * 2 * math.pi / 1e4 ** (torch.arange(64) / 64)
    )
    code = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)
    return torch.cat([code[:, None].expand(-1, cells, -1), code.expand(cells, -1, -1)], -1).flatten(
        0, 1
    )


class Detr(nn.Module):
    """One RGB image (1, side, side, 3) of bytes in; 100 candidates for a person out."""

    mean: Tensor
    gain: Tensor
    places: Tensor
    queries: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        state = load_file(fetch([DETR])[0])
        self.backbone = nn.Sequential(
            _folded(state, "conv1", "bn1", 2),
            nn.ReLU(),
            nn.MaxPool2d(3, 2, 1),
            *(
                _Bottleneck(state, s + 1, i)
                for s, count in enumerate((3, 4, 6, 3))
                for i in range(count)
            ),
            _filled(nn.Conv2d(2048, _WIDTH, 1), state, "model.input_projection"),
        )
        self.encoder, self.decoder = (
            nn.ModuleList(_Layer(state, f"model.{part}.layers.{i}") for i in range(_LAYERS))
            for part in ("encoder", "decoder")
        )
        self.norm = _filled(nn.LayerNorm(_WIDTH), state, "model.decoder.layernorm")
        self.classes = _linear(state, "class_labels_classifier")
        a, b, c = (_linear(state, f"bbox_predictor.layers.{i}") for i in range(3))
        self.boxes = nn.Sequential(a, nn.ReLU(), b, nn.ReLU(), c, nn.Sigmoid())
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406])[:, None, None])
        self.register_buffer("gain", 1 / 255 / torch.tensor([0.229, 0.224, 0.225])[:, None, None])
        self.register_buffer("places", _sine_places(side // 32))
        self.register_buffer("queries", state["model.query_position_embeddings.weight"].clone())

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Probabilities (1, 100), and boxes (1, 100, 4) as centre and size, from 0 to 1."""
        pixels = (image.to(self.mean.dtype).permute(0, 3, 1, 2) - self.mean) * self.gain
        memory = self.backbone(pixels).reshape(_WIDTH, -1).transpose(0, 1)
        for layer in self.encoder:
            memory = layer(memory, self.places)
        hidden = torch.zeros_like(self.queries)
        for layer in self.decoder:
            hidden = layer(hidden, self.queries, memory, self.places)
        hidden = self.norm(hidden)[None]
        return self.classes(hidden).softmax(-1)[..., _PERSON], self.boxes(hidden)


def build(side: str) -> tuple[nn.Module, Array]:
    """The module, and a picture of a person to check its engines on."""
    return Detr(int(side)), probe_images(int(side))[:1]
