"""Reading and writing the vector files of other tools, with gensim as the reference."""

import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from seqkit import InputError, Vectors
from seqkit.text import lines


@pytest.fixture
def load(tmp_path):
    def read(content, **options):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return Vectors.load(tmp_path / "file", **options)

    return read


def binary(rows, ending=b""):
    body = b"".join(word + b" " + np.array(vector, "<f4").tobytes() + ending for word, vector in rows)
    return b"%d %d\n" % (len(rows), len(rows[0][1])) + body


@pytest.mark.parametrize(
    "name",
    """glove.6B.100d.sample.txt.gz test_glove.txt similarity.nodims similarity.txt similarity.bin
    word2vec_pre_kv_c
    euclidean_vectors.bin high_precision.kv.bin high_precision.kv.txt crime-and-punishment.vec toy-model.vec
    pang_lee_polarity_fasttext.vec w2v_keyedvectors_load_test.modeldata utf8-incomplete.bin""".split(),  # noqa: SIM905
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_real_files_read_as_in_gensim(shared, name):
    path, no_header = shared / "formats/vectors" / name, "glove" in name or "nodims" in name
    reference = KeyedVectors.load_word2vec_format(
        path, binary=name.endswith(".bin"), no_header=no_header, unicode_errors="replace"
    )
    vectors = Vectors.load(path)
    assert vectors.words == list(reference.key_to_index)
    assert np.array_equal(vectors.matrix, reference[vectors.words])


@pytest.mark.parametrize(
    ("name", "message"), [("pretrained.vec", "after row 1.*3 rows"), ("toy-model.bin", r"\.vec")]
)
def test_real_bad_files_are_refused(shared, name, message):
    with pytest.raises(InputError, match=message):
        Vectors.load(shared / "formats/vectors" / name)


@pytest.mark.parametrize("header", ["", "7 2\n"])
@pytest.mark.parametrize("ending", ["\n", " \n", "\r\n"])
def test_odd_tokens_load_and_the_last_fields_are_the_vector(load, header, ending, capsys):
    words = [". . .", "a\u00a0b", "\u00a0", " ", "2010", "\u2028", "#"]
    vectors = load("\ufeff" + header + ending.join(f"{word} {row} -1e-2" for row, word in enumerate(words)))
    assert vectors.words == words
    np.testing.assert_allclose(vectors.matrix, [[row, -0.01] for row in range(7)])
    assert "2 rows have more than 3 fields" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\nb 1\nc 1 2\n", "line 2: expected a word and 2 numbers"),
        ("a 1\nb 1 2\nc 1 2\n", "line 1:"),
        ("2 2\na 1\nб 1 2\n", "line 2:"),
        ("2 2\na 1 2\n\nb 1 x\n", "line 4:"),
        ("a 1 2\nb 1 2\nc", "line 3:"),
        ("a 1 2\n3 4\nb 1 2", "line 2:"),
        ("a 1\nb 2\n3", "line 3:"),
        ("3 2\na 1 2\nb 1 2\n", "after row 2, but its first line promises 3"),
        ("a 1 2\nb nan 2\n", "row 2: a number is infinite or NaN"),
        ("a 1 2\rb 1 2\r", "line 1: rows end in CR"),
        ("", "no word vectors"),
        ("Plain text.\n", "no word vectors"),
        ("a\t1 2 3\nb\t-4 5 6\n", "separated by spaces"),
        (binary([(b"a", [1, 2]), (b"b", [3, 4])])[:-1], "row 2: the file ends inside"),
        (gzip.compress(b"a 1 2\n" * 100)[:-9], "cut short"),
    ],
)
def test_a_damaged_file_gets_an_error_naming_the_row(load, content, message):
    with pytest.raises(InputError, match=f"file.*{message}"):
        load(content)


@pytest.mark.parametrize("ending", [b"", b"\n"])
def test_binary_rows_may_end_in_a_newline_and_hold_separator_bytes(load, ending):
    tricky = np.frombuffer(b"1\n \n \n  ", "<f4")
    vectors = load(binary([(b"first", tricky), (b"next", [1, 2])], ending))
    assert vectors.words == ["first", "next"]
    assert np.array_equal(vectors.matrix, [tricky, [1, 2]])


