"""An exact softmax in two levels, which makes rare words cheap (Grave et al. 2017).

Classes come by falling frequency. The head chooses among the first ones and some clusters; each cluster
is as large as all before it, and is only computed for the tokens that fall into it.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqkit.kernels.loss import IGNORED, output_loss

_HEAD = 1024
# oneDNN compiles a product for each number of rows. Rounding up keeps them few enough to stay cached.
_ROW_MULTIPLE = 32
_LOGITS_AT_ONCE = 1 << 21


class AdaptiveSoftmax(nn.Module):
    """It starts uninitialised."""

    log_prior: Tensor
    """`(classes,)`: the unigram model of the training text."""

    def __init__(self, classes: int, dim: int) -> None:
        super().__init__()
        self._starts = [_HEAD << power for power in range(((classes - 1) // _HEAD).bit_length())]
        # The last column is the bias, which lets each softmax run as one fused product.
        self.table = nn.Parameter(torch.empty(classes + len(self._starts), dim + 1))
        self.register_buffer("log_prior", torch.empty(classes))

    @torch.no_grad()
    def initialise(self, counts: Tensor, std: float, generator: torch.Generator) -> None:
        """Start near the unigram model of the `(classes,)` counts."""
        self.table.normal_(std=std, generator=generator)
        self.log_prior.copy_((counts + 1.0).log().log_softmax(0))
        head, *clusters = self.log_prior.tensor_split(self._starts)
        head = torch.cat([head, *(cluster.logsumexp(0, keepdim=True) for cluster in clusters)])
        head, *clusters = (logits - logits.mean() for logits in (head, *clusters))
        self.table[:, -1] = torch.cat([head[:_HEAD], *clusters, head[_HEAD:]])

    def vectors(self, classes: Tensor) -> Tensor:
        """`(len(classes), dim)` rows, for use as input vectors."""
        return functional.embedding(classes, self.table)[:, :-1]

    def loss(self, hidden: Tensor, labels: Tensor) -> Tensor:
        """The summed loss of `(tokens,)` labels, some perhaps `IGNORED`, given `(tokens, dim)` states."""
        losses = [
            output_loss(states, weight, targets, 0.0)
            for _, states, weight, targets in self._choices(hidden, labels)
        ]
        return torch.stack(losses).sum()

    def log_probabilities(self, hidden: Tensor, labels: Tensor) -> Tensor:
        """`(tokens,)`, of each label."""
        scores = torch.zeros(len(labels), device=hidden.device)
        for rows, states, weight, targets in self._choices(hidden, labels):
            weight, size = weight.to(hidden.dtype), max(_ROW_MULTIPLE, _LOGITS_AT_ONCE // len(weight))
            for start in range(0, len(rows), size):
                part = slice(start, start + size)
                logits = (states[part] @ weight.T).float()
                losses = functional.cross_entropy(
                    logits, targets[part], ignore_index=IGNORED, reduction="none"
                )
                scores.index_add_(0, rows[part], losses, alpha=-1)
        return scores

    def distributions(self, hidden: Tensor) -> Tensor:
        """`(tokens, classes)` log-probabilities."""
        states = functional.pad(hidden.float(), (0, 1), value=1)
        head, *clusters = ((states @ weight.T).log_softmax(1) for weight in self._weights())
        scores = (head[:, _HEAD + number, None] + cluster for number, cluster in enumerate(clusters))
        return torch.cat([head[:, :_HEAD], *scores], 1)

    def _weights(self) -> list[Tensor]:
        """Of the head and of each cluster. Unlike slices, `split` makes one gradient for the table in all."""
        bounds = torch.tensor([0, *self._starts, len(self.log_prior), len(self.table)])
        first, *clusters, choices = self.table.split(bounds.diff().tolist())
        return [torch.cat([first, choices]), *clusters]

    def _choices(self, hidden: Tensor, labels: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
        """For each softmax that is needed: the rows of `hidden`, their states, the weights and the labels."""
        states = functional.pad(hidden, (0, 1), value=1)
        levels = torch.bucketize(labels, labels.new_tensor(self._starts), right=True)
        head, *clusters = self._weights()
        yield (
            torch.arange(len(labels), device=labels.device),
            states,
            head,
            labels.where(levels == 0, _HEAD - 1 + levels),
        )
        for level, (start, weight) in enumerate(zip(self._starts, clusters, strict=True), 1):
            rows = (levels == level).nonzero()[:, 0]
            if len(rows):
                filler = 0, -len(rows) % _ROW_MULTIPLE
                targets = functional.pad(labels[rows] - start, filler, value=IGNORED)
                rows = functional.pad(rows, filler)
                yield rows, states.index_select(0, rows), weight, targets
