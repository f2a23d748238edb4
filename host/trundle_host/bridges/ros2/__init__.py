"""A robot as a ROS 2 node. docs/ros2.md is the manual."""
