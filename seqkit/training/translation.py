"""The translation objective: predict each target token from the source and the tokens before it."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from seqkit.checkpoints.native import save_translator
from seqkit.checkpoints.parts import TranslatorParts
from seqkit.kernels.dropout import Noise, token_keys
from seqkit.kernels.loss import IGNORED, output_loss
from seqkit.metrics.translation import score_translations
from seqkit.models.encoder_decoder import EncoderDecoder, Sequences
from seqkit.settings import Translator as TranslatorSettings
from seqkit.tasks.translator import Translator
from seqkit.text.batching import sorted_batches
from seqkit.text.pair_cache import EncodedPairs
from seqkit.text.subwords import Subwords
from seqkit.training.objective import Objective, Recipe, Validation

# oneDNN compiles a product for each number of rows. Rounding up keeps them few enough to stay cached.
_ROW_MULTIPLE = 16
_SAMPLES = 20


class TranslationObjective(Objective[EncoderDecoder]):
    settings: TranslatorSettings

    def __init__(
        self,
        model: EncoderDecoder,
        subwords: Subwords,
        pairs: EncodedPairs,
        sources: list[str],
        references: list[list[str]],
        recipe: Recipe,
        job: TranslatorSettings,
    ) -> None:
        """`pairs` are for training, and `sources` and `references` for validation."""
        self._subwords, self._pairs, self._sources, self._references = subwords, pairs, sources, references
        self._valid = EncodedPairs.from_ids(
            subwords.encode_source(sources), subwords.encode_target(references[0])
        )
        super().__init__(model, pairs.target_lengths, int(self._valid.target_lengths.sum()), recipe, job)

    def loss(self, examples: np.ndarray, seed: int) -> Tensor:
        source, target, labels = self._batch(self._pairs, examples, seed if self.recipe.dropout else None)
        hidden = self.model(source, target, self.activations)
        return output_loss(hidden, self.model.output.weight, labels, self.settings.label_smoothing)

    def validate(self, model: EncoderDecoder) -> Validation:
        """Greedy BLEU on every line, and the unsmoothed loss on the pairs that fit the model."""
        job = self.settings
        parts = TranslatorParts(model, self._subwords, job.langs)
        translator = Translator(
            parts, precision=job.precision, device=str(self.device), threads=self.workers.threads
        )
        texts = [
            translation.text for translation in translator.translate(self._sources, beam=1, batch_size=256)
        ]
        bleu = score_translations(texts, self._references, langs=job.langs, chrf=False, warn=False).bleu

        @torch.no_grad()
        def summed_loss(batch: np.ndarray) -> float:
            source, target, labels = self._batch(self._valid, fitting[batch], None)
            return float(
                output_loss(model(source, target, self.activations), model.output.weight, labels, 0.0)
            )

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
        save_translator(Path(self.settings.out), model, self._subwords, self.settings.langs)

    def _batch(
        self, pairs: EncodedPairs, examples: np.ndarray, seed: int | None
    ) -> tuple[Sequences, Sequences, Tensor]:
        """Sources, decoder inputs and labels. With a `seed`, for dropout too."""
        sources, source_lengths, labels, target_lengths = pairs.gather(examples)
        inputs = np.roll(labels, 1)
        inputs[target_lengths.cumsum() - target_lengths] = self._subwords.start_id
        source = self._sequences(sources, source_lengths, 2 * examples, seed)
        target = self._sequences(inputs, target_lengths, 2 * examples + 1, seed)
        labels = np.append(labels, np.full(len(target.tokens) - len(labels), IGNORED))
        return source, target, torch.from_numpy(labels).to(self.device)

    def _sequences(
        self, tokens: np.ndarray, lengths: np.ndarray, numbers: np.ndarray, seed: int | None
    ) -> Sequences:
        """Packed, and rounded up to `_ROW_MULTIPLE` by one more sequence, which the loss ignores."""
        filler = _ROW_MULTIPLE - len(tokens) % _ROW_MULTIPLE
        lengths = np.append(lengths, filler)
        sequences = Sequences.of(np.append(tokens, np.zeros(filler, np.int64)), lengths, self.device)
        if seed is None:
            return sequences
        positions = sequences.packing.positions.cpu().numpy()
        keys = token_keys(seed, np.append(numbers, 0).repeat(lengths), positions)
        return sequences._replace(noise=Noise(torch.from_numpy(keys).to(self.device), self.recipe.dropout))
