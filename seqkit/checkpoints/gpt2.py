"""The shape and tensor names of GPT-2."""

from typing import Any

from seqkit.checkpoints.foreign import activation
from seqkit.layers.stack import StackConfig
from seqkit.models.transformer import TransformerConfig


def shape(foreign: dict[str, Any]) -> TransformerConfig:
    if foreign.get("scale_attn_by_inverse_layer_idx"):
        raise ValueError("scale_attn_by_inverse_layer_idx is not supported")
    width = foreign["n_embd"]
    stack = StackConfig(
        layers=foreign["n_layer"],
        width=width,
        heads=foreign["n_head"],
        head_width=width // foreign["n_head"],
        feed_forward_width=foreign.get("n_inner") or 4 * width,
        activation=activation(foreign.get("activation_function", "gelu_new")),
        bias=True,
        scaled_attention=foreign.get("scale_attn_weights", True),
        norm_epsilon=foreign.get("layer_norm_epsilon", 1e-5),
        causal=True,
    )
    return TransformerConfig(
        stack=stack,
        vocabulary_size=foreign["vocab_size"],
        max_length=foreign["n_positions"],
        output_bias=False,
    )


def names(config: TransformerConfig) -> tuple[dict[str, str], dict[str, list[str]]]:
    """As `bert.names`. GPT-2 keeps a norm with the sublayer after it; we keep it with the one before."""
    modules, norm = {}, "stack.entry_norm"
    for layer in range(config.stack.layers):
        for sublayer, theirs in (
            ("self_attention", ("ln_1", "attn.c_attn", "attn.c_proj")),
            ("feed_forward", ("ln_2", "mlp.c_fc", "mlp.c_proj")),
        ):
            ours = f"stack.blocks.{layer}.{sublayer}"
            for name, foreign in zip((norm, f"{ours}.input", f"{ours}.output"), theirs, strict=True):
                modules[name] = [f"transformer.h.{layer}.{foreign}"]
            norm = f"{ours}.norm"
    tensors = {"token_embedding": "transformer.wte.weight", "position_embedding": "transformer.wpe.weight"}
    return tensors, modules | {norm: ["transformer.ln_f"]}
