"""Trained taggers and classifiers as --base, and what `--tune head` leaves alone."""

import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

import seqkit
from seqkit import InputError, Tagger, Vectors, settings
from seqkit.checkpoints.tagger import load_tagger
from seqkit.folder.model import read_config
from seqkit.training import monitor, supervised


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_a_table_of_words_learns_those_of_the_new_data(classed, write_records, tmp_path):
    seqkit.train(settings.Classifier(train=[classed], head="linear", out=tmp_path / "old", steps=1))
    data = write_records([{"text": "zebra", "label": "animal"}, {"text": "quartz", "label": "mineral"}] * 4)
    new = seqkit.train(
        settings.Classifier(train=[data], base=[tmp_path / "old"], out=tmp_path / "new", steps=30)
    )
    assert [found.label for found in new.classify(["zebra", "quartz"])] == ["animal", "mineral"]


@pytest.mark.parametrize(("base", "options"), [("mlm", {"tune": "head"}), ("one-hot", {"head": "rnn"})])
def test_a_classifier_as_base_starts_with_its_own_predictions(
    base, options, own_bases, classed, write_records, unseen, tmp_path
):
    old = seqkit.train(
        settings.Classifier(train=[classed], base=[own_bases[base]], out=tmp_path / "old", steps=2, **options)
    )
    data = write_records([{"text": "a zebra", "label": "NA"}, {"text": "the quartz", "label": "place"}] * 2)
    new = seqkit.train(
        settings.Classifier(train=[data], base=[tmp_path / "old"], out=tmp_path / "new", steps=0)
    )
    texts = ["a zebra", *unseen[:4]]
    assert new.probabilities(texts) == pytest.approx(old.probabilities(texts), abs=1e-6)


def test_a_tagger_as_base_keeps_its_head_and_can_be_frozen(tagged, tmp_path):
    old, new, common = tmp_path / "old", tmp_path / "new", {"train": [tagged], "steps": 2}
    seqkit.train(settings.Tagger(**common, out=old, head="linear", crf="on"))
    seqkit.train(settings.Tagger(**common, out=new, base=[old], tune="head"))
    before, after = weights(old), weights(new)
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"output.weight", "output.bias", "chain.moves"}
    with pytest.raises(InputError, match="--spelling off cannot change"):
        seqkit.train(settings.Tagger(**common, out=tmp_path / "other", base=[old], spelling="off"))


def test_a_hub_tagger_of_the_io_scheme_lends_its_tag_to_both_roles(random_hub_model, tagged, tmp_path):
    labels = {0: "O", 1: "I-PLACE"}
    base = random_hub_model("bert", transformers.AutoModelForTokenClassification, id2label=labels)
    seqkit.train(settings.Tagger(train=[tagged], base=[base], out=tmp_path, steps=0))
    model = load_tagger(tmp_path)
    for tag in "B-PLACE", "I-PLACE":
        assert torch.equal(
            model.output.weight[model.config.tags.index(tag)], weights(base)["classifier.weight"][1]
        )


def test_a_taggers_transformer_is_fine_tuned_on_pairs(own_bases, tagged, write_records, tmp_path):
    seqkit.train(settings.Tagger(train=[tagged], base=[own_bases["mlm"]], out=tmp_path / "ner", steps=0))
    data = write_records({"text": "a dog", "text_pair": text, "label": text} for text in ["cat", "hat"] * 2)
    job = settings.Classifier(train=[data], base=[tmp_path / "ner"], out=tmp_path / "model", steps=1)
    assert seqkit.train(job).pairs
    assert read_config(job.out)["head"] == "linear"


@pytest.mark.parametrize("entries", [{"problem_type": "multi_label_classification"}, {"num_labels": 1}])
def test_a_hub_model_that_chooses_no_single_label_lends_its_body(
    entries, random_hub_model, classed, tmp_path
):
    base = random_hub_model("bert", transformers.AutoModelForSequenceClassification, **entries)
    job = settings.Classifier(train=[classed], base=[base], out=tmp_path, steps=0)
    assert seqkit.train(job).labels == ["NA", "place"]


def test_bases_that_cannot_serve_are_refused(classed, tagged, tmp_path):
    seqkit.train(settings.Classifier(train=[classed], out=tmp_path / "tfidf"))
    Vectors(["собака", "кошка"], np.eye(2)).save(tmp_path / "ru.txt")
    for base, reason in (
        ("tfidf", "Only a neural one can be a base"),
        ("ru.txt", "none of the training words"),
    ):
        with pytest.raises(InputError, match=reason):
            seqkit.train(settings.Tagger(train=[tagged], base=[tmp_path / base], out=tmp_path / "m", steps=0))


def test_a_frozen_base_trains_the_same_head_whether_or_not_its_states_are_kept(
    own_bases, tagged, tmp_path, monkeypatch
):
    common = {
        "train": [tagged],
        "base": [own_bases["mlm"]],
        "tune": "head",
        "head": "linear",
        "precision": "fp32",
    }
    seqkit.train(settings.Tagger(**common, out=tmp_path / "kept", steps=3))
    monkeypatch.setattr(supervised, "_KEPT_BYTES", 0)
    seqkit.train(settings.Tagger(**common, out=tmp_path / "anew", steps=3))
    torch.testing.assert_close(weights(tmp_path / "kept"), weights(tmp_path / "anew"), atol=1e-4, rtol=0)


def test_the_clock_of_minutes_starts_after_the_frozen_base_has_read(own_bases, tagged, tmp_path, monkeypatch):
    events, clock, keep = [], monitor.Clock, supervised.SupervisedObjective.keep_frozen_states
    monkeypatch.setattr(monitor, "Clock", lambda *given: events.append("clock") or clock(*given))
    monkeypatch.setattr(
        supervised.SupervisedObjective,
        "keep_frozen_states",
        lambda *given: events.append("read") or keep(*given),
    )
    seqkit.train(settings.Tagger(train=[tagged], base=[own_bases["elmo"]], out=tmp_path, minutes=0.001))
    assert events == ["read", "clock"]


def test_the_vectors_of_a_run_that_was_killed_while_saving_are_not_taken_over(tagged, tmp_path):
    out = tmp_path / "model"
    for name, matrix in ("first.txt", np.eye(2)), ("second.txt", 1 - np.eye(2)):
        Vectors(["the", "dog"], matrix).save(tmp_path / name)
        seqkit.train(settings.Tagger(train=[tagged], base=[tmp_path / name], out=out, steps=0))
        saved = shutil.copytree(out, tmp_path / "copy", dirs_exist_ok=True)
        (out / "config.json").unlink()
    assert Tagger.load(saved).labels
    assert Vectors.load(saved / "base-1" / "vectors")["the"].tolist() == [0, 1]
