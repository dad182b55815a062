<?xml version="1.0"?>
<!-- A six-joint arm with a reach of about 0.9 m. It has inertias and limits, and no shapes. -->
<robot name="arm">
  <link name="base_link">
    <inertial>
      <origin xyz="0 0 0.05"/><mass value="4"/>
      <inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="shoulder_link">
    <inertial>
      <origin xyz="0 0.01 0.06"/><mass value="3.2"/>
      <inertia ixx="0.014" iyy="0.013" izz="0.009" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="upper_arm_link">
    <inertial>
      <origin xyz="0 0.03 0.19"/><mass value="4.5"/>
      <inertia ixx="0.085" iyy="0.082" izz="0.011" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="forearm_link">
    <inertial>
      <origin xyz="0.01 -0.01 0.12"/><mass value="2.4"/>
      <inertia ixx="0.024" iyy="0.023" izz="0.004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="wrist_roll_link">
    <inertial>
      <origin xyz="0 0.01 0.09"/><mass value="1.3"/>
      <inertia ixx="0.006" iyy="0.006" izz="0.003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="wrist_pitch_link">
    <inertial>
      <origin xyz="0 0 0.04"/><mass value="1.0"/>
      <inertia ixx="0.003" iyy="0.003" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="flange_link">
    <inertial>
      <origin xyz="0 0 0.02"/><mass value="0.5"/>
      <inertia ixx="0.0015" iyy="0.0015" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="waist" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/>
    <origin xyz="0 0 0.12"/><axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="90" velocity="3"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/>
    <origin xyz="0 0 0.12"/><axis xyz="0 1 0"/><limit lower="-1.2" upper="2" effort="120" velocity="3"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm_link"/><child link="forearm_link"/>
    <origin xyz="0 0 0.4"/><axis xyz="0 1 0"/><limit lower="-0.4" upper="2.6" effort="70" velocity="3"/>
  </joint>
  <joint name="roll" type="revolute">
    <parent link="forearm_link"/><child link="wrist_roll_link"/>
    <origin xyz="0 0 0.22"/><axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="20" velocity="4"/>
  </joint>
  <joint name="pitch" type="revolute">
    <parent link="wrist_roll_link"/><child link="wrist_pitch_link"/>
    <origin xyz="0 0 0.16"/><axis xyz="0 1 0"/><limit lower="-1.2" upper="2" effort="20" velocity="4"/>
  </joint>
  <joint name="twist" type="revolute">
    <parent link="wrist_pitch_link"/><child link="flange_link"/>
    <origin xyz="0 0 0.09"/><axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="10" velocity="4"/>
  </joint>
</robot>
