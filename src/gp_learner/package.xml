<?xml version="1.0"?>
<package format="3">
  <name>gp_learner</name>
  <version>0.2.0</version>
  <description>Kernels, training and recordings, with the logger and learner nodes.</description>
  <maintainer email="maintainers@lbnmpc.invalid">The lbnmpc maintainers</maintainer>
  <license>MIT</license>

  <exec_depend>lbnmpc_controller</exec_depend>
  <exec_depend>lbnmpc_core</exec_depend>
  <exec_depend>lbnmpc_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <!-- From pip (see docs/install.md): lz4, mcap, numpy, pandas, pyarrow, pydantic, rosbags, scipy, threadpoolctl, yaml, zstandard; for GPs, botorch, gpytorch, torch. -->
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
