"""The ELMo objective: predict each token from those before it, and from those after it."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from seqkit.checkpoints.elmo import save_elmo
from seqkit.kernels.cpu.word_index import LINE_END
from seqkit.kernels.dropout import Noise, token_keys
from seqkit.kernels.loss import IGNORED
from seqkit.layers.sequences import ROW_MULTIPLE
from seqkit.models.bilm import BACKWARD, END_ROW, FIRST_WORD_ROW, FORWARD, START_ROW, BiLM, Text
from seqkit.models.elmo import ElmoEncoder
from seqkit.settings.elmo import ELMo
from seqkit.text.batching import sorted_batches
from seqkit.training.objective import Objective, Recipe, Validation
from seqkit.vectors.corpus import Corpus
from seqkit.vectors.stretches import Stretches


class SpeltCorpus:
    """A corpus whose words go beyond the model's vocabulary, so that the rare ones keep their spelling."""

    def __init__(self, corpus: Corpus) -> None:
        self.words, self.stretches = [*corpus.words, ""], Stretches(corpus.ids)


class ElmoObjective(Objective[BiLM]):
    def __init__(
        self, encoder: ElmoEncoder, corpus: SpeltCorpus, valid: SpeltCorpus | None, recipe: Recipe, job: ELMo
    ) -> None:
        self._classes, self._corpus, self._valid = encoder.classes, corpus, valid
        valid_tokens = int(valid.stretches.sizes.sum()) if valid else 0
        super().__init__(encoder.model, corpus.stretches.sizes, valid_tokens, recipe, job)

    def loss(self, examples: np.ndarray, seed: int) -> Tensor:
        """The mean of the two directions' sums."""
        seeded = seed if self.recipe.dropout else None
        return self.model.output.loss(*self._predictions(self.model, self._corpus, examples, seeded)) / 2

    def validate(self, model: BiLM) -> Validation:
        valid = self._valid
        assert valid, "only called when there are validation tokens"
        sizes = valid.stretches.sizes
        batches = sorted_batches(sizes, self.recipe.micro_batch_tokens // self.workers.count, len(sizes))

        @torch.no_grad()
        def losses(examples: np.ndarray) -> Sequence[float]:
            scores = model.output.log_probabilities(*self._predictions(model, valid, examples, None))
            return (-scores.view(2, -1).sum(1)).tolist()

        forward, backward = np.sum(list(self.workers.map(losses, batches)), axis=0) / self.valid_tokens
        loss = float(forward + backward) / 2
        metrics = {"loss": loss, "perplexity": math.exp(forward), "backward_perplexity": math.exp(backward)}
        return Validation(metrics, (-loss,))

    def save(self, model: BiLM) -> None:
        save_elmo(Path(self.settings.out), ElmoEncoder(model, self._classes))

    def _predictions(
        self, model: BiLM, corpus: SpeltCorpus, examples: np.ndarray, seed: int | None
    ) -> tuple[Tensor, Tensor]:
        """The top states and their labels: first forward, then backward. With a `seed`, under dropout."""
        ids, places, lengths = corpus.stretches.gather(examples)
        distinct = np.unique(ids[ids != LINE_END])
        rows = np.where(ids == LINE_END, END_ROW, FIRST_WORD_ROW + distinct.searchsorted(ids))
        firsts = lengths.cumsum() - lengths
        rows[firsts[ids[firsts] == LINE_END]] = START_ROW
        # One more sequence, which the loss ignores, rounds up the rows.
        filler = 1 + ROW_MULTIPLE - (len(ids) - len(lengths)) % ROW_MULTIPLE
        words = [corpus.words[word] for word in distinct]
        text = Text.of(words, np.pad(rows, (0, filler)), np.append(lengths, filler), self._classes)
        labels = np.pad(text.classes[rows], (0, filler), constant_values=IGNORED)
        noise = None
        if seed is not None:
            keys = token_keys(seed, np.pad(places, (0, filler)), np.zeros_like(text.rows))
            noise = Noise(model.tensor(keys), self.recipe.dropout)

        tokens, states, targets = model.token_vectors(text, self.activations), [], []
        for direction in FORWARD, BACKWARD:
            for read, layers in model.read(text, tokens, direction, self.activations, noise):
                states.append(layers[-1])
                targets.append(model.tensor(labels[read + direction]))
        return torch.cat(states), torch.cat(targets)
