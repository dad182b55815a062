"""Where states come from: the simulator, the bridge to a robot, and a MuJoCo rig to try that on."""
