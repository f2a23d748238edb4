<?xml version="1.0"?>
<package format="3">
  <name>PACKAGE</name>
  <version>0.0.0</version>
  <description>Stands in for the real package in Trundle's tests.</description>
  <maintainer email="nobody@example.invalid">Trundle</maintainer>
  <license>Unspecified</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
