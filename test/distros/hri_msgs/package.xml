<?xml version="1.0"?>
<package format="3">
  <name>hri_msgs</name>
  <version>2.0.0</version>
  <description>A part of REP-155's messages, for pose3d_ros's tests alone.</description>
  <maintainer email="maintainers@pose3d-ros.invalid">The pose3d_ros project</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
