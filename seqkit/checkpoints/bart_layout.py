"""The config keys and tensor names that transformers gives Marian, M2M-100 and Pegasus alike."""

from typing import Any

import torch

from seqkit.checkpoints.foreign import activation, take_modules
from seqkit.checkpoints.weights import Weights
from seqkit.layers.stack import StackConfig
from seqkit.models.encoder_decoder import EncoderDecoder, EncoderDecoderConfig


def stacks(config: dict[str, Any], post_norm: bool, usual_activation: str) -> list[StackConfig]:
    """The encoder and the decoder."""
    return [
        StackConfig(
            layers=config[f"{side}_layers"],
            width=config["d_model"],
            heads=config[f"{side}_attention_heads"],
            head_width=config["d_model"] // config[f"{side}_attention_heads"],
            feed_forward_width=config[f"{side}_ffn_dim"],
            activation=activation(config.get("activation_function", usual_activation)),
            bias=True,
            post_norm=post_norm,
            entry_norm=not post_norm,
        )
        for side in ("encoder", "decoder")
    ]


def filled(shape: EncoderDecoderConfig, weights: Weights) -> EncoderDecoder:
    model = EncoderDecoder(shape)
    sources = ["model.shared.weight", "model.encoder.embed_tokens.weight"]
    targets = ["model.decoder.embed_tokens.weight"]
    tensors = {}
    if shape.tied_output:
        targets.append("lm_head.weight")
    else:
        tensors["output.weight"] = weights.take("lm_head.weight")
    if shape.target_vocabulary_size:
        tensors["target_embedding"] = weights.take_tied(*targets)
    else:
        sources += targets
    tensors["source_embedding"] = weights.take_tied(*sources)
    has_bias = shape.output_bias and "final_logits_bias" in weights
    zeros = torch.zeros(len(model.target_embedding))
    tensors["output.bias"] = weights.take("final_logits_bias").flatten() if has_bias else zeros
    tensors |= take_modules(weights, modules(shape), bias=True)
    weights.discard(*(name for name in weights.names() if ".embed_positions.weight" in name))
    weights.fill(model, tensors)
    return model


def modules(shape: EncoderDecoderConfig) -> dict[str, list[str]]:
    """The foreign modules that make up each of ours."""
    return _modules("encoder", shape.encoder) | _modules("decoder", shape.decoder)


def _modules(side: str, stack: StackConfig) -> dict[str, list[str]]:
    def attention(name: str, inputs: str) -> tuple[list[str], str, str]:
        return [f"{name}.{part}_proj" for part in inputs], f"{name}.out_proj", f"{name}_layer_norm"

    sublayers = {"self_attention": attention("self_attn", "qkv")}
    if side == "decoder":
        sublayers["source_attention"] = attention("encoder_attn", "q")
    sublayers["feed_forward"] = ["fc1"], "fc2", "final_layer_norm"
    found, our_norms, their_norms = {}, [], []
    for layer in range(stack.layers):
        ours, theirs = f"{side}.blocks.{layer}", f"model.{side}.layers.{layer}"
        for sublayer, (inputs, output, norm) in sublayers.items():
            found[f"{ours}.{sublayer}.input"] = [f"{theirs}.{name}" for name in inputs]
            found[f"{ours}.{sublayer}.output"] = [f"{theirs}.{output}"]
            our_norms.append(f"{ours}.{sublayer}.norm")
            their_norms.append([f"{theirs}.{norm}"])
        if side == "decoder":
            found[f"{ours}.source_memory"] = [f"{theirs}.encoder_attn.{part}_proj" for part in "kv"]
    if not stack.post_norm:
        # They keep a norm with the sublayer after it; we keep it with the one before.
        our_norms.insert(0, f"{side}.entry_norm")
        their_norms.append([f"model.{side}.layer_norm"])
    return found | dict(zip(our_norms, their_norms, strict=True))
