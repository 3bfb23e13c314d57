from ros_support import bench  # noqa: F401
