"""Tiny Hugging Face translators with random weights, saved by transformers itself."""

import io
import json
from functools import cache

import pytest
import sentencepiece
import torch
import transformers
from transformers.convert_slow_tokenizer import SentencePieceExtractor

import seqkit
from seqkit.workflows.synthetic import sentence_pairs

_SOURCES, _TARGETS = map(list, zip(*sentence_pairs(200, seed=0), strict=True))
_BART = {
    f"{side}_{key}": value
    for side in ("encoder", "decoder")
    for key, value in {"layers": 2, "attention_heads": 2, "ffn_dim": 48}.items()
} | {"d_model": 32, "max_position_embeddings": 256}
_T5 = {"d_model": 32, "d_kv": 16, "num_heads": 2, "d_ff": 48, "num_layers": 2, "decoder_start_token_id": 0}


def _segmenter(path, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*_SOURCES, *_TARGETS, "translate English to German French: Czech"]),
        model_writer=model,
        vocab_size=300,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return processor.id_to_piece(list(range(len(processor))))


def _t5(folder, family):
    """With only spiece.model, as mT5 has, and a few spare rows."""
    size = len(_segmenter(folder / "spiece.model", pad_id=0, eos_id=1, unk_id=2, bos_id=-1)) + 2
    (folder / "tokenizer_config.json").write_text('{"extra_ids": 0}')
    if family == "mt5":
        model = transformers.MT5ForConditionalGeneration(transformers.MT5Config(**_T5, vocab_size=size))
    else:
        flan = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False} if family == "flan" else {}
        tasks = {"translation_en_to_de": {"prefix": "translate English to German: "}}
        config = transformers.T5Config(**_T5, **flan, vocab_size=size, task_specific_params=tasks)
        model = transformers.T5ForConditionalGeneration(config)
    if family != "t5":
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight))
    return model


def _m2m(folder, family):
    path = folder / "sentencepiece.bpe.model"
    pieces = _segmenter(path, model_type="bpe")
    ids = {piece: i for i, piece in enumerate(["<s>", "<pad>", "</s>", "<unk>", *sorted(pieces[3:])])}
    if family == "nllb":
        extracted = SentencePieceExtractor(str(path))
        options = {"merges": extracted.extract(transformers.NllbTokenizer.model)["merges"], "vocab": ids}
        options["_spm_precompiled_charsmap"] = extracted.proto.normalizer_spec.precompiled_charsmap
        path.unlink()
        tokenizer = transformers.NllbTokenizer(**options)
        size = len(tokenizer) + 2
    else:
        (folder / "vocab.json").write_text(json.dumps(ids))
        tokenizer = transformers.M2M100Tokenizer(str(folder / "vocab.json"), str(path))
        size = len(ids) + 100 + 8
    tokenizer.save_pretrained(folder)
    return transformers.M2M100ForConditionalGeneration(transformers.M2M100Config(**_BART, vocab_size=size))


def _marian(folder, family, save_marian):
    separate, languages = family == "marian-separate", [">>deu<<", ">>fra<<"] * (family == "marian-many")
    tokenizer = save_marian(folder, _SOURCES, _TARGETS, separate, languages)
    size = len(tokenizer.target_encoder if separate else tokenizer.encoder)
    config = transformers.MarianConfig(
        **_BART,
        activation_function="swish",
        scale_embedding=True,
        vocab_size=len(tokenizer.encoder),
        decoder_vocab_size=size,
        share_encoder_decoder_embeddings=not separate,
        pad_token_id=min(size, len(tokenizer.encoder)) - 1,
        decoder_start_token_id=size - 1,
    )
    return transformers.MarianMTModel(config)


@pytest.fixture(scope="session")
def base(tmp_path_factory, save_marian):
    """A function from a family's name to the folder of such a model."""

    @cache
    @torch.no_grad()
    def build(family):
        folder = tmp_path_factory.mktemp(family)
        torch.manual_seed(0)
        if family.startswith("marian"):
            model = _marian(folder, family, save_marian)
        else:
            model = _m2m(folder, family) if family in ("nllb", "m2m") else _t5(folder, family)
        for name, tensor in model.named_parameters():
            if "embed_positions" not in name:
                tensor += 0.2 * torch.randn_like(tensor)
        if family.startswith("marian"):
            model.final_logits_bias.normal_(std=0.2)
            model.get_decoder().embed_tokens.weight[-1] = 0  # As in Opus-MT.
        model.save_pretrained(folder)
        return folder

    return build


@pytest.fixture
def write_pairs(tmp_path):
    def write(name, pairs):
        paths = [tmp_path / f"{name}.{side}" for side in ("source", "target")]
        for path, lines in zip(paths, zip(*pairs, strict=True), strict=True):
            path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return paths

    return write


@pytest.fixture
def tune(tmp_path, write_pairs):
    """A function that trains briefly and returns the model's folder."""

    def run(base, name="tuned", **options):
        usual = {"langs": "en-de", "steps": 3, "precision": "fp32", "threads": 1, "batch_tokens": 128}
        usual["train"] = write_pairs("usual", sentence_pairs(40, seed=1))
        seqkit.train(
            seqkit.settings.Translator(base=[base] if base else [], out=tmp_path / name, **usual | options)
        )
        return tmp_path / name

    return run
