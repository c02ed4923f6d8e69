"""The task heads of Hugging Face models: their labels, and the names of their layers."""

from pathlib import Path
from typing import Any

from torch import Tensor, nn

from seqkit.checkpoints.foreign import take_modules
from seqkit.checkpoints.transformer import export_tensors
from seqkit.checkpoints.weights import Weights
from seqkit.errors import InputError
from seqkit.folder.model import read_json, write_json
from seqkit.models.transformer import TransformerParts
from seqkit.models.transformer_classifier import Pooling

TAGGING = {"output": "classifier"}
"""The foreign name of each of a tagger's layers."""

_ROBERTA = (
    Pooling(token="first", dense="tanh", separators=2),
    {"dense": "classifier.dense", "output": "classifier.out_proj"},
)
_CLASSIFYING = {
    "bert": (Pooling(token="first", dense="tanh"), {"dense": "bert.pooler.dense", "output": "classifier"}),
    "distilbert": (Pooling(token="first", dense="relu"), {"dense": "pre_classifier", "output": "classifier"}),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "gpt2": (Pooling(token="last", bias=False), {"output": "score"}),
}


def classifying(foreign: dict[str, Any]) -> tuple[Pooling, dict[str, str]]:
    """How the family pools a text, and the foreign name of each of its classifier's layers."""
    return _CLASSIFYING[foreign["model_type"]]


def labels_of(foreign: dict[str, Any]) -> list[str]:
    # transformers leaves its default out of the file.
    names = foreign.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
    return [str(names[str(number)]) for number in range(len(names))]


def import_head(folder: Path, model: nn.Module, names: dict[str, str]) -> None:
    """Fill the layers `names` of the model."""
    weights = Weights(folder)
    head = nn.ModuleDict({ours: model.get_submodule(ours) for ours in names})
    tensors = take_modules(weights, {k: [v] for k, v in names.items()}, head["output"].bias is not None)
    weights.discard(*weights.names())
    weights.fill(head, tensors)


def export_with_head(
    folder: Path,
    parts: TransformerParts,
    task: str,
    labels: list[str],
    model: nn.Module,
    names: dict[str, str],
) -> None:
    """Write a folder that transformers opens. `task` is the end of the architecture's name."""
    head: dict[str, Tensor] = {
        f"{theirs}.{kind}": tensor
        for ours, theirs in names.items()
        for kind, tensor in model.get_submodule(ours).state_dict().items()
    }
    config = {
        "id2label": dict(enumerate(labels)),
        "label2id": {label: number for number, label in enumerate(labels)},
    }
    export_tensors(parts, folder, task, head, config)


def mark_first_words(folder: Path) -> None:
    """Have RoBERTa's exported tokenizer mark a text's first word like the others, as the tagger does."""
    path = folder / "tokenizer_config.json"
    write_json(path, (read_json(path) if path.exists() else {}) | {"add_prefix_space": True})


def not_exportable(what: str, condition: str) -> InputError:
    return InputError(
        f"transformers has no model like this {what}. One can be exported if it is a linear head {condition}."
    )
