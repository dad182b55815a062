# A taste of thesis.yaml, with one wrong model and two seeds.
title: A quick look at the thesis's study
plant: cartpole
wrong:
  mass: {M: 0.9, m: 0.2, l: 0.4}
tasks: {swing-up: 30, moving-cart: 12}
seeds: 2

grids:
  thesis:
    recipe: thesis
    points: 200
    box: [grey, black]
    excitation: [0, 1]
    kernel: [se, spectral]
  default:
    box: [grey, black]
    fit_physics: [true, false]
  points:
    points: [10, 50, 200]
    recipe: thesis
    kernel: [se, spectral]
