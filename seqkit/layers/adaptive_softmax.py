"""An exact softmax in two levels, which makes rare words cheap (Grave et al. 2017).

Classes come by falling frequency. The head chooses among the first ones and some clusters; each cluster
is as large as all before it, and is only computed for the tokens that fall into it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqkit.kernels.loss import IGNORED, output_loss
from seqkit.layers.sequences import ROW_MULTIPLE

_HEAD = 1024
_LOGITS_AT_ONCE = 1 << 20


class _Choice(NamedTuple):
    """One of the softmaxes, with the rows of a batch that need it."""

    weight: Tensor
    bias: Tensor
    rows: Tensor
    labels: Tensor


class AdaptiveSoftmax(nn.Module):
    """`table` has a row for each class, then one for each cluster. It starts uninitialised."""

    log_prior: Tensor
    """`(classes,)`: the unigram model of the training text."""

    def __init__(self, classes: int, dim: int) -> None:
        super().__init__()
        self._starts = [_HEAD << power for power in range(((classes - 1) // _HEAD).bit_length())]
        self.table = nn.Parameter(torch.empty(classes + len(self._starts), dim))
        self.bias = nn.Parameter(torch.empty(len(self.table)))
        self.register_buffer("log_prior", torch.empty(classes))

    @torch.no_grad()
    def initialise(self, counts: Tensor, std: float, generator: torch.Generator) -> None:
        """Start near the unigram model of the `(classes,)` counts."""
        self.table.normal_(std=std, generator=generator)
        self.log_prior.copy_((counts + 1).log().log_softmax(0))
        _, *clusters = self.log_prior.tensor_split(self._starts)
        self.bias.copy_(torch.cat([self.log_prior, *(part.logsumexp(0, keepdim=True) for part in clusters)]))

    def loss(self, hidden: Tensor, labels: Tensor) -> Tensor:
        """The summed loss of `(tokens,)` labels, some perhaps `IGNORED`, given `(tokens, dim)` states."""
        losses = [
            output_loss(hidden.index_select(0, rows), weight, targets, 0.0, bias)
            for weight, bias, rows, targets in self._choices(labels)
        ]
        return torch.stack(losses).sum()

    def log_probabilities(self, hidden: Tensor, labels: Tensor) -> Tensor:
        """`(tokens,)`, of each label."""
        scores = torch.zeros(len(labels), device=hidden.device)
        for weight, bias, all_rows, all_targets in self._choices(labels):
            weight, size = weight.to(hidden.dtype), max(ROW_MULTIPLE, _LOGITS_AT_ONCE // len(weight))
            for rows, targets in zip(all_rows.split(size), all_targets.split(size), strict=True):
                logits = functional.linear(hidden.index_select(0, rows), weight).float().add_(bias)
                losses = functional.cross_entropy(logits, targets, ignore_index=IGNORED, reduction="none")
                scores.index_add_(0, rows, losses, alpha=-1)
        return scores

    def distributions(self, hidden: Tensor) -> Tensor:
        """`(tokens, classes)` log-probabilities."""
        head, *clusters = (
            functional.linear(hidden.float(), *layer).log_softmax(1) for layer in self._layers()
        )
        scores = (head[:, _HEAD + number, None] + cluster for number, cluster in enumerate(clusters))
        return torch.cat([head[:, :_HEAD], *scores], 1)

    def _layers(self) -> Iterator[tuple[Tensor, Tensor]]:
        """The weight and bias of the head, then of each cluster."""
        sizes = np.diff([0, *self._starts, len(self.log_prior), len(self.table)]).tolist()
        # Unlike slices, `split` makes one gradient for the table in all.
        weights, biases = (
            [torch.cat([first, last]), *clusters]
            for first, *clusters, last in (self.table.split(sizes), self.bias.split(sizes))
        )
        return zip(weights, biases, strict=True)

    def _choices(self, labels: Tensor) -> Iterator[_Choice]:
        levels = torch.bucketize(labels, labels.new_tensor(self._starts), right=True)
        (head, *clusters), every_row = self._layers(), torch.arange(len(labels), device=labels.device)
        yield _Choice(*head, every_row, labels.where(levels == 0, _HEAD - 1 + levels))
        for level, (start, cluster) in enumerate(zip(self._starts, clusters, strict=True), 1):
            if len(rows := every_row[levels == level]):
                filler = 0, -len(rows) % ROW_MULTIPLE
                targets = functional.pad(labels[rows] - start, filler, value=IGNORED)
                yield _Choice(*cluster, functional.pad(rows, filler), targets)
