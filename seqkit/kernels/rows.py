"""Rows of a float32 matrix as values in numba code, held in vector registers.

`load(table, i)` gives a `Row`; arithmetic works on rows and scalars; `store` writes one back. A row's
width is part of its type, so every operation unrolls fully. LLVM lowers the 16-lane blocks to
whatever the processor has (AVX-512, AVX2, NEON).

numba's disk cache watches only the file of the cached function: after editing this one, delete the
`*.nbi` files in `__pycache__`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
_BLOCK_BYTES = 4 * LANES  # also one cache line
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_BLOCK = ir.VectorType(_FLOAT, LANES)
# Everything in fast-math except the promise that NaN and infinity never occur: divergence must show.
_FAST = ("reassoc", "contract", "arcp", "afn", "nsz")


def aligned_zeros(rows: int, dim: int) -> np.ndarray:
    """A float32 matrix `(rows, width)` whose rows fill whole cache lines; `width` is `dim` rounded up."""
    width = -(-dim // LANES) * LANES
    memory = np.zeros(rows * width + LANES, np.float32)
    skip = -memory.ctypes.data % _BLOCK_BYTES // 4
    return memory[skip : skip + rows * width].reshape(rows, width)


def as_table(matrix: np.ndarray) -> np.ndarray:
    """View a matrix from `aligned_zeros` as `(rows,)` opaque items, which puts its width in its numba type."""
    return matrix.view(f"S{4 * matrix.shape[1]}").ravel()


class Row(types.Type):
    def __init__(self, blocks: int) -> None:
        self.blocks = blocks
        super().__init__(f"Row({blocks})")


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Row) -> None:
        super().__init__(manager, row, ir.ArrayType(_BLOCK, row.blocks))


def _row_of(table: Any) -> Row:
    """A table's item is a whole row; from a flat float32 array, a row is the next `LANES` numbers."""
    return Row(table.dtype.count // _BLOCK_BYTES if isinstance(table.dtype, types.CharSeq) else 1)


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Pointers to the blocks of row `arguments[1]` of table `arguments[0]`."""
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    first = builder.bitcast(builder.gep(table.data, [index]), _BLOCK.as_pointer())
    return [builder.gep(first, [_INT(block)]) for block in range(_row_of(signature.args[0]).blocks)]


def _split(context: Any, builder: Any, value: Any, kind: Any, blocks: int) -> list[Any]:
    """The blocks of a row, or a scalar repeated to fill as many."""
    if isinstance(kind, Row):
        return cgutils.unpack_tuple(builder, value, blocks)
    scalar = context.cast(builder, value, kind, types.float32)
    block = builder.insert_element(_BLOCK(ir.Undefined), scalar, _INT(0))
    return [builder.shuffle_vector(block, block, ir.VectorType(_INT, LANES)(None))] * blocks


def _call(builder: Any, name: str, returns: Any, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, fastmath=flags)


@intrinsic
def load(_: Any, table: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _addresses(context, builder, signature, arguments)
        return cgutils.pack_array(builder, [builder.load(address, align=4) for address in addresses])

    return _row_of(table)(table, index), generate


@intrinsic
def store(_: Any, table: Any, index: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        addresses = _addresses(context, builder, signature, arguments)
        blocks = _split(context, builder, arguments[2], row, len(addresses))
        for block, address in zip(blocks, addresses, strict=True):
            builder.store(block, address, align=4)

    return types.void(table, index, row), generate


@intrinsic
def prefetch(_: Any, table: Any, index: Any) -> Any:
    """Start fetching a row into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        read, keep_close, data = _INT(0), _INT(3), _INT(1)
        for address in _addresses(context, builder, signature, arguments):
            pointer = builder.bitcast(address, cgutils.voidptr_t)
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, read, keep_close, data)

    return types.void(table, index), generate


@intrinsic
def zero_row(_: Any, table: Any) -> Any:
    row = _row_of(table)
    return row(table), lambda context, *_: context.get_constant_null(row)


@intrinsic
def total(_: Any, row: Any) -> Any:
    """The sum of a row's numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block, *others = _split(context, builder, arguments[0], row, row.blocks)
        for other in others:
            block = builder.fadd(block, other, flags=_FAST)
        return _call(builder, f"llvm.vector.reduce.fadd.v{LANES}f32", _FLOAT, _FLOAT(0), block, flags=_FAST)

    return types.float32(row), generate


def _define(function: Callable[..., Any], arity: int, emit: Callable[..., Any]) -> None:
    """Teach numba `function` on rows and scalars; `emit(builder, *blocks)` computes one block."""

    @type_callable(function)
    def result_type(_: Any) -> Any:
        return lambda left, right=None: next((kind for kind in (left, right) if isinstance(kind, Row)), None)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [
            _split(context, builder, value, kind, signature.return_type.blocks)
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return cgutils.pack_array(builder, [emit(builder, *blocks) for blocks in zip(*operands, strict=True)])

    for kinds in [(Row,)] if arity == 1 else [(Row, Row), (Row, types.Number), (types.Number, Row)]:
        lower_builtin(function, *kinds)(generate)


def at_least(row: Any, floor: Any) -> Any:
    """`max(row, floor)`, number by number."""
    return np.maximum(row, floor)


def rsqrt(row: Any) -> Any:
    """`1 / sqrt(row)`."""
    return row**-0.5


def _rsqrt(builder: Any, block: Any) -> Any:
    # Full fast-math lets LLVM use the reciprocal square root instruction and one Newton step.
    root = _call(builder, f"llvm.sqrt.v{LANES}f32", _BLOCK, block, flags=("fast",))
    return builder.fdiv(_BLOCK([1.0] * LANES), root, flags=("fast",))


_define(operator.add, 2, lambda builder, a, b: builder.fadd(a, b, flags=_FAST))
_define(operator.sub, 2, lambda builder, a, b: builder.fsub(a, b, flags=_FAST))
_define(operator.mul, 2, lambda builder, a, b: builder.fmul(a, b, flags=_FAST))
_define(operator.truediv, 2, lambda builder, a, b: builder.fdiv(a, b))
_define(at_least, 2, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
_define(rsqrt, 1, _rsqrt)
