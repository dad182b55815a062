"""The default learner on seeded quadrotors, race cars and six-joint arms, and on two real vehicles' recordings."""

import argparse

import real_recordings as real
from cores import on_all_cores

import lbnmpc
from cartpole_sim.ground.vehicles import FAMILIES
from lbnmpc.ground.tracking import trial


def run(case):
    family, seed, declared = case
    result = trial(family, seed, declared=declared)
    row = {"family": family + ", no unknown" * (not declared), "seed": seed}
    if "true" not in result:
        return row | {"before": result["before"], "after": result["after"]}
    return row | {f"{key} {when}": value for when in ("before", "after", "true") for key, value in result[when].items()}


def tracking(table):
    print("| family | rigs | error before | error after | fall: median, least |\n" + "|---" * 5 + "|")
    for family, own in table.groupby("family"):
        fall = 1 - own.after / own.before
        print(
            f"| {family} | {len(own)} | {own.before.median():.3g} | {own.after.median():.2g} "
            f"| {fall.median():.1%}, {fall.min():.1%} |"
        )


def racing(table):
    print("| model | rigs | left the track | met the obstacle | distance over the true model's: median, least |")
    print("|---" * 5 + "|")
    for when, name in {"before": "nominal", "after": "learned"}.items():
        share = table[f"distance {when}"] / table["distance true"]
        off, met = ((table[f"{key} {when}"] < 0).sum() for key in ("edge", "obstacle"))
        print(f"| {name} | {len(table)} | {off} | {met} | {share.median():.1%}, {share.min():.1%} |")


def recordings():
    flights, (training, test) = [own for name in ("B2", "B8", "B10") for own in real.flight(name)], real.laps()
    drone, car = lbnmpc.Model(real.CRAZYFLIE), lbnmpc.Model(real.FULL_SIZE_CAR)
    print("quadrotor:", [round(real.flight_error(own), 4) for own in (drone, lbnmpc.learn(flights, drone))])
    print("car:", *(lbnmpc.evaluate(own, test, ahead=1) for own in (car, lbnmpc.learn(training, car))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="*", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--seed", type=int, default=0, help="of the first rig; develop on those below 1000")
    parser.add_argument("--rigs", type=int, default=4, help="of each family")
    parser.add_argument("--real", action="store_true", help="also the recordings")
    options = parser.parse_args()
    for family in options.families:
        ways, seeds = [True, False][: 1 + (family == "quadrotor")], range(options.seed, options.seed + options.rigs)
        table = on_all_cores(run, [(family, seed, declared) for seed in seeds for declared in ways])
        (racing if family == "race_car" else tracking)(table)
    if options.real:
        recordings()


if __name__ == "__main__":
    main()
