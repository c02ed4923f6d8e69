"""The tuned LSTM against its plain definition and against torch's own."""

import math

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pack_sequence

from seqkit.kernels.lstm import Clips, State, lstm, plain_lstm, time_major

# Steps with every number of rows from 7 down to 1, and sizes that are not whole panels.
LENGTHS = np.array([3, 9, 1, 5, 12, 2, 4])
DIM, CELLS = 32, 80


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def values_and_gradients(function, dtype, clips):
    torch.manual_seed(0)
    inputs = torch.randn(LENGTHS.sum(), 4 * CELLS).to(dtype)
    leaves = [inputs, torch.randn(DIM, 4 * CELLS) / 6, torch.randn(CELLS, DIM) / 3]
    state = State(torch.randn(len(LENGTHS), DIM).to(dtype), torch.randn(len(LENGTHS), CELLS))
    outputs, last = function(
        *(leaf.requires_grad_() for leaf in leaves), time_major(LENGTHS)[2], clips, state
    )
    return outputs, *last, *torch.autograd.grad(outputs, leaves, torch.randn(outputs.shape).to(dtype))


@pytest.mark.parametrize("clips", [Clips(math.inf, math.inf), Clips(0.6, 0.7)])
def test_float32_equals_the_plain_definition(clips):
    ours, plain = (values_and_gradients(function, torch.float32, clips) for function in (lstm, plain_lstm))
    assert clips.output == math.inf or 0.1 < (ours[0].abs() == clips.output).float().mean() < 0.9
    for found, expected in zip(ours, plain, strict=True):
        torch.testing.assert_close(found, expected, rtol=0, atol=1e-5 * expected.abs().max().item())


# Rounding moves a few values across a clip, which switches their gradient on or off.
@pytest.mark.parametrize(("clips", "error"), [(Clips(math.inf, math.inf), 0.02), (Clips(3, 0.7), 0.15)])
def test_bfloat16_is_near_the_plain_definition(clips, error):
    ours, plain = (values_and_gradients(function, torch.bfloat16, clips) for function in (lstm, plain_lstm))
    for found, expected in zip(ours, plain, strict=True):
        assert found.dtype == expected.dtype
        assert (found.float() - expected.float()).norm() < error * expected.float().norm()


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("function", [lstm, plain_lstm])
def test_equals_torch(function):
    theirs = torch.nn.LSTM(DIM, CELLS, proj_size=DIM, bias=False)
    packed = pack_sequence([torch.randn(length, DIM) for length in LENGTHS], enforce_sorted=False)
    sequences, _, widths = time_major(LENGTHS)
    assert widths.tolist() == packed.batch_sizes.tolist()
    assert sequences[: widths[0]].tolist() == packed.sorted_indices.tolist()

    def reordered(weight):
        return weight.unflatten(0, (4, -1))[[0, 2, 1, 3]].flatten(0, 1).T

    weights = reordered(theirs.weight_hh_l0), theirs.weight_hr_l0.T
    zero = State(torch.zeros(len(LENGTHS), DIM), torch.zeros(len(LENGTHS), CELLS))
    inputs = packed.data @ reordered(theirs.weight_ih_l0)
    outputs = function(inputs, *weights, widths, Clips(math.inf, math.inf), zero)[0], theirs(packed)[0].data
    incoming = torch.randn(outputs[0].shape)
    ours, expected = (
        [out, *torch.autograd.grad(out, list(theirs.parameters()), incoming)] for out in outputs
    )
    torch.testing.assert_close(ours, expected)


def test_saturated_gates_stay_finite_and_nan_gets_through():
    inputs = torch.randn(2, 4 * CELLS) * 1e4
    inputs[1, 0] = math.nan
    arguments = torch.randn(DIM, 4 * CELLS), torch.randn(CELLS, DIM), np.array([2]), Clips(3, 3)
    outputs, _ = lstm(inputs, *arguments, State(torch.zeros(2, DIM), torch.zeros(2, CELLS)))
    assert outputs[0].isfinite().all() and outputs[1].isnan().all()