def test_binary_words_cut_inside_a_character_load_with_a_warning(load, capsys):
    vectors = load(binary([("aд".encode()[:-1], [1, 2]), ("aя".encode()[:-1], [3, 4]), (b"z", [5, 6])]))
    assert (vectors.words, vectors.matrix.tolist()) == (["a\ufffd", "z"], [[1, 2], [5, 6]])
    warnings = capsys.readouterr().err
    assert "2 words are not valid utf-8" in warnings
    assert "repeat an earlier word and were left out, first 'a\ufffd' in row 2" in warnings


def test_another_encoding(load):
    assert load("café 1 2\n".encode("latin-1"), encoding="latin-1").words == ["café"]


def test_utf16_queries_go_with_a_utf8_vector_file(run_cli, tmp_path):
    (tmp_path / "v.txt").write_text("café 1 0\ntea 1 0\n", encoding="utf-8")
    flags = ["--model", tmp_path / "v.txt", "--encoding", "utf-16"]
    assert run_cli("vectors", "similar", *flags, stdin="café".encode("utf-16")).stdout == "café: tea 1.000\n"


@pytest.mark.parametrize(
    "command",
    [
        "export --out link.txt",
        "vectors convert --out v.txt",
        "vectors similar a --output v.txt",
        "vectors similar --input queries --output queries",
    ],
)
def test_no_command_writes_over_what_it_reads(run_cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    files = {tmp_path / "v.txt": "a 1 2\nb 3 4\n", tmp_path / "queries": "a\n"}
    for path, text in files.items():
        path.write_text(text)
    (tmp_path / "link.txt").symlink_to("v.txt")
    outcome = run_cli(*command.split(), "--model", "v.txt")
    assert (outcome.status, "would be lost" in outcome.stderr) == (2, True)
    assert {path: path.read_text() for path in files} == files


@pytest.mark.parametrize("name", ["v.txt", "v.vec", "v.bin", "v.txt.gz", "v.bin.gz"])
def test_exported_files_open_in_gensim(run_cli, tmp_path, monkeypatch, name):
    monkeypatch.setattr(lines, "_CHUNK_BYTES", 1001)  # Rows straddle the chunks.
    words = ["the", "Москва", "北京", "a\u00a0b", *map(str, range(3000))]
    vectors = Vectors(words, np.random.default_rng(0).normal(size=(len(words), 30)))
    vectors.save(tmp_path / "folder")
    assert run_cli("export", "--model", tmp_path / "folder", "--out", tmp_path / name).status == 0
    reference, back = (
        KeyedVectors.load_word2vec_format(tmp_path / name, binary=".bin" in name),
        Vectors.load(tmp_path / name),
    )
    assert reference.index_to_key == back.words == words
    assert np.array_equal(reference.vectors, vectors.matrix)
    assert np.array_equal(back.matrix, vectors.matrix)


@given(
    st.data(),
    st.lists(st.text(st.characters(codec="utf-8")), min_size=1, unique=True),
    st.sampled_from(["v.txt", "v.bin", "v"]),
)
def test_what_is_saved_loads_back_unchanged_or_saving_refuses(tmp_path_factory, data, words, name):
    numbers = st.floats(width=32, allow_nan=False, allow_infinity=False)
    matrix = data.draw(arrays(np.float32, (len(words), data.draw(st.integers(1, 4))), elements=numbers))
    path = tmp_path_factory.mktemp("saved") / name
    if path.suffix and any(not word or " " in word or "\n" in word for word in words):
        with pytest.raises(InputError, match="cannot read the word"):
            Vectors(words, matrix).save(path)
        assert not path.exists()
    else:
        Vectors(words, matrix).save(path)
        assert Vectors.load(path).words == words
        assert np.array_equal(Vectors.load(path).matrix, matrix)


def test_a_folder_is_mapped_never_overwritten_and_checked(tmp_path):
    vectors = Vectors(["a", "b"], np.eye(2))
    vectors.save(tmp_path / "folder")
    assert isinstance(Vectors.load(tmp_path / "folder").matrix, np.memmap)
    with pytest.raises(InputError, match="already exists"):
        vectors.save(tmp_path / "folder")
    with pytest.raises(InputError, match="Cannot tell a format"):
        vectors.save(tmp_path / "v.npy")
    weights = tmp_path / "folder/model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4])
    with pytest.raises(InputError, match="cut short"):
        Vectors.load(tmp_path / "folder")
