import numpy as np
import pytest
import torch

from seqkit.decoding.sampling import Sampler
from seqkit.settings import Generation

PROBABILITIES = np.array([0.1, 0.4, 0.05, 0.25, 0.2])


@pytest.mark.parametrize(
    ("options", "banned", "weights"),
    [
        ({"temperature": 1}, -1, PROBABILITIES),
        ({"temperature": 0.5}, -1, PROBABILITIES**2),
        ({"top_k": 2}, -1, [0, 0.4, 0, 0.25, 0]),
        ({"top_k": 2}, 1, [0, 0, 0, 0.25, 0.2]),
        ({"top_k": 99}, 0, [0, 0.4, 0.05, 0.25, 0.2]),
        ({"top_p": 0.7}, -1, [0, 0.4, 0, 0.25, 0.2]),
        ({"top_p": 0.01}, -1, [0, 1, 0, 0, 0]),
        ({"top_k": 3, "top_p": 0.7}, -1, [0, 0.4, 0, 0.25, 0]),
    ],
)
def test_draws_follow_the_filtered_distribution(options, banned, weights):
    rows = np.arange(3000)
    logits = torch.tensor(np.log(PROBABILITIES) + 7).expand(len(rows), -1)
    best, tokens, normalisers = Sampler(Generation(**options), rows)(
        logits, np.full((len(rows), 1), banned), rows, 1
    )
    shares, expected = np.bincount(tokens[:, 0], minlength=5) / len(rows), weights / np.sum(weights)
    assert np.allclose(shares, expected, atol=0.03)
    assert not shares[expected == 0].any()
    assert np.allclose(np.exp(best[:, 0] - normalisers), PROBABILITIES[tokens[:, 0]], atol=1e-5)
