"""Matrix products with weights that are packed once. The only file that uses private torch operators."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqkit.kernels.arrays import array
from seqkit.kernels.cpu.quantise import ZERO_POINT, quantise_rows, rescale_rows

Product = Callable[[Tensor], Tensor]

# oneDNN picks a layout for this many rows; it serves any other number too.
_TYPICAL_ROWS = 128


@cache
def has_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


@cache
def has_native_bf16() -> bool:
    """Whether this CPU multiplies bfloat16 itself. Emulating it is slower than float32."""
    return (
        has_onednn()
        and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def float_product(weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Product:
    """`x @ weight.T + bias` for `(rows, inputs)` of `dtype`; `weight` is `(outputs, inputs)`."""
    weight = weight.detach().to(dtype)
    bias = None if bias is None else bias.detach().to(dtype, copy=True)
    if not (weight.is_cpu and (has_native_bf16() if dtype == torch.bfloat16 else has_onednn())):
        return partial(functional.linear, weight=weight.clone(), bias=bias)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
    multiply = torch.ops.mkldnn._linear_pointwise.default
    return _on_few_shapes(lambda values: multiply(values, packed, bias, "none", [], ""))


def int8_product(weight: Tensor, bias: Tensor | None) -> Product:
    """Like `float_product`, with each weight row and each input row rounded to 8 bits."""
    multiply = _integer_product(weight.detach(), _weight_levels())
    offsets = np.zeros(len(weight), np.float32) if bias is None else array(bias).copy()

    def product(values: Tensor) -> Tensor:
        codes, scales = torch.empty(values.shape, dtype=torch.uint8), np.empty(len(values), np.float32)
        quantise_rows(array(values), codes.numpy(), scales)
        products = multiply(codes, values.dtype)
        rescale_rows(array(products), scales, offsets)
        return products

    return _on_few_shapes(product)


def _on_few_shapes(product: Product) -> Product:
    """Round the rows up by at most an eighth.

    oneDNN compiles and keeps a program for each shape, and a search passes through hundreds.
    """

    def rounded(values: Tensor) -> Tensor:
        rows = len(values)
        extra = -rows % (1 << max(0, rows.bit_length() - 4))
        return product(functional.pad(values, (0, 0, 0, extra)))[:rows] if extra else product(values)

    return rounded


def _integer_product(weight: Tensor, levels: int) -> Callable[[Tensor, torch.dtype], Tensor]:
    scales = weight.abs().amax(dim=1).clamp(min=1e-20) / levels
    rounded = (weight / scales[:, None]).round().to(torch.int8)
    packed = torch.ops.onednn.qlinear_prepack(rounded, [_TYPICAL_ROWS, weight.shape[1]])
    zeros, multiply = torch.zeros(len(weight), dtype=torch.int64), torch.ops.onednn.qlinear_pointwise.default
    return lambda codes, dtype: multiply(
        codes, 1.0, ZERO_POINT, packed, scales, zeros, None, 1.0, 0, dtype, "none", [], ""
    )


@cache
def _weight_levels() -> int:
    """Without VNNI, pairs of products saturate at 16 bits, so weights must give up a bit."""
    largest = torch.full((1, 64), 255, dtype=torch.uint8)
    exact = _integer_product(torch.ones(64, 64), 127)(largest, torch.float32)[0, 0].round() == 64 * 127
    return 127 if exact else 63
