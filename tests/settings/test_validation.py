import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest

from seqkit import InputError, settings
from seqkit.settings.base import options
from seqkit.settings.help import field_help
from seqkit.settings.languages import split_langs

CLASSES = [getattr(settings, name) for name in settings.__all__]


def translator(**changes):
    return settings.Translator(**{"train": ["a.en", "a.de"], "out": "model", **changes})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"epochs": 0}, "--epochs must be a whole number from 1"),
        ({"steps": 2.5}, "--steps must be a whole number"),
        ({"steps": True}, "--steps must be a whole number"),
        ({"seed": None}, "--seed"),
        ({"minutes": math.nan}, "--minutes"),
        ({"learning_rate": math.inf}, "--learning-rate"),
        ({"learning_rate": "1e-3"}, "--learning-rate must be a number"),
        ({"dropout": 1}, "--dropout"),
        ({"epochs": 1, "steps": 0}, "--epochs and --steps"),
        ({"train": []}, "--train needs"),
        ({"out": ""}, "--out must be a path"),
        ({"preset": "huge"}, "one of auto, tiny, small, base, big"),
        ({"device": "gpu"}, "--device must be auto, cpu"),
        ({"encoding": "klingon"}, "--encoding"),
        ({"encoding": "hex"}, "--encoding"),
        ({"langs": "german"}, "--langs"),
        ({"columns": ["en"]}, "--columns"),
        ({"wandb_artifact": True}, "--wandb-artifact has no effect without --wandb"),
        ({"wandb": "team/project"}, "--wandb-entity"),
        ({"wandb": "project", "wandb_tags": ["x" * 65]}, "--wandb-tags"),
    ],
)
def test_bad_training_settings_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        translator(**changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"beam": 1025}, "from 1 to 1,024"),
        ({"n_best": 5}, "needs --beam 5"),
        ({"min_length": 9, "max_length": 8}, "--min-length 9 is above"),
        ({"alpha": -0.1}, "--alpha"),
        ({"split": "no"}, "true or false"),
    ],
)
def test_bad_search_settings_are_refused_wherever_they_are_inherited(changes, message):
    for kind, needed in [
        (settings.Search, {}),
        (settings.Translate, {"model": "m"}),
        (settings.Evaluate, {"model": "m", "test": ["t"]}),
    ]:
        with pytest.raises(InputError, match=message):
            kind(**needed, **changes)


def test_values_take_one_form():
    made = translator(train="pairs.tsv", valid=(Path("a"), "~/b"), steps=np.int64(0), dropout=0)
    assert made.train == ["pairs.tsv"]
    assert made.valid == [Path("a"), str(Path.home() / "b")]
    assert (type(made.steps), type(made.dropout)) == (int, float)
    assert dataclasses.replace(made) == made


def test_a_relative_model_path_keeps_its_dot():
    assert settings.Translate(model="./team/model").model == "./team/model"


def test_identity_holds_only_what_decides_the_result():
    moved = translator(
        train=["b.tsv"],
        valid=["v.tsv"],
        out="other",
        threads=3,
        devices=2,
        device="cpu",
        micro_batch_tokens=9,
    )
    logged = translator(wandb="p", wandb_entity="e", wandb_name="n", wandb_tags=["t"], wandb_artifact=True)
    assert moved.identity() == logged.identity() == translator().identity()
    for change in ({"seed": 2}, {"steps": 5}, {"batch_tokens": 9}, {"precision": "fp32"}, {"langs": "en-de"}):
        assert translator(**change).identity() == translator().identity() | change != translator().identity()


@pytest.mark.parametrize("kind", CLASSES)
def test_every_field_has_help_and_every_number_has_limits(kind):
    assert field_help(kind).keys() == options(kind).keys()
    assert all(option.limits for option in options(kind).values() if option.type in (int, float))


@pytest.mark.parametrize(
    ("source", "target"),
    [("en", "de"), ("no", "en"), ("en", "zh_CN"), ("en", "pt-BR"), ("zh-Hans", "en"), ("eng_Latn", "es-419")],
)
def test_language_pairs(source, target):
    assert split_langs(f"{source}-{target}") == (source, target)


@pytest.mark.parametrize("langs", ["", "en", "en-", "en_de", "en-de-fr", "en-pt-br", "en-US", "en-de\n"])
def test_unclear_language_pairs_are_refused(langs):
    with pytest.raises(InputError, match="SOURCE-TARGET"):
        split_langs(langs)
