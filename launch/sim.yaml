# The learning loop on a simulated cart-pendulum. Each section but `model` starts a node.

model:  # what the controller and the learner start from
  plant: cartpole
  parameters: {l: 0.8}
  dt: 0.025

simulator:  # the real pole is shorter
  parameters: {l: 0.5}
  lock_step: true

controller:
  deadline: 1.0  # in lock step the plant waits, so a busy computer does not change the result

logger:

learner:  # the GP does all the learning here. Without these two lines the physics is fitted first.
  kernel: spectral
  fit_physics: false

episodes:
  task: swing-up
  excitations: [0, 1, 1, 1, 0]
