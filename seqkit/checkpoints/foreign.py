"""What the importers of Hugging Face checkpoints share."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from torch import Tensor

from seqkit.checkpoints.weights import Weights
from seqkit.errors import InputError
from seqkit.folder.model import CONFIG

_ACTIVATIONS = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "silu": "silu",
    "swish": "silu",
}


@contextmanager
def blaming_config(folder: Path) -> Iterator[None]:
    """Explain what goes wrong when a model is built from a config that lacks something or makes no sense."""
    try:
        yield
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{folder / CONFIG} is damaged or not supported ({cause}).") from error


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
