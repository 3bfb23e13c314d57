import hashlib

import pytest

from pose3d_ros.errors import SetupError
from pose3d_ros.files import atomic_path
from pose3d_ros.runtime.downloads import Download, Url, fetch, fetch_if_reachable


def test_only_the_pinned_file_is_kept_and_a_users_folder_needs_no_source(tmp_path, monkeypatch):
    monkeypatch.setenv("POSE3D_WEIGHTS", str(tmp_path / "mine"))
    good, bad = tmp_path / "good", tmp_path / "bad"
    good.write_bytes(b"weights")
    bad.write_bytes(b"other")
    sha256 = hashlib.sha256(b"weights").hexdigest()
    with pytest.raises(SetupError, match=r"pinned SHA-256.*POSE3D_WEIGHTS"):
        fetch([Download("w", sha256, (Url(bad.as_uri()),))])
    assert not list((tmp_path / "mine").iterdir())
    (path,) = fetch([Download("w", sha256, (Url(bad.as_uri()), Url(good.as_uri())))])
    assert fetch([Download("w", sha256, ())]) == [path] == [tmp_path / "mine/w"]


def test_a_file_that_can_be_done_without_is_tried_for_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("POSE3D_WEIGHTS", raising=False)
    source = tmp_path / "source"
    download = Download("w", hashlib.sha256(b"weights").hexdigest(), (Url(source.as_uri()),))
    assert not fetch_if_reachable(download)
    source.write_bytes(b"weights")
    assert not fetch_if_reachable(download)
    assert caplog.text.count("going on without") == 1
    assert fetch_if_reachable(download, retry=True) and fetch_if_reachable(download)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "rig.toml").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as partial:
        partial.write_text("ne")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
