"""The translation objective: predict each target token from the source and the tokens before it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from seqkit.checkpoints.native import save_translator
from seqkit.checkpoints.parts import TranslatorParts
from seqkit.kernels.loss import IGNORED, output_loss
from seqkit.layers.linear import freeze
from seqkit.layers.sequences import Sequences
from seqkit.metrics.translation import score_translations
from seqkit.models.encoder_decoder import EncoderDecoder
from seqkit.models.source_context import SourceContext
from seqkit.settings import Translator as TranslatorSettings
from seqkit.tasks.translator import Translator
from seqkit.text.batching import sorted_batches
from seqkit.text.pair_cache import EncodedPairs
from seqkit.training.objective import Objective, Recipe, Validation

_SAMPLES = 20


class TranslationObjective(Objective[EncoderDecoder]):
    settings: TranslatorSettings

    def __init__(
        self,
        parts: TranslatorParts,
        pairs: EncodedPairs,
        sources: list[str],
        references: list[list[str]],
        recipe: Recipe,
        job: TranslatorSettings,
    ) -> None:
        """`pairs` are for training, and `sources` and `references` for validation."""
        self._parts, self._pairs, self._sources, self._references = parts, pairs, sources, references
        self._valid = EncodedPairs.from_ids(
            parts.tokenizer.encode_source(sources), parts.tokenizer.encode_target(references[0])
        )
        self._contexts: dict[torch.device, SourceContext] = {}
        super().__init__(
            parts.model, pairs.target_lengths, int(self._valid.target_lengths.sum()), recipe, job
        )

    def loss(self, examples: np.ndarray, seed: int) -> Tensor:
        return self._loss(
            self.model, self._pairs, examples, seed, self.recipe.dropout, self.settings.label_smoothing
        )

    def validate(self, model: EncoderDecoder) -> Validation:
        """Greedy BLEU on every line, and the unsmoothed loss on the pairs that fit the model."""
        job = self.settings
        parts = replace(self._parts, model=model)
        translator = Translator(
            parts, precision=job.precision, device=str(self.device), threads=self.workers.threads
        )
        texts = [
            translation.text for translation in translator.translate(self._sources, beam=1, batch_size=256)
        ]
        bleu = score_translations(texts, self._references, langs=job.langs, chrf=False, warn=False).bleu

        @torch.no_grad()
        def summed_loss(batch: np.ndarray) -> float:
            return float(self._loss(model, self._valid, fitting[batch], 0, 0.0, 0.0))

        lengths = self._valid.target_lengths
        fitting = np.flatnonzero(np.maximum(self._valid.source_lengths, lengths) <= model.config.max_length)
        batches = sorted_batches(
            lengths[fitting], self.recipe.micro_batch_tokens // self.workers.count, len(lengths)
        )
        loss = sum(self.workers.map(summed_loss, batches)) / max(1, int(lengths[fitting].sum()))
        samples = list(zip(self._sources, self._references[0], texts, strict=True))[:_SAMPLES]
        return Validation(
            {"loss": loss, "bleu": bleu}, (bleu, -loss), ("source", "reference", "hypothesis"), samples
        )

    def save(self, model: EncoderDecoder) -> None:
        save_translator(Path(self.settings.out), replace(self._parts, model=model))

    def _loss(
        self,
        model: EncoderDecoder,
        pairs: EncodedPairs,
        examples: np.ndarray,
        seed: int,
        rate: float,
        smoothing: float,
    ) -> Tensor:
        sources, source_lengths, labels, target_lengths = pairs.gather(examples)
        inputs = np.roll(labels, 1)
        inputs[target_lengths.cumsum() - target_lengths] = model.config.start_id
        source = Sequences.for_training(sources, source_lengths, 2 * examples, seed, rate, self.device)
        target = Sequences.for_training(inputs, target_lengths, 2 * examples + 1, seed, rate, self.device)
        hidden = model(source, target, self.activations, self._features(source))
        return output_loss(hidden, model.output.weight, target.aligned(labels, IGNORED), smoothing)

    @torch.no_grad()
    def _features(self, source: Sequences) -> list[Tensor]:
        """ELMo stays as it is, so it is kept apart from the modules that are trained."""
        if self._parts.context is None:
            return []
        if self.device not in self._contexts:
            self._contexts[self.device] = freeze(self._parts.context, self.device, self.activations)
        return self._contexts[self.device](source, self.activations)
