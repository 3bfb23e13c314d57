import pytest
from geometry_msgs.msg import PointStamped, TwistStamped
from sensor_msgs.msg import Image
from support import empty_room

messages = pytest.importorskip("hri_msgs.msg", reason="`make test-distros` generates hri_msgs")


def test_a_body_has_its_topics_for_as_long_as_it_is_tracked(bench, footage):
    kinds = {
        "roi": messages.NormalizedRegionOfInterest2D,
        "cropped": Image,
        "skeleton2d": messages.Skeleton2D,
        "position": PointStamped,
        "velocity": TwistStamped,
        "posture": messages.BodyPosture,
    }
    tracked = bench.gather(messages.IdsList, "/humans/bodies/tracked")
    heard = {name: bench.gather(kind, f"/humans/bodies/p1/{name}") for name, kind in kinds.items()}
    bench.start(cameras=bench.cameras(1), hri=True)
    bench.connect()
    bench.play_until([each[2:3] for each in footage[-8:]], lambda: all(heard.values()) and tracked)
    roi, cropped, skeleton, position, velocity, posture = (each[-1] for each in heard.values())
    assert tracked[-1].ids == ["p1"]
    assert roi.header.frame_id == "cam0"
    assert all(
        roi.xmin <= p.x <= roi.xmax and roi.ymin <= p.y <= roi.ymax for p in skeleton.skeleton
    )
    _, neck, right, *_ = points = skeleton.skeleton
    assert neck.x == pytest.approx((right.x + points[5].x) / 2, abs=1e-4)
    assert neck.y < points[8].y < points[9].y < points[10].y
    shape = (roi.xmax - roi.xmin) * 544 / ((roi.ymax - roi.ymin) * 960)
    assert cropped.width / cropped.height == pytest.approx(shape, rel=0.2)
    assert 0.6 < position.point.z < 1.2 and abs(velocity.twist.linear.z) < 1.5
    assert posture.posture == 1
    bench.play_until([[empty_room(each[2])] for each in footage[:4]], lambda: not tracked[-1].ids)
    bench.expect(lambda: not bench.node.count_publishers("/humans/bodies/p1/roi"))
