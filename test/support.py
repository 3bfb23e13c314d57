"""Simulated scenes and messages that several tests share."""

from functools import cache
from types import SimpleNamespace

import av
import numpy as np
import pytest

from pose3d_ros import offline
from pose3d_ros.lifting.lifter import lifter_network
from pose3d_ros.pipeline import Pipeline
from pose3d_ros.results.keypoints_file import write_keypoints
from pose3d_ros.results.result_file import Recorder
from pose3d_ros.training.bodies import random_definitions
from pose3d_ros.training.prior import sample_clips
from pose3d_ros.training.rooms import observe, random_people, random_rig
from pose3d_ros.training.walks import walking
from pose3d_ros.vision.finder import CAREFUL, QUICK, finder_models
from pose3d_ros.vision.keypoints import keypoint_network
from pose3d_ros.vision.weights import shipped_heads

_SENSOR = np.random.default_rng(0)


@cache
def motions():
    return [clip.joints for clip in sample_clips(np.random.default_rng(5), 400)]


def simulated_room(cameras=4, people=1, seconds=10, seed=0, clips=None, **detector):
    rng = np.random.default_rng(seed)
    rig, clips = random_rig(rng, cameras), clips or walking(motions())
    return observe(rng, rig, random_people(rng, clips, people, seconds), **detector)


def network_named(name):
    if name == "yolox" and QUICK not in finder_models():
        pytest.skip("YOLOX's weights can't be downloaded here")
    others = {"lifter": lifter_network(), "detr": CAREFUL.network, "yolox": QUICK.network}
    return others.get(name) or keypoint_network(name, shipped_heads(name))


def empty_room(image):
    """The floor of one of the demo's images, all over, with a sensor's noise."""
    floor = np.pad(image[690:], ((690, 0), (0, 0), (0, 0)), "reflect")
    return floor ^ _SENSOR.integers(0, 2, floor.shape, np.uint8)


def names(room):
    return [camera.name for camera in room.rig.cameras]


def record(results):
    recorder = Recorder()
    for result in results:
        recorder.add(result)
    return recorder.finish()


def lift_whole(room):
    pipeline = Pipeline(names(room))
    rig = offline.calibrate(pipeline, room.view_sets)
    return record(offline.lift_all(pipeline, room.view_sets(), rig)).smoothed(rig.floor)


def keypoints_file(path, room):
    write_keypoints(path, room.view_sets(), names(room))
    return path


def stamped(seconds, **fields):
    """What `Intake` needs of a message."""
    stamp = SimpleNamespace(sec=int(seconds // 1), nanosec=round(seconds % 1 * 1e9))
    return SimpleNamespace(header=SimpleNamespace(stamp=stamp, frame_id=""), **fields)


def write_video(path, images, rate=30, rotation=0):
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("h264", rate, {"preset": "ultrafast", "crf": "18"})
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image))))
        container.mux(stream.encode())
    return path


def write_bag(path, image_sets, storage="mcap"):
    """RGB images at 30 Hz on /cam<N>/image_raw, with a focal length of 200 in `CameraInfo`."""
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store, connections = get_typestore(Stores.ROS2_HUMBLE), {}

    def make(kind, *values):
        return store.types[kind.replace("/", "/msg/")](*values)

    plugin = StoragePlugin.MCAP if storage == "mcap" else StoragePlugin.SQLITE3
    with Writer(path, version=8, storage_plugin=plugin) as writer:
        for index, images in enumerate(image_sets):
            time = 10**12 + round(index * 1e9 / 30)
            header = make(
                "std_msgs/Header", make("builtin_interfaces/Time", *divmod(time, 10**9)), "c"
            )
            for camera, pixels in enumerate(images):
                height, width, _ = pixels.shape
                matrix = np.array([200, 0, width / 2, 0, 200, height / 2, 0, 0, 1.0])
                whole = make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
                lens = "plumb_bob", np.zeros(5), matrix, np.zeros(9), np.zeros(12), 0, 0, whole
                for topic, message in {
                    "camera_info": make("sensor_msgs/CameraInfo", header, height, width, *lens),
                    "image_raw": make(
                        "sensor_msgs/Image",
                        header,
                        height,
                        width,
                        "rgb8",
                        0,
                        3 * width,
                        pixels.ravel(),
                    ),
                }.items():
                    topic, kind = f"/cam{camera}/{topic}", message.__msgtype__
                    if topic not in connections:
                        connections[topic] = writer.add_connection(topic, kind, typestore=store)
                    writer.write(
                        connections[topic], time + camera, store.serialize_cdr(message, kind)
                    )
    return path


def odd_room(seconds, seed=0):
    """Steep cameras, and a detector whose idea of the joints is its own."""
    site, rng = np.random.default_rng(3), np.random.default_rng(seed)
    rig, definitions = random_rig(site, 4, (3.2, 4.8)), 1.5 * random_definitions(site, 1)[0]
    people = random_people(rng, motions()[:25], 1, seconds)
    return observe(rng, rig, people, level=0.6, rich=False, definitions=definitions)
