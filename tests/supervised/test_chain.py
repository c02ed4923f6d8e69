"""The CRF and the rules of IOB2, against brute force."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch

from seqkit.layers.chain import Chain, iob2_moves
from seqkit.text.entities import spans_of, tags_of

TAGS = ["O", "B-X", "I-X", "B-Y", "I-Y"]


def is_valid(path):
    tags = [TAGS[tag] for tag in path]
    return tags_of(spans_of(tags), len(tags)) == tags


def path_scores(scores, moves):
    paths = list(filter(is_valid, product(range(len(TAGS)), repeat=len(scores))))
    totals = [
        sum(
            scores[word, tag] + moves[before, tag] for word, (before, tag) in enumerate(pairwise((-1, *path)))
        )
        for path in paths
    ]
    return paths, torch.stack(totals)


@pytest.mark.parametrize("seed", range(6))
def test_partition_gradient_best_path_and_probabilities_equal_brute_force(seed):
    torch.manual_seed(seed)
    rng, chain = np.random.default_rng(seed), Chain(iob2_moves(TAGS), crf=True)
    chain.moves.data.normal_()
    lengths = rng.integers(1, 5, 3)
    scores = (3 * torch.randn(int(lengths.sum()), len(TAGS))).requires_grad_()
    loss, gold, best, probabilities = 0, [], [], []
    for part in scores.split(lengths.tolist()):
        paths, totals = path_scores(part, chain.moves)
        chosen, top = rng.integers(len(paths)), paths[totals.argmax()]
        loss += totals.logsumexp(0) - totals[chosen]
        gold += paths[chosen]
        best += top
        probabilities += (totals.detach().softmax(0) @ torch.tensor(np.equal(paths, top)).float()).tolist()
    ours = chain.loss(scores, np.array(gold), lengths)
    mine, expected = ([value, *torch.autograd.grad(value, [scores, chain.moves])] for value in (ours, loss))
    torch.testing.assert_close(mine, expected, atol=1e-4, rtol=1e-5)
    path, found = chain.decode(scores, lengths)
    assert path.tolist() == best
    assert found == pytest.approx(probabilities, abs=1e-5)


@pytest.mark.parametrize("size", [1, 1000])
def test_only_valid_sequences_come_out_whatever_the_scores(size):
    scores = size * torch.randn(3000, len(TAGS), generator=torch.Generator().manual_seed(0))
    scores[:, 2] += size
    path, probabilities = Chain(iob2_moves(TAGS), crf=False).decode(scores, np.array([1] * 20 + [2980]))
    assert all(map(is_valid, np.split(path, range(1, 21))))
    assert np.isfinite(probabilities).all()
