"""Tokens per second when training ELMo: seqkit, and torch.nn.LSTM with a projection at the same size.

First the LSTM layers alone, on full rectangular batches, which suit torch best. Then whole training steps
on WikiText-2, where a token is predicted in both directions.
"""

import tempfile
import time
import warnings
from pathlib import Path

from measuring import arguments, call, header, row, seqkit
from training_speed import logged_speed

LAYERS, BATCH_TOKENS, WINDOW = 2, 4096, 32
# Width, cells, and tokens in each sequence.
SHAPES = (128, 512, 128), (128, 512, WINDOW), (256, 1024, WINDOW)

warnings.filterwarnings("ignore", "LSTM with projections")


def speed(step, seconds):
    """`step` returns its number of tokens. The first quarter of the time is for warming up."""
    for span in seconds / 4, seconds:
        start, tokens = time.perf_counter(), 0
        while time.perf_counter() - start < span:
            tokens += step()
    return tokens / (time.perf_counter() - start)


def our_layers(dim, cells, length, threads, bf16, seconds):
    import numpy as np
    import torch

    from seqkit.kernels.workers import Workers
    from seqkit.layers.lstm import LSTMConfig, LSTMStack

    stack, workers = LSTMStack(LSTMConfig(LAYERS, dim, cells)), Workers(threads, torch.device("cpu"))
    stack.initialise(torch.default_generator)
    torch.set_num_threads(1)
    widths = np.full(length, BATCH_TOKENS // length // workers.count)
    values = torch.randn(
        widths.sum(), dim, dtype=torch.bfloat16 if bf16 else torch.float32, requires_grad=True
    )

    def differentiate(_):
        return torch.autograd.grad(stack(values, widths)[0][-1].float().sum(), [values, *stack.parameters()])

    def step():
        parts = list(workers.map(differentiate, range(workers.count)))
        for grads in zip(*parts, strict=True):
            sum(grads[1:], grads[0])
        return len(values) * workers.count

    step()  # The first call may compile.
    return speed(step, seconds)


def torch_layers(dim, cells, length, threads, bf16, seconds):
    import torch

    torch.set_num_threads(threads)
    dtype = torch.bfloat16 if bf16 else torch.float32
    lstm = torch.nn.LSTM(dim, cells, LAYERS, proj_size=dim, dtype=dtype)
    values = torch.randn(length, BATCH_TOKENS // length, dim, dtype=dtype, requires_grad=True)

    def step():
        torch.autograd.grad(lstm(values)[0].float().sum(), [values, *lstm.parameters()])
        return BATCH_TOKENS

    return speed(step, seconds)


def torch_training(file, folder, threads, bf16, whole_lines, seconds):
    """The same words and shape, on ready-made batches and with no dropout.

    Whole lines are grouped by length. Otherwise the text is cut into equal windows, which torch runs fastest.
    """
    import numpy as np
    import torch
    from torch import nn

    from seqkit.checkpoints.elmo import load_elmo_encoder
    from seqkit.text.lines import read_lines

    torch.set_num_threads(threads)
    encoder = load_elmo_encoder(folder)
    shape, classes = encoder.model.config.lstm, encoder.classes
    table = nn.Embedding(len(classes), shape.dim)
    stacks = [nn.LSTM(shape.dim, shape.cells, shape.layers, proj_size=shape.dim) for _ in range(2)]
    # torch's narrower clusters make its softmax cheaper than ours.
    softmax = nn.AdaptiveLogSoftmaxWithLoss(shape.dim, len(classes), [1024, 4096, 16384], div_value=2)
    optimizer = torch.optim.AdamW(nn.ModuleList([table, *stacks, softmax]).parameters(), fused=True)

    lines = sorted(
        (np.pad(classes.of(line.split()), 1) for line in read_lines(file) if line.strip()), key=len
    )
    if not whole_lines:
        stream = np.concatenate([line[1:] for line in lines])
        lines = [stream[start : start + WINDOW + 1] for start in range(0, len(stream) - WINDOW, WINDOW)]
    numbers = np.cumsum([len(line) - 1 for line in lines]) // (BATCH_TOKENS * (2 if whole_lines else 1))
    batches = []
    for number in np.random.default_rng(0).permutation(numbers[-1]):
        chosen = [torch.from_numpy(lines[i]) for i in np.flatnonzero(numbers == number)]
        sides = chosen, [line.flip(0) for line in chosen]
        batches.append([nn.utils.rnn.pad_sequence(side, padding_value=-1) for side in sides])

    def step():
        batches.append(batch := batches.pop(0))
        real = batch[0][1:] >= 0
        vectors = table(torch.stack(batch)[:, :-1].clamp(min=0))
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            inputs = vectors.to(torch.bfloat16 if bf16 else torch.float32)
            states = torch.cat([stack(side)[0][real] for stack, side in zip(stacks, inputs, strict=True)])
        softmax(states.float(), torch.cat([ids[1:][real] for ids in batch])).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return int(real.sum())

    return speed(step, seconds)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="for each of torch's training runs")
    parser.add_argument("--steps", type=int, default=100, help="for each of seqkit's training runs")
    args = parser.parse_args()
    header("LSTM layers, forward and backward", "seqkit fp32", "seqkit bf16", "torch fp32", "torch bf16")
    for dim, cells, length in SHAPES:
        options = {
            "dim": dim,
            "cells": cells,
            "length": length,
            "threads": args.threads,
            "seconds": args.seconds / 4,
        }
        speeds = (
            call(f, bf16=bf16, **options)[0] for f in (our_layers, torch_layers) for bf16 in (False, True)
        )
        row(
            f"{cells:,} cells projected to {dim}, sequences of {length}",
            *(f"{value:,.0f}" for value in speeds),
        )

    print()
    header("Training over word vectors", "tokens/s", "peak GB")
    file = args.data / "text/wikitext-2/train.txt.gz"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "elmo")
        options = (
            "--tokenizer",
            "whitespace",
            "--inputs",
            "words",
            "--steps",
            args.steps,
            "--threads",
            args.threads,
        )
        measured = seqkit("train", "elmo", "--train", file, "--out", folder, *options)
        row("seqkit, whole lines", f"{logged_speed(folder, args.steps):,.0f}", measured.peak_gb)
        for bf16 in False, True:
            for whole_lines in True, False:
                options = {
                    "threads": args.threads,
                    "bf16": bf16,
                    "whole_lines": whole_lines,
                    "seconds": args.seconds,
                }
                tokens, measured = call(torch_training, file=file, folder=folder, **options)
                layout = "whole lines" if whole_lines else "cut into windows"
                row(f"torch {'bf16' if bf16 else 'fp32'}, {layout}", f"{tokens:,.0f}", measured.peak_gb)


if __name__ == "__main__":
    main()
