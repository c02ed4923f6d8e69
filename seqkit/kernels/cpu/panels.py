"""Matrix products of a few rows inside a kernel, where a library call would cost more than the arithmetic.

Weights come as `(panels, depth, PANEL)` 32-bit words: each panel holds `PANEL` columns, in the order
they are read. A word is one float32, or the two bfloat16 of consecutive inputs.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from seqkit.kernels.cpu.jit import kernel
from seqkit.kernels.cpu.simd import FLOATS, INTEGERS, LANES, broadcast, call, intrinsic

PANEL = 4 * LANES
_TILE_ROWS = 4


@kernel
def multiply(values: np.ndarray, panels: np.ndarray, products: np.ndarray) -> None:
    """Write `values @ weights` to the first rows of the float32 `products`, which is whole panels wide."""
    for panel in range(len(panels)):
        for row in range(0, len(values), _TILE_ROWS):
            _tile(values, panels, products, panel, row, min(_TILE_ROWS, len(values) - row))


def _add_product(builder: Any, total: Any, left: Any, right: Any, paired: bool, features: str) -> Any:
    """Emit `total + left * right` for two vectors of words."""
    if paired and "+avx512bf16" in features:
        return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, total, left, right)
    factors = [[left, right]]
    if paired:
        factors = [
            [builder.shl(words, INTEGERS(16)) for words in (left, right)],
            [builder.and_(words, INTEGERS(-1 << 16)) for words in (left, right)],
        ]
    for pair in factors:
        floats = (builder.bitcast(words, FLOATS) for words in pair)
        total = call(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, *floats, total)
    return total


@intrinsic
def _tile(typing: Any, values: Any, panels: Any, products: Any, panel: Any, row: Any, count: Any) -> Any:
    """One panel times `count` rows, with every sum in a register."""
    paired = values.dtype == types.uint16

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kinds, (panel, row, count) = signature.args, arguments[3:]
        arrays = [context.make_array(kinds[i])(context, builder, arguments[i]) for i in range(3)]
        depth, index = builder.extract_value(arrays[1].shape, 1), row.type
        features = context.codegen().magic_tuple()[2]

        def pointer(array: int, pointee: Any, *place: Any) -> Any:
            item = cgutils.get_item_pointer(context, builder, kinds[array], arrays[array], place)
            return builder.bitcast(item, pointee.as_pointer())

        def emit_sums(rows: list[Any], columns: range) -> None:
            sums = [[cgutils.alloca_once_value(builder, FLOATS(0.0)) for _ in columns] for _ in rows]
            with cgutils.for_range(builder, depth) as loop:
                places = (pointer(1, INTEGERS, panel, loop.index, index(column)) for column in columns)
                weights = [builder.load(place, align=4, typ=INTEGERS) for place in places]
                for line, totals in zip(rows, sums, strict=True):
                    place = pointer(0, ir.IntType(32), line, builder.mul(loop.index, index(1 + paired)))
                    word = broadcast(builder, builder.load(place, align=2, typ=ir.IntType(32)))
                    for total, weight in zip(totals, weights, strict=True):
                        added = _add_product(builder, builder.load(total), word, weight, paired, features)
                        builder.store(added, total)
            for line, totals in zip(rows, sums, strict=True):
                for column, total in zip(columns, totals, strict=True):
                    place = builder.add(builder.mul(panel, index(PANEL)), index(column))
                    builder.store(builder.load(total), pointer(2, FLOATS, line, place), align=4)

        for height in range(1, _TILE_ROWS + 1):
            # Only AVX-512 has the registers for a whole tile.
            stride = PANEL if "+avx512f" in features else LANES * (_TILE_ROWS // height)
            with builder.if_then(builder.icmp_signed("==", count, index(height))):
                rows = [builder.add(row, index(offset)) for offset in range(height)]
                for first in range(0, PANEL, stride):
                    emit_sums(rows, range(first, first + stride, LANES))

    return types.none(values, panels, products, types.intp, types.intp, types.intp), emit
