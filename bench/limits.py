"""Random moves of the cart-pendulum under limits, with default settings. Develop on seeds below 10,000."""

import argparse

import numpy as np
from limited_moves import kicked_move, random_move


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moves", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first move")
    options = parser.parse_args()
    print("| moves | falls | furthest beyond an end | short of the goal: median, worst |\n|---|---|---|---|")
    for name, move in {"under random limits": random_move, "with kicks": kicked_move}.items():
        fell, beyond, short, _ = np.array([move(options.seed + i) for i in range(options.moves)]).T
        print(f"| {name} | {fell.sum():.0f} | {beyond.max():.1%} | {np.median(short):.1%}, {short.max():.1%} |")


if __name__ == "__main__":
    main()
