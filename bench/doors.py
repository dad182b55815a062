"""Each Python call, command and node, on a small input and on one ten times the usual size.

Usual are 200 GP points, a horizon of 40, a task of 6 s, 25 s of data to learn from, a table of 100,000 rows, a bag of
10,000 transitions, and 40 Hz. Each figure comes from a new process with a warm cache. A call's time is its median over
a third of a second, after imports. A command's includes them. Memory is the peak of the largest process.
Tuning and studies, which grow by whole experiments, are run at no more than their usual sizes.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

SETUP = """
import lbnmpc, numpy as np
plant = lbnmpc.plants.cartpole
x, n = np.array([0, 0.01, 0, 0]), {size}
"""
TIMING = """
import statistics, time
times = []
while sum(times) < 0.3:
    start = time.{clock}(); {call}; times.append(time.{clock}() - start)
print(statistics.median(times))
"""
MODEL = "model = lbnmpc.load(f'{n}.model')"
GP = MODEL + "; controller = lbnmpc.Controller(model, max_iterations=1)"
CAUTIOUS = "controller = lbnmpc.Controller(lbnmpc.load(f'{{n}}.model'), max_iterations=1, {})"
PLAIN = "controller = lbnmpc.Controller(lbnmpc.Model(plant), max_iterations=1, horizon=n)"
BATCH = "model, x = lbnmpc.load('200.model'), np.zeros((n, 4))"
DATA = "episodes, model = lbnmpc.read(f'{n}s.csv'), lbnmpc.Model(plant(l=0.8))"
TASK = """controller = lbnmpc.Controller(lbnmpc.Model(plant))
task = lbnmpc.Task("up", start=[0, np.pi, 0, 0], references=[[0, 0, 0, 0]], duration=n)"""
TUNER = """tuner, rng = lbnmpc.Tuner(lbnmpc.Model(plant)), np.random.default_rng(0)
for _ in range(n):
    weights = {name: own * rng.uniform(0.2, 5, len(own)) for name, own in tuner.start.items()}
    tuner.tell(weights, 1 + np.log(weights["state_weights"]).var())"""
POINTS, HORIZON, SECONDS = ("{} points", 20, 2000), ("horizon {}", 10, 400), ("{} s of data", 5, 250)
STATES, ROWS, BAG = ("a batch of {:,}", 1, 100_000), ("{:,} rows", 1000, 1_000_000), ("{:,} transitions", 1000, 100_000)


CALLS = {
    "`Model.step`": (STATES, BATCH, "model.step(x, [0])"),
    "`Model.jacobians`": (STATES, BATCH, "model.jacobians(x, [0])"),
    "`Model.deviation`": (STATES, BATCH, "model.deviation(x, [0])"),
    "`Model.save`": (POINTS, MODEL, "model.with_parameters().save('saved.model')"),
    "`load`": (POINTS, MODEL, MODEL),
    "`Controller`": (HORIZON, PLAIN, PLAIN),
    "`Controller.step`, no GP": (HORIZON, PLAIN, "controller.step(x)"),
    "`Controller.step`, spectral GP": (POINTS, GP, "controller.step(x)"),
    "the same, with `confidence`": (POINTS, CAUTIOUS.format("confidence=0.95"), "controller.step(x)"),
    "the same, with `adapt`": (POINTS, CAUTIOUS.format("adapt=True"), "controller.step(x)"),
    "`Controller.step` from cold, hanging": (POINTS, GP, "controller.reset(); controller.step([0, np.pi, 0, 0])"),
    "`set_model`": (POINTS, GP, "controller.set_model(model)"),
    "`configure`": (HORIZON, PLAIN, "controller.configure(input_weights=0.01 + 1e-6 * len(times))"),
    "`simulate`": (("a task of {} s", 1, 60), TASK, "lbnmpc.simulate(controller, plant, task)"),
    "`read`, CSV": (ROWS, "lbnmpc.read('1000.csv')", "lbnmpc.read(f'{n}.csv')"),
    "`read`, Parquet": (ROWS, "lbnmpc.read('1000.parquet')", "lbnmpc.read(f'{n}.parquet')"),
    "`read`, bag": (BAG, "lbnmpc.read('1000_bag')", "lbnmpc.read(f'{n}_bag')"),
    "`learn`": (SECONDS, DATA + "; lbnmpc.kernels", "lbnmpc.learn(episodes, model)"),
    "`evaluate`": (
        SECONDS,
        DATA + "; lbnmpc.evaluate; model = lbnmpc.load('200.model')",
        "lbnmpc.evaluate(model, episodes)",
    ),
    "`selection_score`": (SECONDS, DATA + "; lbnmpc.selection_score", "lbnmpc.selection_score(model, episodes)"),
    "`Tuner.ask`": (("after {} experiments", 3, 150), TUNER, "tuner.ask()"),
}
COMMANDS = {
    "--help": (("", ""), "--help"),
    "inspect MODEL": (POINTS, "inspect {}.model"),
    "inspect BAG": (BAG, "inspect {}_bag"),
    "simulate": (POINTS, "simulate --model {}.model"),
    "learn": (SECONDS, "learn {}s.csv --parameters l=0.8"),
    "evaluate": (SECONDS, "evaluate 200.model {}s.csv"),
    "tune": (("{} experiments", 3, 15), "tune --experiments {}"),
    "study": (("`--quick`, {} seed", 1), "study --quick --seeds {}"),
    "demo": (("in {}", "one process", "nodes"), "demo {}"),
}
FLAGS = {"one process": "--no-ros", "nodes": "--ros"}
RATES, WINDOW = (40, 400), 3


def run(*arguments):
    """What the process printed, its seconds by each clock, and its peak memory in MB."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen([sys.executable, *arguments], stdout=output, stderr=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        output.seek(0)
        text = output.read()
    assert process.returncode == 0, text
    seconds = {"perf_counter": time.perf_counter() - start, "process_time": usage.ru_utime + usage.ru_stime}
    return text, seconds, usage.ru_maxrss / 1000


