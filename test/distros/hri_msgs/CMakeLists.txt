# The five messages of REP-155 that pose3d publishes, for testing where hri_msgs isn't released.
cmake_minimum_required(VERSION 3.16)
project(hri_msgs)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)
file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(hri_msgs ${messages} DEPENDENCIES std_msgs)
ament_package()
