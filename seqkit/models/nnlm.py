"""The feed-forward neural language model of Bengio et al. (2003)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqkit.kernels.dropout import Noise, dropout
from seqkit.kernels.loss import output_loss
from seqkit.layers.linear import Linear


@dataclass(frozen=True)
class NNLMConfig:
    words: int
    """Number `words` stands for every unknown word, and `words + 1` for a place beyond the line."""
    dim: int
    hidden: int
    context: str
    window: int

    @property
    def offsets(self) -> list[int]:
        """Where the context lies, from the predicted word. "nearby" takes one of these places."""
        if self.context == "previous":
            return [-1]
        return [*range(-self.window, 0), *(range(1, self.window + 1) if self.context != "last" else [])]


class NNLM(nn.Module):
    """It starts uninitialised."""

    def __init__(self, config: NNLMConfig) -> None:
        super().__init__()
        self.config = config
        self.vectors = nn.Parameter(torch.empty(config.words + 2, config.dim))
        places = 1 if config.context == "nearby" else len(config.offsets)
        self.hidden = Linear(places * config.dim, config.hidden, bias=True)
        # The last column is the bias, which lets the softmax run as one fused product.
        self.outputs = nn.Parameter(torch.empty(config.words + 1, config.hidden + 1))

    @torch.no_grad()
    def initialise(self, counts: Tensor, seed: int) -> None:
        """Start as the unigram model of the `(words + 1,)` counts."""
        generator = torch.Generator().manual_seed(seed)
        self.vectors.normal_(std=0.1, generator=generator)
        self.hidden.weight.normal_(std=self.hidden.weight.shape[1] ** -0.5, generator=generator)
        self.outputs.normal_(std=0.02, generator=generator)
        self.outputs[:, -1] = (counts + 1).log() - (counts + 1).log().mean()

    def forward(
        self, contexts: Tensor, labels: Tensor, dtype: torch.dtype, noise: Noise | None = None
    ) -> Tensor:
        """The summed loss of `(tokens,)` labels, some `IGNORED`, given `(tokens, places)` contexts."""
        return output_loss(self.states(contexts, dtype, noise), self.outputs, labels, 0.0)

    def states(self, contexts: Tensor, dtype: torch.dtype, noise: Noise | None = None) -> Tensor:
        """`(tokens, hidden + 1)`, which `outputs` turns into logits."""
        joined = dropout(functional.embedding(contexts, self.vectors).flatten(1), noise)
        hidden = dropout(self.hidden(joined.to(dtype)).tanh(), noise and noise.at(1))
        return functional.pad(hidden, (0, 1), value=1)
