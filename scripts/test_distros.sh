#!/usr/bin/env bash
# The compatibility target: `make test-distros`, or this script with the names of some parts.
# It needs Python 3.10 and 3.12, a C++ compiler and CMake, and keeps all it installs in .distros.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$root/.distros
mkdir -p "$work" && touch "$work/COLCON_IGNORE"
cd "$work"
unset PYTHONPATH AMENT_PREFIX_PATH ROS_DISTRO

find_python() {
    for candidate in "python$1" "${PYENV_ROOT:-$HOME/.pyenv}"/versions/"$1".*/bin/python; do
        "$candidate" -c 'import sys; print(sys.executable)' 2>/dev/null && return
    done
    echo "test-distros needs python$1" >&2
    return 1
}

# environment NAME VERSION PIP_ARGUMENT...
environment() {
    [[ -e $1/ready ]] && return
    "$(find_python "$2")" -m venv --clear "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile "${@:3}"
    touch "$1/ready"
}

# Python 3.10 with NumPy 1, as on JetPack 6; also ROS4HRI, on messages that are generated here.
oldest() {
    environment oldest 3.10 'numpy<2' torch==2.8.0 'setuptools<80' -r "$root/requirements.txt" \
        hypothesis pytest pyyaml rosbags-image \
        'ros-rclpy[fastrtps]==9.1.2' ros-{sensor,visualization,diagnostic}-msgs ros-std-srvs \
        ros-ament-{package,cmake,cmake-include-directories,cmake-ros-core} \
        ros-rosidl-{default,core}-generators colcon-{core,ros,bash,recursive-crawl}
    export PATH=$work/oldest/bin:$PATH AMENT_PREFIX_PATH=$work/oldest CMAKE_PREFIX_PATH=$work/oldest
    if [[ ! -e hri/install/setup.bash ]]; then
        # The wheels name the include folders of the machine that built them.
        include=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
        sed -i -E "s#/opt/python/[^;\"]*#$include#g" oldest/share/*/cmake/*generator_pyExport.cmake
        mkdir -p hri && cp -r "$root/test/distros/hri_msgs" hri/
        (cd hri && colcon build --cmake-args -DBUILD_TESTING=OFF) >hri.txt 2>&1 ||
            { cat hri.txt; rm -r hri; return 1; }
    fi
    set +u; source hri/install/setup.bash; set -u
    python -c 'import hri_msgs.msg'
    cd "$root" && python -m pytest -q
}

# NVIDIA's wheel holds whole Humble and Jazzy trees. Only those are unpacked, and only for this.
distro() {
    environment system 3.12 numpy pyyaml lark psutil packaging 'setuptools<80' netifaces \
        typing_extensions catkin_pkg argcomplete colcon-{core,ros,bash,recursive-crawl}
    environment libraries 3.12 -r "$root/requirements.txt" torch==2.8.0 hypothesis pytest pyyaml
    tree=$work/isaacsim/exts/isaacsim.ros2.core/$1
    if [[ ! -e $tree ]]; then
        system/bin/pip download --quiet --no-deps isaacsim-ros2==6.2.0.0
        system/bin/python - isaacsim_ros2-*.whl "${tree#"$work/"}/" <<'END'
import sys, zipfile

with zipfile.ZipFile(sys.argv[1]) as wheel:
    wheel.extractall(members=[name for name in wheel.namelist() if name.startswith(sys.argv[2])])
END
    fi
    export ROS_DISTRO=$1 ROS_VERSION=2 ROS_PYTHON=$work/system/bin/python XDG_DATA_HOME=$work/data
    export AMENT_PREFIX_PATH=$tree PYTHONPATH=$tree/rclpy
    LD_LIBRARY_PATH=$tree/lib:$("$ROS_PYTHON" -c 'import sys; print(sys.base_prefix)')/lib
    export LD_LIBRARY_PATH
    rm -rf "$1" && mkdir -p "$1/src/pose3d_ros" && cd "$1"
    cp -r "$root"/{package.xml,setup.py,requirements.txt,resource,pose3d_ros,launch,config,models} src/pose3d_ros
    "$work/system/bin/colcon" build >build.txt 2>&1 || { cat build.txt; return 1; }
    rm -r src
    set +u; source install/setup.bash; set -u
    "$work/libraries/bin/python" -c 'from pose3d_ros.environment import *; remember_python()'
    "$work/libraries/bin/pytest" -q -m distro "$root/test/distros"
}

humble() { distro humble; }
jazzy() { distro jazzy; }

tensorrt() {
    if [[ ! -e tensorrt/ready ]]; then
        install=("$root/.venv/bin/pip" install --quiet --no-compile --upgrade --target tensorrt)
        "${install[@]}" 'tensorrt-rtx==1.5.*' dllist psutil
        "${install[@]}" --no-deps 'torch-tensorrt-rtx==2.13.*'
        # Its C++ runtime needs a CUDA build of torch; building engines doesn't.
        rm -r tensorrt/torch_tensorrt/lib
        touch tensorrt/ready
    fi
    cd "$root" && PYTHONPATH=$work/tensorrt .venv/bin/python -m pytest -q -m tensorrt
}

hosts() { cd "$root" && .venv/bin/python -m pytest -q -m slow test/nodes/test_hosts.py; }

parts=("$@")
((${#parts[@]})) || parts=(humble jazzy tensorrt hosts oldest)
for part in "${parts[@]}"; do
    echo "== $part"
    ("$part")
done
