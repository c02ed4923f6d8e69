"""A translator whose probabilities are a table, so that the right verdict can be worked out by hand."""

from types import SimpleNamespace

import pytest
import torch

import seqkit
from seqkit.checkpoints.parts import TranslatorParts

PIECES = ["</s>", "<pad>", "▁a", "▁b", "▁c", "<unk>", "▁a▁b"]


class TableTokenizer:
    """A source's words are numbers, and the first picks the table. Text is never spelt with `▁a▁b`."""

    size, end_id, unknown_id = len(PIECES), 0, 5

    def encode_source(self, lines):
        return [[*(int(word) + 1 for word in line.split()), 0] for line in lines]

    def encode_target(self, lines):
        return [[*({"a": 2, "b": 3, "c": 4}.get(word, 5) for word in line.split()), 0] for line in lines]

    def decode(self, ids):
        return ["".join(self.target_pieces(row)).replace("▁", " ").strip() for row in ids]

    def source_pieces(self, ids):
        return list(map(str, ids))

    def target_pieces(self, ids):
        return [PIECES[token] for token in ids]


class Prefixes(list):
    def select(self, rows):
        return Prefixes(self[row] for row in rows)


class TableModel(torch.nn.Module):
    """`table(number, text so far)` gives the probability of each next word, or of "." for the end."""

    def __init__(self, table):
        super().__init__()
        self.table = table
        self.config = SimpleNamespace(max_length=16, start_id=1, end_id=0, banned_ids=(1,))

    def start(self, source, dtype, expected_tokens, features):
        return Prefixes((first - 1, ()) for first in source.tokens[source.packing.offsets[:-1]].tolist())

    def step(self, state, tokens, attention=None):
        state = Prefixes((n, (*fed, token)) for (n, fed), token in zip(state, tokens.tolist(), strict=True))
        names = [".", "<pad>", "a", "b", "c", "<unk>", "a b"]
        rows = [self.table(n, " ".join(names[token] for token in fed[1:])) for n, fed in state]
        # Shifted, because a model's logits are not normalised.
        return torch.tensor([[row.get(name, 1e-12) for name in names] for row in rows]).log() + 3, state


@pytest.fixture
def write_pairs(tmp_path):
    def write(name, sources, targets):
        paths = [tmp_path / f"{name}.{side}" for side in ("source", "target")]
        for path, lines in zip(paths, (sources, targets), strict=True):
            path.write_bytes("".join(f"{line}\n" for line in lines).encode())
        return paths

    return write


@pytest.fixture
def analyze_table(tmp_path, monkeypatch, write_pairs):
    """Run the whole analysis on a table. Line N, from 0, has the source N unless `sources` are given."""

    def run(table, references, sources=None, **options):
        parts = TranslatorParts(TableModel(table), TableTokenizer())
        monkeypatch.setattr("seqkit.workflows.analyze.load_translator", lambda model: parts)
        test = write_pairs("test", sources or range(len(references)), references)
        options = {"sweep": False, "wide_beam": 0, "threads": 1, "out": tmp_path / "out"} | options
        return seqkit.analyze(seqkit.settings.Analyze(model="table", test=test, **options))

    return run
