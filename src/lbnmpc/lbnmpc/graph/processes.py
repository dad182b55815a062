"""A graph's nodes as plain processes, for where `ros2 launch` is not installed."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Self

from lbnmpc.graph.graphs import Graph
from lbnmpc.graph.programs import PROGRAMS
from lbnmpc_core.prerequisites import require

GRACE = 15.0
"""Seconds that the nodes get to end by themselves."""
_PR_SET_PDEATHSIG = 1


class Processes:
    """Each node writes to `<name>.log` in the run's folder. None outlives the `with` block, or this process."""

    def __init__(self, graph: Graph, environment: Mapping[str, str]) -> None:
        require("rclpy", "lbnmpc_msgs")
        self._graph, self._environment = graph, {**environment, "ROS_LOG_DIR": str(graph.folder / "log")}
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # A second Ctrl-C must not cut this short, and leave a node running or a bag open.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
        for process in self.running.values():
            process.send_signal(signal.SIGTERM)
        end = time.monotonic() + GRACE
        for process in self.running.values():
            try:
                process.wait(max(end - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def log(self, name: str) -> Path:
        return self._graph.folder / f"{name}.log"

    def start(self, name: str, output: IO[str] | None = None) -> None:
        program = f"from {PROGRAMS[name].module} import main; main()"
        with self.log(name).open("ab") as log:
            self.running[name] = subprocess.Popen(
                [sys.executable, "-P", "-c", program, "--ros-args", "--params-file", str(self._graph.parameters)],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output or log,
                stderr=log,
                start_new_session=True,
                preexec_fn=_end_with_parent if sys.platform == "linux" else None,
            )

    def wait_for(self, name: str) -> None:
        """Until that node has ended well. Any other end of any node is an error."""
        while self.running[name].poll() != 0:
            self.check()
            time.sleep(0.05)

    def check(self) -> None:
        for name, process in self.running.items():
            if process.poll() is not None and (process.returncode or name not in ("episodes", "operator")):
                last = "\n".join(self.log(name).read_text(errors="replace").splitlines()[-10:])
                raise ChildProcessError(f"the {name} ended with code {process.returncode}:\n{last}")


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
