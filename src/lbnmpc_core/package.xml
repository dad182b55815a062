<?xml version="1.0"?>
<package format="3">
  <name>lbnmpc_core</name>
  <version>0.2.0</version>
  <description>Plants, models, episodes, settings and compiled code for lbnmpc.</description>
  <maintainer email="maintainers@lbnmpc.invalid">The lbnmpc maintainers</maintainer>
  <license>MIT</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend version_gte="7.1.4">rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <!-- From pip (see docs/install.md): adam, casadi, filelock, llvmlite, numba, numpy, platformdirs, pydantic, scipy, tqdm. -->
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
