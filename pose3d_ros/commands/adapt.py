"""`pose3d adapt`."""

from argparse import ArgumentParser, Namespace

from pose3d_ros.commands.options import add_pipeline, check_outputs, count, open_recording, path
from pose3d_ros.errors import InputError
from pose3d_ros.learning.adapting import feed, plot_gain, run_rounds
from pose3d_ros.learning.learner import ROUND, Learner
from pose3d_ros.lifting.weights import read_lifter, write_lifter
from pose3d_ros.results.movie import check_picture_path
from pose3d_ros.training.trainer import speed_up


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "recordings",
        nargs="+",
        type=path,
        metavar="RECORDING",
        help="keypoints files or bags, each a recording of its own",
    )
    parser.add_argument("-o", "--output", type=path, required=True, help="LIFTER.safetensors")
    parser.add_argument(
        "--plot", type=path, metavar="FILE", help="before and after; by default OUTPUT.png"
    )
    parser.add_argument("--steps", type=count, default=6000, help="the most that it trains for")
    parser.add_argument(
        "--no-targets", action="store_true", help="DWSL alone, with no triangulated poses"
    )
    add_pipeline(parser)


def run(options: Namespace) -> None:
    plot = options.plot or options.output.with_name(options.output.name + ".png")
    check_outputs([options.output, plot], [*options.recordings, options.rig, options.lifter])
    check_picture_path(plot)
    if missing := [str(each) for each in options.recordings if not each.exists()]:
        raise InputError(f"{', '.join(missing)} doesn't exist")
    speed_up()
    learner = Learner(read_lifter(options.lifter), targets=not options.no_targets)
    for each in options.recordings:
        feed(learner, open_recording(options, [each]).results())
    progress = learner.progress
    print(f"{progress.pairs_seen} view pairs, of which {progress.pairs_refused} were refused")
    if learner.ready:
        before = learner.held_out_errors()
        run_rounds(learner, -(-options.steps // ROUND))
        after = learner.held_out_errors()
        plot_gain(plot, before, after)
        print(
            f"held-out pairs: {1000 * before.mean():.1f} mm before, "
            f"{1000 * after.mean():.1f} mm after ({plot})"
        )
        print(f"general poses: {progress.general_error / learner.base_general_error - 1:+.1%}")
    write_lifter(options.output, learner.weights)
    if progress.taken:
        print(f"{options.output}: the adapted lifter")
    else:
        reason = (
            "" if learner.ready else " (it takes half a minute of movement that two cameras see)"
        )
        print(f"nothing beat the starting lifter{reason}, so {options.output} is that one")
