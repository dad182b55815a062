# Chapter 5 of the thesis, and the questions that it leaves open.
title: Generalized spectral kernels in learning-based NMPC
plant: cartpole
wrong:
  length: {l: 0.8}
  mass: {M: 0.9, m: 0.2, l: 0.4}
tasks: {swing-up: 30, moving-cart: 12}
seeds: 10

grids:
  thesis:
    recipe: thesis
    points: 200
    box: [grey, black]
    excitation: [0, 1]
    kernel: [se, spectral]
  default:
    excitation: [0, 1]
    box: [grey, black]
    fit_physics: [true, false]
  points:
    seeds: 4
    points: [10, 30, 100, 200, 400]
    wrong: mass
    fit_physics: false
    box: [grey, black]
    recipe: [thesis, default]
    kernel: [se, spectral]
  data:
    seeds: 4
    seconds: [3, 6, 12, 30]
    wrong: mass
    fit_physics: false
    points: 200
    box: [grey, black]
    recipe: [thesis, default]
    kernel: [se, spectral]
  training:
    seeds: 4
    steps: [5, 30, 150]
    wrong: mass
    recipe: thesis
    box: [grey, black]
    kernel: [se, spectral]
  scales:
    seeds: 4
    wrong: mass
    recipe: thesis
    box: [grey, black]
    kernel: [se, spectral]
    learn_scales: [false, true]
  batches:
    wrong: mass
    recipe: thesis
    points: 200
    box: [grey, black]
    kernel: [se, spectral]
    mini_batches: [false, true]
  marginalised:
    seeds: 4
    wrong: mass
    fit_physics: false
    points: 200
    seconds: 3
    kernel: [se, spectral]
    samples: [1, 8]
