import json
import shutil

import pytest
import torch
import transformers

from seqkit import InputError, Translator
from seqkit.checkpoints.translator import load_translator
from seqkit.text.lines import read_lines

PREFIX = "translate English to German: "


@pytest.fixture(scope="module")
def folder(hub_model):
    return hub_model("google-t5/t5-small")


@pytest.fixture(scope="module")
def reference(folder):
    return transformers.T5ForConditionalGeneration.from_pretrained(folder).eval()


@pytest.fixture(scope="module")
def translator(folder):
    return Translator.load(folder, langs="en-de", precision="fp32")


@pytest.fixture(scope="module")
def captions(shared):
    return [
        list(read_lines(shared / f"data/translation/multi30k/val.{side}.gz"))[:24] for side in ("en", "de")
    ]


def test_logits_equal_transformers(folder, reference, captions, logit_gap):
    sources, targets = ([*side[:6], " ".join(side[6:18])] for side in captions)
    assert logit_gap(load_translator(folder), reference, [PREFIX + s for s in sources], targets) < 1e-4


def test_flan_t5_equals_transformers(hub_model, captions, logit_gap):
    folder = hub_model("google/flan-t5-small")
    reference = transformers.T5ForConditionalGeneration.from_pretrained(folder).eval()
    parts, sources = load_translator(folder), [PREFIX + line for line in captions[0][:3]]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    assert parts.tokenizer.encode_source(sources) == tokenizer(sources).input_ids
    assert logit_gap(parts, reference, sources, captions[1][:3]) < 1e-3


def test_greedy_text_equals_transformers(folder, reference, translator, captions):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    batch = tokenizer([PREFIX + line for line in captions[0]], padding=True, return_tensors="pt")
    expected = tokenizer.batch_decode(
        reference.generate(**batch, max_new_tokens=100), skip_special_tokens=True
    )
    assert [t.text for t in translator.translate(captions[0], beam=1, split=False)] == expected


def test_batch_size_and_order_change_nothing(translator, captions):
    lines = captions[0][:12]
    expected = [t.text for t in translator.translate(lines)]
    for size in 1, 7:
        assert [t.text for t in translator.translate(lines[::-1], batch_size=size)] == expected[::-1]


@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_lower_precisions_translate(folder, precision):
    [result] = Translator.load(folder, langs="en-de", precision=precision).translate(
        ["The house is wonderful."]
    )
    assert result.text == "Das Haus ist wunderbar."


@pytest.mark.parametrize("langs", [None, "de-en"])
def test_a_missing_or_unknown_pair_lists_the_known_ones(folder, langs):
    with pytest.raises(InputError, match="en-de, en-fr, en-ro"):
        Translator.load(folder, langs=langs)


@pytest.mark.parametrize("projection", ["relu", "gated-gelu"])
def test_other_shapes_as_transformers_saves_them(folder, tmp_path, logit_gap, projection):
    torch.manual_seed(0)
    shape = {"d_model": 24, "d_kv": 10, "num_heads": 3, "d_ff": 40, "num_layers": 2, "num_decoder_layers": 1}
    config = transformers.T5Config(
        **shape, feed_forward_proj=projection, tie_word_embeddings=projection == "relu"
    )
    reference = transformers.T5ForConditionalGeneration(config).eval()
    if projection != "relu":
        reference.lm_head.weight = torch.nn.Parameter(torch.randn_like(reference.lm_head.weight))
    reference.save_pretrained(tmp_path, max_shard_size="2MB")
    shutil.copy(folder / "tokenizer.json", tmp_path)
    assert (
        logit_gap(load_translator(tmp_path), reference, ["A dog runs.", "No."], ["Ein Hund.", "Nein."]) < 1e-4
    )
    assert "task_specific_params" not in json.loads((tmp_path / "config.json").read_text())
    with pytest.raises(InputError, match="Give --prefix"):
        Translator.load(tmp_path, langs="en-de")
