import pytest

from seqkit import InputError
from seqkit.folder.claim import claim
from seqkit.folder.model import MAX_JSON_BYTES, read_config, write_config


def test_round_trip(tmp_path):
    write_config(tmp_path, "translator", {"width": 8})
    assert read_config(tmp_path) == {"format_version": 1, "kind": "translator", "width": 8}


def test_a_hugging_face_config_has_no_version(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "t5"}')
    assert read_config(tmp_path) == {"model_type": "t5"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format_version": 2}', "format 2.*Upgrade seqkit"),
        (b'{"format_version": "1"}', "damaged"),
        (b'{"width": ', "damaged"),
        (b"[]", "damaged"),
        (b"\xff\xfe\xff", "damaged"),
        pytest.param(b"[" * 100_000, "damaged", id="deep"),
        pytest.param(b"{}" + b" " * MAX_JSON_BYTES, "larger than 16 MB", id="huge"),
    ],
)
def test_unusable_configs(tmp_path, content, message):
    (tmp_path / "config.json").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_config(tmp_path)


def test_an_unfinished_run_is_told_from_any_other_folder(tmp_path):
    with pytest.raises(InputError, match="is not a model"):
        read_config(tmp_path)
    with claim(tmp_path, "translator", {}), pytest.raises(InputError, match="train command again"):
        read_config(tmp_path)
