"""Marian on randomly initialised checkpoints, and what every importer does with a damaged folder."""

import json
import shutil

import pytest
import safetensors.torch
import torch
import transformers

from seqkit import InputError, Translator
from seqkit.checkpoints.translator import load_translator
from seqkit.workflows.synthetic import sentence_pairs

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")
SOURCES, TARGETS = map(list, zip(*sentence_pairs(60, seed=0), strict=True))


@pytest.fixture
def build(tmp_path, save_marian):
    def make(separate=False, languages=(), **options):
        tokenizer = save_marian(tmp_path, SOURCES, TARGETS, separate, languages)
        size = len(tokenizer.target_encoder if separate else tokenizer.encoder)
        shape = {"layers": 2, "attention_heads": 2, "ffn_dim": 48}
        config = transformers.MarianConfig(
            **{f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in shape.items()},
            **{"activation_function": "swish", "scale_embedding": True} | options,
            d_model=32,
            vocab_size=len(tokenizer.encoder),
            decoder_vocab_size=size,
            share_encoder_decoder_embeddings=not separate,
            pad_token_id=min(size, len(tokenizer.encoder)) - 1,
            decoder_start_token_id=size - 1,
            max_position_embeddings=128,
        )
        torch.manual_seed(0)
        model = transformers.MarianMTModel(config).eval()
        with torch.no_grad():
            for name, tensor in [*model.named_parameters(), ("bias", model.final_logits_bias)]:
                if "embed_positions" not in name:
                    tensor += 0.2 * torch.randn_like(tensor)
        model.save_pretrained(tmp_path)
        return model, tokenizer

    return make


@pytest.mark.parametrize(
    "options", [{}, {"separate": True}, {"activation_function": "gelu", "scale_embedding": False}]
)
def test_logits_equal_transformers(build, tmp_path, logit_gap, options):
    reference, _ = build(**options)
    assert logit_gap(load_translator(tmp_path), reference, SOURCES[:5], TARGETS[:5]) < 1e-4


def test_a_bin_file_with_every_tied_copy_loads(build, tmp_path, logit_gap):
    reference, _ = build()
    (tmp_path / "model.safetensors").unlink()
    torch.save(reference.state_dict(), tmp_path / "pytorch_model.bin")
    assert logit_gap(load_translator(tmp_path), reference, SOURCES[:2], TARGETS[:2]) < 1e-4


def test_greedy_text_equals_transformers(build, tmp_path):
    reference, tokenizer = build(languages=[">>fr<<", ">>de<<"])
    batch = tokenizer([f">>de<< {line}" for line in SOURCES[:8]], padding=True, return_tensors="pt")
    options = {"max_new_tokens": 13, "min_new_tokens": 1, "bad_words_ids": [[reference.config.pad_token_id]]}
    expected = tokenizer.batch_decode(reference.generate(**batch, **options), skip_special_tokens=True)
    translator = Translator.load(tmp_path, langs="en-de", precision="fp32")
    assert [t.text for t in translator.translate(SOURCES[:8], beam=1, max_length=12)] == expected
    with pytest.raises(InputError, match="SOURCE-de, SOURCE-fr"):
        Translator.load(tmp_path)


@pytest.mark.parametrize("options", [{"prefix": ""}, {"langs": "en-de"}])
def test_a_lines_own_language_token_serves_all_its_sentences(build, tmp_path, options):
    build(languages=[">>fr<<", ">>de<<"])
    line = " ".join(SOURCES[:3])
    french, other = (Translator.load(tmp_path, precision="fp32", **o) for o in ({"langs": "en-fr"}, options))
    [expected] = french.translate([line], max_length=8)
    own, blank = other.translate([f">>fr<< {line}", ">>fr<<"], max_length=8)
    assert (own.text, own.score, blank.text) == (expected.text, pytest.approx(expected.score, abs=1e-4), "")


def test_a_pair_whose_target_has_variants_takes_one_from_langs(build, tmp_path):
    build(languages=[">>por<<", ">>pob<<"])
    (tmp_path / "tokenizer_config.json").write_text('{"source_lang": "en", "target_lang": "pt"}')
    with pytest.raises(InputError, match="SOURCE-pob"):
        Translator.load(tmp_path)
    assert Translator.load(tmp_path, langs="en-pob").langs == "en-pob"


class Intruder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_bin_file_never_runs_code(build, tmp_path):
    build()
    (tmp_path / "model.safetensors").unlink()
    torch.save({"weight": Intruder(tmp_path / "ran")}, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="more than tensors"):
        load_translator(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "bert"}, "'bert' model"),
        ({"encoder_layers": 1}, r"model\.encoder\.layers\.1\..* has no place"),
        ({"encoder_layers": 3}, r"model\.encoder\.layers\.2\..* is missing"),
        ({"decoder_ffn_dim": 64}, r"\(48, 32\), not \(64, 32\)"),
        ({"encoder_layers": 10**9}, "1 to 256 layers"),
        ({"d_model": None}, "config.json is damaged"),
        ({"activation_function": "mish"}, "'mish' is not supported"),
    ],
)
def test_a_config_that_does_not_fit_is_refused(build, tmp_path, change, message):
    build()
    path = tmp_path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        load_translator(tmp_path)


def test_damaged_weights_are_refused(trained, tmp_path):
    path = shutil.copytree(trained, tmp_path / "copy") / "model.safetensors"
    tensors = safetensors.torch.load(path.read_bytes())
    tensors["source_embedding"][3, 3] = torch.nan
    safetensors.torch.save_file(tensors, path)
    with pytest.raises(InputError, match="not finite"):
        load_translator(path.parent)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        load_translator(path.parent)
    path.unlink()
    with pytest.raises(InputError, match="has no weights"):
        load_translator(path.parent)
