"""The layers that the networks share. Batch normalisation folds into the convolutions at export."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_CPU_HAS_BFLOAT16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


def half_precision(module: nn.Module, pixels: Tensor) -> torch.autocast:
    """Train in bfloat16 where the hardware has it. Emulated, it is slower than single precision."""
    native = torch.cuda.is_bf16_supported(including_emulation=False) if pixels.is_cuda else _CPU_HAS_BFLOAT16
    return torch.autocast(pixels.device.type, torch.bfloat16, enabled=native and module.training)


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=(size - stride + 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = convolution(channels, channels)
        nn.init.constant_(self.branch.get_parameter("1.weight"), 0.5)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.branch(features), inplace=True)


def residuals(channels: int, depth: int) -> nn.Sequential:
    return nn.Sequential(*(Residual(channels) for _ in range(depth)))


def level(inputs: int, outputs: int, depth: int, size: int = 3, stride: int = 2) -> nn.Sequential:
    """A step down in resolution, and `depth` residual layers there."""
    return nn.Sequential(convolution(inputs, outputs, size, stride), nn.ReLU(inplace=True), *residuals(outputs, depth))


def join(fine: Tensor, coarse: Tensor) -> Tensor:
    return functional.relu(fine + functional.interpolate(coarse, scale_factor=2.0), inplace=True)


def hidden_weights(*parts: nn.Module) -> list[Tensor]:
    return [layer.weight for part in parts for layer in part.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
