import numpy as np
import pytest
from support import write_bag, write_video

from pose3d_ros.capture.bag import BagSets
from pose3d_ros.capture.image import resized
from pose3d_ros.capture.video import VideoSets
from pose3d_ros.errors import InputError

NOISE = np.random.default_rng(0).integers(0, 255, (40, 120, 160, 3), np.uint8)


def test_videos_may_differ_in_rate_and_length(tmp_path):
    paths = [
        write_video(tmp_path / "a: é.mp4", NOISE[:10], 15),
        write_video(tmp_path / "b.mp4", NOISE, 30),
    ]
    sets = list(VideoSets(paths))
    assert np.allclose([each.stamp for each in sets], np.arange(40) / 30, atol=1e-3)
    assert [t for t, each in enumerate(sets) if each.frames[0]] == list(range(0, 20, 2))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_the_rotation_tag_is_followed(tmp_path, turns):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :32] = 255
    found = (
        next(iter(VideoSets([write_video(tmp_path / "a.mp4", [image], rotation=90 * turns)])))
        .frames[0]
        .image
    )
    assert np.abs(resized(found, found.size) - np.rot90(image, turns).astype(int)).mean() < 3


def test_a_cut_off_video_gives_what_it_holds(tmp_path, caplog):
    path = write_video(tmp_path / "a.mkv", NOISE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 10 < len(list(VideoSets([path]))) < 25
    assert "cut off" in caplog.text


def test_what_is_no_video_is_named(tmp_path):
    (path := tmp_path / "a.mp4").write_text("hello")
    with pytest.raises(InputError, match=r"can't read .*a\.mp4 as a video"):
        VideoSets([path])


@pytest.mark.parametrize("storage", ["mcap", "db3"])
def test_a_bag_gives_its_cameras_and_lenses(tmp_path, storage):
    bag = write_bag(tmp_path / "bag", np.stack([NOISE, NOISE[::-1]], 1), storage)
    for path in (bag, bag / "metadata.yaml", next(bag.glob(f"*.{storage}"))):
        sets = list(source := BagSets(path))
        assert source.names == ["/cam0/image_raw", "/cam1/image_raw"]
        assert len(sets) == 40
        assert np.array_equal(sets[3].frames[1].image.pixels, NOISE[-4])
        assert source.lenses[1].focal == (200, 200)
    with pytest.raises(InputError, match="has no /cam7; its image topics: /cam0/image_raw"):
        BagSets(bag, ["cam7"])


@pytest.mark.parametrize("storage", ["mcap", "db3"])
@pytest.mark.parametrize("keep_metadata", [False, True])
def test_a_cut_off_bag_gives_what_it_holds(tmp_path, storage, keep_metadata, caplog):
    bag = write_bag(tmp_path / "bag", np.stack([NOISE, NOISE], 1), storage)
    file = next(bag.glob(f"*.{storage}"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    if not keep_metadata:
        (bag / "metadata.yaml").unlink()
    assert 15 < len(list(BagSets(bag))) < 30
    assert "cut off" in caplog.text
