from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose3d_ros.errors import InputError
from pose3d_ros.rig.cameras import FOREIGN, Trust
from pose3d_ros.rig.rig_file import for_cameras, read_rig, write_rig
from pose3d_ros.site import Site
from pose3d_ros.training.rooms import random_rig

CHECKERBOARD = "".join(
    f"""[cam_{n}]
name = "{name}"
size = [640, 480.0]
matrix = [[500, 0, 320], [0, 500, 240], [0, 0, 1]]
distortions = [0, 0, 0, 0]
rotation = [0, 0, 0]
translation = [{2000 * n}, 0, 0]
"""
    for n, name in enumerate("ab")
)
RIG = random_rig(np.random.default_rng(0), 3)
NAMES = [camera.name for camera in RIG.cameras]


@given(st.integers(0, 999), st.text(st.characters(exclude_categories=["Cs"]), max_size=12))
def test_a_rig_comes_back_whole(tmp_path_factory, seed, name):
    rig = random_rig(np.random.default_rng(seed), 3).with_camera(
        1, name=name, trust=Trust.PROVISIONAL
    )
    write_rig(
        path := tmp_path_factory.mktemp("rig") / "rig.toml",
        replace(rig, scale_source="given height"),
    )
    back = read_rig(path)
    assert (back.cameras[1].name, back.scale_source, list(back.trusts)) == (
        name,
        "given height",
        list(rig.trusts),
    )
    assert np.allclose(back.rotations, rig.rotations) and np.allclose(back.positions, rig.positions)
    points = np.array([[0.3, -0.2, 1]])
    assert all(
        np.allclose(a.project(points), b.project(points))
        for a, b in zip(back.lenses, rig.lenses, strict=True)
    )


def test_a_hand_edited_file_in_millimetres(tmp_path):
    (path := tmp_path / "c.toml").write_bytes(
        CHECKERBOARD.replace("\n", "\r\n").encode("utf-8-sig")
    )
    rig = for_cameras(read_rig(path), ["b", "a"])
    assert rig.scale_source == FOREIGN
    assert np.allclose(rig.positions, [[-2, 0, 0], [0, 0, 0]])
    with pytest.raises(InputError, match=r"has 2 cameras .* input has 3"):
        for_cameras(rig, ["x", "y", "z"])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[0, 0, 0]\n", "[0, 0 0]\n", "line 6"),
        ("rotation", "rotaton", r"\[cam_0\]: rotation is missing"),
        ("[0, 0, 0]\n", "[0, 0]\n", "rotation must be 3 numbers"),
        ("500", "0", "not a camera matrix"),
    ],
)
def test_a_slip_is_named(tmp_path, old, new, cause):
    (path := tmp_path / "c.toml").write_text(CHECKERBOARD.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_rig(path)


def test_our_file_is_refused_wherever_it_is_cut(tmp_path):
    write_rig(path := tmp_path / "rig.toml", RIG)
    text = path.read_text().rstrip()
    for length in range(0, len(text), 7):
        path.write_text(text[:length])
        with pytest.raises(InputError):
            read_rig(path)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[: text.index("[cam_2]")], "cut off"),
        (lambda text: text.replace("pose3d_version = 1", "pose3d_version = 2"), "upgrade"),
        (lambda text: text.replace("camera_", "other_"), "for other cameras"),
    ],
)
def test_a_sites_unusable_rig_is_reported_and_kept(tmp_path, monkeypatch, caplog, spoil, cause):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    (site := Site("lab")).save_rig(RIG)
    assert Site("lab").load_rig(NAMES).locked
    assert not Site("hall").load_rig(NAMES).locked
    site.rig_path.write_text(spoiled := spoil(site.rig_path.read_text()))
    assert not site.load_rig(NAMES).fixed.any()
    assert cause in caplog.text
    site.save_rig(RIG)
    assert (site.folder / "rig.kept-1.toml").read_text() == spoiled
    assert site.load_rig(NAMES).locked


@pytest.mark.parametrize("name", ["", "..", "../x", "/etc", "a/b"])
def test_a_site_stays_in_its_folder(name):
    with pytest.raises(InputError, match="site"):
        Site(name)
