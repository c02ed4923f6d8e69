"""The shapes and tensor names of BERT, DistilBERT, RoBERTa and XLM-R."""

from typing import Any

from seqkit.checkpoints.foreign import activation
from seqkit.checkpoints.weights import Weights
from seqkit.layers.stack import StackConfig
from seqkit.models.transformer import TransformerConfig

# The output bias, the head's layer and the head's norm.
_HEADS = {
    "bert": (
        "cls.predictions.bias",
        "cls.predictions.transform.dense",
        "cls.predictions.transform.LayerNorm",
    ),
    "distilbert": ("vocab_projector.bias", "vocab_transform", "vocab_layer_norm"),
    "roberta": ("lm_head.bias", "lm_head.dense", "lm_head.layer_norm"),
}
_BLOCK = {
    "self_attention.input": ["attention.self.query", "attention.self.key", "attention.self.value"],
    "self_attention.output": ["attention.output.dense"],
    "self_attention.norm": ["attention.output.LayerNorm"],
    "feed_forward.input": ["intermediate.dense"],
    "feed_forward.output": ["output.dense"],
    "feed_forward.norm": ["output.LayerNorm"],
}
_DISTILLED_BLOCK = {
    "self_attention.input": ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
    "self_attention.output": ["attention.out_lin"],
    "self_attention.norm": ["sa_layer_norm"],
    "feed_forward.input": ["ffn.lin1"],
    "feed_forward.output": ["ffn.lin2"],
    "feed_forward.norm": ["output_layer_norm"],
}


def family(foreign: dict[str, Any]) -> str:
    """Also the prefix of its tensors."""
    return foreign["model_type"].removeprefix("xlm-")


def unused_positions(foreign: dict[str, Any]) -> int:
    """RoBERTa counts positions from after its padding id."""
    return foreign.get("pad_token_id", 1) + 1 if family(foreign) == "roberta" else 0


def shape(foreign: dict[str, Any], weights: Weights) -> TransformerConfig:
    if foreign.get("is_decoder") or foreign.get("position_embedding_type", "absolute") != "absolute":
        raise ValueError("only encoders with absolute positions are supported")
    distilled = family(foreign) == "distilbert"
    keys = "num_hidden_layers", "hidden_size", "num_attention_heads", "intermediate_size"
    layers, width, heads, wide = (
        foreign[k] for k in (("n_layers", "dim", "n_heads", "hidden_dim") if distilled else keys)
    )
    return TransformerConfig(
        stack=stack(layers, width, heads, wide, foreign),
        vocabulary_size=foreign["vocab_size"],
        max_length=foreign["max_position_embeddings"] - unused_positions(foreign),
        segments=0 if distilled else foreign.get("type_vocab_size", 2),
        head="dense" if _HEADS[family(foreign)][0] in weights else "none",
        next_sentence="cls.seq_relationship.weight" in weights and "bert.pooler.dense.weight" in weights,
    )


def stack(layers: int, width: int, heads: int, wide: int, foreign: dict[str, Any]) -> StackConfig:
    return StackConfig(
        layers=layers,
        width=width,
        heads=heads,
        head_width=width // heads,
        feed_forward_width=wide,
        activation=activation(foreign.get("hidden_act") or foreign.get("activation", "gelu")),
        bias=True,
        norm_epsilon=foreign.get("layer_norm_eps", 1e-12),
        post_norm=True,
    )


def describe(config: TransformerConfig) -> dict[str, Any]:
    """The config.json of a model that was built from `stack` with BERT's defaults."""
    return {
        "model_type": "bert",
        "num_hidden_layers": config.stack.layers,
        "hidden_size": config.stack.width,
        "num_attention_heads": config.stack.heads,
        "intermediate_size": config.stack.feed_forward_width,
        "vocab_size": config.vocabulary_size,
        "max_position_embeddings": config.max_length,
    }


def names(foreign: dict[str, Any], config: TransformerConfig) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The foreign name of each lone tensor, and the foreign modules that are fused into each of ours."""
    body = family(foreign)
    bias, dense, norm = _HEADS[body]
    tensors = {
        "token_embedding": f"{body}.embeddings.word_embeddings.weight",
        "position_embedding": f"{body}.embeddings.position_embeddings.weight",
    }
    if config.segments:
        tensors["segment_embedding"] = f"{body}.embeddings.token_type_embeddings.weight"
    block, place = (_DISTILLED_BLOCK, "transformer") if body == "distilbert" else (_BLOCK, "encoder")
    modules = {"stack.entry_norm": [f"{body}.embeddings.LayerNorm"]} | {
        f"stack.blocks.{layer}.{ours}": [f"{body}.{place}.layer.{layer}.{name}" for name in theirs]
        for layer in range(config.stack.layers)
        for ours, theirs in block.items()
    }
    if config.head == "dense":
        tensors["output.bias"] = bias
        modules |= {"dense": [dense], "dense_norm": [norm]}
    if config.next_sentence:
        modules |= {"pooler": ["bert.pooler.dense"], "follows": ["cls.seq_relationship"]}
    return tensors, modules
