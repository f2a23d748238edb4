cmake_minimum_required(VERSION 3.20)
project(${PACKAGE})

set(uses action_msgs geometry_msgs nav_msgs std_msgs)
foreach(package ament_cmake rosidl_default_generators ${uses})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB definitions RELATIVE ${CMAKE_SOURCE_DIR} msg/* action/*)
rosidl_generate_interfaces(${PACKAGE} ${definitions} DEPENDENCIES ${uses})
ament_package()
