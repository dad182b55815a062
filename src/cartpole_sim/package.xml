<?xml version="1.0"?>
<package format="3">
  <name>cartpole_sim</name>
  <version>0.2.0</version>
  <description>Simulated worlds: the simulator, MuJoCo rigs, and the display.</description>
  <maintainer email="maintainers@lbnmpc.invalid">The lbnmpc maintainers</maintainer>
  <license>MIT</license>

  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>lbnmpc_core</exec_depend>
  <exec_depend>lbnmpc_msgs</exec_depend>
  <exec_depend version_gte="7.1.4">rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <!-- From pip (see docs/install.md): casadi, numpy, pydantic, scipy; for the rigs only, mujoco. -->
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
