<?xml version="1.0"?>
<package format="3">
  <name>lbnmpc</name>
  <version>0.2.0</version>
  <description>Learning-based NMPC: the Python names, the command line and the launch files.</description>
  <maintainer email="maintainers@lbnmpc.invalid">The lbnmpc maintainers</maintainer>
  <license>MIT</license>

  <exec_depend>cartpole_sim</exec_depend>
  <exec_depend>gp_learner</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lbnmpc_controller</exec_depend>
  <exec_depend>lbnmpc_core</exec_depend>
  <exec_depend>lbnmpc_msgs</exec_depend>
  <exec_depend>lbnmpc_robot</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend version_gte="7.1.4">rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <!-- From pip (see docs/install.md): casadi, filelock, jinja2, matplotlib, numpy, pandas, pydantic, ruamel.yaml, scipy, threadpoolctl, tqdm, yaml; for a cluster, distributed. -->
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
