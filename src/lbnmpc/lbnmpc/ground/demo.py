"""A rig of the proving ground from its YAML to its first task, as a user would take it there."""

import logging
from typing import Any

from cartpole_sim.ground.specimen import Specimen
from cartpole_sim.rig.rig import MujocoRig
from lbnmpc.commissioning.procedure import Commissioning, commission
from lbnmpc.graph.graphs import Graph
from lbnmpc.graph.loopback import private_domain
from lbnmpc.graph.processes import Processes
from lbnmpc.ground.driving import judge
from lbnmpc.reports.commissioning import summary, write_report
from lbnmpc.robot.robot import Robot
from lbnmpc_core.episode import Episode
from lbnmpc_core.plants import Task

STARTING = 180.0
"""Seconds to wait for nodes that may still be compiling."""
_log = logging.getLogger("lbnmpc")


def demonstrate(specimen: Specimen, graph: Graph, *, ros: bool) -> tuple[dict[str, Any], str]:
    """The task is judged by the estimated states."""
    task = specimen.tasks[0]
    result, motion = (_on_nodes if ros else _in_one_process)(specimen, graph, task)
    done = bool(motion and motion.duration > task.duration / 2 and judge(specimen, task, motion, 0)["completed"])
    text = f"{summary(result, specimen.true)}\nThe task was {'completed' if done else 'not completed'}."
    return {
        "ok": result.ok,
        "reason": result.reason,
        "report": result.report,
        "completed": done,
        "refused": not done,
    }, text


def _in_one_process(specimen: Specimen, graph: Graph, task: Task) -> tuple[Commissioning, Episode | None]:
    with Robot(graph, MujocoRig(specimen.design)) as robot:
        if not (result := robot.commission()).ok:
            return result, None
        robot.arm()
        return result, robot.run(task.duration, task.reference(0))


def _on_nodes(specimen: Specimen, graph: Graph, task: Task) -> tuple[Commissioning, Episode | None]:
    from lbnmpc.commissioning.node import on_graph

    with private_domain() as environment, Processes(graph, environment) as processes:
        _log.info("Starting %s on loopback, in ROS domain %s.", ", ".join(graph.nodes), environment["ROS_DOMAIN_ID"])
        for name in graph.nodes:
            processes.start(name)
        with on_graph("", STARTING, environment | {"ROS_LOG_DIR": str(graph.folder / "log")}, processes.check) as site:
            result = commission(site, _log.info)
            result.report = str(write_report(graph.folder, result, specimen.true))
            return result, site.perform(task) if result.ok else None
