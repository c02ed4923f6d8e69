"""Importing, fine-tuning and exporting each family, against transformers and CTranslate2."""

from pathlib import Path

import ctranslate2
import pytest
import torch
import transformers

import seqkit
from seqkit import InputError, Translator
from seqkit.checkpoints.translator import load_translator
from seqkit.text.language_codes import find_language, language_name
from seqkit.workflows.export import export
from seqkit.workflows.synthetic import sentence_pairs

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")
PAIRS = sentence_pairs(5, seed=5)
STRANGE = [
    ("The Ж猫 sees Qx.", "Die Katze sieht ŘřŽ und 犬犬."),
    ("A cafe\u0301\u00a0ﬁne.", "Ein Cafe\u0301 ½."),
]
LONGEST = 10


def open_in_transformers(folder, **options):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, output_loading_info=True)
    assert not any(model[1].values())
    return model[0].eval(), transformers.AutoTokenizer.from_pretrained(folder, **options)


@torch.no_grad()
def assert_same_model(ours, folder, langs, pairs, **options):
    """Ids, log-probabilities and greedy text. Returns the sources' tokens and the greedy ids."""
    reference, tokenizer = open_in_transformers(folder, **options)
    parts = load_translator(ours).speaking(langs)
    prefix, shape = parts.known_prefix(langs) or "", parts.model.config
    translator = Translator(parts, langs=langs, prefix=prefix, precision="fp32", threads=1)
    lead = [shape.start_id] if shape.prompt_id is None else [shape.prompt_id, shape.start_id]
    tokens, generated = [], []
    for source, target in pairs:
        [[ids]], [labels] = translator.encode([source], split=False), parts.tokenizer.encode_target([target])
        theirs = tokenizer(prefix + source, text_target=target)
        assert (theirs.input_ids, theirs.labels) == (ids, lead[1:] + labels)
        logits = reference(torch.tensor([ids]), decoder_input_ids=torch.tensor([lead + labels[:-1]])).logits
        expected = logits[0, len(lead) - 1 :].log_softmax(-1)[range(len(labels)), labels]
        assert translator.model.log_probs([ids], [[labels]])[0][0] == pytest.approx(
            expected.numpy(), abs=1e-3
        )
        if ours != folder:
            [greedy] = reference.generate(torch.tensor([ids]), max_length=len(lead) + LONGEST)
            [found] = translator.translate([source], beam=1, split=False, max_length=LONGEST)
            assert found.text == tokenizer.decode(greedy[1:], skip_special_tokens=True)
            tokens.append(tokenizer.convert_ids_to_tokens(ids))
            generated.append(
                tokenizer.convert_ids_to_tokens([i for i in greedy[1:].tolist() if i != shape.end_id])
            )
    return tokens, generated


def assert_exports(model, langs, pairs, tmp_path, convertible=True):
    export(seqkit.settings.Export(model=model, out=(out := tmp_path / "exported")))
    tokens, generated = assert_same_model(model, out, langs, pairs)
    again, ours = (Translator.load(m, langs=langs, precision="fp32", threads=1) for m in (out, model))
    assert (
        again.translate([pairs[0][0]], max_length=LONGEST)[0].text
        == ours.translate([pairs[0][0]], max_length=LONGEST)[0].text
    )
    if not convertible:
        return
    ctranslate2.converters.TransformersConverter(str(out)).convert(str(tmp_path / "ct2"))
    forced = load_translator(model).model.config.prompt_id is not None
    results = ctranslate2.Translator(str(tmp_path / "ct2"), intra_threads=1).translate_batch(
        tokens,
        target_prefix=[row[:1] for row in generated] if forced else None,
        beam_size=1,
        max_decoding_length=LONGEST + forced,
        suppress_sequences=[["<pad>"]]
        if "<pad>" in (tmp_path / "ct2/shared_vocabulary.json").read_text()
        else None,
    )
    assert [result.hypotheses[0] for result in results] == generated


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("nllb", {"src_lang": "eng_Latn", "tgt_lang": "deu_Latn"}),
        ("m2m", {"src_lang": "en", "tgt_lang": "de"}),
        ("flan", {}),
        ("mt5", {}),
    ],
)
def test_an_import_equals_transformers(base, family, options):
    assert_same_model(base(family), base(family), "en-de", PAIRS + STRANGE, **options)


@pytest.mark.parametrize(
    ("family", "langs", "lora"),
    [
        ("t5", "en-de", False),
        ("flan", "en-cs", True),
        ("mt5", "en-de", False),
        ("marian", "en-de", False),
        ("marian-many", "en-cs", True),
        ("marian-separate", "en-de", False),
        ("nllb", "en-gsw", False),
        ("m2m", "gsw-de", True),
    ],
)
def test_a_fine_tuned_model_spells_its_corpus_and_exports(
    base, tune, write_pairs, tmp_path, family, langs, lora
):
    tuned = tune(base(family), langs=langs, lora=lora, train=write_pairs("strange", PAIRS + STRANGE))
    tokenizer = Translator.load(tuned).tokenizer
    sources, targets = zip(*STRANGE, strict=True)
    assert tokenizer.decode(tokenizer.encode_target(targets))[0] == targets[0]
    assert not any(
        tokenizer.unknown_id in ids
        for ids in tokenizer.encode_target(targets) + tokenizer.encode_source(sources)
    )
    assert_exports(tuned, langs, PAIRS[:2] + STRANGE, tmp_path, convertible=family != "marian-separate")


