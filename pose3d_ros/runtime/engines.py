"""Choosing a back end, and the cache of engines that have been checked against fp32."""

import dataclasses
import importlib
import json
import logging
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from filelock import FileLock

from pose3d_ros.errors import InputError, SetupError
from pose3d_ros.files import cache_folder
from pose3d_ros.runtime.network import Engine, Network, fingerprint
from pose3d_ros.skeleton import Array

if TYPE_CHECKING:
    from torch import nn

BACKENDS = ("tensorrt", "cuda", "openvino")
"""Fastest first."""

_NVIDIA_DEVICES = ("/dev/nvidiactl", "/dev/nvhost-gpu", "/dev/nvgpu", "/dev/dxg")
_log = logging.getLogger(__name__)


class Backend(Protocol):
    """What each `*_backend` module provides."""

    def describe(self) -> str:
        """The device and library versions; raises `SetupError` if the back end can't work here."""

    def precisions(self, network: Network) -> tuple[str, ...]:
        """The precisions to try, fastest first."""

    def build(
        self,
        network: Network,
        module: "nn.Module",
        example: list[Array],
        precision: str,
        folder: Path,
    ) -> None:
        """Write an engine into `folder`."""

    def load(self, network: Network, precision: str, folder: Path) -> Engine:
        """Open what `build` wrote."""


@dataclasses.dataclass(frozen=True)
class Loaded:
    """An engine, and what it runs on."""

    engine: Engine
    backend: str
    precision: str


def open_backend(name: str) -> tuple[Backend, str]:
    """A back end and its description, or a `SetupError` that says how to get it."""
    if name not in BACKENDS:
        raise InputError(f"unknown back end {name!r}; choose auto, {', '.join(BACKENDS)}")
    # Asking torch would cost a CPU-only machine seconds at every start.
    if name != "openvino" and not any(map(os.path.exists, _NVIDIA_DEVICES)):
        raise SetupError("no NVIDIA GPU was found; check that its driver is loaded")
    try:
        backend = cast(Backend, importlib.import_module(f"pose3d_ros.runtime.{name}_backend"))
    except (ImportError, OSError, RuntimeError) as error:
        package = {"tensorrt": "the torch-tensorrt that matches your torch", "cuda": "torch"}
        raise SetupError(f"{error}; install {package.get(name, name)}") from error
    return backend, backend.describe()


def uses_gpu(choice: str) -> bool:
    """Whether `load_engine` will try a GPU first."""
    if choice != "auto":
        return choice != "openvino"
    try:
        open_backend("cuda")
    except SetupError:
        return False
    return True


def load_engine(network: Network, choice: str = "auto") -> Loaded:
    """The fastest engine that works and agrees with the fp32 module, built now if need be."""
    failures = []
    for name in BACKENDS if choice == "auto" else (choice,):
        try:
            backend, description = open_backend(name)
        except SetupError as error:
            failures.append(f"{name}: {error}")
            continue
        for precision in backend.precisions(network):
            code = Path(f"runtime/{name}_backend.py")
            key = fingerprint(repr(network), description, code, Path("runtime/build.py"))
            folder = cache_folder() / "engines" / f"{network.name}-{name}-{precision}-{key}"
            try:
                return Loaded(
                    _load_cached(network, name, backend, precision, folder), name, precision
                )
            except SetupError as error:
                failures.append(f"{name} {precision}: {error}")
                _log.warning("passing over %s for %s", failures[-1], network.name)
    raise SetupError(f"can't run {network.name} on back end {choice!r}. {'. '.join(failures)}")


def _load_cached(
    network: Network, name: str, backend: Backend, precision: str, folder: Path
) -> Engine:
    folder.mkdir(parents=True, exist_ok=True)
    # The verdict is written last, so an engine without one is half built or unchecked.
    verdict = folder / "verdict.json"
    with FileLock(folder.with_suffix(".lock")):
        if verdict.exists():
            try:
                return _load_checked(network, backend, precision, verdict)
            except SetupError:
                raise
            except Exception as error:  # each library fails in its own way on a damaged file
                _log.warning("rebuilding the broken engine in %s: %s", folder, error)
        _build_in_subprocess(network, name, precision, folder)
        return _load_checked(network, backend, precision, verdict)


def _load_checked(network: Network, backend: Backend, precision: str, verdict: Path) -> Engine:
    record = json.loads(verdict.read_text())
    if record["disagreement"]:
        raise SetupError(f"{record['disagreement']} (delete {verdict.parent} to try again)")
    for name, stamp in record["files"].items():
        if file_stamp(verdict.with_name(name)) != stamp:
            raise ValueError(f"{name} has changed since it was checked")
    return backend.load(network, precision, verdict.parent)


def file_stamp(path: Path) -> list[int]:
    """Size and checksum: a damaged weights file often loads without complaint."""
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return [path.stat().st_size, checksum]


def _build_in_subprocess(network: Network, name: str, precision: str, folder: Path) -> None:
    """Keeps torch, and a compiler's crashes and memory, out of the calling process."""
    _log.info(
        "building the %s engine for %s (%s); this happens once", name, network.name, precision
    )
    request = json.dumps(dataclasses.asdict(network))
    command = [
        sys.executable,
        "-m",
        "pose3d_ros.runtime.build",
        request,
        name,
        precision,
        str(folder),
    ]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    if result.returncode:
        (folder / "build.log").write_text(result.stderr)
        reason = [
            f"exit status {result.returncode}",
            *re.findall(r"(?m)^\S*(?:Error|Failure): (.*)", result.stderr),
        ][-1]
        raise SetupError(f"the build failed: {reason} (see {folder / 'build.log'})")
