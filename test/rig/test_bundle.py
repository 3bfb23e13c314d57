from dataclasses import replace

import numpy as np
from support import names

from pose3d_ros.geometry import rotation_from_vector
from pose3d_ros.lens import Lens
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.pipeline import Pipeline
from pose3d_ros.rig import bundle
from pose3d_ros.rig.samples import collect, match_sightings


def test_gradients_match_finite_differences(room):
    pipeline, rig = Pipeline(names(room)), room.rig
    sightings = Sightings.join(
        [pipeline.witness(views).sightings for views in room.view_sets()][5::40]
    )
    for index, lens in enumerate(rig.lenses):
        rig = rig.with_camera(
            index, lens=Lens.estimated(lens.size, lens.focal[0], lens.centre, -0.1)
        )
    sightings = sightings.refocused(rig.focals)
    problem = bundle._Problem(
        rig, collect(sightings, rig, *match_sightings(sightings, rig, 2)), 0, False
    )
    state, rng = problem.start(), np.random.default_rng(0)
    system = problem.linearise(state)
    for name, gradient in (
        ("points", system.point_gradient),
        ("cameras", system.global_gradient[: state.cameras.size]),
        ("log_lengths", system.global_gradient[state.cameras.size :]),
    ):
        step = 1e-7 * rng.normal(size=getattr(state, name).shape)
        costs = []
        for signed in (step, -step):
            moved = replace(state, **{name: getattr(state, name) + signed})
            if name == "cameras":
                moved = replace(
                    moved, rotations=state.rotations @ rotation_from_vector(signed[:, :3])
                )
            costs.append(problem.cost(moved))
        assert np.isclose(costs[0] - costs[1], 4 * gradient.ravel() @ step.ravel(), rtol=1e-3), name
