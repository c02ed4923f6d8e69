"""Synthetic labelled files, and tiny bases of each kind."""

import json

import pytest
import torch
import transformers

import seqkit
from seqkit import settings
from seqkit.workflows.synthetic import entities, sentence_pairs

SENTENCES = [english for english, _ in sentence_pairs(460, seed=5)]
TOKENIZERS = {
    "bert": "google-bert/bert-base-cased",
    "distilbert": "distilbert/distilbert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
    "gpt2": "openai-community/gpt2",
}


@pytest.fixture(scope="session")
def unseen():
    return SENTENCES[400:]


@pytest.fixture(scope="session")
def write_records(tmp_path_factory):
    def write(records):
        path = tmp_path_factory.mktemp("records") / "data.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def tagged(write_records):
    return write_records({"text": text, "label": entities(text)} for text in SENTENCES[:400])


@pytest.fixture(scope="session")
def class_of():
    return lambda text: "place" if "PLACE" in [label for *_, label in entities(text)] else "NA"


@pytest.fixture(scope="session")
def classed(write_records, class_of):
    return write_records({"text": text, "label": class_of(text)} for text in SENTENCES[:400])


@pytest.fixture(scope="session")
def own_bases(tmp_path_factory):
    """Folders of barely trained models."""
    folder = tmp_path_factory.mktemp("bases")
    (text := folder / "text").write_text("\n".join(SENTENCES[:400]))
    common = {"train": [text], "threads": 1}
    seqkit.train(settings.Word2Vec(**common, out=folder / "vectors", dim=16, min_count=1))
    seqkit.train(settings.ELMo(**common, out=folder / "elmo", steps=0))
    seqkit.train(settings.MLM(**common, out=folder / "mlm", steps=0, vocabulary_size=600))
    seqkit.train(settings.GPT(**common, out=folder / "gpt", steps=0, vocabulary_size=600))
    return {name: folder / name for name in ("vectors", "elmo", "mlm", "gpt")} | {"one-hot": "one-hot"}


@pytest.fixture(scope="session")
def random_hub_model(tmp_path_factory, hub_model):
    """Saves a tiny model of a family with random weights and the family's real tokenizer."""

    def save(family, auto_class, **entries):
        folder = tmp_path_factory.mktemp(family)
        tokenizer = transformers.AutoTokenizer.from_pretrained(hub_model(TOKENIZERS[family]))
        shape = {
            "hidden_size": 32,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "initializer_range": 0.2,
        }
        shape |= {"intermediate_size": 32, "hidden_dim": 32, "max_position_embeddings": 66}
        config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer), **shape, **entries)
        if family == "roberta":
            config.type_vocab_size = 1
        torch.manual_seed(0)
        auto_class.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return save
