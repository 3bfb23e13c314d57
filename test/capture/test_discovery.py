import pytest

from pose3d_ros.capture.discovery import COMPRESSED, IMAGE, choose_cameras, info_topic


def graph(*topics):
    return {topic: COMPRESSED if "/compressed" in topic else IMAGE for topic in topics}


@pytest.mark.parametrize(
    ("wanted", "others"),
    [
        (
            ["/left/image_raw"],
            [
                "/left/image_raw/compressed",
                "/left/image_rect",
                "/left/image_rect_color",
                "/left/image_mono",
                "/left/image_raw/compressedDepth",
            ],
        ),
        (
            ["/camera/color/image_raw"],
            [
                "/camera/depth/image_rect_raw",
                "/camera/infra1/image_rect_raw",
                "/camera/aligned_depth_to_color/image_raw",
            ],
        ),
        (
            ["/a/image_raw/compressed", "/b/image_raw"],
            ["/pose3d/overlay", "/humans/bodies/p1/cropped"],
        ),
        (["/cam2", "/cam10"], []),
        (
            ["/stereo/left/image_rect_color", "/stereo/right/image_rect_color"],
            ["/stereo/left/image_rect_gray"],
        ),
        (["/chair_cam/image", "/left_image", "/right_image"], []),
    ],
)
def test_one_colour_stream_for_each_camera_in_natural_order(wanted, others):
    assert choose_cameras(graph(*others, *wanted[::-1])) == wanted


def test_camera_info_is_the_images_sibling():
    assert (
        info_topic("/left/image_raw/compressed")
        == info_topic("/left/image_raw")
        == "/left/camera_info"
    )
