"""From parallel text to a trained translator."""

import hashlib
import time
from functools import partial
from itertools import chain
from pathlib import Path

from seqkit import settings
from seqkit.errors import InputError
from seqkit.folder.model import RUN
from seqkit.metrics.translation import score_translations
from seqkit.models.encoder_decoder import EncoderDecoder, EncoderDecoderConfig
from seqkit.text.fingerprint import fingerprint
from seqkit.text.pair_cache import EncodedPairs, encode_pairs
from seqkit.text.parallel import read_pairs, read_test_set
from seqkit.text.subwords import SUBWORDS, Subwords, save_subwords, train_subwords
from seqkit.tracking.console import notice
from seqkit.training.trainer import is_first_process
from seqkit.training.translation import TranslationObjective
from seqkit.workflows.presets import PRESETS, choose_preset

# A model may be asked to translate longer sentences than it was trained on.
_FEWEST_POSITIONS = 64


def translation_objective(job: settings.Translator) -> TranslationObjective:
    """Check and encode the data, and build the model. Every mistake in the files shows up here."""
    read = partial(read_pairs, encoding=job.encoding, columns=job.columns, langs=job.langs)
    sources, references = list[str](), [list[str]()]
    if job.valid:
        sources, references = read_test_set(job.valid, job.encoding, job.columns, job.langs)
        # Whatever would stop BLEU, such as a missing tokenizer, should do so before training.
        # Its warnings come here too, and not at each validation.
        score_translations(references[0], references, langs=job.langs, chrf=False, warn=is_first_process())
    name = choose_preset(job.preset, sum(len(source) + len(target) for source, target in read(job.train)))
    preset = PRESETS[name]

    # Kept in run/, so that a resumed run and the other processes get the very same vocabulary.
    folder = Path(job.out, RUN)
    while not (is_first_process() or (folder / SUBWORDS).exists()):
        time.sleep(0.2)
    if not (folder / SUBWORDS).exists():
        lines, size = chain.from_iterable(read(job.train)), job.vocabulary_size or preset.vocabulary_size
        save_subwords(folder, train_subwords(lines, size, seed=job.seed, threads=job.threads or 4))
    subwords = Subwords.load(folder / SUBWORDS, job.threads)
    vocabulary = hashlib.sha256(subwords.model).hexdigest()
    key = f"{fingerprint(job.train)} {job.encoding} {job.columns} {job.langs} {vocabulary}"
    pairs = encode_pairs(partial(read, job.train), subwords, key=key, max_length=job.max_length)
    if not len(pairs):
        raise InputError(
            f"No pair is left to train on.{_dropped(pairs, job)} Check --train and --max-length."
        )

    model = EncoderDecoder(
        EncoderDecoderConfig(
            encoder=preset.stack(preset.encoder_layers),
            decoder=preset.stack(preset.decoder_layers),
            vocabulary_size=subwords.size,
            max_length=max(job.max_length, _FEWEST_POSITIONS),
            start_id=subwords.start_id,
            end_id=subwords.end_id,
            banned_ids=subwords.banned_ids,
        )
    )
    model.initialise(job.seed)
    if is_first_process():
        weights = sum(parameter.numel() for parameter in model.parameters())
        notice(
            f"Training the {name} preset ({weights / 1e6:.1f}M weights, {subwords.size:,} subwords) "
            f"on {len(pairs):,} pairs.{_dropped(pairs, job)}"
        )
        if not job.valid:
            notice("Without --valid there is no validation or early stopping, and the last model is kept.")
    recipe = preset.recipe(int(pairs.target_lengths.sum())).overridden_by(job)
    return TranslationObjective(model, subwords, pairs, sources, references, recipe, job)


def _dropped(pairs: EncodedPairs, job: settings.Translator) -> str:
    reasons = {
        "an empty side": pairs.dropped_empty,
        f"a side over {job.max_length} subwords": pairs.dropped_long,
    }
    return "".join(f" Dropped {count:,} with {reason}." for reason, count in reasons.items() if count)
