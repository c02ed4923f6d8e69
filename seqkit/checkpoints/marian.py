"""Importing Marian (Opus-MT) from a Hugging Face folder. Defaults are those of transformers."""

import re
from pathlib import Path
from typing import Any

import torch

from seqkit.checkpoints.foreign import activation, take_modules
from seqkit.checkpoints.parts import TranslatorParts
from seqkit.checkpoints.weights import Weights
from seqkit.layers.stack import StackConfig
from seqkit.models.encoder_decoder import EncoderDecoder, EncoderDecoderConfig
from seqkit.text.marian_tokenizer import MarianTokenizer
from seqkit.text.tokenizer_files import tokenizer_config


def load_marian(folder: Path, config: dict[str, Any]) -> TranslatorParts:
    weights, model = Weights(folder), EncoderDecoder(_shape(config))
    sources = ["model.shared.weight", "model.encoder.embed_tokens.weight"]
    targets = ["model.decoder.embed_tokens.weight"]
    tensors = {}
    if model.config.tied_output:
        targets.append("lm_head.weight")
    else:
        tensors["output.weight"] = weights.take("lm_head.weight")
    if model.config.target_vocabulary_size:
        tensors["target_embedding"] = weights.take_tied(*targets)
    else:
        sources += targets
    tensors["source_embedding"] = weights.take_tied(*sources)
    has_bias = "final_logits_bias" in weights
    zeros = torch.zeros(len(model.target_embedding))
    tensors["output.bias"] = weights.take("final_logits_bias").flatten() if has_bias else zeros
    for side, stack in ("encoder", model.config.encoder), ("decoder", model.config.decoder):
        tensors |= take_modules(weights, _modules(side, stack.layers), bias=True)
        weights.discard(f"model.{side}.embed_positions.weight")
    weights.fill(model, tensors)

    tokenizer, names = MarianTokenizer(folder), tokenizer_config(folder)
    prefixes = {token.strip("<>"): f"{token} " for token in tokenizer.language_tokens}
    # Other names there stand for groups of languages, such as ROMANCE or gem.
    langs = f"{names.get('source_lang')}-{names.get('target_lang')}"
    is_pair = re.fullmatch(r"[a-z]{2}-[a-z]{2}", langs)
    return TranslatorParts(model, tokenizer, langs if is_pair else None, prefixes or None)


def _shape(config: dict[str, Any]) -> EncoderDecoderConfig:
    encoder, decoder = (
        StackConfig(
            layers=config[f"{side}_layers"],
            width=config["d_model"],
            heads=config[f"{side}_attention_heads"],
            head_width=config["d_model"] // config[f"{side}_attention_heads"],
            feed_forward_width=config[f"{side}_ffn_dim"],
            activation=activation(config.get("activation_function", "gelu")),
            bias=True,
            post_norm=True,
            entry_norm=False,
        )
        for side in ("encoder", "decoder")
    )
    shared = config.get("share_encoder_decoder_embeddings", True)
    return EncoderDecoderConfig(
        encoder=encoder,
        decoder=decoder,
        vocabulary_size=config["vocab_size"],
        target_vocabulary_size=None if shared else config.get("decoder_vocab_size") or config["vocab_size"],
        max_length=config.get("max_position_embeddings", 1024),
        start_id=config["decoder_start_token_id"],
        end_id=config.get("eos_token_id", 0),
        banned_ids=(config["pad_token_id"],),
        scaled_embedding=config.get("scale_embedding", False),
        tied_output=config.get("tie_word_embeddings", True),
        output_bias=True,
    )


def _modules(side: str, layers: int) -> dict[str, list[str]]:
    block = {
        "self_attention.input": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
        "self_attention.output": ["self_attn.out_proj"],
        "self_attention.norm": ["self_attn_layer_norm"],
        "feed_forward.input": ["fc1"],
        "feed_forward.output": ["fc2"],
        "feed_forward.norm": ["final_layer_norm"],
    }
    if side == "decoder":
        block |= {
            "source_attention.input": ["encoder_attn.q_proj"],
            "source_memory": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
            "source_attention.output": ["encoder_attn.out_proj"],
            "source_attention.norm": ["encoder_attn_layer_norm"],
        }
    return {
        f"{side}.blocks.{layer}.{ours}": [f"model.{side}.layers.{layer}.{name}" for name in theirs]
        for layer in range(layers)
        for ours, theirs in block.items()
    }
