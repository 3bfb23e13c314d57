import copy

import numpy as np
import pytest
import torch
from matplotlib.backend_bases import KeyEvent
from matplotlib.figure import Figure
from support import motions, write_video

from pose3d_ros.cli import main
from pose3d_ros.commands.label import tasks
from pose3d_ros.errors import InputError
from pose3d_ros.fbi import fbi_labels
from pose3d_ros.lifting.weights import read_lifter
from pose3d_ros.recordings import Recording
from pose3d_ros.skeleton import bone_lengths
from pose3d_ros.training import dwsl, trainer
from pose3d_ros.training.fbi_examples import labelled_examples, recorded_examples
from pose3d_ros.training.fbi_losses import weak_fbi_loss
from pose3d_ros.training.fbi_trainer import Examples, train_heads
from pose3d_ros.training.label_window import LabelWindow
from pose3d_ros.training.labels import Labels
from pose3d_ros.training.mocap import read_motion
from pose3d_ros.training.motion import Clip
from pose3d_ros.training.pair_recipe import pair_recipe, simulated_pairs
from pose3d_ros.training.prior import sample_clips, train_prior
from pose3d_ros.training.recipes import Networks, full_recipe
from pose3d_ros.training.views import Conditions, PoseSampler
from pose3d_ros.training.weak_recipe import label_features
from pose3d_ros.vision.fbi_heads import FbiHeads
from pose3d_ros.vision.weights import shipped_heads


@pytest.fixture(scope="module")
def poses():
    return PoseSampler([Clip("", clip) for clip in motions()])


@pytest.mark.parametrize("kind", ["full", "pairs"])
def test_training_lowers_the_loss(poses, kind):
    torch.manual_seed(0)
    networks = Networks()
    source = simulated_pairs(poses, Conditions())
    loss = (
        full_recipe(networks, poses, 64)
        if kind == "full"
        else pair_recipe(networks, source, dwsl.RuleWeights(), batch=48)
    )
    before = loss(np.random.default_rng(999)).item()
    trainer.train(networks, loss, 80)
    assert loss(np.random.default_rng(999)).item() < 0.85 * before


def test_training_resumes_where_it_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_SAVE_EVERY", 5)
    whole = torch.nn.Linear(3, 1)
    broken, draws = copy.deepcopy(whole), iter(range(7))

    def loss(module, rng):
        return module(torch.from_numpy(rng.normal(size=(4, 3))).float()).square().mean()

    trainer.train(whole, lambda rng: loss(whole, rng), 12)
    with pytest.raises(StopIteration):
        trainer.train(
            broken, lambda rng: loss(broken, rng) + 0 * next(draws), 12, checkpoint=tmp_path / "c"
        )
    fresh = torch.nn.Linear(3, 1)
    trainer.train(fresh, lambda rng: loss(fresh, rng), 12, checkpoint=tmp_path / "c")
    assert torch.equal(fresh.weight, whole.weight)


def test_the_heads_learn_what_their_features_hold():
    rng = np.random.default_rng(0)
    tilts = rng.uniform(-1.4, 1.4, (2000, 14)).astype(np.float32)
    features = 5 + tilts @ rng.normal(size=(14, 1152)).astype(np.float32)
    heads = FbiHeads().eval()
    trainer.load_weights(heads, train_heads([Examples(features[200:], tilts[200:])], 120))
    assert (
        heads(torch.from_numpy(features[:200]))[:, 1].argmax(-1).numpy() == fbi_labels(tilts[:200])
    ).mean() > 0.85


def test_a_prior_gives_back_motion_like_its_data(tmp_path):
    clips = [Clip("", np.concatenate([clip, clip[::-1]])) for clip in motions()[:100]]
    train_prior(clips, tmp_path / "prior")
    drawn = np.array(
        [clip.joints for clip in sample_clips(np.random.default_rng(0), 100, tmp_path / "prior")]
    )
    assert abs(drawn[..., 2].mean() - np.array(motions()[:100])[..., 2].mean()) < 0.1
    assert np.allclose(bone_lengths(drawn)[..., 0], 0.28, atol=1e-3)


