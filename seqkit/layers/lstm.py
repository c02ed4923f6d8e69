"""A stack of projected LSTM layers that reads in one direction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from seqkit.kernels.dropout import Noise, dropout
from seqkit.kernels.lstm import Clips, State, lstm
from seqkit.layers.linear import Linear


@dataclass(frozen=True)
class LSTMConfig:
    layers: int
    dim: int
    """Of the inputs, and of the projected outputs."""
    cells: int
    cell_clip: float | None = 3.0
    output_clip: float | None = 3.0
    skip: bool = True
    """From the second layer on, add each layer's input to its output."""


class _Layer(nn.Module):
    def __init__(self, dim: int, cells: int) -> None:
        super().__init__()
        self.input = Linear(dim, 4 * cells, bias=True)
        self.recurrent = nn.Parameter(torch.empty(dim, 4 * cells))
        self.projection = nn.Parameter(torch.empty(cells, dim))


class LSTMStack(nn.Module):
    """It starts uninitialised."""

    def __init__(self, config: LSTMConfig) -> None:
        super().__init__()
        self.config = config
        self.blocks = nn.ModuleList(_Layer(config.dim, config.cells) for _ in range(config.layers))

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        dim, cells = self.config.dim, self.config.cells
        for layer in self._layers():
            layer.input.weight.normal_(std=dim**-0.5, generator=generator)
            layer.recurrent.normal_(std=dim**-0.5 / 2, generator=generator)
            layer.projection.normal_(std=2 * cells**-0.5, generator=generator)
            assert layer.input.bias is not None
            layer.input.bias[2 * cells : 3 * cells] = 1  # The forget gate starts open.

    def forward(
        self, values: Tensor, widths: np.ndarray, states: Sequence[State] = (), noise: Noise | None = None
    ) -> tuple[list[Tensor], list[State]]:
        """Each layer's `(tokens, dim)` outputs for the rows of `time_major`, and the states to go on from."""
        config = self.config
        clips = Clips(config.cell_clip or math.inf, config.output_clip or math.inf)
        zero = State(
            values.new_zeros(widths[0], config.dim), values.new_zeros(widths[0], config.cells).float()
        )
        outputs, last_states = list[Tensor](), []
        for layer, state in zip(self._layers(), states or [zero] * config.layers, strict=True):
            inputs = layer.input(dropout(values, noise and noise.at(1 + len(outputs))))
            output, state = lstm(inputs, layer.recurrent, layer.projection, widths, clips, state)
            values = values + output if outputs and config.skip else output
            outputs.append(values)
            last_states.append(state)
        return outputs, last_states

    def _layers(self) -> list[_Layer]:
        return [layer for layer in self.blocks if isinstance(layer, _Layer)]
