"""The tokenizer of a Marian (Opus-MT) folder: SentencePiece cuts the text, and vocab.json gives the ids."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from sentencepiece import SentencePieceProcessor

from seqkit.text.tokenizer_files import reading, tidy_spaces, tokenizer_config

_LANGUAGE_TOKEN = re.compile(r">>[\w-]+<<")


class MarianTokenizer:
    """`size` and `end_id` are those of the target side. A leading `>>fr<<` is one token."""

    def __init__(self, folder: Path) -> None:
        self._config = tokenizer_config(folder)
        separate = self._config.get("separate_vocabs")
        self._source = _Side(folder / "source.spm", folder / "vocab.json")
        self._target = _Side(
            folder / "target.spm", folder / ("target_vocab.json" if separate else "vocab.json")
        )
        self._pieces = {index: piece for piece, index in self._target.ids.items()}
        self.size = self._target.size
        self.end_id = self._target.end_id
        self.language_tokens = [piece for piece in self._source.ids if _LANGUAGE_TOKEN.fullmatch(piece)]

    def encode_source(self, lines: Sequence[str]) -> list[list[int]]:
        return self._source.encode(lines)

    def encode_target(self, lines: Sequence[str]) -> list[list[int]]:
        return self._target.encode(lines)

    def decode(self, ids: Sequence[Sequence[int]]) -> list[str]:
        rows = ([self._pieces[i] for i in row if i in self._pieces] for row in ids)
        # SentencePiece leaves the word-start marker on pieces that only the other language has.
        texts = (self._target.segmenter.decode(row).replace("▁", " ").strip() for row in rows)
        return [tidy_spaces(text, self._config) for text in texts]


class _Side:
    """One language's segmenter and ids. `ids` leaves out the control tokens, so no text can spell them."""

    def __init__(self, segmenter: Path, vocabulary: Path) -> None:
        self.segmenter = SentencePieceProcessor()
        with reading(segmenter):
            self.segmenter.LoadFromSerializedProto(segmenter.read_bytes())
        with reading(vocabulary):
            self.ids: dict[str, int] = json.loads(vocabulary.read_bytes())
            self.size = max(self.ids.values()) + 1
            self.end_id = self.ids.pop("</s>")
            self.unknown_id = self.ids.pop("<unk>")
            self.ids.pop("<pad>", None)

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        return [[*(self.ids.get(p, self.unknown_id) for p in self._cut(line)), self.end_id] for line in lines]

    def _cut(self, line: str) -> list[str]:
        if language := _LANGUAGE_TOKEN.match(line):
            return [language[0], *self.segmenter.encode(line[language.end() :], out_type=str)]
        return self.segmenter.encode(line, out_type=str)