def test_labels_go_from_keys_to_training(tmp_path, footage):
    video = write_video(tmp_path / "v.mp4", [each[2] for each in footage[:4]])
    labels, figure, closed = Labels([str(video)], []), Figure(), []
    window = LabelWindow(
        figure,
        tasks(recording := Recording([video]), labels, 2),
        labels.items.append,
        lambda: closed.append(1),
    )
    for key in ["b", "backspace", "x", *"fbu " * 3, "f", "f", "f", "escape"]:
        figure.canvas.callbacks.process(
            "key_press_event", KeyEvent("key_press_event", figure.canvas, key)
        )
    labels.save(path := tmp_path / "labels.json")
    (item,) = Labels.load(path).items
    assert closed and window.task[1].bones == ["forward"]
    assert item.classes == [0, 1, 2, -1] * 3 + [0, 0]
    assert [label.frame for _, label in tasks(recording, labels, 2)] == [2]
    assert np.array_equal(np.sign(labelled_examples(labels, "full").tilts[0, :3]), [1, -1, 0])

    assert main(["train", "weak", str(path), "-o", str(tmp_path / "l"), "--steps", "30"]) == 0
    losses = []
    for weights in (read_lifter(), read_lifter(tmp_path / "l")):
        trainer.load_weights(networks := Networks(), weights)
        shape = networks.P(torch.from_numpy(label_features([item])))[0]
        losses.append(weak_fbi_loss(shape, torch.tensor([item.classes])))
    assert losses[1] < 0.9 * losses[0]


def test_a_rig_labels_its_own_recording(tmp_path, footage):
    videos = [
        write_video(tmp_path / f"{c}.mp4", [each[c] for each in footage[:12]]) for c in (1, 2, 3)
    ]
    examples = recorded_examples(Recording(videos), "full")
    heads = FbiHeads.load(shipped_heads("full"), "full").eval()
    logits = heads(torch.from_numpy(examples.features)).sum(1).detach().numpy()
    clear = np.abs(examples.tilts) > 0.6
    assert clear.sum() > 40
    assert ((logits[..., 0] > logits[..., 1]) == (examples.tilts > 0))[clear].mean() > 0.85


def test_bvh_is_read_in_metres_with_z_up(tmp_path):
    def chain(*joints):
        opening = "".join(
            f"JOINT {n}\n{{\nOFFSET {o}\nCHANNELS 3 Zrotation Xrotation Yrotation\n"
            for n, o in joints
        )
        return opening + "}\n" * len(joints)

    limbs = chain(("Head", "0 70 0"))
    for side, x in (("Left", 1), ("Right", -1)):
        limbs += chain(
            (f"{side}Arm", f"{17 * x} 50 0"),
            (f"{side}ForeArm", f"{28 * x} 0 0"),
            (f"{side}Hand", f"{25 * x} 0 0"),
        )
        limbs += chain(
            (f"{side}UpLeg", f"{10 * x} 0 0"), (f"{side}Leg", "0 -40 0"), (f"{side}Foot", "0 -40 0")
        )
    frames = f"0 90 0 {'0 ' * 39}\n0 90 0 0 0 0 90 {'0 ' * 35}\n"
    root = "ROOT Hips\n{\nOFFSET 0 0 0\nCHANNELS 3 Xposition Yposition Zposition\n"
    text = f"HIERARCHY\n{root}{limbs}}}\nMOTION\nFrames: 2\nFrame Time: 0.5\n{frames}"
    (path := tmp_path / "a.bvh").write_text(text.replace("\n", "\r\n"))
    times, joints = read_motion(path)
    assert times.tolist() == [0, 0.5]
    assert np.allclose(joints[:, 9], [[0.7, 0, 1.4], [0.17, 0, 1.93]])
    path.write_text(text[:200])
    with pytest.raises(InputError, match="can't read the motion"):
        read_motion(path)
