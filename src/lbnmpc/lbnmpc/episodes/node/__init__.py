"""The nodes that conduct episodes: on the simulator, and on the MuJoCo rig."""
