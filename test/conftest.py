import os
import signal
import tempfile

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ["ROS_HOME"] = (_home := tempfile.TemporaryDirectory()).name

import pytest
from hypothesis import settings
from support import simulated_room

from pose3d_ros.capture.image import resized
from pose3d_ros.capture.video import VideoSets
from pose3d_ros.demo_footage import demo_videos

# A shell starts background jobs with Ctrl-C ignored, and the nodes under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def footage():
    """The demo at half its size and rate: 50 sets of four RGB images."""
    sets = list(VideoSets(demo_videos()))[::2]
    return [[resized(frame.image, (544, 960)) for frame in each.frames] for each in sets]


@pytest.fixture(scope="session")
def room():
    """One person walks for twelve seconds among four cameras."""
    return simulated_room(seconds=12)
