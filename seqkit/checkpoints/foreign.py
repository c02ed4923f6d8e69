"""What the importers of Hugging Face checkpoints share."""

from collections.abc import Mapping, Sequence

from torch import Tensor

from seqkit.checkpoints.weights import Weights
from seqkit.errors import InputError

_ACTIVATIONS = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "silu": "silu",
    "swish": "silu",
}


def activation(name: str) -> str:
    if name not in _ACTIVATIONS:
        raise InputError(f"The activation {name!r} is not supported. These are: {', '.join(_ACTIVATIONS)}.")
    return _ACTIVATIONS[name]


def take_modules(weights: Weights, sources: Mapping[str, Sequence[str]], bias: bool) -> dict[str, Tensor]:
    """Our tensors, given the foreign modules that are fused into each of our modules."""
    return {
        f"{ours}.{kind}": weights.take(*(f"{name}.{kind}" for name in theirs))
        for ours, theirs in sources.items()
        for kind in (("weight", "bias") if bias else ("weight",))
    }
