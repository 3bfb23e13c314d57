import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pose3d_ros import geometry, skeleton
from pose3d_ros.assignment import cheapest_pairs
from pose3d_ros.lens import Lens

generators = st.integers(0, 2**32).map(np.random.default_rng)


@given(generators)
def test_rotations_match_opencv(rng):
    vector = geometry.unit(rng.normal(size=3)) * rng.uniform(0, np.pi)
    rotation = geometry.rotation_from_vector(vector)
    assert np.allclose(rotation, cv2.Rodrigues(vector)[0])
    assert np.isclose(geometry.rotation_angle(rotation, np.eye(3)), geometry.norm(vector))


@given(generators)
def test_rotation_between_turns_one_vector_into_the_other(rng):
    start, end = geometry.unit(rng.normal(size=(2, 3)))
    rotation = geometry.rotation_between(start, end)
    assert np.allclose(rotation @ start, end, atol=1e-6)
    assert np.isclose(np.linalg.det(rotation), 1)


@given(generators)
def test_a_similarity_is_recovered_and_a_reflection_is_not(rng):
    points, rotation = rng.normal(size=(9, 3)), geometry.rotation_from_vector(rng.normal(size=3))
    scale, shift = rng.uniform(0.2, 5), rng.normal(size=3)
    found = geometry.fit_similarity(points, scale * points @ rotation.T + shift)
    assert all(np.allclose(a, b) for a, b in zip(found, (scale, rotation, shift), strict=True))
    assert np.linalg.det(geometry.fit_similarity(points, -points)[1]) > 0


@given(generators, st.booleans())
def test_lenses_project_as_opencv_does_and_back(rng, fisheye):
    distortion = rng.uniform(-1, 1, 4) * ([0.03] * 4 if fisheye else [0.2, 0.03, 0.002, 0.002])
    lens = Lens((640, 480), (500.0, 510.0), (310.0, 250.0), tuple(distortion), fisheye)
    points = np.column_stack([rng.uniform(-0.45, 0.45, (20, 2)), np.ones(20)])
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    expected = project(points[None], np.zeros(3), np.zeros(3), lens.matrix, distortion)[0]
    assert np.allclose(lens.project(points), expected.reshape(-1, 2), atol=1e-3)
    assert np.allclose(lens.rays(lens.project(points)), points, atol=1e-4)


def test_a_drivers_placeholder_is_no_lens():
    for matrix in (np.zeros((3, 3)), np.eye(3), np.full((3, 3), np.nan)):
        assert Lens.from_calibration((640, 480), matrix, np.zeros(5), False) is None


@given(generators)
def test_pairs_use_each_row_and_column_once_and_stay_under_the_limit(rng):
    costs = rng.random((5, 7))
    pairs = cheapest_pairs(costs, 0.5)
    assert len(set(pairs.values())) == len(pairs)
    assert all(costs[pair] < 0.5 for pair in pairs.items())
    assert (np.delete(np.delete(costs, list(pairs), 0), list(pairs.values()), 1) >= 0.5).all()


def test_mirroring_exchanges_the_names_sides():
    def other_side(name):
        return name.replace("left", "?").replace("right", "left").replace("?", "right")

    joints = np.array(skeleton.JOINT_NAMES)
    assert list(joints[skeleton.MIRROR]) == [other_side(name) for name in joints]
    bones = np.array(
        [" ".join(bone) for bone in np.array(skeleton.FBI_JOINT_NAMES)[skeleton.FBI_BONES]]
    )
    assert list(bones[skeleton.FBI_MIRROR]) == [other_side(name) for name in bones]
    for (_, end), side in zip(skeleton.DRAWN_BONES, skeleton.BONE_SIDES, strict=True):
        assert side == "middle" or joints[end].startswith(side)
