import os
import stat

import pytest

from seqkit import InputError
from seqkit.folder.atomic import replacing
from seqkit.folder.cache import cache_dir


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_old_content_stays_until_the_new_is_whole(tmp_path):
    path = tmp_path / "text.gz"
    path.write_text("old")
    with replacing(path) as temporary:
        temporary.write_text("new")
        assert (path.read_text(), temporary.parent, temporary.suffix) == ("old", tmp_path, ".gz")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("new", [path])


def test_an_interruption_changes_nothing(tmp_path):
    path = tmp_path / "text"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_permissions_are_the_usual_ones_or_those_of_the_old_file(tmp_path):
    usual, path = tmp_path / "usual", tmp_path / ("long" * 60)
    usual.touch()
    with replacing(path) as temporary:
        temporary.chmod(0o600)
    assert mode(path) == mode(usual)
    path.chmod(0o640)
    with replacing(path) as temporary:
        assert mode(temporary) == 0o640
    assert mode(path) == 0o640


def test_a_link_is_written_through(tmp_path):
    link = tmp_path / "link"
    link.symlink_to("target")
    with replacing(link) as temporary:
        temporary.write_text("new")
    assert link.is_symlink()
    assert (tmp_path / "target").read_text() == "new"


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with replacing(pipe) as destination:
        assert destination == pipe
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent/text", "there is no folder"), (".", "is a folder"), ("file/text", "Cannot write")],
)
def test_impossible_places_are_refused(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message), replacing(tmp_path / name):
        pass


def test_the_cache_is_private(tmp_path, monkeypatch):
    monkeypatch.setenv("SEQKIT_CACHE", str(tmp_path / "a" / "cache"))
    assert cache_dir() == tmp_path / "a" / "cache"
    assert mode(cache_dir()) == 0o700


def test_an_impossible_cache_names_the_variable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SEQKIT_CACHE", str(tmp_path / "file"))
    with pytest.raises(InputError, match="Set SEQKIT_CACHE"):
        cache_dir()
