"""Find the payload and the friction of a six-joint arm, and then follow a trajectory."""

import numpy as np

import lbnmpc

arm = lbnmpc.plants.arm  # for your own: lbnmpc.plants.from_urdf("my_arm.urdf")
joints = arm.names[:6]
real = arm(payload=2.0, payload_z=0.08, **{f"{name}_damping": 0.15 for name in joints})  # stands in for the real one
noise = np.repeat([2e-5, 2e-3], 6)


def waving(seed, duration):
    """Each joint follows a sine of its own."""
    rates, phases = np.random.default_rng(seed).uniform([1, 0], [3, 2 * np.pi], (6, 2)).T

    def references(t):
        angles = np.outer(t, rates) + phases
        return arm.goal + 0.6 * np.c_[np.sin(angles), rates * np.cos(angles)]

    return lbnmpc.Task("waving", start=references([0])[0], references=references, duration=duration)


def tracking_error(task):
    run = lbnmpc.simulate(controller, real, task, noise=noise)
    return np.sqrt(np.mean((run.states - task.preview(run.episode.t))[:, :6] ** 2))


nominal = lbnmpc.Model(arm)
controller = lbnmpc.Controller(nominal, horizon=20)
practice = lbnmpc.simulate(controller, real, waving(0, 5), excitation=0.2, noise=noise)
model = lbnmpc.learn(practice.episode, nominal, controller=controller)
print(f"payload: {model.plant.values['payload']:.2f} kg")

before = tracking_error(waving(1, 4))
controller.set_model(model)
print(f"tracking error: {1e3 * before:.2f} mrad before, and {1e3 * tracking_error(waving(1, 4)):.2f} mrad after")
