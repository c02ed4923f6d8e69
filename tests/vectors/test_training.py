"""word2vec and GloVe from raw text to a folder."""

import gzip
import json
import os
import subprocess
import sys
from collections import deque
from itertools import pairwise

import numpy as np
import pytest

from seqkit import InputError, Vectors, settings
from seqkit.vectors import epochs

KINDS = [settings.Word2Vec, settings.GloVe]


def log(folder):
    return [json.loads(line) for line in (folder / "run/metrics.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("threads", [1, 8])
@pytest.mark.parametrize("objective", ["negative", "hierarchical", "softmax"])
@pytest.mark.parametrize("mode", ["skipgram", "cbow"])
@pytest.mark.usefixtures("all_threads")
def test_word2vec_learns(train, knows_topics, mode, objective, threads):
    vectors = train(mode=mode, objective=objective, threads=threads)
    assert knows_topics(vectors)
    assert vectors.outputs.shape == (24 - (objective == "hierarchical"), 16)


def test_a_small_corpus_is_learned_on_a_machine_with_many_cores(train, topics, knows_topics):
    lines = topics.read_text(encoding="utf-8").splitlines()[:500]
    assert knows_topics(train(train=[line.rstrip(".").split() for line in lines], threads=64))


@pytest.mark.parametrize("options", [{}, {"symmetric": False, "weighting": "count", "threads": 2}])
def test_glove_learns(train, topics, knows_topics, options):
    # GloVe fits only the pairs that occur, so it needs to see that words of different topics meet rarely.
    lines = [line.rstrip(".").split() for line in topics.read_text(encoding="utf-8").splitlines()]
    mixed = [line + other[:1] for line, other in pairwise(lines)]
    assert knows_topics(train(settings.GloVe, train=mixed, **options))


def test_one_line_of_two_million_tokens_is_trained_on_to_its_end(train, tmp_path):
    (tmp_path / "line.txt").write_text("early words " * 1_000_000 + "late one late two " * 500)
    options = {"train": tmp_path / "line.txt", "mode": "cbow", "window": 1}
    before, after = train(name="before", steps=0, **options), train(epochs=1, **options)
    assert after.distance("late", before["late"]) > np.linalg.norm(before["late"])
    assert after.similar("one")[0].word == "two"


@pytest.mark.usefixtures("all_threads")
def test_loss_is_a_mean_that_neither_scales_with_threads_nor_with_the_run(train, topics, tmp_path):
    for threads in 1, 8:
        train(name=str(threads), threads=threads, epochs=20, subsample=0, valid=topics)
    one, eight = ([entry["train/loss"] for entry in log(tmp_path / name)] for name in "18")
    assert len(one) == 20
    assert 6 * np.log(2) > one[0] > one[-1] > 1  # Six even guesses are where training starts.
    assert eight[-1] == pytest.approx(one[-1], rel=0.05)
    assert log(tmp_path / "1")[-1]["valid/loss"] == pytest.approx(one[-1], rel=0.05)


def test_one_thread_repeats_exactly_in_another_process_which_imports_no_torch(train, topics, tmp_path):
    program = """if True:
        import sys
        from seqkit.cli.main import main
        text, out, pairs = sys.argv[1:]
        for kind in "word2vec", "glove":
            assert main(["train", kind, "--train", text, "--out", out + kind, "--dim=16", "--threads=1"]) == 0
        assert main(["vectors", "similar", "--model", out + kind, "fruita"]) == 0
        assert main(["evaluate", "--model", out + kind, "--test", pairs]) == 0
        assert not {"torch", "lightning", "wandb"} & set(sys.modules)
    """
    (tmp_path / "pairs").write_text("fruita fruitb 9\nfruita metala 1\n")
    command = [sys.executable, "-c", program, topics, tmp_path / "other-", tmp_path / "pairs"]
    subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "12345"}, check=True)
    for kind in KINDS:
        here, there = train(kind, kind.__name__), Vectors.load(tmp_path / f"other-{kind.__name__.lower()}")
        assert here.words == there.words
        assert np.array_equal(here.matrix, there.matrix)
        assert not np.array_equal(here.matrix, train(kind, f"{kind.__name__}-2", seed=2).matrix)


@pytest.mark.parametrize("kind", KINDS)
def test_an_interrupted_run_resumes_to_the_same_vectors(train, tmp_path, monkeypatch, capsys, kind):
    whole, log_epoch = train(kind, "whole", epochs=4), epochs.Run.log

    def interrupt(run, step, metrics):
        if metrics["train/epoch"] == 3:
            raise KeyboardInterrupt
        log_epoch(run, step, metrics)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(epochs.Run, "log", interrupt)
        train(kind, epochs=4)
    with pytest.raises(InputError, match="has not finished"):
        Vectors.load(tmp_path / "model")
    with pytest.raises(InputError, match="window was"):
        train(kind, epochs=4, window=2)
    assert np.array_equal(train(kind, epochs=4).matrix, whole.matrix)
    assert "Resuming after epoch 2" in capsys.readouterr().err
    assert np.array_equal(train(kind, epochs=4, threads=2).matrix, whole.matrix)
    assert [entry["train/epoch"] for entry in log(tmp_path / "model")] == [1, 2, 3, 4]
    assert not list(tmp_path.glob("model/run/checkpoint*"))


