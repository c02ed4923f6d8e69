import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from seqkit import InputError, Translator
from seqkit.checkpoints.translator import load_translator
from seqkit.decoding.beam import SpecialTokens, beam_search
from seqkit.layers.sequences import Sequences
from seqkit.settings import Search
from seqkit.text.lines import read_lines


@pytest.fixture(scope="module")
def translator(trained):
    return Translator.load(trained, precision="fp32")


@pytest.fixture(scope="module")
def lines(corpus):
    return list(read_lines(corpus["valid"][0]))


def texts(translations):
    return [translation.text for translation in translations]


def test_batch_size_order_and_threads_change_nothing(trained, translator, lines):
    expected = texts(translator.translate(lines))
    order = np.random.default_rng(0).permutation(len(lines))
    for size in 1, 7:
        assert texts(translator.translate([lines[i] for i in order], batch_size=size)) == [
            expected[i] for i in order
        ]
    assert texts(Translator.load(trained, precision="fp32", threads=1).translate(lines)) == expected
    with ThreadPoolExecutor(4) as pool:
        assert [texts(result) for result in pool.map(translator.translate, [lines] * 4)] == [expected] * 4


@torch.no_grad()
def test_cached_search_scores_equal_an_uncached_pass(trained, lines):
    parts = load_translator(trained)
    model, config = parts.model, parts.model.config

    def packed(*rows):
        return Sequences.of(rows, torch.device("cpu"))

    sources = parts.tokenizer.encode_source(lines[:6])
    state = model.start(packed(*sources), torch.float32, expected_tokens=1)
    special = SpecialTokens(config.start_id, config.end_id, config.banned_ids)
    for source, ranked in zip(
        sources, beam_search(model.step, state, np.full(6, 40), special, Search(n_best=4)), strict=True
    ):
        for hypothesis in ranked:
            hidden = model(packed(source), packed([config.start_id, *hypothesis.tokens]), torch.float32)
            labels = [*hypothesis.tokens, config.end_id]
            total = model.output(hidden).log_softmax(1)[range(len(labels)), labels].sum()
            assert hypothesis.score == pytest.approx(float(total) / len(labels) ** 0.7, abs=1e-4)


def test_blank_lines_stay_blank_and_in_place(translator, lines):
    first, second = texts(translator.translate(lines[:2]))
    assert texts(translator.translate(["", lines[0], " \t", lines[1], ""])) == ["", first, "", second, ""]
    assert translator.translate([]) == []
    assert texts(translator.translate(lines[0])) == [first]


def test_a_missing_value_is_named(translator):
    with pytest.raises(InputError, match="Line 2 is nan, not text"):
        translator.translate(["A dog.", np.nan])


def test_sentences_are_split_and_rejoined(translator, lines):
    alone = translator.translate(lines[:3])
    [joined] = translator.translate([" ".join(lines[:3])])
    assert joined.text == " ".join(texts(alone))
    assert joined.score == pytest.approx(sum(translation.score for translation in alone), abs=1e-4)
    assert translator.translate([" ".join(lines[:3])], split=False)[0].text != joined.text


@pytest.mark.parametrize("split", [True, False])
def test_every_part_of_an_overlong_sentence_reaches_the_model(translator, monkeypatch, split):
    line, seen, search = " ".join(f"word{i}" for i in range(400)), [], translator.model.search
    monkeypatch.setattr(
        translator.model, "search", lambda sources, options: seen.extend(sources) or search(sources, options)
    )
    assert len(translator.translate([line], beam=1, max_length=3, split=split)) == 1
    assert max(map(len, seen)) <= 256
    assert sorted(" ".join(translator.tokenizer.decode(seen)).split()) == sorted(line.split())


def test_n_best_lists(translator, lines):
    inputs = [*lines[:8], " ".join(lines[:2])]
    for best, several in zip(
        translator.translate(inputs, beam=5), translator.translate(inputs, beam=5, n_best=5), strict=True
    ):
        scores = [candidate.score for candidate in several.n_best]
        assert several.n_best[0] == (several.text, several.score) == (best.text, best.score)
        assert scores == sorted(scores, reverse=True)
        assert len({candidate.text for candidate in several.n_best}) == 5


def test_the_n_best_of_a_line_are_the_best_choices_for_its_sentences(translator, lines):
    alone = [translation.n_best for translation in translator.translate(lines[:5], n_best=3)]
    sums = sorted((sum(c.score for c in choice) for choice in product(*alone)), reverse=True)
    [joined] = translator.translate([" ".join(lines[:5])], n_best=3)
    assert [candidate.score for candidate in joined.n_best] == pytest.approx(sums[:3], abs=1e-4)


def test_length_limits(translator, lines):
    [usual], [short], [long] = (
        translator.translate(lines[:1], **o) for o in ({}, {"max_length": 2}, {"min_length": 100})
    )
    assert (usual.cut, short.cut) == (False, True)
    assert len(short.text) < len(usual.text) < 100 < len(long.text)
    with pytest.raises(InputError, match="--min-length must be below 256"):
        translator.translate(lines, min_length=256)


def test_a_line_break_from_the_model_does_not_split_the_line(trained, lines, monkeypatch):
    parts = load_translator(trained)
    monkeypatch.setattr(parts.tokenizer, "decode", lambda rows: ["a\nb\r\nc"] * len(rows))
    assert texts(Translator(replace(parts, langs=None)).translate(lines[:1])) == ["a b c"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"langs": "de-en"}, "translates en-de, not de-en"),
        ({"precision": "fp8"}, "--precision must be one of"),
        ({"device": "cuda:99"}, "not available"),
        ({"prefix": "x y " * 200}, "too little room"),
    ],
)
def test_bad_options(trained, options, message):
    with pytest.raises(InputError, match=message):
        Translator.load(trained, **options)


def test_a_moved_folder_predicts_without_training_libraries(trained, translator, lines, tmp_path):
    moved = shutil.copytree(trained, tmp_path / "moved model", ignore=shutil.ignore_patterns("run"))
    program = (
        "import sys, seqkit;"
        "print(seqkit.Translator.load(sys.argv[1], precision='fp32').translate([sys.argv[2]])[0].text);"
        "assert not {'lightning', 'wandb', 'transformers'} & set(sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program, moved, lines[0]], encoding="utf-8")
    assert output == translator.translate(lines[:1])[0].text + "\n"
