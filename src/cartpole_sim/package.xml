<?xml version="1.0"?>
<package format="3">
  <name>cartpole_sim</name>
  <version>0.1.0</version>
  <description>Where states come from: the simulator.</description>
  <maintainer email="maintainers@lbnmpc.invalid">The lbnmpc maintainers</maintainer>
  <license>MIT</license>

  <exec_depend>lbnmpc_core</exec_depend>
  <exec_depend>lbnmpc_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
