"""The tokenizer of a Hugging Face folder, without transformers."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from tokenizers.implementations import BertWordPieceTokenizer

from seqkit.errors import InputError
from seqkit.text.tokenizer_files import reading, tidy_spaces, tokenizer_config


class HubTokenizer:
    """A translator's tokenizer, which gives the ids that transformers gives.

    A source keeps the opening token that its encoder was trained with, such as BERT's [CLS]. T5 has none.
    """

    def __init__(self, folder: Path) -> None:
        self._config = tokenizer_config(folder)
        self._tokenizer = load_tokenizer(folder)
        self.size: int = self._tokenizer.get_vocab_size()
        frame = self._tokenizer.encode("").ids
        if not frame:
            raise InputError(f"{folder}: the tokenizer adds no end token, so it cannot serve a translator.")
        self.end_id: int = frame[-1]

    def encode_source(self, lines: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(list(lines))]

    def encode_target(self, lines: Sequence[str]) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch_fast(list(lines), add_special_tokens=False)
        return [[*encoding.ids, self.end_id] for encoding in encodings]

    def decode(self, ids: Sequence[Sequence[int]]) -> list[str]:
        texts = self._tokenizer.decode_batch([[i for i in row if 0 <= i < self.size] for row in ids])
        return [tidy_spaces(text, self._config) for text in texts]


def load_tokenizer(folder: Path) -> Tokenizer:
    """One that never truncates, pads or finds control tokens in text."""
    tokenizer = _load(folder, tokenizer_config(folder))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return tokenizer


def _load(folder: Path, config: dict[str, Any]) -> Tokenizer:
    if (path := folder / "tokenizer.json").exists():
        with reading(path):
            return _from_json(path.read_text(encoding="utf-8"))
    if (path := folder / "vocab.txt").exists():
        with reading(path):
            wordpiece = BertWordPieceTokenizer(
                str(path),
                lowercase=config.get("do_lower_case", True),
                strip_accents=config.get("strip_accents"),
                handle_chinese_chars=config.get("tokenize_chinese_chars", True),
            )
            return _from_json(wordpiece.to_str())
    if (folder / "merges.txt").exists():
        with reading(folder / "vocab.json"):
            return _byte_level(folder, config)
    if (path := folder / "spiece.model").exists():
        with reading(path):
            return _from_json(_t5_from_sentencepiece(path).to_str())
    raise InputError(
        f"{folder} has no tokenizer.json, vocab.txt, merges.txt or spiece.model. "
        "Save the tokenizer beside the model."
    )


def _from_json(text: str) -> Tokenizer:
    spec = json.loads(text)
    # Older files name no model type. Only a unigram model has a list for its vocabulary.
    if isinstance(pieces := spec["model"]["vocab"], list):
        # Such a model would find "</s>" in text as an ordinary piece, but never a piece that holds a space.
        special = [token for token in spec["added_tokens"] if token["special"]]
        for token in special:
            token["content"] += " "
            if token["id"] < len(pieces):
                pieces[token["id"]][0] = token["content"]
        # As in SentencePiece and transformers, spare spaces make no tokens, whatever the file says.
        if spec["pre_tokenizer"]["type"] == "Metaspace":
            steps = [{"type": "WhitespaceSplit"}, spec["pre_tokenizer"]]
            spec["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    return Tokenizer.from_str(json.dumps(spec))


def _byte_level(folder: Path, config: dict[str, Any]) -> Tokenizer:
    """GPT-2's or RoBERTa's, from the two files that older checkpoints have."""
    tokenizer = Tokenizer(models.BPE.from_file(str(folder / "vocab.json"), str(folder / "merges.txt")))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=config.get("add_prefix_space", False))
    tokenizer.decoder = decoders.ByteLevel()
    if tokenizer.token_to_id("<mask>") is None:
        tokenizer.add_special_tokens(["<|endoftext|>"])
        return tokenizer
    tokenizer.add_special_tokens(["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
    ids = tokenizer.get_vocab()
    end, start = ("</s>", ids["</s>"]), ("<s>", ids["<s>"])
    tokenizer.post_processor = processors.RobertaProcessing(end, start, add_prefix_space=False)
    return tokenizer


def _t5_from_sentencepiece(path: Path) -> Tokenizer:
    from sentencepiece import sentencepiece_model_pb2  # Slow to import and rarely needed.

    model = sentencepiece_model_pb2.ModelProto.FromString(path.read_bytes())  # type: ignore[attr-defined]
    trained = model.trainer_spec
    pieces = [(piece.piece, piece.score) for piece in model.pieces]
    tokenizer = Tokenizer(models.Unigram(pieces, trained.unk_id, trained.byte_fallback))
    if charsmap := model.normalizer_spec.precompiled_charsmap:
        tokenizer.normalizer = normalizers.Precompiled(charsmap)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Metaspace()])
    tokenizer.post_processor = processors.TemplateProcessing(
        "$A </s>", special_tokens=[("</s>", trained.eos_id)]
    )
    tokenizer.add_special_tokens(
        [
            piece.piece
            for piece in model.pieces
            if piece.type in (piece.CONTROL, piece.UNKNOWN) or "<extra_id_" in piece.piece
        ]
    )
    return tokenizer
