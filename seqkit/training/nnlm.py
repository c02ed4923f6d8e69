"""The NNLM objective: predict each word from a fixed context."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from seqkit import settings
from seqkit.checkpoints.nnlm import save_nnlm
from seqkit.models.nnlm import NNLM, NNLMConfig
from seqkit.tasks.nnlm import RUN, perplexity, summed_loss
from seqkit.text.words import Splitter
from seqkit.training.objective import Objective, Recipe, Validation
from seqkit.vectors.corpus import Corpus


class NNLMObjective(Objective[NNLM]):
    def __init__(self, splitter: Splitter, corpus: Corpus, valid: Corpus | None, job: settings.NNLM) -> None:
        """The corpora keep their unknown words."""
        self._splitter, self._words, self._valid, self._ids = splitter, corpus.words, valid, corpus.ids.map()
        model = NNLM(NNLMConfig(len(corpus.words), job.dim, job.hidden, job.context, job.window))
        model.initialise(torch.from_numpy(np.append(corpus.counts, corpus.unknown)), job.seed)
        sizes = np.add.reduceat(self._ids >= 0, np.arange(0, len(self._ids), RUN), dtype=np.int8)
        self._runs = np.flatnonzero(sizes)
        recipe = Recipe(
            epochs=5,
            # A small corpus needs small batches to get enough updates.
            batch_tokens=int(np.clip(sizes.sum() // 200, 64, 2048)),
            micro_batch_tokens=8192,
            learning_rate=5e-3,
            weight_decay=0.02,
            dropout=0.1,
        )
        valid_tokens = int(valid.counts.sum()) + valid.unknown if valid else 0
        super().__init__(model, sizes[self._runs], valid_tokens, recipe.overridden_by(job), job)

    def loss(self, examples: np.ndarray, seed: int) -> Tensor:
        return summed_loss(
            self.model, self._ids, self._runs[examples], self.activations, seed, self.recipe.dropout
        )

    def validate(self, model: NNLM) -> Validation:
        assert self._valid, "only called when there are validation tokens"
        result = perplexity(model, self._valid, self.activations, self.workers).perplexity
        return Validation({"loss": math.log(result), "perplexity": result}, (-result,))

    def save(self, model: NNLM) -> None:
        save_nnlm(Path(self.settings.out), model, self._words, self._splitter)
