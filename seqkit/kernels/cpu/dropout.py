"""The dropout mask as a hash of a token's key and a column, so that nothing has to be stored."""

from typing import Any

from numba import types

from seqkit.kernels.cpu.simd import FLOATS, INTEGERS, LANES, broadcast, intrinsic, lanes

# Odd constants as signed 32-bit integers. `seqkit.kernels.dropout` spells out the same hash.
COLUMN_STRIDE = -0x61C88647
MIXING_ROUNDS = ((16, 0x7FEB352D), (15, -0x7B935975))


@intrinsic
def mask(typing: Any, key: Any, column: Any, threshold: Any, scale: Any) -> Any:
    """For sixteen columns from `column` on: `scale` where the hash reaches `threshold`, else 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        keys, first, thresholds, scales = (broadcast(builder, argument) for argument in arguments)
        columns = builder.add(first, INTEGERS(list(range(LANES))))
        bits = builder.add(keys, builder.mul(columns, INTEGERS(COLUMN_STRIDE)))
        for shift, multiplier in MIXING_ROUNDS:
            bits = builder.mul(builder.xor(bits, builder.ashr(bits, INTEGERS(shift))), INTEGERS(multiplier))
        return builder.select(builder.icmp_signed(">=", bits, thresholds), scales, FLOATS(0.0))

    return lanes(types.int32, types.int32, types.int32, types.float32), emit
