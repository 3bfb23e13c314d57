#!/usr/bin/env bash
# Makes .venv. `make setup` runs it.
set -euo pipefail
python=${PYTHON:-python3}
pip=(.venv/bin/python -m pip install --disable-pip-version-check)
keep=()

if [[ -n ${ROS_DISTRO:-} ]]; then
    # ROS's own modules, and a Jetson's torch, are built against the system's NumPy.
    "$python" -m venv --clear --system-site-packages .venv
    mapfile -t keep < <("$python" - <<'END'
from importlib.metadata import distributions

for package in distributions(name="torch"):
    print(f"torch=={package.version}")
for package in distributions(name="numpy"):
    print(f"numpy=={package.version.split('.')[0]}.*")
END
    )
else
    "$python" -m venv --clear .venv
    "${pip[@]}" 'ros-rclpy[fastrtps]==9.1.2' ros-{sensor,visualization,diagnostic}-msgs ros-std-srvs
fi
touch .venv/COLCON_IGNORE

if ! .venv/bin/python -c 'import torch' 2>/dev/null; then
    if [[ -e /etc/nv_tegra_release ]]; then
        echo "Install NVIDIA's torch for this JetPack first: see docs/gpu.md." >&2
        exit 1
    fi
    # The release that the tests ran on.
    "${pip[@]}" torch==2.13.0
fi
"${pip[@]}" --upgrade pip 'setuptools>=64,<80' wheel packaging
"${pip[@]}" "${keep[@]}" -r requirements-dev.txt --editable .
.venv/bin/python -m pip uninstall --quiet --yes openvino-telemetry

if [[ -n ${ROS_DISTRO:-} ]]; then
    .venv/bin/python -c 'from pose3d_ros.environment import remember_python; remember_python()'
fi
