"""The time loop of a projected LSTM and of its gradient, each as one call.

Rows are time-major, and step `t` has `widths[t]` of them. `cells` and `outputs` have `widths[0]` more
rows in front, which hold the first state. Gates run input, candidate, forget, output.
"""

from typing import Any

import numpy as np
from numba import types

from seqkit.kernels.cpu.jit import inlined, kernel
from seqkit.kernels.cpu.panels import PANEL, multiply
from seqkit.kernels.cpu.simd import (
    FLOATS,
    LANES,
    broadcast,
    exp,
    intrinsic,
    lanes,
    load,
    maximum,
    splat,
    store,
)

_ONE = np.float32(1)


@inlined
def _sigmoid(value: Any) -> Any:
    return _ONE / (_ONE + exp(0 - maximum(splat(-30), value)))


@inlined
def _tanh(value: Any) -> Any:
    return 2 * _sigmoid(2 * value) - _ONE


@inlined
def _clip(value: Any, bound: float) -> Any:
    return 0 - maximum(splat(-bound), 0 - maximum(splat(-bound), value))


@intrinsic
def _unless_clipped(typing: Any, grad: Any, value: Any, bound: Any) -> Any:
    """`grad`, but zero where `value` has reached `bound` or `-bound`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        grad, value, bound = arguments[0], arguments[1], broadcast(builder, arguments[2])
        below, above = (
            builder.fcmp_ordered("<", value, bound),
            builder.fcmp_ordered(">", value, builder.fneg(bound)),
        )
        return builder.select(builder.and_(below, above), grad, FLOATS(0.0))

    return lanes(lanes, lanes, types.float32), emit


@kernel
def forward(
    inputs: np.ndarray,
    recurrent: np.ndarray,
    projection: np.ndarray,
    widths: np.ndarray,
    cell_clip: float,
    output_clip: float,
    gates: np.ndarray,
    cells: np.ndarray,
    hidden: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Fill `gates` (after their activations), `cells`, `hidden` (before the projection) and `outputs`."""
    size, lead = hidden.shape[1], widths[0]
    sums = np.empty((lead, len(recurrent) * PANEL), np.float32)
    projected = np.empty((lead, len(projection) * PANEL), np.float32)
    start = before = 0
    for width in widths:
        multiply(outputs[before : before + width], recurrent, sums)
        for line in range(width):
            row = start + line
            for i in range(0, size, LANES):
                g, f, o = i + size, i + 2 * size, i + 3 * size
                admit = _sigmoid(load(inputs, (row, i)) + load(sums, (line, i)))
                candidate = _tanh(load(inputs, (row, g)) + load(sums, (line, g)))
                keep = _sigmoid(load(inputs, (row, f)) + load(sums, (line, f)))
                show = _sigmoid(load(inputs, (row, o)) + load(sums, (line, o)))
                cell = _clip(admit * candidate + keep * load(cells, (before + line, i)), cell_clip)
                store(gates, (row, i), admit)
                store(gates, (row, g), candidate)
                store(gates, (row, f), keep)
                store(gates, (row, o), show)
                store(cells, (lead + row, i), cell)
                store(hidden, (row, i), show * _tanh(cell))
        multiply(hidden[start : start + width], projection, projected)
        for line in range(width):
            for i in range(0, outputs.shape[1], LANES):
                store(outputs, (lead + start + line, i), _clip(load(projected, (line, i)), output_clip))
        before, start = lead + start, start + width


@kernel
def backward(
    incoming: np.ndarray,
    recurrent: np.ndarray,
    projection: np.ndarray,
    widths: np.ndarray,
    cell_clip: float,
    output_clip: float,
    gates: np.ndarray,
    cells: np.ndarray,
    outputs: np.ndarray,
    gate_grads: np.ndarray,
    output_grads: np.ndarray,
) -> None:
    """Fill the gradients from before the activations and the clipping. The weights come transposed."""
    size, lead = cells.shape[1], widths[0]
    hidden_grads = np.empty((lead, len(projection) * PANEL), np.float32)
    # What the next step hands back. A sequence that has no next step finds the zeros.
    later_outputs = np.zeros((lead, len(recurrent) * PANEL), np.float32)
    later_cells = np.zeros((lead, size), np.float32)
    start = len(gates)
    for step in range(len(widths) - 1, -1, -1):
        width = widths[step]
        start -= width
        before = lead + start - widths[max(0, step - 1)]
        for line in range(width):
            row = start + line
            for i in range(0, outputs.shape[1], LANES):
                grad = load(incoming, (row, i)) + load(later_outputs, (line, i))
                store(
                    output_grads, (row, i), _unless_clipped(grad, load(outputs, (lead + row, i)), output_clip)
                )
        multiply(output_grads[start : start + width], projection, hidden_grads)
        for line in range(width):
            row = start + line
            for i in range(0, size, LANES):
                g, f, o = i + size, i + 2 * size, i + 3 * size
                admit, candidate = load(gates, (row, i)), load(gates, (row, g))
                keep, show = load(gates, (row, f)), load(gates, (row, o))
                cell, shown = load(cells, (lead + row, i)), load(hidden_grads, (line, i)) * show
                squashed = _tanh(cell)
                grad = shown * (_ONE - squashed * squashed) + load(later_cells, (line, i))
                grad = _unless_clipped(grad, cell, cell_clip)
                store(gate_grads, (row, i), grad * candidate * admit * (_ONE - admit))
                store(gate_grads, (row, g), grad * admit * (_ONE - candidate * candidate))
                store(gate_grads, (row, f), grad * load(cells, (before + line, i)) * keep * (_ONE - keep))
                store(gate_grads, (row, o), shown * squashed * (_ONE - show))
                store(later_cells, (line, i), grad * keep)
        multiply(gate_grads[start : start + width], recurrent, later_outputs)
