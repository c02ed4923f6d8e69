"""Every later release must open the folders in format-1/. Never write them anew.

NAME.json holds the command that trained NAME, on seqkit's own synthetic text, and what it then predicted.
"""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import seqkit
from seqkit.cli.main import COMMANDS

NAMES = sorted(path.stem for path in Path(__file__).with_name("format-1").glob("*.json"))


def assert_close(found, expected):
    """A later release may add fields."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_close(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair)
    else:
        assert found == (pytest.approx(expected, abs=2e-4) if isinstance(expected, float) else expected)


def test_every_kind_has_a_folder(old):
    kinds = {json.loads((old / name / "config.json").read_text())["kind"] for name in NAMES}
    assert kinds == {words.removeprefix("train ") for words in COMMANDS if words.startswith("train ")}


@pytest.mark.parametrize("name", NAMES)
def test_it_predicts_what_it_did(command, old, tmp_path, name):
    moved = shutil.copytree(old / name, tmp_path / "a copy, déplacée", ignore=shutil.ignore_patterns("run"))
    for line, expected in json.loads((old / f"{name}.json").read_bytes())["predictions"].items():
        result = command(
            line, "--model", moved, *([] if line.startswith("vectors") else ["--precision=fp32"])
        )
        assert_close([json.loads(row) for row in result.stdout.splitlines()], expected)


@pytest.mark.parametrize("name", NAMES)
def test_its_command_still_recognises_the_run(command, old, tmp_path, name):
    out = shutil.copytree(old / name, tmp_path / name)
    line = "train " + json.loads((old / f"{name}.json").read_bytes())["train"]
    assert "already holds the finished model" in command(line, "--out", out).stderr
    assert "seed was 1, now 2" in command(line, "--out", out, "--seed", 2).stderr


CALLS = {
    "translator-on-bases": (seqkit.Translator, lambda model, lines: [t.text for t in model.translate(lines)]),
    "gpt": (seqkit.LanguageModel, lambda model, lines: [found.text for found in model.generate(lines)]),
    **dict.fromkeys(
        ["mlm", "elmo", "nnlm", "ngram"],
        (seqkit.LanguageModel, lambda model, lines: model.fill([f"{line} ___" for line in lines])),
    ),
    "word2vec": (seqkit.Embedder, lambda model, lines: model.sentences(lines)),
    "glove": (seqkit.Vectors, lambda model, lines: [model.similar(line.split()[0]) for line in lines]),
    "tagger": (seqkit.Tagger, lambda model, lines: model.tag(lines)),
    **dict.fromkeys(
        ["classifier", "classifier-tfidf"], (seqkit.Classifier, lambda model, lines: model.classify(lines))
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_one_loaded_model_serves_several_threads(old, name):
    kind, call = CALLS[name]
    lines = [line for line in (old / "train.en").read_text().splitlines() if line.startswith("The ")]
    shares = [lines[start : start + 1 + start % 3] for start in range(8)]
    model = kind.load(old / name)
    with ThreadPoolExecutor(4) as pool:  # First, so that what is made on first use is raced for too.
        together = list(pool.map(lambda share: call(model, share), shares))
    np.testing.assert_equal(together, [call(model, share) for share in shares])
