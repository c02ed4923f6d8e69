"""Handing tensors to the numba kernels."""

import numpy as np
import torch
from torch import Tensor

from seqkit.kernels.cpu.simd import LANES


def tuned(tensor: Tensor, width: int = LANES) -> bool:
    """Whether the CPU kernels can take this tensor, with rows of `width`."""
    return tensor.is_cpu and width % LANES == 0 and tensor.dtype in (torch.float32, torch.bfloat16)


def array(tensor: Tensor) -> np.ndarray:
    """A contiguous tensor's memory as an array. numpy has no bfloat16, so that comes as `uint16`."""
    if tensor.requires_grad:
        tensor = tensor.detach()
    if not tensor.is_contiguous():
        tensor = tensor.contiguous()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
