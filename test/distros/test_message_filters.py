import numpy as np
import pytest
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from pose3d_ros.capture.intake import Intake
from pose3d_ros.nodes.messages import time_of

pytestmark = pytest.mark.distro


@pytest.mark.parametrize("cameras", [2, 4])
@pytest.mark.parametrize("jitter", [0, 0.004])
def test_healthy_input_gives_the_sets_of_message_filters(cameras, jitter):
    from message_filters import ApproximateTimeSynchronizer, SimpleFilter

    rng, sources, theirs, ours = (
        np.random.default_rng(0),
        [SimpleFilter() for _ in range(cameras)],
        [],
        [],
    )
    ApproximateTimeSynchronizer(sources, 10, 0.015).registerCallback(
        lambda *messages: theirs.append(messages)
    )
    intake = Intake([str(camera) for camera in range(cameras)])
    stamps = 100 + np.arange(200)[:, None] / 30 + rng.uniform(-jitter, jitter, (200, cameras))
    arrivals = stamps + rng.uniform(0.002, 0.012, stamps.shape)
    for index in np.argsort(arrivals, axis=None).tolist():
        message, arrival = (
            Image(header=Header(stamp=time_of(stamps.flat[index]))),
            arrivals.flat[index],
        )
        sources[index % cameras].signalMessage(message)
        intake.add(index % cameras, message, arrival)
        if batch := intake.synchroniser.take(arrival):
            ours.append(tuple(item.message for item in batch.arrivals))
    assert len(ours) == 200
    assert ours == theirs
