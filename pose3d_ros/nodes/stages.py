"""What is done with each set of messages, for each value of the parameter `stage`."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from pose3d_ros.capture.intake import Intake
from pose3d_ros.capture.synchroniser import Batch
from pose3d_ros.errors import InputError
from pose3d_ros.nodes.inbox import Inbox, now
from pose3d_ros.nodes.messages import keypoints_cloud, read_keypoints, time_of
from pose3d_ros.nodes.mounting import FixedFrame, choose_mount
from pose3d_ros.nodes.outputs import make_outputs
from pose3d_ros.nodes.parameters import LiftParameters, optional_path
from pose3d_ros.nodes.scene import Mount, Scene
from pose3d_ros.nodes.teaching import Teaching
from pose3d_ros.pipeline import Pipeline, Result
from pose3d_ros.rig.background import SolverProcess
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.rig.rig_file import for_cameras, read_rig
from pose3d_ros.site import Site, carried_over
from pose3d_ros.views import ViewSet
from pose3d_ros.vision.detector import Detector

_SAVE_PERIOD = 30.0
_OVERLOAD, _SPARING = 0.15, 10.0
_log = logging.getLogger(__name__)


class DetectStage:
    """Images in; each camera's keypoints out, under its own header."""

    def __init__(self, node: Any, chosen: LiftParameters) -> None:
        settings, self._node = chosen.settings, node
        self.detector: Detector | None = Detector(
            settings.model, settings.backend, settings.fbi_heads, live=True
        )
        self.loaded = self.detector.reader.loaded
        self._publishers: list[Any] = []

    def start(self, names: list[str]) -> None:
        """For a new list of cameras."""
        self._unadvertise()
        self._publishers = [
            self._node.create_publisher(PointCloud2, f"{name}/keypoints", 5) for name in names
        ]

    def process(self, intake: Intake, batch: Batch) -> bool:
        """Whether any camera was usable."""
        assert self.detector
        views = self.detector(intake.frames(batch)).views
        for publisher, view, item in zip(self._publishers, views, batch.arrivals, strict=True):
            if view and item:
                publisher.publish(keypoints_cloud(item.message.header, view))
        return any(views)

    def restart(self) -> None:
        """The detector notices a jump in time by itself."""

    def close(self) -> None:
        """Free the networks and the publishers."""
        self._unadvertise()
        if self.detector:
            self.detector.close()

    def _unadvertise(self) -> None:
        for publisher in self._publishers:
            self._node.destroy_publisher(publisher)


class LiftStage:
    """Images or keypoints in; skeletons out."""

    def __init__(self, node: Any, chosen: LiftParameters, inbox: Inbox) -> None:
        self._node, self._chosen, self._inbox, self._site = node, chosen, inbox, Site(chosen.site)
        self._given_rig = read_rig(path) if (path := optional_path(chosen.rig)) else None
        if self._given_rig and chosen.cameras:
            for_cameras(self._given_rig, chosen.cameras)
        self._solver, self._chores = SolverProcess(), ThreadPoolExecutor(1, "pose3d-chores")
        self.pipeline = Pipeline(["camera"], chosen.settings, self._solver)
        if not chosen.lifter and (learned := self._site.load_lifter()):
            self.pipeline.lifter.set_weights(learned)
            _log.info("using the lifter that was learned at this site")
        self.detector = self.pipeline.detector if chosen.stage == "all" else None
        self.loaded = (self.detector.reader if self.detector else self.pipeline.lifter).loaded
        self.fixed = FixedFrame(node, chosen.fixed_frame) if chosen.fixed_frame else None
        self._outputs = make_outputs(node, chosen)
        if chosen.learn:
            self._outputs.append(
                Teaching(node, chosen, self._site, self.pipeline.lifter, self._chores)
            )
        self._mount: Mount | None = None
        self._spare_until = -np.inf
        self._saved: tuple[Rig | None, float] = None, -np.inf
        self.result: Result | None = None

    def start(self, names: list[str]) -> None:
        """For a new list of cameras: keep the rig so far, else load the given or the saved one."""
        rig = (
            carried_over(self.pipeline.calibrator.rig, names)
            if self.pipeline.calibrator.solves
            else None
        )
        if self._given_rig:
            try:
                rig = for_cameras(self._given_rig, names)
            except InputError as error:
                _log.warning("not using %s yet: %s", self._chosen.rig, error)
        self.pipeline.start(rig or self._site.load_rig(names))
        self._mount = self.result = None

    def process(self, intake: Intake, batch: Batch) -> bool:
        """Whether any camera was usable. If none was, nothing is published."""
        lenses = self._inbox.lenses.copy()
        self.pipeline.lenses = {
            c: lenses[f.name] for c, f in enumerate(intake.feeds) if f.name in lenses
        }
        frames = intake.frames(batch) if self.detector else None
        views = (
            self.pipeline.detect(frames, self._is_behind(intake))
            if frames
            else ViewSet(*intake.decode(batch, read_keypoints))
        )
        if not any(views.views):
            return False
        header = Header(stamp=self._stamp(intake, batch), frame_id=self._chosen.world_frame)
        if self.fixed:
            self.fixed.follow(self.pipeline, self._mount, header.stamp)
        self.result = result = self.pipeline.lift(views)
        frame_ids = [feed.frame_id for feed in intake.feeds]
        self._mount = choose_mount(result.rig, frame_ids, self._mount, self._chosen.world_frame)
        people, rig = result.people, result.rig
        if self.fixed and (still := self.fixed.express(result)):
            (people, rig), header.frame_id = still, self.fixed.name
        scene = Scene(header, people, rig, result, frames, frame_ids, self._mount)
        for output in self._outputs:
            output.publish(scene)
        self._save(result)
        return True

    def restart(self) -> None:
        """Time has jumped."""
        self.pipeline.restart_tracks()

    def close(self) -> None:
        """Free the networks, the solver and the publishers."""
        self._solver.shutdown()
        for output in self._outputs:
            output.close()
        if self.fixed:
            self.fixed.close()
        self._chores.shutdown()
        self.pipeline.close()

    def _is_behind(self, intake: Intake) -> bool:
        """With a locked rig, cameras take turns for a while rather than whole sets being lost."""
        if intake.synchroniser.overload > _OVERLOAD:
            self._spare_until = now() + _SPARING
        return now() < self._spare_until and self.pipeline.calibrator.locked

    def _stamp(self, intake: Intake, batch: Batch) -> Any:
        """The leading image's own, to the nanosecond, unless its clock is at fault."""
        lead = batch.lead
        if intake.clocks.is_own(batch.leader):
            return lead.message.header.stamp
        if intake.clocks.runs_on_arrival:
            return time_of(self._node.get_clock().now().nanoseconds * 1e-9 - (now() - lead.arrival))
        return time_of(lead.stamp)

    def _save(self, result: Result) -> None:
        saved, when = self._saved
        fresh = result.locked and self.pipeline.calibrator.solves and result.rig is not saved
        if fresh and not self._given_rig and now() - when > _SAVE_PERIOD:
            self._saved = result.rig, now()
            self._chores.submit(self._write, result.rig)
        elif not result.locked:
            self._saved = None, -np.inf

    def _write(self, rig: Rig) -> None:
        try:
            self._site.save_rig(rig)
        except OSError as error:
            _log.error("can't save the rig: %s", error)
