import signal

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from ros_support import odd_site, statuses, values
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import UInt8MultiArray
from std_srvs.srv import Trigger

from pose3d_ros.lifting.weights import pack_lifter, read_lifter
from pose3d_ros.nodes.messages import site_bytes
from pose3d_ros.nodes.teaching import LATCHED


def test_a_candidate_is_taken_up_with_no_gap_and_outlives_the_learner(bench):
    sets, saved = (
        odd_site(bench.folder / "rig.toml"),
        bench.folder / "pose3d/default/lifter.safetensors",
    )
    diagnostics = bench.gather(DiagnosticArray, "/diagnostics")
    bench.start(
        cameras=bench.cameras(4, PointCloud2),
        stage="fuse",
        learn=True,
        rig=bench.folder / "rig.toml",
    )
    learner = bench.start("learn", cpu_share=1)
    bench.connect()
    bench.expect(lambda: "pose3d_learner" in statuses(diagnostics))
    start = bench.clock
    bench.play_until(sets, lambda: "took up the learner's lifter" in bench.log and saved.exists())
    assert bench.call(Trigger, "/pose3d_learner/pause").success
    bench.expect(lambda: statuses(diagnostics)["pose3d_learner"].message == "paused")
    assert int(values(statuses(diagnostics)["pose3d_learner"])["taken"]) > 0
    learned = saved.read_bytes()

    assert bench.call(Trigger, "/pose3d_learner/reset").success
    bench.expect(lambda: "took up the original lifter" in bench.log and not saved.exists())
    assert bench.call(Trigger, "/pose3d_learner/roll_back").success
    bench.expect(lambda: saved.exists() and saved.read_bytes() == learned)
    assert bench.call(Trigger, "/pose3d_learner/resume").message == "learning"
    bench.stop(learner, signal.SIGKILL)
    assert all(bench.send(each) for each in sets[:20])
    assert len(bench.joints) == round((bench.clock - start) * 30)
    read_lifter(saved)


def test_only_a_sound_lifter_of_this_site_is_taken_and_is_loaded_only_here(bench):
    publisher, weights = (
        bench.node.create_publisher(UInt8MultiArray, "/pose3d/lifter", LATCHED),
        read_lifter(),
    )
    node = bench.start(stage="fuse", learn=True, site="lab")
    for site, data, verdict in (
        ("hall", pack_lifter(weights), "from the site 'hall'"),
        ("lab", pack_lifter(weights)[:999], "cut off"),
        ("lab", pack_lifter({"w": np.ones(3)}), "another architecture"),
        ("lab", pack_lifter({k: 0 * v for k, v in weights.items()}), "isn't a fine-tuning"),
        ("lab", pack_lifter({k: 1.001 * v for k, v in weights.items()}), "took up"),
    ):
        assert "took up" not in bench.log
        publisher.publish(site_bytes(site, data))
        bench.expect(lambda verdict=verdict: verdict in bench.log)
    bench.expect((bench.folder / "pose3d/lab/lifter.safetensors").exists)
    for count, site in enumerate(("hall", "lab"), 2):
        assert "learned at this site" not in bench.log
        bench.stop(node, signal.SIGINT)
        node = bench.start(stage="fuse", site=site)
        bench.expect(lambda count=count: bench.log.count("running on") == count)
    assert "learned at this site" in bench.log
