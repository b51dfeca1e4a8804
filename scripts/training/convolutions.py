"""The layers of `brow_lib.tracking.convolutions`, as they are trained."""

import torch

from brow_lib.tracking.convolutions import Layers


def trainable(layers: Layers) -> torch.nn.Sequential:
    steps: list[torch.nn.Module] = []
    channels = 1
    for size, stride, units in layers:
        steps.append(torch.nn.Conv2d(channels, units, size, stride, bias=False))
        steps += [torch.nn.BatchNorm2d(units), torch.nn.ReLU()]
        channels = units
    return torch.nn.utils.convert_conv2d_weight_memory_format(torch.nn.Sequential(*steps), torch.channels_last)


def weights_of(trained: torch.nn.Sequential, name: str) -> dict[str, torch.Tensor]:
    """Each norm is folded into its convolution."""
    convolutions = [step for step in trained.eval() if isinstance(step, torch.nn.Conv2d)]
    norms = [step for step in trained if isinstance(step, torch.nn.BatchNorm2d)]
    weights = {}
    for number, (convolution, norm) in enumerate(zip(convolutions, norms, strict=True)):
        fused = torch.nn.utils.fuse_conv_bn_eval(convolution, norm)
        assert fused.bias is not None  # the norm's shift becomes one
        weights[f"{name}_weights_{number}"] = fused.weight.flatten(1).T
        weights[f"{name}_bias_{number}"] = fused.bias
    return weights