@pytest.mark.parametrize("kind", KINDS)
def test_steps_and_minutes_set_the_length(train, tmp_path, kind):
    train(kind, "steps", steps=23)
    assert log(tmp_path / "steps")[-1]["step"] == 23
    initial = train(kind, "initial", steps=0)
    assert np.abs(initial.matrix).max() < 0.13
    assert not np.allclose(train(kind, "timed", minutes=0.01).matrix, initial.matrix)


def test_files_folders_gzip_and_token_lists_give_the_same_vectors(train, topics, tmp_path):
    lines = topics.read_text(encoding="utf-8").splitlines()
    (tmp_path / "texts/deep").mkdir(parents=True)
    (tmp_path / "texts/a.txt").write_bytes("\r\n".join(lines[:700]).encode("utf-8-sig"))
    (tmp_path / "texts/deep/b.gz").write_bytes(gzip.compress("\n".join(lines[700:]).encode()))
    (tmp_path / "texts/.hidden").write_bytes(b"\xff")
    expected = train().matrix
    for _ in range(2):  # The second time, the folder holds the model too.
        assert np.array_equal(train(name="texts/model", train=tmp_path / "texts").matrix, expected)
    tokens = (line.rstrip(".").split() for line in lines)
    assert np.array_equal(train(name="tokens", train=tokens).matrix, expected)


def test_validation_text_inside_the_training_folder_is_not_trained_on(train, topics, tmp_path):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/valid.txt").write_text("fruita fruitb secret\n" * 50)
    options = {"train": tmp_path / "texts", "valid": tmp_path / "texts/../texts/valid.txt"}
    with pytest.raises(InputError, match="no files to read, apart from any in --out or --valid"):
        train(**options)
    (tmp_path / "texts/train.txt").write_bytes(topics.read_bytes())
    assert "secret" not in train(**options)


def test_validation_text_needs_a_known_word(train, tmp_path):
    (tmp_path / "other").write_text("another language\n")
    with pytest.raises(InputError, match=r"No word of .*other is in the vocabulary"):
        train(valid=tmp_path / "other")


def test_token_lists_are_taken_as_they_are(train):
    vectors = train(train=deque([["New York", "isn't", "L.A."], []] * 50), lowercase=True, subsample=0)
    assert vectors.words == ["new york", "isn't", "l.a."]
    assert "New York" in vectors


@pytest.mark.parametrize("sentence", ["not split", ["a", ""], ["a\tb"], ["a\n"], [1], None, iter("ab")])
def test_bad_token_lists_are_refused(train, sentence):
    with pytest.raises(InputError, match="Sentence 2 "):
        train(train=[["a", "b"], sentence])


def test_ngrams_give_unseen_words_a_vector(train):
    vectors = train(ngrams=[3, 5], buckets=50_000, lowercase=True)
    assert "metalz" not in vectors.words
    assert all(word.startswith("metal") for word, _ in vectors.similar("METALZ", 6))
    assert "日本" not in vectors


def test_pieces_are_recorded_and_split_queries(train):
    vectors = train(tokenizer="pieces", vocabulary_size=300, lowercase=True, min_count=1)
    pieces = vectors.splitter.split("Fruita")
    assert "".join(pieces) == "▁fruita"
    assert len(pieces) > 1
    np.testing.assert_allclose(vectors["Fruita"], vectors.embedding_matrix(pieces).matrix.mean(0))


def test_chinese_is_segmented_in_training_and_in_queries(train, shared):
    vectors = train(train=shared / "data/text/samples/zh-gsdsimp.txt.gz", tokenizer="chinese", epochs=1)
    np.testing.assert_allclose(
        vectors.sentence_vectors(["美国的大学。"])[0], vectors[["美国", "的", "大学"]].mean(0)
    )


@pytest.mark.parametrize("kind", ["word2vec", "glove", "nnlm"])
@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "no words in"), (b"\n ... \n", "no words in"), (b"a b c", "--min-count"), (b"a\n\xff", "line 2")],
)
def test_an_unusable_corpus_gets_a_clear_error(run_cli, tmp_path, kind, content, message):
    (tmp_path / "text").write_bytes(content)
    outcome = run_cli("train", kind, "--train", tmp_path / "text", "--out", tmp_path / "model")
    assert outcome.status == 2
    assert message in outcome.stderr
    assert str(tmp_path / "text") in outcome.stderr
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("kind", KINDS)
def test_a_word_list_is_not_a_corpus(train, tmp_path, kind):
    (tmp_path / "list").write_text("a\nb\n" * 10)
    with pytest.raises(InputError, match="near each other"):
        train(kind, train=tmp_path / "list")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("subsample", [1e-3, 0])
def test_a_notice_says_when_subsampling_drops_most_of_a_small_text(train, capsys, subsample):
    train(subsample=subsample, steps=0)
    assert ("leaves only 18% of this small text" in capsys.readouterr().err) == bool(subsample)


def test_divergence_is_an_error(train):
    with pytest.raises(InputError, match="lower --learning-rate"):
        train(learning_rate=10, subsample=0)


def test_wandb_gets_the_loss_of_each_epoch(train, tmp_path, read_wandb):
    train(train=iter([["a", "b"]] * 50), epochs=2, subsample=0, wandb="vectors")
    logged = [row["train/loss"] for row in read_wandb(tmp_path / "model").history]
    assert logged == [entry["train/loss"] for entry in log(tmp_path / "model")]
