"""`pose3d label`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from pose3d_ros.capture.image import Image
from pose3d_ros.commands.options import add_input, check_outputs, count, open_recording, path
from pose3d_ros.errors import InputError, SetupError
from pose3d_ros.recordings import Recording
from pose3d_ros.training.label_window import LabelWindow
from pose3d_ros.training.labels import Label, Labels


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=path, required=True, help="LABELS.json; it is added to"
    )
    parser.add_argument(
        "--every", type=count, default=30, metavar="N", help="ask about every Nth frame set"
    )
    add_input(parser)


def tasks(recording: Recording, labels: Labels, every: int) -> Iterator[tuple[Image, Label]]:
    """The people who have no label yet."""
    if recording.frames is None:
        raise InputError("a keypoints file has no images to label")
    done = {(item.frame, item.camera, tuple(item.keypoints[0])) for item in labels.items}
    for index, (views, frames) in enumerate(zip(recording.views(), recording.frames, strict=True)):
        for camera, (view, frame) in enumerate(zip(views.views, frames.frames, strict=True)):
            for keypoints in view.keypoints.round(2).tolist() if view and not index % every else ():
                if frame and (index, camera, tuple(keypoints[0])) not in done:
                    yield frame.image, Label(index, camera, list(frame.image.size), keypoints, [])


def run(options: Namespace) -> None:
    from matplotlib import pyplot

    check_outputs([options.output], options.inputs)
    inputs = [str(each.resolve()) for each in options.inputs]
    labels = (
        Labels.load(options.output)
        if options.output.exists()
        else Labels(inputs, options.cameras.replace(",", " ").split())
    )
    if labels.inputs != inputs:
        raise InputError(f"{options.output} labels another recording: {', '.join(labels.inputs)}")
    pyplot.rcParams.update({key: [] for key in pyplot.rcParams if key.startswith("keymap.")})
    figure = pyplot.figure("pose3d label", (8, 9))
    if figure.canvas.required_interactive_framework is None:
        raise SetupError("labelling needs a display, and Tk (apt install python3-tk) or Qt")

    def keep(label: Label) -> None:
        labels.items.append(label)
        labels.save(options.output)

    window = LabelWindow(
        figure,
        tasks(open_recording(options, options.inputs), labels, options.every),
        keep,
        pyplot.close,
    )
    if window.task:
        pyplot.show()
    print(f"{options.output}: {len(labels.items)} people labelled")
