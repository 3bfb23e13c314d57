"""What `ros2 launch pose3d_ros lift.launch.py NAME:=VALUE...` does, where that verb is missing."""

import sys

from ament_index_python.packages import get_package_share_directory
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource

from launch import LaunchDescription, LaunchService

source = AnyLaunchDescriptionSource(
    get_package_share_directory("pose3d_ros") + "/launch/lift.launch.py"
)
arguments = [word.split(":=", 1) for word in sys.argv[1:]]
service = LaunchService(noninteractive=True)
service.include_launch_description(
    LaunchDescription([IncludeLaunchDescription(source, launch_arguments=arguments)])
)
sys.exit(service.run())
