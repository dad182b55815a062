rosbag2_bagfile_information:
  version: 8
  storage_identifier: mcap
  starting_time:
    nanoseconds_since_epoch: 1000000000000000000
  duration:
    nanoseconds: 475000000
  message_count: 20
  topics_with_message_count:
  - topic_metadata:
      name: /transition
      type: lbnmpc_msgs/msg/Transition
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_e253d6cc8f3679f2db86910c932fe56580ac822891b7dfc2bfcad0e8a404eff2
    message_count: 20
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - format_1_bag_0.mcap
  files:
  - path: format_1_bag_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1000000000000000000
    duration:
      nanoseconds: 475000000
    message_count: 20
  custom_data: {}
  ros_distro: ''
