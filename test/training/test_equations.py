import numpy as np
import pytest
import torch
from support import motions

from pose3d_ros.fbi import BACKWARD, FORWARD, UNCERTAIN, bone_tilts, fbi_labels
from pose3d_ros.geometry import rotation_from_vector
from pose3d_ros.lifting import inputs
from pose3d_ros.lifting.networks import CameraNetwork, back_project
from pose3d_ros.training import dwsl, fbi_losses, pair_recipe
from pose3d_ros.training.metrics import Errors
from pose3d_ros.training.motion import Clip
from pose3d_ros.training.resection import resection_error
from pose3d_ros.training.views import Conditions, PoseSampler, view_poses

REVERSED = torch.tensor([1, 1, -1.0])


@pytest.fixture(scope="module")
def poses():
    return torch.tensor(np.array([clip[30] for clip in motions()]))


@pytest.fixture(scope="module")
def pairs():
    """Noise-free views of the same poses."""
    rng = np.random.default_rng(0)
    joints, ages = PoseSampler([Clip("", clip) for clip in motions()]).draw(rng, 60)
    return [
        view_poses(rng, joints, joints, ages, Conditions(cut_off=0, noise=(0, 0))) for _ in range(2)
    ]


def test_projection_undoes_the_re_projection():
    points, depth = torch.randn(4, 17, 2), torch.rand(4, 17) + 1
    joints = back_project(points, depth)
    assert torch.allclose(dwsl.project(joints), points, atol=1e-6)
    assert torch.equal(joints[..., 2], depth)


def test_the_view_transform_turns_then_shifts():
    quarter = torch.tensor([[[0, -1.0, 0], [1, 0, 0], [0, 0, 1]]])
    moved = dwsl.view_transform(torch.tensor([[[1.0, 0, 0]]]), quarter, torch.tensor([[0, 0, 5.0]]))
    assert moved.tolist() == [[[0, 1, 5]]]


def test_reconstruction_counts_only_seen_joints():
    target = torch.tensor([[[3.0, 4.0], [100.0, 0.0]]])
    assert dwsl.reconstruction_loss(
        0 * target, target, torch.tensor([[0.5, 0.0]])
    ).item() == pytest.approx(5)


def test_only_negative_depths_are_punished():
    assert dwsl.positive_depth_loss(torch.tensor([3.0, 0.0, -1.5])) == 1


def test_symmetry_measures_unequal_limbs(poses):
    longer = poses.clone()
    longer[:, 9] += 0.4 * torch.nn.functional.normalize(poses[:, 9] - poses[:, 7], dim=-1)
    assert dwsl.symmetry_loss(poses) < 1e-8
    assert dwsl.symmetry_loss(longer).item() == pytest.approx(0.4**2 / 4, rel=1e-3)


def test_the_angle_rule_tells_a_body_from_its_reversal(poses):
    assert dwsl.valid_angle_loss(poses * REVERSED) > 20 * dwsl.valid_angle_loss(poses)


def test_network_q_gives_rotations(pairs):
    rotation, shift = CameraNetwork()(*(torch.from_numpy(each.features) for each in pairs))
    assert torch.allclose(rotation @ rotation.mT, torch.eye(3), atol=1e-4)
    assert (torch.linalg.det(rotation) > 0).all() and (shift[:, 2] > 0).all()


def test_resection_fits_the_true_pose_and_not_a_flat_one(pairs):
    shape, target = torch.from_numpy(pairs[0].shape), torch.from_numpy(pairs[1].features)
    assert resection_error(shape, target).median() < 0.012
    assert resection_error(shape * torch.tensor([1, 1, 0.01]), target).median() > 0.04


def test_the_augmentations(pairs):
    features = pairs[0].features
    points = features[:, inputs.POINTS].reshape(-1, 17, 2)
    turned = pair_recipe.rotate_views(features, np.full(60, np.pi / 2))[:, inputs.POINTS]
    assert np.allclose(turned.reshape(points.shape), points[..., ::-1] * [-1, 1], atol=1e-6)
    flipped = pair_recipe.flip_views(features, np.ones(60, bool))
    assert np.array_equal(flipped[:, inputs.POINTS].reshape(points.shape), points * [-1, 1])
    assert np.array_equal(pair_recipe.flip_views(flipped, np.ones(60, bool)), features)
    assert np.allclose(
        pair_recipe.scale_views(features, np.full(60, 2))[:, inputs.SPREAD],
        2 * features[:, inputs.SPREAD],
    )


@pytest.mark.parametrize(
    ("degrees", "state"), [(36, FORWARD), (34, UNCERTAIN), (-34, UNCERTAIN), (-36, BACKWARD)]
)
def test_fbi_labels_change_at_35_degrees(degrees, state):
    joints = np.tile([0, 0, 1000.0], (17, 1))
    joints[7] += [np.cos(np.radians(degrees)), 0, -np.sin(np.radians(degrees))]
    assert fbi_labels(bone_tilts(joints))[0] == state


def test_the_heads_losses():
    logits = torch.tensor([[0.5, 0.25, 0.25]]).log()
    fixed = [fbi_losses.fixed_weight_loss(logits, torch.tensor([k])).item() for k in (0, 2, -1)]
    assert fixed == pytest.approx([np.log(2), 0.05 * np.log(4), 0])
    assert fbi_losses.focal_loss(logits, torch.tensor([1])).item() == pytest.approx(
        0.75**2 * np.log(4)
    )


def test_the_weak_loss_prefers_the_labelled_way_round(pairs):
    shape = torch.from_numpy(pairs[0].shape)
    labels = torch.from_numpy(fbi_labels(bone_tilts(pairs[0].shape + np.array([0, 0, 1e3]))))
    assert fbi_losses.weak_fbi_loss(shape * REVERSED, labels) > 20 * fbi_losses.weak_fbi_loss(
        shape, labels
    )


def test_each_measure_forgives_what_it_should(poses):
    truth = poses.numpy().astype(float)
    scaled = Errors.between(1.1 * truth + 3, truth)
    assert scaled.plain.mean() > 0.03 and scaled.scaled.max() < 1e-9
    turned = Errors.between(truth @ rotation_from_vector(np.ones(3)), truth)
    assert turned.scaled.mean() > 0.1 and turned.procrustes.max() < 1e-9
    assert scaled.pck[-1] == 1 and scaled.pck[0] == 0
