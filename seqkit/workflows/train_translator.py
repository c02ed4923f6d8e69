"""From parallel text to a trained translator."""

import hashlib
from dataclasses import replace
from functools import partial

from seqkit import settings
from seqkit.errors import InputError
from seqkit.metrics.translation import score_translations
from seqkit.text.fingerprint import fingerprint
from seqkit.text.pair_cache import EncodedPairs, encode_pairs
from seqkit.text.parallel import read_pairs, read_test_set
from seqkit.text.subwords import train_subwords
from seqkit.training.trainer import is_first_process
from seqkit.training.translation import TranslationObjective
from seqkit.workflows.bases import base_fingerprint
from seqkit.workflows.new_translator import TranslatorBases, new_translator
from seqkit.workflows.preparing import announce, shared_subwords
from seqkit.workflows.presets import PRESETS, choose_preset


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

    bases = TranslatorBases.load(job)
    # A masked LM brings the vocabulary of the source.
    lines = (line for pair in read(job.train) for line in (pair[1:] if bases.masked else pair))
    size, threads = job.vocabulary_size or preset.vocabulary_size, job.threads or 4
    subwords = shared_subwords(job, lambda: train_subwords(lines, size, seed=job.seed, threads=threads))
    parts = new_translator(job, preset, subwords, bases)

    vocabulary = hashlib.sha256(subwords.model).hexdigest() + base_fingerprint(job.base)
    key = f"{fingerprint(job.train)} {job.encoding} {job.columns} {job.langs} {vocabulary}"
    longest = min(job.max_length, parts.model.config.max_length)
    pairs = encode_pairs(partial(read, job.train), parts.tokenizer, key=key, max_length=longest)
    if not len(pairs):
        raise InputError(
            f"No pair is left to train on.{_dropped(pairs, longest)} Check --train and --max-length."
        )
    announce(
        f"the {name} preset",
        parts.model,
        subwords.size,
        f"{len(pairs):,} pairs.{_dropped(pairs, longest)}",
    )
    recipe = preset.recipe(int(pairs.target_lengths.sum()))
    if bases.masked:
        # The wider a pretrained encoder, the smaller the steps that leave its knowledge intact.
        ratio = min(1.0, preset.width / parts.model.config.encoder.width)
        recipe = replace(recipe, learning_rate=recipe.learning_rate * ratio**2)
    return TranslationObjective(parts, pairs, sources, references, recipe.overridden_by(job), job)


def _dropped(pairs: EncodedPairs, longest: int) -> str:
    reasons = {
        "an empty side": pairs.dropped_empty,
        f"a side over {longest} subwords": pairs.dropped_long,
    }
    return "".join(f" Dropped {count:,} with {reason}." for reason, count in reasons.items() if count)
