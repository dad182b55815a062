"""Seconds from the start of Python to a first command, with an empty cache and then for each further plant."""

import os
import shutil
import subprocess
import sys
import tempfile
import time

FIRST_COMMAND = "import busy, lbnmpc; own = busy.{}; lbnmpc.Controller(lbnmpc.Model(own.plant)).step(own.start)"
SETUP = "import lbnmpc; lbnmpc.Controller(lbnmpc.Model(lbnmpc.plants.cartpole))"
PLANTS = {
    "the first of all, 4 states": "cart()",
    "a new size, 8 states": "crane()",
    "a new size, 12 states": "drone()",
    "a new size, 24 states": "chain()",
    "the six-joint arm": "arm()",
    "the same again": "arm()",
}


def timed(label, cache, *arguments):
    started = time.perf_counter()
    environment = os.environ | {"LBNMPC_CACHE": cache}
    subprocess.run([sys.executable, *arguments], env=environment, cwd=cache, check=True, capture_output=True)
    print(f"| {label} | {time.perf_counter() - started:.1f} |", flush=True)


def main():
    print("| case | seconds |\n|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        for label, plant in PLANTS.items():
            timed(label, cache, "-c", FIRST_COMMAND.format(plant))
        shutil.rmtree(cache)
        os.mkdir(cache)
        timed("what `make setup` compiles", cache, "-c", SETUP)
        for label in ("the whole first demo after that", "a second demo"):
            timed(label, cache, "-m", "lbnmpc", "demo")


if __name__ == "__main__":
    main()
