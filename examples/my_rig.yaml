model:  # a frictionless point mass, a fifth off
  plant: cartpole
  parameters: {M: 1.2, m: 0.16, l: 0.48}

bridge:
  joints:  # variable = sign * scale * joint + offset
    p: cart
    theta: {name: pivot, offset: 3.141592653589793}
  resolution: {p: 5.0e-5, theta: 0.001534}
  period: 0.01
  max_effort: {F: 30}
  max_speed: {v: 6}
  track: {p: [-1.9, 1.9]}
