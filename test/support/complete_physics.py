"""Recordings of plants that are drawn from the nominal model's own prior, for the coverage of the intervals."""

import numpy as np

import lbnmpc
from cartpole_sim.simulator.simulator import Simulator
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.plants import cartpole, double_pendulum, furuta

PLANTS = {"cartpole": (cartpole, 6.0), "furuta": (furuta, 1.5), "double_pendulum": (double_pendulum, 1.0)}


def covered(name, seed):
    """For each parameter, whether its interval holds the truth. Only positions are read, and the input is shaken."""
    (plant, size), rng = PLANTS[name], np.random.default_rng([seed, len(name)])
    parameters = FreeParameters(plant)
    while True:
        theta = rng.standard_normal(len(parameters))
        theta = np.where(theta < parameters.bounds[0], 2 * parameters.bounds[0] - theta, theta)
        rig = plant(**parameters.named(theta))
        x, u = swings(rig, size, rng)
        if abs(x).max() < 60:  # a draw may have no positive mass matrix
            break
    noise = 10 ** rng.uniform(-4, -2.5, 2)
    episode = lbnmpc.Episode(
        plant.dt * np.arange(len(x)), np.c_[x[:, :2] + noise * rng.standard_normal((len(x), 2)), np.nan * x[:, 2:]], u
    )
    learned = lbnmpc.learn(episode, lbnmpc.Model(plant), kernel="none").verdict.learned
    return {own.name: own.low <= rig.values[own.name] <= own.high for own in learned if own.name in rig.values}


def swings(rig, size, rng, steps=500):
    simulator, t = Simulator(rig, rig.dt), rig.dt * np.arange(steps)
    rates, phases = np.exp(rng.uniform(1, 3, (6, 1, rig.nu))), rng.uniform(0, 7, (6, 1, rig.nu))
    u, x = size * np.sin(rates * t[:, None] + phases).mean(axis=0), []
    for command in u:
        x.append(simulator.x)
        simulator.write(command + 0.01 * size * rng.standard_normal(rig.nu))
        simulator.advance(rig.dt)
    return np.nan_to_num(x, nan=np.inf), u
