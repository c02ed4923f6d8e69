"""What `--device auto` and `--precision auto` mean on this machine."""

import torch

from seqkit.errors import InputError
from seqkit.kernels.linear import has_native_bf16, has_onednn


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"The device {name!r} is not available here. Use --device cpu or auto.") from error


def activation_type(precision: str, device: torch.device) -> torch.dtype:
    """The type that layers pass to each other. Sums and norms are float32 whatever it is."""
    if precision == "int8" and not (device.type == "cpu" and has_onednn()):
        raise InputError("--precision int8 needs an x86 CPU with AVX2. Use --precision auto.")
    if precision in ("fp32", "bf16"):
        return torch.float32 if precision == "fp32" else torch.bfloat16
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    return torch.bfloat16 if device.type == "cpu" and has_native_bf16() else torch.float32
