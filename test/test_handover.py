"""The learner and the controller passing models, with a person stepping in."""

from contextlib import closing

import numpy as np
import pytest
from experiments import WRONG, record

from lbnmpc import Model
from lbnmpc.graph.graphs import simulation
from lbnmpc.graph.local import LocalGraph
from lbnmpc_core.messages import Tick
from lbnmpc_core.model.archive import encode
from lbnmpc_core.plants import cartpole

NOMINAL = Model(WRONG["length"])


@pytest.fixture(params=["parameter", "upload", "propose"])
def nodes(request, tmp_path):
    sections = {"model": {"parameters": {"l": 0.8}}, "learner": {"kernel": "none", "handover": request.param}}
    with closing(LocalGraph(simulation(sections, tmp_path), real_time=False)) as nodes:
        nodes.handover.offer(encode(NOMINAL.with_parameters(l=0.9)))
        (episode,) = record(cartpole, NOMINAL, 5)
        for k, applied in enumerate(np.r_[episode.u[:1], episode.u[:-1]]):
            nodes.record(Tick(1, k, episode.t[k], episode.x[k], applied))
        nodes.flush()
        yield nodes


def length(nodes):
    return nodes.running.controller.model.plant.values["l"]


def test_a_model_that_passes_is_swapped_in_or_awaits_approval(nodes):
    assert nodes.learn().passed
    if nodes.handover.proposed:
        assert length(nodes) == 0.9
        nodes.handover.approve()
    assert length(nodes) == pytest.approx(0.5, rel=0.01)
    for before in (0.9, 0.8):
        nodes.handover.roll_back()
        assert length(nodes) == before


def test_a_rollback_during_a_training_stands(nodes):
    def roll_back_once(_):
        if length(nodes) == 0.9:
            nodes.handover.roll_back()

    verdict = nodes._supervisor.train(roll_back_once)
    assert (verdict.passed, length(nodes), nodes.handover.proposed) == (False, 0.8, "")
    assert "changed meanwhile" in verdict.reason
