from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seqkit.text.batching import sorted_batches, token_batches

LENGTHS = st.lists(st.integers(1, 60), max_size=50).map(lambda lengths: np.array(lengths, dtype=np.uint8))


@given(LENGTHS, st.integers(1, 300))
def test_an_epoch_holds_each_example_once_in_full_batches(lengths, budget):
    batches = token_batches(lengths, budget, np.random.default_rng(0))
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or 0 < lengths[batch].sum() <= budget for batch in batches)
    assert all(lengths[batch].sum() + lengths[after[0]] > budget for batch, after in pairwise(batches))


def test_the_order_is_a_function_of_the_generator():
    def epoch(seed):
        return [batch.tolist() for batch in token_batches(np.arange(1, 50), 100, np.random.default_rng(seed))]

    assert epoch(1) == epoch(1) != epoch(2)


@given(LENGTHS, st.integers(1, 300), st.integers(1, 8))
def test_prediction_batches_go_longest_first_within_both_limits(lengths, max_tokens, max_items):
    batches = sorted_batches(lengths, max_tokens, max_items)
    expected = sorted(range(len(lengths)), key=lambda i: -int(lengths[i]))
    assert [i for batch in batches for i in batch] == expected
    assert all(0 < len(batch) <= max_items for batch in batches)
    assert all(len(batch) == 1 or lengths[batch].sum() <= max_tokens for batch in batches)
