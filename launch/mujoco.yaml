# A robot's configuration, here for the MuJoCo rig. For your own, copy it and drop the `rig` section.

model:  # a frictionless point mass, a fifth off
  plant: cartpole
  parameters: {M: 1.2, m: 0.16, l: 0.48}
  dt: 0.025

bridge:
  joint_states_topic: joint_states
  command_topic: effort_controller/commands
  joints:  # variable = sign * scale * joint + offset
    p: slider_to_cart
    theta: {name: cart_to_pendulum, sign: -1, offset: 3.141592653589793}
  resolution: {p: 5.0e-5, theta: 0.001534}
  period: 0.01
  max_effort: {F: 30}
  max_speed: {v: 6}
  track: {p: [-1.9, 1.9]}

learner:  # it proposes models, and you approve them

rig:
