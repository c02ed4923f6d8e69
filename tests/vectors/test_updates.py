"""Each kernel's update against autograd on the textbook objective."""

import heapq

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import logsigmoid

from seqkit import settings
from seqkit.kernels.cpu.rows import aligned_zeros, as_table
from seqkit.vectors.glove import GloVeLearner
from seqkit.vectors.word2vec import Word2VecLearner
from seqkit.vectors.word_tables import alias_table, huffman_paths

LINES = ["a b c a d e b", "c a f", "e", "noise noise"]
RATE, WINDOW, NEGATIVES = 0.1, 2, 3


def learner_for(corpus, **options):
    """Nothing is left to chance: every window is whole, and the noise is always the word "noise"."""
    usual = {"dim": 13, "window": WINDOW, "samples": 2 * WINDOW, "negatives": NEGATIVES, "subsample": 0}
    usual |= {"learning_rate": RATE, "threads": 1}
    job = settings.Word2Vec(train="-", out="-", **usual | options)
    learner = Word2VecLearner(corpus, None, job)
    learner._targets.accept[:], learner._targets.alias[:] = 0, corpus.words.index("noise")
    for matrix in learner.state.values():
        matrix[:, : job.dim] = np.random.default_rng(len(matrix)).normal(0, 0.5, (len(matrix), job.dim))
    learner.state["outputs"][:] = learner.state["outputs"][::-1].copy()
    return learner, job