def cells(label, seconds, memory):
    value, unit = (seconds * 1e6, "µs") if seconds < 1e-3 else (seconds * 1e3, "ms") if seconds < 1 else (seconds, "s")
    return f"{label} | {float(f'{value:.3g}'):g} {unit} | {memory:.0f}"


def call(size, setup, statement, clock):
    text, _, memory = run("-c", SETUP.format(size=size) + setup + TIMING.format(call=statement, clock=clock))
    return float(text.split()[-1]), memory


def command(size, line, clock):
    _, seconds, memory = run("-m", "lbnmpc", *line.format(FLAGS.get(size, size)).split())
    return seconds[clock], memory


def nodes(rate):
    """Each node's CPU time for a tick, and its peak memory. The bridge is disarmed, and the learner only gathers."""
    from lbnmpc.graph.graphs import robot, simulation
    from lbnmpc.graph.loopback import private_domain
    from lbnmpc.graph.processes import Processes

    spare = {"controller": {"max_iterations": 1}, "learner": {"retrain_after": 1e6}, "display": {}}
    joints = {"p": "slider_to_cart", "theta": "cart_to_pendulum"}
    rig = {"rig": {"rate": rate}, "bridge": {"period": 1 / rate, "joints": joints}}
    simulated, figures = simulation({"model": {"dt": 1 / rate}, **spare}, Path()), {}
    for graph, names in [(simulated, simulated.nodes), (robot(rig, Path()), ["rig", "bridge"])]:
        with private_domain() as environment, Processes(graph, environment) as processes:
            for name in names:
                processes.start(name)
            running = {name: psutil.Process(process.pid) for name, process in processes.running.items()}
            while any(process.num_threads() < 8 for process in running.values()):  # those of DDS
                processes.check()
                time.sleep(0.1)
            time.sleep(WINDOW)
            before = {name: sum(process.cpu_times()[:2]) for name, process in running.items()}
            time.sleep(WINDOW)
            processes.check()
            for name, process in running.items():
                peak = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
                figures[name] = (sum(process.cpu_times()[:2]) - before[name]) / (WINDOW * rate), int(peak) / 1000
    return figures


def row(label, figures):
    print(f"| {label} | {' | '.join(figures)} |{' | | |' * (len(figures) < 2)}", flush=True)


def main(pattern, clock):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installation has its bytecode
    run("-m", "door_inputs")
    print("| door | small input | time | peak MB | large input | time | peak MB |\n|---|---|---|---|---|---|---|")
    for measure, doors in [(call, CALLS), (command, {f"`lbnmpc {name}`": own for name, own in COMMANDS.items()})]:
        for label, ((name, *sizes), *how) in doors.items():
            if re.search(pattern, label):
                row(label, [cells(name.format(size), *measure(size, *how, clock)) for size in sizes])
    if re.search(pattern, "nodes"):
        both = {rate: json.loads(run(__file__, "--nodes", str(rate))[0]) for rate in RATES}
        for name in both[RATES[0]]:
            row(f"the {name} node, CPU for a tick", [cells(f"{rate} Hz", *both[rate][name]) for rate in RATES])
    if re.search(pattern, "growth"):
        steps = "\nfor _ in range({}): controller.step(x)"
        few, many = (run("-c", SETUP.format(size=40) + PLAIN + steps.format(k))[2] for k in (10_000, 1_000_000))
        print(f"\nA million steps take {many - few:.1f} MB more than ten thousand.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pattern", nargs="?", default="", help="only the doors that this regular expression finds, or `nodes`"
    )
    parser.add_argument("--cpu", action="store_true", help="CPU time in place of the wall clock's")
    parser.add_argument("--nodes", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.nodes:
        print(json.dumps(nodes(options.nodes)))
    else:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            main(options.pattern, "process_time" if options.cpu else "perf_counter")
