import json

import numpy as np
import pytest
import torch

from seqkit import settings
from seqkit.checkpoints.nnlm import load_nnlm
from seqkit.models.nnlm import NNLMConfig
from seqkit.tasks.nnlm import contexts

IDS = np.array([0, 1, 2, 3, -1, 4, 5, -1, 6, -1])
PLACES = np.flatnonzero(IDS >= 0)
E = 9  # Beyond the line.


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ("previous", [[E], [0], [1], [2], [E], [4], [E]]),
        ("last", [[E, E], [E, 0], [0, 1], [1, 2], [E, E], [E, 4], [E, E]]),
        (
            "around",
            [[E, E, 1, 2], [E, 0, 2, 3], [0, 1, 3, E], [1, 2, E, E], [E, E, 5, E], [E, 4, E, E], [E] * 4],
        ),
    ],
)
def test_contexts_stay_on_their_line(context, expected):
    assert contexts(IDS, PLACES, NNLMConfig(8, 1, 1, context, 2), PLACES).tolist() == expected


def test_the_nearby_word_is_any_of_the_window():
    config = NNLMConfig(8, 1, 1, "nearby", 2)
    drawn = np.hstack([contexts(IDS, PLACES, config, np.full(7, key)) for key in range(-6, 6)])
    assert list(map(set, drawn.tolist())) == [{1, 2}, {0, 2, 3}, {0, 1, 3}, {1, 2}, {5}, {4}, {E}]


@pytest.mark.parametrize("context", ["last", "around", "previous", "nearby"])
def test_it_learns_reports_perplexity_and_yields_vectors(
    train, topics, knows_topics, run_cli, tmp_path, context
):
    vectors = train(
        settings.NNLM,
        context=context,
        hidden=31,
        steps=100,
        learning_rate=0.02,
        batch_tokens=256,
        valid=topics,
    )
    assert knows_topics(vectors)
    assert (len(vectors), vectors.outputs.shape) == (24, (24, 31))
    result = json.loads(run_cli("evaluate", "--model", tmp_path / "model", "--test", topics, "--json").stdout)
    # Knowing the topic leaves 6 words of the 24; anything lower would mean that the answer leaks.
    assert 5.9 < result["perplexity"] < 8
    logged = json.loads((tmp_path / "model/run/metrics.jsonl").read_text().splitlines()[-1])
    assert logged["valid/perplexity"] == pytest.approx(result["perplexity"], rel=1e-3)


def test_perplexity_equals_the_definition(train, run_cli, tmp_path):
    train(settings.NNLM, context="previous", hidden=31, steps=20)
    model, words, _ = load_nnlm(tmp_path / "model")
    (tmp_path / "test").write_text("fruita fruitb unseen\nmetala\n")
    a, b, metal, unknown, edge = *map(words.index, ["fruita", "fruitb", "metala"]), 24, 25
    hidden = torch.tanh(model.vectors[[edge, a, b, edge]] @ model.hidden.weight.T + model.hidden.bias)
    logits = hidden @ model.outputs[:, :-1].T + model.outputs[:, -1]
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor([a, b, unknown, metal])).exp().item()
    flags = ["--model", tmp_path / "model", "--test", tmp_path / "test", "--precision", "fp32", "--json"]
    result = json.loads(run_cli("evaluate", *flags).stdout)
    assert result == {
        "perplexity": pytest.approx(expected, rel=1e-4),
        "unit": "word",
        "tokens": 4,
        "unknown": 1,
    }
