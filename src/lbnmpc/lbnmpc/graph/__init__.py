"""From one YAML file to running nodes, with `ros2 launch` or without."""
