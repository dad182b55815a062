"""What the learner's models are worth: in closed loop on simulated rigs, and in prediction on real recordings."""

import argparse

import real_recordings as real
from cores import on_all_cores
from experiments import SENSOR_NOISE, WRONG, outcome, record

import lbnmpc
from lbnmpc_core.plants import cartpole, cogging, double_pendulum, furuta, heavy_pole, worn

NO_FIT = {"fit_physics": False}
# The label, the rig, the wrong models, seconds of data, sensor noise, and the learner's options.
CASES = [
    ("true plant", cartpole, WRONG, 5, 0.0, {}),
    ("true plant, noisy sensors", cartpole, WRONG, 5, SENSOR_NOISE, {}),
    ("true plant, no physics fit", cartpole, WRONG, 5, 0.0, NO_FIT),
    ("true plant, no physics fit", cartpole, WRONG, 25, 0.0, NO_FIT),
    ("heavy-pole", heavy_pole, ["length"], 25, 0.0, {}),
    ("worn", worn, ["length"], 25, 0.0, {}),
    ("cogging", cogging, ["length"], 25, 0.0, {}),
    (
        "a worn rig with dry friction",
        cartpole(M=1.4, m=0.3, l=0.35, cart_friction=0.5, cart_drag=2, gain=0.7),
        ["mass"],
        25,
        0.0,
        {},
    ),
    ("a finer, stronger ripple with drag", cogging(ripple=2.5, pitch=0.4, cart_drag=0.5, M=1.3), ["mass"], 25, 0.0, {}),
]


def trial(case):
    place, name, seed = case
    (_, rig, _, seconds, noise, options), nominal = CASES[place], lbnmpc.Model(WRONG[name])
    model = lbnmpc.learn(record(rig, nominal, seconds, seed=seed, noise=noise), nominal, **options)
    ratios, offsets = outcome(model, rig)
    relative = (ratios / outcome(nominal, rig)[0]).max()
    return {
        "place": place,
        "ratio": ratios.max(),
        "relative": relative,
        "offset": offsets.max(),
        "points": model.points,
    }


def simulated(seeds):
    print("| rig | data | runs | cost ratio: median, worst | worst over nominal | worst final offset | GP points |")
    print("|---|---|---|---|---|---|---|")
    cases = [(place, name, seed) for place, case in enumerate(CASES) for name in case[2] for seed in seeds]
    for place, own in on_all_cores(trial, cases).groupby("place"):
        label, _, _, seconds, *_ = CASES[place]
        ratios, points = f"{own.ratio.median():.4f}, {own.ratio.max():.4f}", f"{own.points.min()} to {own.points.max()}"
        worst = f"{own.relative.max():.2f} | {own.offset.max() * 1e3:.1f} mm"
        print(f"| {label} | {seconds} s | {len(own)} | {ratios} | {worst} | {points} |", flush=True)


def recorded():
    print("\n| trained on, tested on | RMSE 0.2 s ahead | nominal | learned | GP points |\n|---|---|---|---|---|")
    for label, training, test, plant in [
        ("cart-pendulum: dirtran, rtc", real.cart("dirtran"), real.cart("rtc"), real.POINT_MASS),
        (
            "the same with the knocked run added",
            real.cart("dirtran") + real.cart("dirtrandist"),
            real.cart("rtc"),
            real.POINT_MASS,
        ),
        ("double pendulum: 055640, 055032", real.double("055640"), real.double("055032"), double_pendulum),
        ("double pendulum: 055032, 055640", real.double("055032"), real.double("055640"), double_pendulum),
        ("rotary pendulum: first, second", real.rotary(0), real.rotary(1), furuta),
    ]:
        models = [nominal := lbnmpc.Model(plant), lbnmpc.learn(training, nominal)]
        errors = [", ".join(f"{value:.3g}" for value in lbnmpc.evaluate(model, test).values()) for model in models]
        print(
            f"| {label} | {', '.join(plant.names[: plant.nx])} | {' | '.join(errors)} | {models[1].points} |",
            flush=True,
        )


def benchmarks():
    drives = [nominal := lbnmpc.Model(real.DRIVE), lbnmpc.learn(real.drive("DATA_EMPS"), nominal)]
    errors = [1e3 * lbnmpc.evaluate(model, real.drive("DATA_EMPS_PULSES"), ahead=0.5)["q"] for model in drives]
    print(f"| positioning drive | mm, 0.5 s ahead | {errors[0]:.3g} | {errors[1]:.3g} | {drives[1].points} |")
    tanks = [nominal := lbnmpc.Model(real.TANKS), lbnmpc.learn(real.tanks("Est"), nominal)]
    errors = [real.free_run_error(model, real.tanks("Val")) for model in tanks]
    print(f"| cascaded tanks | V, running free | {errors[0]:.3g} | {errors[1]:.3g} | {tanks[1].points} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0, help="the first; develop on those below 1000")
    options = parser.parse_args()
    simulated(range(options.seed, options.seed + options.seeds))
    if real.MISSING:
        print(f"No real recordings: {real.MISSING}.")
    else:
        recorded()
    if real.NO_BENCHMARKS:
        print(f"No drive and no tanks: {real.NO_BENCHMARKS}.")
    else:
        benchmarks()


if __name__ == "__main__":
    main()