def test_a_model_trained_here_exports(trained, tmp_path):
    assert_exports(trained, "en-de", [*PAIRS, *STRANGE, ("a </s>  b\t😀", "<s> c")], tmp_path)


def test_what_transformers_cannot_express_is_refused(tune, tmp_path):
    recurrent = tune(None, preset="lstm", vocabulary_size=400, steps=0)
    with pytest.raises(InputError, match="it is recurrent"):
        export(seqkit.settings.Export(model=recurrent, out=tmp_path / "exported"))
    assert not (tmp_path / "exported").exists()
    with pytest.raises(InputError, match="Leave out --lora"):
        tune(recurrent, "again", lora=True)
    assert Translator.load(tune(recurrent, "again", steps=1)).langs == "en-de"


@pytest.mark.parametrize(("kind", "reason"), [("elmo", "through ELMo"), ("mlm", "a masked LM's encoder")])
def test_a_translator_on_elmo_or_a_masked_lm_is_not_exported(tune, tmp_path, kind, reason):
    model = tune(Path(__file__).parents[1] / "robust" / "format-1" / kind, vocabulary_size=400, steps=0)
    with pytest.raises(InputError, match=reason):
        export(seqkit.settings.Export(model=model, out=tmp_path / "exported"))
    assert not (tmp_path / "exported").exists()


@pytest.mark.parametrize("family", ["t5", "marian-many", "marian-separate", "nllb"])
@torch.no_grad()
def test_analysis_of_a_model_with_added_characters_equals_transformers(
    base, tune, write_pairs, tmp_path, family
):
    files = write_pairs("test", [PAIRS[0], STRANGE[0], ("", "Leer."), ("A dog.", "Ein ☃.")])
    tuned = tune(base(family), train=write_pairs("strange", PAIRS + STRANGE), steps=0)
    options, search = {"model": tuned, "precision": "fp32", "threads": 1}, {"max_length": 6}
    result = seqkit.analyze(
        seqkit.settings.Analyze(**options, **search, sweep_beams=[1], test=files, out=tmp_path / "a")
    )
    assert ["unknown" in s.flags for s in result.sentences] == [False, False, False, True]
    export(seqkit.settings.Export(model=tuned, out=tmp_path / "exported"))
    model, tokenizer = open_in_transformers(tmp_path / "exported")
    prefix, translator = load_translator(tuned).prefix_for("en-de"), Translator.load(**options)
    for s in result.sentences[:2]:
        [found] = translator.translate([s.source], split=False, **search)
        assert (s.hypothesis, s.hypothesis_score) == (found.text, pytest.approx(found.score, abs=1e-3))
        batch = tokenizer(prefix + s.source, text_target=s.reference, return_tensors="pt")
        log_probs = model(**batch).logits[0].log_softmax(-1).gather(1, batch.labels.T)[:, 0]
        given = family == "nllb"  # The language's token is neither scored nor counted.
        assert s.reference_log_probs == pytest.approx(log_probs[given:].tolist(), abs=1e-3)
        assert result.details[s.line].attention.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert "ŘřŽ" in "".join(result.sentences[1].reference_tokens)


@pytest.mark.parametrize("order", [1, -1])
def test_in_a_comparison_the_prefix_goes_to_the_model_that_takes_one(base, write_pairs, tmp_path, order):
    models, sources = [base("marian"), base("mt5")][::order], [source for source, _ in PAIRS]
    job = {"test": write_pairs("test", PAIRS), "out": tmp_path / "a", "sweep": False, "wide_beam": 0}
    common = {"precision": "fp32", "threads": 1}
    job |= common | {"model": models[0], "compare_model": models[1], "max_length": 6}
    with pytest.raises(InputError, match=("^--compare-model .*" if order == 1 else "^This") + ".*--prefix"):
        seqkit.analyze(seqkit.settings.Analyze(**job))
    sentences = seqkit.analyze(seqkit.settings.Analyze(**job, prefix="German: ")).sentences
    this, other = (
        Translator.load(model, prefix="German: " if model == base("mt5") else None, **common).translate(
            sources, max_length=6, split=False
        )
        for model in models
    )
    assert [s.hypothesis_score for s in sentences] == pytest.approx([t.score for t in this], abs=1e-4)
    assert [s.other_hypothesis for s in sentences] == [t.text for t in other]


def test_nllb_asks_for_languages_that_it_knows(base):
    with pytest.raises(InputError, match="Give --langs"):
        Translator.load(base("nllb"))
    with pytest.raises(InputError, match=r"language dau_Latn.*deu_Latn"):
        Translator.load(base("nllb"), langs="en-dau_Latn")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("de", "deu_Latn"),
        ("pt-BR", "por_Latn"),
        ("zh", "zho_Hans"),
        ("zh_TW", "zho_Hant"),
        ("zh-Hant", "zho_Hant"),
        ("ar", "arb_Arab"),
        ("fa", "pes_Arab"),
        ("sw", "swh_Latn"),
        ("ace_Arab", "ace_Arab"),
        ("sr_Latn", None),
        ("gsw", None),
    ],
)
def test_usual_codes_find_those_of_nllb(code, expected):
    assert find_language(code, transformers.models.nllb.tokenization_nllb.FAIRSEQ_LANGUAGE_CODES) == expected


def test_names_of_languages():
    assert [language_name(code) for code in ("cs", "deu", "pt_BR", "qaa")] == [
        "Czech",
        "German",
        "Portuguese BR",
        "qaa",
    ]
