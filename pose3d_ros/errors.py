"""The errors that users can mend. Anything else is a fault of ours and keeps its traceback."""


class Pose3dError(Exception):
    """Its message names the cause and is shown to the user as it is."""


class InputError(Pose3dError, ValueError):
    """A file, frame or setting can't be used."""


class SetupError(Pose3dError, RuntimeError):
    """Weights or a back end are missing or broken."""