def textbook_loss(hidden, outputs, word, corpus, objective):
    scores = outputs @ hidden
    if objective == "softmax":
        return -scores.log_softmax(0)[word]
    if objective == "negative":
        noise = corpus.words.index("noise")
        return -logsigmoid(scores[word]) - NEGATIVES * (noise != word) * logsigmoid(-scores[noise])
    starts, paths = huffman_paths(corpus.counts)
    return -sum(
        logsigmoid((2 * (edge % 2) - 1) * scores[edge // 2])
        for edge in paths[starts[word] : starts[word + 1]]
    )


@pytest.mark.parametrize("objective", ["negative", "hierarchical", "softmax"])
@pytest.mark.parametrize(
    "options",
    [
        {"mode": "skipgram"},
        {"mode": "cbow", "pooling": "sum"},
        {"mode": "cbow", "pooling": "mean"},
        {"mode": "skipgram", "ngrams": [2, 3], "buckets": 7},
        {"mode": "cbow", "ngrams": [2, 3], "buckets": 7},
        {"mode": "skipgram", "dim": 40},
    ],
    ids=str,
)
def test_word2vec_takes_one_sgd_step_for_each_window(corpus_of, objective, options):
    corpus = corpus_of("\n".join(LINES))
    learner, job = learner_for(corpus, objective=objective, **options)
    inputs, outputs = (
        torch.tensor(matrix, dtype=torch.float64, requires_grad=True) for matrix in learner.state.values()
    )

    def vector(word):
        extra = learner._ngrams.rows(word) if job.ngrams else []
        rows = [corpus.words.index(word), *(len(corpus.words) + row for row in extra)]
        return inputs[rows].sum(0) / len(rows) ** 0.5

    losses = []
    for words in map(str.split, LINES):
        for centre, word in enumerate(words if len(words) > 1 else []):
            context = words[max(0, centre - WINDOW) : centre] + words[centre + 1 : centre + 1 + WINDOW]
            hidden, input_rate = torch.stack([vector(other) for other in context]), RATE
            if job.mode == "cbow" and job.pooling == "sum":
                hidden = hidden.sum(0, keepdim=True)
            elif job.mode == "cbow":
                hidden, input_rate = hidden.mean(0, keepdim=True), RATE * len(context)
            terms = [
                textbook_loss(row, outputs, corpus.words.index(word), corpus, objective) for row in hidden
            ]
            gradients = torch.autograd.grad(sum(terms), [inputs, outputs])
            inputs.data -= input_rate * gradients[0]
            outputs.data -= RATE * gradients[1]
            losses += [term.item() for term in terms]

    step = learner.learn(corpus.spans, 0.0, np.uint64(1))
    assert (step.loss, step.terms) == (pytest.approx(sum(losses), rel=1e-5), len(losses))
    for matrix, expected in zip(learner.state.values(), (inputs, outputs), strict=True):
        np.testing.assert_allclose(matrix, expected.detach(), atol=1e-5)


@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
@pytest.mark.usefixtures("all_threads")
def test_a_threads_copies_of_busy_rows_pass_on_their_share(corpus_of, objective):
    corpus = corpus_of("\n".join(LINES))
    changes = []
    for threads in 1, 4:
        learner, _ = learner_for(corpus, objective=objective, threads=threads)
        before = learner.state["outputs"].copy()
        learner.learn(corpus.spans, 0.0, np.uint64(1))
        changes.append(learner.state["outputs"] - before)
    assert np.abs(changes[0]).max() > 0.1
    np.testing.assert_allclose(changes[1], changes[0] / 4, atol=1e-6)


def test_glove_takes_one_adagrad_step_for_each_record(corpus_of):
    corpus = corpus_of("\n".join(LINES))
    job = settings.GloVe(train="-", out="-", dim=13, window=3, x_max=1.2, learning_rate=0.5)
    learner, words = GloVeLearner(corpus, job), len(corpus.words)
    table, biases = learner.state.values()
    table[0::2, :13] = np.random.default_rng(0).normal(0, 0.5, (2 * words, 13))
    vectors, offsets = (
        torch.tensor(part, dtype=torch.float64, requires_grad=True) for part in (table[0::2], biases[:, 0])
    )
    optimizers = [
        torch.optim.Adagrad([vectors], lr=1, initial_accumulator_value=job.learning_rate**-2),
        torch.optim.Adagrad([offsets], lr=1, initial_accumulator_value=1),
    ]
    [tile], total = learner.batches(np.random.default_rng(0)), 0.0
    for word, context, count in learner._counts.records.read(*tile).tolist():
        guess = vectors[word] @ vectors[words + context] + offsets[word] + offsets[words + context]
        loss = min(1, (count / job.x_max) ** 0.75) * (guess - np.log(count)) ** 2 / 2
        loss.backward()
        total += loss.item()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()

    assert learner.learn(tile, 0.0, np.uint64(0)).loss == pytest.approx(total, rel=1e-5)
    np.testing.assert_allclose(table[0::2], vectors.detach(), atol=1e-5)
    np.testing.assert_allclose(biases[:, 0], offsets.detach(), atol=1e-5)
    mean = (vectors[:words] + vectors[words:]).detach()[:, :13] / 2
    np.testing.assert_allclose(learner.vectors(None).matrix, mean, atol=1e-5)


@pytest.mark.parametrize(("options", "mean_terms"), [({}, 6), ({"samples": 3}, 3), ({"samples": 99}, 10)])
def test_windows_have_a_random_reach_or_a_fixed_number_of_samples(corpus_of, options, mean_terms):
    corpus = corpus_of("a b c d " * 5000)
    job = settings.Word2Vec(train="-", out="-", dim=16, window=5, subsample=0, **options)
    step = Word2VecLearner(corpus, None, job).learn(corpus.spans, 0.0, np.uint64(1))
    assert step.terms / 20_000 == pytest.approx(mean_terms, rel=0.02)


def test_subsampling_keeps_the_share_that_word2vec_does(corpus_of):
    corpus = corpus_of("a b c d " * 20_000)
    job = settings.Word2Vec(train="-", out="-", dim=16, mode="cbow", subsample=0.01)
    step = Word2VecLearner(corpus, None, job).learn(corpus.spans, 0.0, np.uint64(1))
    assert step.terms / 80_000 == pytest.approx((0.01 / 0.25) ** 0.5 + 0.01 / 0.25, rel=0.02)


@pytest.mark.parametrize("exponent", [0, 0.75, 1])
def test_noise_is_drawn_by_count_to_the_exponent(corpus_of, exponent):
    corpus = corpus_of("x y\n" * 4000 + "a\n" * 4000 + "b\n" * 1000 + "c\n" * 250)
    options = {"dim": 16, "subsample": 0, "threads": 1, "learning_rate": 1e-8, "negatives": 20}
    learner = Word2VecLearner(
        corpus, None, settings.Word2Vec(train="-", out="-", noise_exponent=exponent, **options)
    )
    learner.inputs[:] = 1
    learner.learn(corpus.spans, 0.0, np.uint64(1))
    # a, b and c are alone on their lines, so their output rows move only as noise, by rate / 2 a draw.
    draws = learner.outputs[2:, 0] / -0.5e-8
    shares = corpus.counts**exponent / (corpus.counts**exponent).sum()
    np.testing.assert_allclose(draws, 8000 * 20 * shares[2:], rtol=0.05)


COUNTS = st.lists(st.integers(1, 10**6), min_size=2, max_size=60).map(
    lambda counts: np.array(sorted(counts)[::-1])
)


@given(COUNTS)
def test_alias_table_gives_each_word_its_exact_chance(counts):
    accept, alias = alias_table(counts)
    chances = (accept + np.bincount(alias, 1 - accept, len(counts))) / len(counts)
    np.testing.assert_allclose(chances, counts / counts.sum(), atol=1e-6)


@given(COUNTS)
def test_huffman_paths_are_an_optimal_code_whose_probabilities_sum_to_one(counts):
    starts, paths = huffman_paths(counts)
    heap, least = sorted(counts.tolist()), 0
    while len(heap) > 1:
        least += (merged := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, merged)
    assert np.diff(starts) @ counts == least
    turns = np.random.default_rng(0).random(len(counts) - 1)[paths // 2]
    assert np.multiply.reduceat(np.where(paths % 2, turns, 1 - turns), starts[:-1]).sum() == pytest.approx(1)


@pytest.mark.parametrize(("dim", "width"), [(1, 16), (16, 16), (100, 112)])
def test_rows_fill_whole_cache_lines(dim, width):
    matrix = aligned_zeros(5, dim)
    assert (matrix.shape, matrix.ctypes.data % 64) == ((5, width), 0)
    assert np.shares_memory(as_table(matrix), matrix)
