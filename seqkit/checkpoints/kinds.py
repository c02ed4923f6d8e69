"""Telling what a `--model` or a `--base` is, without loading it. No torch."""

from pathlib import Path

from seqkit.errors import InputError
from seqkit.folder.hub import locate
from seqkit.folder.model import CONFIG, read_config
from seqkit.vectors.folder import holds_vectors

_KINDS = {
    "mlm": ("mlm", "bert", "distilbert", "roberta", "xlm-roberta"),
    "gpt": ("gpt", "gpt2"),
    "translator": ("translator", "t5", "marian"),
    "elmo": ("elmo",),
    "ngram": ("ngram",),
}


def kind_of(model: str | Path) -> str:
    """`vectors` (an NNLM included), `ngram`, `elmo`, `mlm`, `gpt` or `translator`."""
    path = Path(model).expanduser()
    if path.suffix in (".hdf5", ".h5") or (not (path / CONFIG).exists() and any(path.glob("*.hdf5"))):
        return "elmo"
    if holds_vectors(path):
        return "vectors"
    config = read_config(locate(model))
    name = config.get("kind") or config.get("model_type")
    for kind, names in _KINDS.items():
        if name in names:
            return kind
    raise InputError(
        f"{model} has the architecture {name!r}, which is not supported. "
        "These are: BERT, DistilBERT, RoBERTa, XLM-R, GPT-2, T5, Marian, ELMo and seqkit's own."
    )
