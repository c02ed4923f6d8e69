import io
import json

import pytest
import sentencepiece
import transformers

from seqkit.errors import InputError
from seqkit.text.marian_tokenizer import MarianTokenizer

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")


def save_marian(folder, sources, targets, separate=False):
    """Save a tokenizer whose ids, as in Opus-MT, are not SentencePiece's. Return transformers' own."""
    pieces = []
    for name, lines in (("source.spm", sources), ("target.spm", targets)):
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            vocab_size=300,
            hard_vocab_limit=False,
            minloglevel=2,
        )
        (folder / name).write_bytes(model.getvalue())
        processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
        pieces.append({processor.id_to_piece(i) for i in range(3, len(processor))})
    source = (pieces[0] if separate else pieces[0] | pieces[1]) | {">>fr<<", ">>pt_BR<<"}
    for name, side in (("vocab.json", source), ("target_vocab.json", pieces[1])):
        ordered = ["</s>", "<unk>", *sorted(side), "<pad>"]
        (folder / name).write_text(json.dumps({piece: i for i, piece in enumerate(ordered)}))
    (folder / "tokenizer_config.json").write_text(json.dumps({"separate_vocabs": separate}))
    return transformers.MarianTokenizer.from_pretrained(folder)


@pytest.mark.parametrize("separate", [False, True])
def test_equals_transformers(tmp_path, real_lines, separate):
    theirs = save_marian(tmp_path, real_lines[:100], real_lines[100:200], separate)
    ours = MarianTokenizer(tmp_path)
    lines = [*real_lines[::3], "", ">>fr<< A dog.", ">>xx<<A dog.", "A >>fr<< dog."]
    sources, targets = theirs(lines).input_ids, theirs(text_target=lines).input_ids
    assert ours.encode_source(lines) == sources
    assert ours.encode_target(lines) == targets
    rows = targets if separate else sources + targets
    assert ours.decode(rows) == theirs.batch_decode(rows, skip_special_tokens=True)


def test_control_tokens_and_languages(tmp_path, made_up_lines):
    lines = [line.replace("s", "z") for line in made_up_lines]  # Leaves all of "</s>" as one unknown piece.
    save_marian(tmp_path, lines, lines)
    tokenizer = MarianTokenizer(tmp_path)
    assert tokenizer.language_tokens == [">>fr<<", ">>pt_BR<<"]
    [ids] = tokenizer.encode_source(["a </s> b <pad>"])
    assert ids.index(tokenizer.end_id) == len(ids) - 1
    assert tokenizer.size - 1 not in ids
    [ids] = tokenizer.encode_target(lines[:1])
    assert tokenizer.decode([[tokenizer.size - 1, 1, *ids, tokenizer.size], []]) == [lines[0], ""]


@pytest.mark.parametrize("name", ["source.spm", "vocab.json"])
def test_a_damaged_or_missing_file_is_named(tmp_path, made_up_lines, name):
    save_marian(tmp_path, made_up_lines, made_up_lines)
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=f"{name}: .*damaged"):
        MarianTokenizer(tmp_path)
    (tmp_path / name).unlink()
    with pytest.raises(InputError, match=f"{name}: .*missing"):
        MarianTokenizer(tmp_path)
