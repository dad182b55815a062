"""What caution, adaptation and exploration are worth, on simulated rigs and on real recordings."""

import argparse
from dataclasses import replace

import numpy as np
import real_recordings as real
from changing_plant import changed, drive, through_a_change
from experiments import SENSOR_NOISE, WRONG, ideal, outcome, record
from track_limit import noisy_swing_ups, press

import lbnmpc
from cartpole_sim.simulator.simulator import Simulator
from gp_learner.calibration import coverage
from gp_learner.recorded import transitions_of
from lbnmpc_core.plants import cartpole, cogging

NOMINAL = lbnmpc.Model(WRONG["length"])


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def covered(models, episodes):
    shares = [coverage(m, transitions_of(episodes, m)).values() for m in models]
    return ", ".join(f"{share:.1%}" for share in np.mean([list(own) for own in shares], axis=0))


def caution():
    """Each model is learned from a recording of its own, and gets 20 runs."""
    heading(
        "data", "runs", "controller", "ticks beyond the limit", "models above 5 %", "falls", "mean gap", "median cost"
    )
    learned = {}
    for seconds, count in [(5, 25), (25, 10), (100, 5)]:
        learned[seconds] = models = [lbnmpc.learn(noisy_swing_ups(seconds, 200 + i), NOMINAL) for i in range(count)]
        for label, settings in [("mean only", {}), ("95 %", {"confidence": 0.95})]:
            runs = np.array([press(m, range(20 * i, 20 * i + 20), **settings) for i, m in enumerate(models)])
            crossed, fell, gap, cost = np.moveaxis(runs, 2, 0)
            gaps = f"{gap[fell == 0].mean() * 1e3:.0f} mm" if not fell.all() else ""
            poor = f"{(crossed.mean(axis=1) > 0.05).sum()} of {count}"
            row(
                f"{seconds} s",
                cost.size,
                label,
                f"{crossed.mean():.1%}",
                poor,
                int(fell.sum()),
                gaps,
                f"{np.median(cost):.2f}",
            )
    heading("trained on, tested on", "steps inside the 95 % interval: p, θ, v, ω")
    for seconds, models in learned.items():
        row(
            f"cogging with process noise: {seconds} s, 50 s of other swing-ups",
            covered(models, noisy_swing_ups(50, 99)),
        )
    for label, noise in [("no noise", 0.0), ("noisy sensors", SENSOR_NOISE)]:
        models = [lbnmpc.learn(record(cogging, NOMINAL, 25, seed=seed, noise=noise), NOMINAL) for seed in range(3)]
        row(f"cogging with {label}: 25 s, 50 s", covered(models, record(cogging, NOMINAL, 50, seed=99, noise=noise)))
    for training, test in [] if real.MISSING else [("dirtran", "rtc"), ("rtc", "dirtran")]:
        model = lbnmpc.learn(real.cart(training), lbnmpc.Model(real.POINT_MASS))
        row(f"real cart-pendulum: {training}, {test}", covered([model], real.cart(test)))


def adaptation():
    """The change comes at ten moments of the task."""
    heading(
        "rig", "sensors", "fixed model: median ratio", "adapting: median, worst", "largest tilt", "after 10 min at rest"
    )
    for rig in (cartpole, cogging):
        model = lbnmpc.learn(record(rig, NOMINAL, 25), NOMINAL)
        for sensors, noise in [("exact", 0.0), ("noisy", SENSOR_NOISE)]:
            controllers = [lbnmpc.Controller(model, adapt=adapt, max_iterations=1) for adapt in (False, True)]
            (_, fixed), (tilt, ratio) = (
                np.transpose(
                    [through_a_change(c, rig, changed(rig), noise=noise, seed=k, at=4 + 0.85 * k) for k in range(10)]
                )
                for c in controllers
            )
            simulator = Simulator(rig, model.dt, noise=noise)
            simulator.reset(rig.goal)
            controllers[1].reset()
            drive(controllers[1], simulator, 600)
            rested = f"{outcome(model, rig)[0].max():.4f} to {outcome(controllers[1].adapted, rig)[0].max():.4f}"
            adapting = f"{np.median(ratio):.3f}, {ratio.max():.3f}"
            row(rig.name, sensors, f"{np.median(fixed):.3f}", adapting, f"{tilt.max():.2f} rad", rested)


def exploration():
    """Swing-ups of 5 s with noisy sensors. The error is against the true plant, along the ideal run of each task."""
    heading(
        "excitation",
        "data",
        "median one-step RMSE of the velocities: swing-up, moving-cart",
        "cost ratio: median, worst",
    )
    tests = [transitions_of(ideal(cogging, task.name).episode, lbnmpc.Model(cogging)) for task in cogging.tasks]
    task = replace(cogging.task(), duration=5)
    for kind, seconds in [("sinusoids", 10), ("sinusoids", 20), ("seeking", 10)]:
        controller, errors, ratios = lbnmpc.Controller(NOMINAL, exploration=kind), [], []
        for seed in range(20):
            seeds = range(10 * seed, 10 * seed + seconds // 5)
            runs = [lbnmpc.simulate(controller, cogging, task, excitation=1, noise=SENSOR_NOISE, seed=s) for s in seeds]
            model = lbnmpc.learn([run.episode for run in runs], NOMINAL)
            errors.append([np.sqrt(np.mean(test.errors(model)[:, cogging.space.dynamic] ** 2)) for test in tests])
            ratios.append(outcome(model, cogging)[0].max())
        medians = ", ".join(f"{error:.1e}" for error in np.median(errors, axis=0))
        row(kind, f"{seconds} s", medians, f"{np.median(ratios):.4f}, {max(ratios):.4f}")


def main():
    parts = {part.__name__: part for part in (caution, adaptation, exploration)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name in [only] if only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
