<?xml version="1.0"?>
<package format="3">
  <name>lbnmpc_controller</name>
  <version>0.2.0</version>
  <description>The compiled NMPC and its node.</description>
  <maintainer email="maintainers@lbnmpc.invalid">The lbnmpc maintainers</maintainer>
  <license>MIT</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>lbnmpc_core</exec_depend>
  <exec_depend>lbnmpc_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <!-- From pip (see docs/install.md): casadi and numba. -->
  <test_depend>python3-hypothesis</test_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
