"""Odd text, unusable files and damaged folders."""

import json
import shutil
import unicodedata

import pytest

import seqkit
from seqkit import Classifier, InputError, Tagger, settings
from seqkit.models.tagger import TaggerModel
from seqkit.tasks import tagger as tagging


@pytest.fixture(scope="module")
def folders(own_bases, classed, write_records, tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    data = write_records(
        [{"text": "we saw Zürich", "label": [[7, 13, "LOC"]]}, {"text": "we saw rain", "label": []}] * 4
    )
    bases = [own_bases["mlm"]]
    seqkit.train(
        settings.Tagger(train=[data], out=root / "words", head="linear", steps=60, learning_rate=0.02)
    )
    seqkit.train(settings.Tagger(train=[data], base=bases, out=root / "tagger", steps=0))
    seqkit.train(settings.Classifier(train=[classed], base=bases, out=root / "classifier", steps=1))
    return root


def test_decomposed_accents_read_as_composed_ones(folders):
    texts = [unicodedata.normalize(form, "we saw Zürich") for form in ("NFC", "NFD")]
    [composed], [decomposed] = Tagger.load(folders / "words", precision="fp32").tag(texts)
    assert (composed.end, decomposed.end) == (13, 14)
    assert decomposed.score == pytest.approx(composed.score, abs=1e-6)


def test_half_of_a_surrogate_pair_is_read_as_an_unknown_character(folders):
    cut, mended = (f"we {half} ran. Then we saw Zürich" for half in ("\ud83d", "\ufffd"))
    for name in "words", "tagger":
        tagger = Tagger.load(folders / name)
        assert tagger.tag(cut) == tagger.tag(mended)
        assert tagger.tag_words([[cut.split()]]) == tagger.tag_words([[mended.split()]])
    classifier = Classifier.load(folders / "classifier")
    assert classifier.classify(cut) == classifier.classify(mended)


def test_a_huge_sentence_is_read_a_window_at_a_time(folders, monkeypatch):
    tagger, text = Tagger.load(folders / "words", precision="fp32"), "we saw Zürich we saw rain " * 200
    [whole], sizes, forward = tagger.tag(text), [], TaggerModel.forward
    monkeypatch.setattr(tagging, "_WORDS_AT_ONCE", 700)
    monkeypatch.setattr(
        TaggerModel,
        "forward",
        lambda model, batch, dtype: sizes.append(len(batch[0])) or forward(model, batch, dtype),
    )
    [found] = tagger.tag(text)
    assert [entity.start for entity in found] == [entity.start for entity in whole]
    assert (len(found), max(sizes)) == (200, 700)


def test_files_that_cannot_teach_or_validate_a_tagger_are_named(tagged, write_records, tmp_path):
    empty = write_records([{"text": "a b", "label": []}])
    with pytest.raises(InputError, match=f"{empty} marks no entity"):
        seqkit.train(settings.Tagger(train=[tagged], valid=[empty], out=tmp_path, steps=0))
    lemmas = write_records({"tokens": ["a"], "tags": [f"B-w{number}"]} for number in range(2048))
    with pytest.raises(InputError, match="2,048 different labels"):
        seqkit.train(settings.Tagger(train=[lemmas], out=tmp_path, steps=0))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("classifier", lambda config: config["pooling"].update(token="middle")),
        ("classifier", lambda config: config["pooling"].update(dense="save")),
        ("classifier", lambda config: config["pooling"].update(separators=10**10)),
        ("classifier", lambda config: config.update(labels=["a"] * 100_000)),
        ("tagger", lambda config: config["model"].update(context="128")),
        ("tagger", lambda config: config["encoders"][0].update(last_layers=0)),
        ("tagger", lambda config: config["encoders"][0].update(last_layers=float("inf"))),
        ("words", lambda config: config.update(encoders=config["encoders"][1:] * 50_000)),
    ],
)
def test_a_damaged_config_is_refused_on_opening(name, damage, folders, tmp_path):
    path = shutil.copytree(folders / name, tmp_path / name) / "config.json"
    config = json.loads(path.read_text())
    damage(config)
    path.write_text(json.dumps(config))
    with pytest.raises(InputError, match=r"config\.json"):
        (Classifier if name == "classifier" else Tagger).load(path.parent)


def test_missing_weights_are_named(folders, tmp_path):
    folder = shutil.copytree(
        folders / "words", tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors")
    )
    with pytest.raises(InputError, match="has no weights"):
        Tagger.load(folder)
